"""The sources behind `mix`, `concatenate` and `curriculum`, whose rows come from several views."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets._core.lazy_rows import LazyRows
from synthsets._core.source import ColumnConverter, Source
from synthsets.arrays import Array
from synthsets.loading import interleave
from synthsets.loading.view import View
from synthsets.seeds import derive

# The column that says which view a row came from. Its metadata tells it from a corpus's own column
# of the same name.
SOURCE_FIELD = pa.field("source", pa.int64(), metadata={"synthsets": "mix"})


def _is_source_field(field: pa.Field) -> bool:
    return bool(field.equals(SOURCE_FIELD, check_metadata=True))


def _data_fields(view: View) -> list[pa.Field]:
    return [field for field in view.schema if not _is_source_field(field)]


def shared_fields(views: Sequence[View]) -> list[pa.Field]:
    """Return the views' columns, without a mixture's `source`. Raise if the views differ."""
    first_fields = _data_fields(views[0])
    for number, view in enumerate(views[1:], start=1):
        fields = _data_fields(view)
        differing = [field.name for field in first_fields if field not in fields]
        differing += [field.name for field in fields if field not in first_fields]
        if differing:
            names = ", ".join(dict.fromkeys(differing))
            raise ValueError(
                f"views 0 and {number} differ in the columns {names}; "
                "keep those that they share with select_columns"
            )
    return first_fields


def _merge_column(parts: list[Any], row_order: Array) -> Any:
    """Join each view's part of a column, and reorder it. It is an array if all shapes agree."""
    if len(parts) == 1:
        return parts[0]
    parts = [np.asarray(part) if isinstance(part, LazyRows) else part for part in parts]
    shapes = {part.shape[1:] if isinstance(part, np.ndarray) else None for part in parts}
    if len(shapes) == 1 and None not in shapes:
        return np.concatenate(parts)[row_order]
    cells = list(chain.from_iterable(parts))
    return [cells[index] for index in row_order.tolist()]


class _CombinedViews(Source):
    """A source that asks each view once for its rows of a batch, and merges the results."""

    adds_source_column = False
    # Computed once, and not in a property. Nested sources can hold one view many times over, so
    # computing it on each use would take exponential time.
    fingerprint: str = ""

    def __init__(self, views: list[View]) -> None:
        self.views = views
        vocab_sizes = [view.vocab_size or 0 for view in views]
        self.vocab_size = max(vocab_sizes) if all(vocab_sizes) else None
        self.is_curriculum = any(view.is_curriculum for view in views)

    @abstractmethod
    def locate(self, indices: Array) -> tuple[Array, Array]:
        """Return the number of each row's view, and the row's position in that view."""

    def _group_by_view(self, indices: Array) -> tuple[Array, list[tuple[View, Array]], Array]:
        """Work out what to read from each view.

        Returns:
            The number of each row's view; a pair (view, positions) for each view that is needed;
                and the order that turns the rows of those pairs back into that of `indices`.
        """
        view_numbers, positions = self.locate(indices)
        sorted_by_view = np.argsort(view_numbers, kind="stable")
        counts = np.bincount(view_numbers)
        needed = np.flatnonzero(counts)
        groups = np.split(positions[sorted_by_view], np.cumsum(counts[needed[:-1]]))
        reads = [(self.views[number], group) for number, group in zip(needed, groups, strict=True)]
        return view_numbers, reads, np.argsort(sorted_by_view)

    def _schema_for_views(self, schema: pa.Schema) -> pa.Schema:
        """Return the requested columns, without any that this source adds itself."""
        if self.adds_source_column:
            index = schema.get_field_index(SOURCE_FIELD.name)
            if index >= 0:
                return schema.remove(index)
        return schema

    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        view_numbers, reads, row_order = self._group_by_view(indices)
        view_schema = self._schema_for_views(schema)
        columns = {SOURCE_FIELD.name: view_numbers}
        if len(view_schema):
            tables = [view.table(positions, view_schema) for view, positions in reads]
            table = pa.concat_tables(tables)
            if len(tables) > 1:
                table = table.take(row_order)
            columns.update(zip(view_schema.names, table.columns, strict=True))
        return pa.Table.from_arrays([columns[name] for name in schema.names], schema=schema)

    def arrays(self, indices: Array, schema: pa.Schema, read: ColumnConverter) -> dict[str, Any]:
        if not len(indices):
            return super().arrays(indices, schema, read)
        view_numbers, reads, row_order = self._group_by_view(indices)
        view_schema = self._schema_for_views(schema)
        columns = {SOURCE_FIELD.name: view_numbers}
        if len(view_schema):
            parts = [view.arrays(positions, view_schema, read) for view, positions in reads]
            for name in view_schema.names:
                columns[name] = _merge_column([part[name] for part in parts], row_order)
        return {name: columns[name] for name in schema.names}


class Mixture(_CombinedViews):
    """Interleaves the views in blocks of `block` rows. View i gives `block_counts[i]` blocks."""

    adds_source_column = True

    def __init__(self, views: list[View], block_counts: list[int], block: int, seed: int) -> None:
        super().__init__(views)
        self.name = f"a mixture of {len(views)}"
        self.block_counts = block_counts
        self.block = block
        self.tree = interleave.plan_tree(block_counts, seed)
        self.schema = pa.schema([*shared_fields(views), SOURCE_FIELD])
        row_bytes = max(view.row_bytes for view in views)
        self.size_runs = [sizes.SizeRun(sum(block_counts) * block, row_bytes)]

        # A batch must keep whole both these blocks, and those of any mixture among the views.
        nested_block_size = math.gcd(*(view.block_size for view in views))
        if block > 1 or nested_block_size:
            self.block_size = math.gcd(block, nested_block_size)

        fingerprints = [view.fingerprint for view in views]
        self.fingerprint = f"{derive('mix', seed, block, *block_counts, *fingerprints):032x}"

    def locate(self, indices: Array) -> tuple[Array, Array]:
        if not len(self.tree):  # only one view gives any rows
            return np.full(len(indices), np.argmax(self.block_counts)), indices
        blocks, offsets = np.divmod(indices, self.block)
        view_numbers, blocks_in_view = interleave.locate(self.tree, blocks)
        return view_numbers, blocks_in_view * self.block + offsets


class Concatenation(_CombinedViews):
    """Puts the views one after another."""

    def __init__(self, views: list[View]) -> None:
        super().__init__(views)
        self.name = f"{len(views)} views in turn"
        fields = shared_fields(views)
        if all(any(map(_is_source_field, view.schema)) for view in views):
            fields.append(SOURCE_FIELD)
        self.schema = pa.schema(fields)
        self.size_runs = [sizes.SizeRun(len(view), view.row_bytes) for view in views]
        self.starts = np.cumsum([0, *map(len, views)])

        # A view's blocks stay whole only if the batches also break where it starts and ends. The
        # very end counts as 0, which every size divides, because the last batch may be short.
        boundaries = self.starts % max(1, self.starts[-1])
        for number, view in enumerate(views):
            if view.block_size:
                start, end = boundaries[number : number + 2]
                self.block_size = math.gcd(self.block_size, view.block_size, start, end)

        fingerprints = [view.fingerprint for view in views]
        self.fingerprint = f"{derive('concatenate', *fingerprints):032x}"

    def locate(self, indices: Array) -> tuple[Array, Array]:
        view_numbers = np.searchsorted(self.starts, indices, side="right") - 1
        return view_numbers, indices - self.starts[view_numbers]
