"""All that a view or a load needs: a length, a schema, rows by index, sizes and a fingerprint."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from synthsets import sizes
from synthsets.arrays import Array

if TYPE_CHECKING:
    from synthsets.builder import CorpusBuilder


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

    def table(self, indices: Array, schema: pa.Schema) -> pa.Table:
        """As `make_batch`, for any number of indices."""
        if not len(indices):
            return pa.Table.from_batches([], schema)
        if len(indices) * self.row_bytes <= sizes.BATCH_BYTES:
            return self.make_batch(indices, schema)
        groups = sizes.batches_of(self.size_runs, indices)
        return pa.concat_tables(self.make_batch(group, schema) for group in groups if len(group))

    def batches(self, rows: range) -> Iterator[pa.Table]:
        for batch in sizes.cut(self.size_runs, rows, sizes.BATCH_BYTES):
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
        names = schema.names
        columns = self.builder.make_selected(self.split, indices, names)
        return pa.Table.from_arrays([columns[name] for name in names], schema=schema)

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
