"""Several views as one: `mix` interleaves, `concatenate` appends, and `curriculum` does both."""

import math
import warnings
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from synthsets.checks import bounded_list, check_integer
from synthsets.containers import as_array
from synthsets.loading.mix_sources import SOURCE_FIELD, Concatenation, Mixture, shared_fields
from synthsets.loading.view import View
from synthsets.seeds import derive

MAX_ROWS = 2**60
MAX_VIEWS = 10**6
MAX_STAGES = 10**6
MAX_WEIGHT_DENOMINATOR = 10**12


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


def _normalize_weights(weights: Any, num_views: int) -> list[Fraction]:
    """Return the weights as exact fractions that sum to 1."""
    array = np.ones(num_views) if weights is None else as_array("weights", weights).astype(float)
    is_valid = np.isfinite(array) & (array >= 0)
    if array.shape != (num_views,) or not is_valid.all() or not array.any():
        raise ValueError(
            f"weights must be {num_views} finite numbers, one for each view, none negative and not "
            f"all 0, not {weights!r:.80}"
        )
    largest = Fraction(array.max())
    ratios = [Fraction(weight) / largest for weight in array.tolist()]
    if (array % 1).any():
        # Undo the rounding of floats, so that 0.7 and 0.3 mean exactly 7 to 3. A ratio that this
        # would turn into 0 stays as it is.
        ratios = [ratio.limit_denominator(MAX_WEIGHT_DENOMINATOR) or ratio for ratio in ratios]
    total = sum(ratios)
    return [ratio / total for ratio in ratios]


def _apportion(total: int, shares: list[Fraction]) -> list[int]:
    """Split `total` into integers in proportion to the shares, by the largest remainder method."""
    counts = [math.floor(total * share) for share in shares]
    remainders = [total * share - count for share, count in zip(shares, counts, strict=True)]
    largest_first = sorted(range(len(shares)), key=lambda index: -remainders[index])
    for index in largest_first[: total - sum(counts)]:
        counts[index] += 1
    return counts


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
    shares = _normalize_weights(weights, len(views))
    seed = check_integer("seed", seed, 0)
    block = check_integer("block", block, 1)

    # Find the view that runs out first, and how many blocks the mixture has by then.
    exact_blocks, limiting_view = min(
        (len(view) // block / share, number)
        for number, (view, share) in enumerate(zip(views, shares, strict=True))
        if share
    )
    num_blocks = math.floor(exact_blocks)
    max_rows = num_blocks * block
    if not max_rows or (rows is not None and check_integer("rows", rows, 0) > max_rows):
        in_blocks = f", in blocks of {block:,}" if block > 1 else ""
        raise ValueError(
            f"view {limiting_view}, {views[limiting_view]!r}, runs out after {max_rows:,} rows of "
            f"this mixture{in_blocks}; ask for fewer rows, lower its weight, or make it longer"
        )
    return View(Mixture(views, _apportion(num_blocks, shares), block, seed))[:rows]


def concatenate(views: Iterable[View]) -> View:
    """Put views one after another.

    Every mixture starts at the first row of its views, so concatenating two mixtures of the same
    views repeats rows. Use `curriculum` for that. This warns if a mixture's blocks would not
    line up with the batches.

    Args:
        views: Views with the same columns.

    Returns:
        A view of all their rows. It keeps the column `source` of mixtures if every view has it.

    Raises:
        ValueError: If the views' columns differ.

    Examples:
        >>> rows = synthsets.view("zoology_multihop", "N8-H2-V4096", "test")
        >>> synthsets.concatenate([rows[5:7], rows[:2]])["sample_id"].tolist()
        [5, 6, 0, 1]
    """
    views = _check_views(views)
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


def _stage_block_counts(number: int, stage: Any, num_views: int, block: int) -> list[int]:
    """Check a stage of a curriculum, and return the number of blocks that each view gives to it."""
    if not isinstance(stage, Sequence) or len(stage) != 2:
        raise ValueError(f"stage {number} must be a pair (rows, weights), not {stage!r:.80}")
    rows, weights = stage
    rows = check_integer(f"stage {number}'s rows", rows, 1)
    if rows % block:
        raise ValueError(
            f"stage {number} has {rows:,} rows, which would split a block; make them a multiple of "
            f"block, {block:,}"
        )
    return _apportion(rows // block, _normalize_weights(weights, num_views))


def curriculum(
    views: Iterable[View], stages: Iterable[tuple[int, Any]], *, seed: int = 0, block: int = 1
) -> View:
    """Mix the same views in stages, each with its own weights.

    Each view continues where the previous stage left it, so no row repeats.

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
    for stage_number, stage in enumerate(stage_list):
        block_counts = _stage_block_counts(stage_number, stage, len(views), block)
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
    return View(Concatenation(mixtures))
