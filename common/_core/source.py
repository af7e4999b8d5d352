"""All that a view or a load needs: a length, a schema, rows by index, sizes and a fingerprint."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets.arrays import Array

Reader = Callable[[pa.Array | pa.ChunkedArray], Any]


class Source(ABC):
    """Row i is a pure function of i. Reading a source must not change its pickle."""

    name: str  # for a person
    schema: pa.Schema
    size_runs: Sequence[sizes.Run]  # they cover every row
    vocab_size: int | None = None  # of sequences
    # The batch sizes that divide this keep every mixture's blocks whole; 0 if there are no blocks.
    block_size: int = 0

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
        return len(indices) == 1 or 0 < len(indices) * self.row_bytes <= sizes.LARGEST_BATCH_BYTES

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


def fields_named(schema: pa.Schema, names: Sequence[str]) -> pa.Schema:
    return pa.schema(map(schema.field, names))
