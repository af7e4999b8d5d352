"""All that a view or a load needs: a length, a schema, rows by index, sizes and a fingerprint."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from synthsets import sizes
from synthsets.arrays import Array, arrow_column, number_dtype

if TYPE_CHECKING:
    from synthsets.builder import CorpusBuilder


Reader = Callable[[pa.Array | pa.ChunkedArray], Any]


def _is_stacked(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.ndim > 1


def for_arrow(made: Mapping[str, Any], schema: pa.Schema) -> dict[str, Any]:
    """The schema's columns among those that `make_selected` made, as `pyarrow.table` takes them."""
    return {
        name: arrow_column(column, kind) if _is_stacked(column := made[name]) else column
        for name, kind in zip(schema.names, schema.types, strict=True)
    }


def _typed(column: Any, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if not isinstance(column, (pa.Array, pa.ChunkedArray)):
        return pa.array(column, kind)
    return column if column.type == kind else column.cast(kind)


class Source(ABC):
    """Row i is a pure function of i. Reading a source must not change its pickle."""

    name: str  # for a person
    schema: pa.Schema
    size_runs: Sequence[sizes.Run]  # they cover every row

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes whenever the rows could."""

    @abstractmethod
    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        """Some of the columns, at one or more indices: int64, in range, and one batch at most."""

    def __len__(self) -> int:
        return sum(run.rows for run in self.size_runs)

    @property
    def row_bytes(self) -> int:
        """About how many bytes the largest row takes in Arrow."""
        return max(run.row_bytes for run in self.size_runs)

    def bytes_of(self, rows: range) -> int:
        return sizes.total_bytes(self.size_runs, rows)

    def _is_one_batch(self, indices: Array) -> bool:
        return len(indices) == 1 or 0 < len(indices) * self.row_bytes <= sizes.BATCH_BYTES

    def table(self, indices: Array, schema: pa.Schema) -> pa.Table:
        """As `make_batch`, for any number of indices."""
        if not len(indices):
            return pa.Table.from_batches([], schema)
        if self._is_one_batch(indices):
            return self.make_batch(indices, schema)
        groups = sizes.batches_of(self.size_runs, indices)
        return pa.concat_tables(self.make_batch(group, schema) for group in groups if len(group))

    def arrays(self, indices: Array, schema: pa.Schema, read: Reader) -> dict[str, Any]:
        """`table`, with each column as `read` makes it NumPy. The caller may write to them."""
        return dict(zip(schema.names, map(read, self.table(indices, schema).columns), strict=True))

    def batches(self, rows: range, max_bytes: int | None = None) -> Iterator[pa.Table]:
        for batch in sizes.cut(self.size_runs, rows, max_bytes or sizes.BATCH_BYTES):
            yield self.make_batch(np.arange(batch.start, batch.stop), self.schema)


class Split(Source):
    """One split of a corpus."""

    def __init__(self, builder: "CorpusBuilder", split: str) -> None:
        self.builder, self.split = builder, builder.config.split_named(split)
        self.name = f"{builder.NAME}, {builder.config.name}, {self.split}"
        self.schema, self.size_runs = builder.schema, builder.size_runs(self.split)
        self._state_when_new = dict(vars(builder))

    @property
    def fingerprint(self) -> str:
        return self.builder.fingerprint(self.split)

    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        if len(schema) == len(self.schema):
            made = self.builder.make_columns(self.split, indices)
        else:
            made = self.builder.make_selected(self.split, indices, schema.names)
        return pa.Table.from_arrays(list(for_arrow(made, schema).values()), schema=schema)

    def arrays(self, indices: Array, schema: pa.Schema, read: Reader) -> dict[str, Any]:
        if not self._is_one_batch(indices):
            return super().arrays(indices, schema, read)
        names = schema.names
        made = self.builder.make_selected(self.split, indices, names)
        columns = {name: made[name] for name in names}
        for name, column in columns.items():
            if _is_stacked(column):  # those never go through Arrow, which would copy them
                continue
            kind = schema.field(name).type
            plain = isinstance(column, np.ndarray) and column.dtype is number_dtype(kind)
            columns[name] = column.copy() if plain else read(_typed(column, kind))
        return columns

    def __reduce__(self) -> tuple[Any, ...]:
        # What a builder caches as it makes rows stays out, as `datasets` hashes this pickle.
        builder = copy.copy(self.builder)
        builder.__dict__ = dict(self._state_when_new)
        return _unpickled_split, (builder, self.split, self.fingerprint)


def _unpickled_split(builder: "CorpusBuilder", split: str, fingerprint: str) -> Split:
    source = Split(builder, split)
    if source.fingerprint != fingerprint:
        raise ValueError(f"{source.name} has other rows here than where it was pickled")
    return source


def fields_named(schema: pa.Schema, names: Sequence[str]) -> pa.Schema:
    return pa.schema(map(schema.field, names))
