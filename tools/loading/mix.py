"""Several views as one: interleaved by weight, one after another, or both, in stages."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets._core.source import Reader, Source
from synthsets.arrays import Array
from synthsets.checks import at_most, check_integer
from synthsets.containers import as_array
from synthsets.loading.view import View
from synthsets.rng import interleave
from synthsets.seeds import derive

# The mark tells this column from one that a corpus happens to call `source`.
SOURCE = pa.field("source", pa.int64(), metadata={"synthsets": "mix"})
MAX_ROWS, MAX_VIEWS = 2**60, 10**6


def _is_label(field: pa.Field) -> bool:
    return bool(field.equals(SOURCE, check_metadata=True))


def _gathered(parts: list[Any], places: Array) -> Any:
    """One column from each view's part of it, stacked if all the rows share a shape."""
    if len(parts) == 1:
        return parts[0]
    shapes = {part.shape[1:] if isinstance(part, np.ndarray) else None for part in parts}
    if len(shapes) == 1 and None not in shapes:
        return np.concatenate(parts)[places]
    return list(map(list(chain.from_iterable(parts)).__getitem__, places.tolist()))


class _Union(Source):
    labels_rows = False
    # Worked out once: a union can hold one view many times over, through others.
    fingerprint: str = ""

    def __init__(self, views: list[View]) -> None:
        self.views, known = views, [view.vocab_size or 0 for view in views]
        self.vocab_size = max(known) if all(known) else None

    @abstractmethod
    def locate(self, indices: Array) -> tuple[Array, Array]:
        """Each row's view, and its position there."""

    def _parts(self, indices: Array) -> tuple[Array, list[tuple[View, Array]], Array]:
        """Each row's view; each view's positions; and where each row stands among those."""
        owners, positions = self.locate(indices)
        grouped, counts = np.argsort(owners, kind="stable"), np.bincount(owners)
        present = np.flatnonzero(counts)
        groups = np.split(positions[grouped], np.cumsum(counts[present[:-1]]))
        parts = [(self.views[at], group) for at, group in zip(present, groups, strict=True)]
        return owners, parts, np.argsort(grouped)

    def _inner(self, schema: pa.Schema) -> pa.Schema:
        """The columns that come from the views."""
        label_at = schema.get_field_index(SOURCE.name) if self.labels_rows else -1
        return schema if label_at < 0 else schema.remove(label_at)

    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        (owners, parts, places), inner = self._parts(indices), self._inner(schema)
        columns = {SOURCE.name: owners}
        if len(inner):
            table = pa.concat_tables(view.table(group, inner) for view, group in parts)
            table = table.take(places) if len(parts) > 1 else table
            columns |= dict(zip(inner.names, table.columns, strict=True))
        return pa.Table.from_arrays([columns[name] for name in schema.names], schema=schema)

    def arrays(self, indices: Array, schema: pa.Schema, read: Reader) -> dict[str, Any]:
        if not len(indices):
            return super().arrays(indices, schema, read)
        (owners, parts, places), inner = self._parts(indices), self._inner(schema)
        made = [view.arrays(group, inner, read) for view, group in parts] if len(inner) else []
        columns = {name: _gathered([each[name] for each in made], places) for name in inner.names}
        return {name: columns.get(name, owners) for name in schema.names}


class _Mixture(_Union):
    labels_rows = True

    def __init__(self, views: list[View], blocks: list[int], block: int, seed: int) -> None:
        super().__init__(views)
        self.blocks, self.block, inner = (
            blocks,
            block,
            math.gcd(*(view.block_size for view in views)),
        )
        self.block_size = math.gcd(block, inner) if block > 1 or inner else 0
        self.name, self.tree = f"a mixture of {len(views)}", interleave.plan_tree(blocks, seed)
        self.schema = pa.schema([*_shared_fields(views), SOURCE])
        self.size_runs = [sizes.Run(sum(blocks) * block, max(view.row_bytes for view in views))]
        parts = (view.fingerprint for view in views)
        self.fingerprint = f"{derive('mix', seed, block, *blocks, *parts):032x}"

    def locate(self, indices: Array) -> tuple[Array, Array]:
        if not len(self.tree):
            return np.full(len(indices), np.argmax(self.blocks)), indices
        blocks, offsets = np.divmod(indices, self.block)
        owners, places = interleave.locate(self.tree, blocks)
        return owners, places * self.block + offsets


class _Concatenation(_Union):
    def __init__(self, views: list[View]) -> None:
        super().__init__(views)
        self.name = f"{len(views)} views in turn"
        labelled = all(any(map(_is_label, view.schema)) for view in views)
        self.schema = pa.schema([*_shared_fields(views), *[SOURCE] * labelled])
        self.size_runs = [sizes.Run(len(view), view.row_bytes) for view in views]
        self.starts = np.cumsum([0, *map(len, views)])
        edges = self.starts % max(1, self.starts[-1])  # the last batch may be short
        self.block_size = math.gcd(
            *(
                math.gcd(v.block_size, *edges[at : at + 2])
                for at, v in enumerate(views)
                if v.block_size
            )
        )
        self.fingerprint = f"{derive('concatenate', *(view.fingerprint for view in views)):032x}"

    def locate(self, indices: Array) -> tuple[Array, Array]:
        owners = np.searchsorted(self.starts, indices, side="right") - 1
        return owners, indices - self.starts[owners]


def _shared_fields(views: Sequence[View]) -> list[pa.Field]:
    first, *others = ([field for field in view.schema if not _is_label(field)] for view in views)
    for number, fields in enumerate(others, start=1):
        differing = [field for field in (*first, *fields) if (field in first) != (field in fields)]
        if differing:
            names = ", ".join(dict.fromkeys(field.name for field in differing))
            raise ValueError(
                f"views 0 and {number} differ in the columns {names}; "
                "keep those that they share with select_columns"
            )
    return first


def _checked_views(views: Iterable[View]) -> list[View]:
    several = isinstance(views, Iterable) and not isinstance(views, View)
    listed = at_most("views", views, MAX_VIEWS) if several else []
    if not listed:
        raise ValueError(f"views must be a list of one or more views, not {views!r:.80}")
    for number, view in enumerate(listed):
        if not isinstance(view, View):
            raise ValueError(f"item {number} must be a synthsets view, not {type(view).__name__}")
    check_integer("the views' rows together", sum(map(len, listed)), 0, MAX_ROWS)
    return listed


def _shares(weights: Any, count: int) -> list[Fraction]:
    array = np.ones(count) if weights is None else as_array("weights", weights).astype(float)
    if array.shape != (count,) or not (np.isfinite(array) & (array >= 0)).all() or not array.any():
        raise ValueError(
            f"weights must be {count} finite numbers, one for each view, none negative and not "
            f"all 0, not {weights!r:.80}"
        )
    largest = Fraction(array.max())
    exact = [Fraction(weight) / largest for weight in array.tolist()]
    if (array % 1).any():  # so that 0.7 and 0.3 mean 7 to 3
        exact = [share.limit_denominator(10**12) or share for share in exact]
    total = sum(exact)
    return [share / total for share in exact]


def _mixable(views: Iterable[View]) -> list[View]:
    listed = _checked_views(views)
    if any(SOURCE.name == field.name for field in _shared_fields(listed)):
        raise ValueError("the views have a column source of their own; drop it with select_columns")
    return listed


def _apportioned(total: int, shares: list[Fraction]) -> list[int]:
    counts = [math.floor(total * share) for share in shares]
    by_remainder = sorted(range(len(shares)), key=lambda at: counts[at] - total * shares[at])
    for at in by_remainder[: total - sum(counts)]:
        counts[at] += 1
    return counts


def mix(
    views: Iterable[View],
    weights: Any = None,
    *,
    rows: int | None = None,
    seed: int = 0,
    block: int = 1,
) -> View:
    """Views of the same columns, interleaved by weight (equally, by default), as one view.

    Each view is read in its own order, and no row repeats: the mixture ends where the first view
    runs out, or after `rows`. The further column `source` holds each row's view's position in the
    list. Each run of `block` rows comes from one view.
    """
    listed = _mixable(views)
    shares = _shares(weights, len(listed))
    seed, block = check_integer("seed", seed, 0), check_integer("block", block, 1)
    total, shortest = min(
        (len(view) // block / share, number)
        for number, (view, share) in enumerate(zip(listed, shares, strict=True))
        if share
    )
    most = math.floor(total) * block
    if not most or (rows is not None and check_integer("rows", rows, 0) > most):
        in_blocks = f", in blocks of {block:,}" * (block > 1)
        raise ValueError(
            f"view {shortest}, {listed[shortest]!r}, runs out after {most:,} rows of this mixture"
            f"{in_blocks}; ask for fewer rows, lower its weight, or make it longer"
        )
    return View(_Mixture(listed, _apportioned(most // block, shares), block, seed))[:rows]


def concatenate(views: Iterable[View]) -> View:
    """Views of the same columns, one after another, as one view.

    The column `source` of mixtures stays if every view has it. Each mixture starts its views
    afresh, so for stages over the same views use `curriculum`.
    """
    joined = _Concatenation(_checked_views(views))
    if joined.block_size < (block := math.gcd(*(view.block_size for view in joined.views))):
        warnings.warn(
            f"a mixture with blocks of {block:,} does not start or end on a multiple of that here, "
            "so batches will cut across its blocks; cut the views to multiples, or use curriculum",
            stacklevel=2,
        )
    return View(joined)


def _stage(number: int, stage: Any, views: int, block: int) -> list[int]:
    """How many blocks each view gives."""
    if not isinstance(stage, Sequence) or len(stage) != 2:
        raise ValueError(f"stage {number} must be a pair (rows, weights), not {stage!r:.80}")
    blocks, spare = divmod(check_integer(f"stage {number}'s rows", stage[0], 1), block)
    if spare:
        raise ValueError(
            f"stage {number} has {blocks * block + spare:,} rows, which would split a block; make "
            f"them a multiple of block, {block:,}"
        )
    return _apportioned(blocks, _shares(stage[1], views))


def curriculum(
    views: Iterable[View], stages: Iterable[tuple[int, Any]], *, seed: int = 0, block: int = 1
) -> View:
    """Mixtures of the same views, one after another. `stages` is a list of (rows, weights).

    Each view carries on where the last stage left it, so no row repeats. `source` and `block` are
    as in `mix`. A stage's rows must be a multiple of `block`.
    """
    listed = _mixable(views)
    seed, block = check_integer("seed", seed, 0), check_integer("block", block, 1)
    given = at_most("stages", stages, MAX_VIEWS) if isinstance(stages, Iterable) else []
    if not given:
        raise ValueError(f"stages must list one or more (rows, weights), not {stages!r:.80}")
    mixtures, left = [], listed
    for number, stage in enumerate(given):
        blocks = _stage(number, stage, len(listed), block)
        for at, (view, count) in enumerate(zip(left, blocks, strict=True)):
            if count * block > len(view):
                raise ValueError(
                    f"view {at}, {listed[at]!r}, runs out in stage {number}, which needs "
                    f"{count * block:,} of its rows and finds {len(view):,} left; ask for fewer "
                    "rows, lower its weight, or make it longer"
                )
        mixtures.append(View(_Mixture(left, blocks, block, derive("stage", seed, number))))
        left = [view[count * block :] for view, count in zip(left, blocks, strict=True)]
    return View(_Concatenation(mixtures))
