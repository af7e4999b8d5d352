"""Several views as one: `mix` interleaves, `concatenate` appends, and `curriculum` does both."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.checks import bounded_list, check_integer
from synthsets.containers import as_array
from synthsets.loading.mix_sources import SOURCE_FIELD, Concatenation, Mixture, shared_fields
from synthsets.loading.view import View
from synthsets.seeds import derive

MAX_ROWS = 2**60
MAX_VIEWS = 10**6
MAX_STAGES = 10**6
MAX_WEIGHT_DENOMINATOR = 10**12
# Exact fractions would grow with each view and each stage, and take quadratic time. Rounding to
# these sizes changes a share by far less than a row.
MAX_WEIGHT_SCALE = 2**256
PARTS_OF_A_BLOCK = 2**128


def _check_views(views: Iterable[View]) -> list[View]:
    view_list = []
    # A single view is iterable too, over its rows.
    if isinstance(views, Iterable) and not isinstance(views, View):
        view_list = bounded_list("views", views, MAX_VIEWS)
    if not view_list:
        raise ValueError(f"views must be a list of one or more views, not {views!r:.80}")
    for number, view in enumerate(view_list):
        if not isinstance(view, View):
            raise ValueError(f"item {number} must be a synthsets view, not {type(view).__name__}")
    check_integer("the views' rows together", sum(map(len, view_list)), 0, MAX_ROWS)
    return view_list


def _check_views_to_mix(views: Iterable[View]) -> list[View]:
    views = _check_views(views)
    if any(field.name == SOURCE_FIELD.name for field in shared_fields(views)):
        raise ValueError("the views have a column source of their own; drop it with select_columns")
    return views


def _check_weights(weights: Any, num_views: int) -> Array:
    if weights is None:
        return np.ones(num_views)
    values = weights
    if isinstance(weights, Iterator | range):
        values = bounded_list("weights", weights, num_views)
    array = as_array("weights", values).astype(float)
    is_valid = np.isfinite(array) & (array >= 0)
    if array.shape != (num_views,) or not is_valid.all() or not array.any():
        raise ValueError(
            f"weights must be {num_views} finite numbers, one for each view, none negative and not "
            f"all 0, not {weights!r:.80}"
        )
    return array


def _integer_weights(weights: Any, num_views: int) -> list[int]:
    """Return integers in the same proportions as the weights."""
    array = _check_weights(weights, num_views)
    largest = Fraction(array.max())
    ratios = [Fraction(weight) / largest for weight in array.tolist()]
    if (array % 1).any():
        # Undo the rounding of floats, so that 0.7 and 0.3 mean exactly 7 to 3. A ratio that this
        # would turn into 0 stays as it is.
        ratios = [ratio.limit_denominator(MAX_WEIGHT_DENOMINATOR) or ratio for ratio in ratios]
    scale = 1
    for ratio in ratios:
        scale = math.lcm(scale, ratio.denominator)
        if scale > MAX_WEIGHT_SCALE:
            scale = MAX_WEIGHT_SCALE
            break
    return [math.ceil(ratio * scale) for ratio in ratios]


def _apportion(total: int, weights: list[int], owed: list[int]) -> tuple[list[int], list[int]]:
    """Split `total` blocks in proportion to the weights, by the largest remainder method.

    Each view's share is rounded up or down, so a view whose weight is 0 gets no block.

    Args:
        total: The number of blocks.
        weights: A weight for each view.
        owed: What earlier rounding has cost each view, in units of 1 / `PARTS_OF_A_BLOCK`.

    Returns:
        The number of blocks for each view, and what each is owed afterwards.
    """
    weight_sum = sum(weights)
    counts = []
    owed = list(owed)
    rounded_down = []
    for number, weight in enumerate(weights):
        count, remainder = divmod(total * weight, weight_sum)
        counts.append(count)
        if remainder:
            owed[number] += remainder * PARTS_OF_A_BLOCK // weight_sum
            rounded_down.append(number)
    most_owed_first = sorted(rounded_down, key=lambda number: -owed[number])
    for number in most_owed_first[: total - sum(counts)]:
        counts[number] += 1
        owed[number] -= PARTS_OF_A_BLOCK
    return counts, owed


def mix(
    views: Iterable[View],
    weights: Any = None,
    *,
    rows: int | None = None,
    seed: int = 0,
    block: int = 1,
) -> View:
    """Interleave views by weight. Each view is read in its own order, and no row repeats.

    Args:
        views: Views with the same columns.
        weights: A number for each view, in proportion to its share of the rows. By default they
            are equal. Give the views' lengths to use every row.
        rows: The length of the mixture. By default it ends when the first view runs out.
        seed: The seed of the interleaving.
        block: The number of consecutive rows that come from one view. Set it to the batch size,
            and each batch comes from one view.

    Returns:
        A view with the views' columns and `source`, the position of each row's view in `views`.

    Raises:
        ValueError: If the views' columns differ, or a view has too few rows for its weight.

    Examples:
        >>> easy = synthsets.view("zoology_multihop", "N8-H1-V4096", "train", rows=6)
        >>> hard = synthsets.view("zoology_multihop", "N8-H2-V4096", "train", rows=6)
        >>> synthsets.mix([easy, hard], weights=[3, 1])["source"].tolist()
        [0, 0, 0, 1, 0, 1, 0, 0]
    """
    views = _check_views_to_mix(views)
    weights = _integer_weights(weights, len(views))
    seed = check_integer("seed", seed, 0)
    block = check_integer("block", block, 1)

    # Find the view that runs out first, and how many blocks the mixture has by then.
    blocks_per_weight, limiting_view = min(
        (Fraction(len(view) // block, weight), number)
        for number, (view, weight) in enumerate(zip(views, weights, strict=True))
        if weight
    )
    num_blocks = math.floor(blocks_per_weight * sum(weights))
    max_rows = num_blocks * block
    if not max_rows or (rows is not None and check_integer("rows", rows, 0) > max_rows):
        in_blocks = f", in blocks of {block:,}" if block > 1 else ""
        raise ValueError(
            f"view {limiting_view}, {views[limiting_view]!r}, runs out after {max_rows:,} rows of "
            f"this mixture{in_blocks}; ask for fewer rows, lower its weight, or make it longer"
        )
    block_counts, _ = _apportion(num_blocks, weights, owed=[0] * len(views))
    return View(Mixture(views, block_counts, block, seed))[:rows]


def _refuse_restarted_stages(views: list[View]) -> None:
    """Raise `ValueError` if mixtures with different weights start at the same rows of a view."""
    first_readers: dict[str, tuple[int, list[int]]] = {}
    for number, view in enumerate(views):
        mixture = view.source
        if not isinstance(mixture, Mixture) or not view or view.order != (range(len(view)),):
            continue
        for part, count in zip(mixture.views, mixture.block_counts, strict=True):
            if not count:
                continue
            reader = (number, mixture.block_counts)
            earlier, earlier_counts = first_readers.setdefault(part.fingerprint, reader)
            if earlier_counts != mixture.block_counts:
                raise ValueError(
                    f"mixtures {earlier} and {number} both start at the first row of {part!r}, so "
                    "its rows would repeat; use synthsets.curriculum, which continues each view "
                    "where the last stage left it, or give each mixture its own slice or shuffle "
                    "of that view"
                )


def concatenate(views: Iterable[View]) -> View:
    """Put views one after another.

    This warns if a mixture's blocks would not line up with the batches.

    Args:
        views: Views with the same columns.

    Returns:
        A view of all their rows. It keeps the column `source` of mixtures if every view has it.

    Raises:
        ValueError: If the views' columns differ, or if two mixtures with different weights would
            repeat the first rows of a view. Use `curriculum` to change the weights.

    Examples:
        >>> rows = synthsets.view("zoology_multihop", "N8-H2-V4096", "test")
        >>> synthsets.concatenate([rows[5:7], rows[:2]])["sample_id"].tolist()
        [5, 6, 0, 1]
    """
    views = _check_views(views)
    _refuse_restarted_stages(views)
    concatenation = Concatenation(views)
    block_size = math.gcd(*(view.block_size for view in views))
    if concatenation.block_size < block_size:
        warnings.warn(
            f"a mixture with blocks of {block_size:,} does not start or end on a multiple of that "
            "here, so batches will cut across its blocks; cut the views to multiples, or use "
            "curriculum",
            stacklevel=2,
        )
    return View(concatenation)


def _check_stage(number: int, stage: Any, num_views: int, block: int) -> tuple[int, list[int]]:
    """Check a stage of a curriculum, and return its number of blocks and its weights."""
    if not isinstance(stage, Sequence) or len(stage) != 2:
        raise ValueError(f"stage {number} must be a pair (rows, weights), not {stage!r:.80}")
    rows, weights = stage
    rows = check_integer(f"stage {number}'s rows", rows, 1)
    if rows % block:
        raise ValueError(
            f"stage {number} has {rows:,} rows, which would split a block; make them a multiple of "
            f"block, {block:,}"
        )
    return rows // block, _integer_weights(weights, num_views)


def curriculum(
    views: Iterable[View], stages: Iterable[tuple[int, Any]], *, seed: int = 0, block: int = 1
) -> View:
    """Mix the same views in stages, each with its own weights.

    Each view continues where the previous stage left it, so no row repeats. What a view loses to
    rounding in one stage is made up in later ones.

    A `DataLoader` that reads a curriculum out of order gets a `ValueError`. `Trainer` shuffles by
    default, so give it `train_sampling_strategy="sequential"`.

    Args:
        views: Views with the same columns.
        stages: A pair (rows, weights) for each stage. The rows must be a multiple of `block`, and
            the weights are as in `mix`.
        seed: The seed of the interleaving.
        block: The number of consecutive rows that come from one view.

    Returns:
        A view with the views' columns and `source`, the position of each row's view in `views`.

    Raises:
        ValueError: If the views' columns differ, a stage would split a block, or a view runs out.

    Examples:
        >>> easy = synthsets.view("zoology_multihop", "N8-H1-V4096", "train")
        >>> hard = synthsets.view("zoology_multihop", "N8-H2-V4096", "train")
        >>> synthsets.curriculum([easy, hard], [(3, [1, 0]), (4, [1, 3])])["source"].tolist()
        [0, 0, 0, 1, 1, 0, 1]
    """
    views = _check_views_to_mix(views)
    seed = check_integer("seed", seed, 0)
    block = check_integer("block", block, 1)
    stage_list = bounded_list("stages", stages, MAX_STAGES) if isinstance(stages, Iterable) else []
    if not stage_list:
        raise ValueError(f"stages must list one or more (rows, weights), not {stages!r:.80}")

    mixtures = []
    unread = views
    owed = [0] * len(views)
    for stage_number, stage in enumerate(stage_list):
        num_blocks, weights = _check_stage(stage_number, stage, len(views), block)
        block_counts, owed = _apportion(num_blocks, weights, owed)
        row_counts = [count * block for count in block_counts]
        for number, (view, rows) in enumerate(zip(unread, row_counts, strict=True)):
            if rows > len(view):
                raise ValueError(
                    f"view {number}, {views[number]!r}, runs out in stage {stage_number}, which "
                    f"needs {rows:,} of its rows and finds {len(view):,} left; ask for fewer rows, "
                    "lower its weight, or make it longer"
                )
        stage_seed = derive("stage", seed, stage_number)
        mixtures.append(View(Mixture(unread, block_counts, block, stage_seed)))
        unread = [view[rows:] for view, rows in zip(unread, row_counts, strict=True)]
    source = Concatenation(mixtures)
    source.is_curriculum = True
    return View(source)
