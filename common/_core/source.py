"""The interface between whatever makes rows and the views and loaders that read them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets.arrays import Array

# Converts an Arrow column or `LazyRows` to NumPy, as `arrays.numpy_column` does.
ColumnConverter = Callable[[Any], Any]


class Source(ABC):
    """Rows by index. Row i is a pure function of i, and reading must not change the pickle.

    The public `View` inherits these methods, so they have comments in place of docstrings.
    """

    name: str  # for messages
    schema: pa.Schema
    size_runs: Sequence[sizes.SizeRun]  # together, these cover every row
    vocab_size: int | None = None  # set only for token sequences
    # A batch size that divides this keeps a mixture's blocks whole. It is 0 if there are no blocks.
    block_size: int = 0
    is_curriculum: bool = False  # if so, a `DataLoader` must read the rows in order

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A hash that changes whenever the rows could."""

    @abstractmethod
    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        # Make the columns in `schema`. The indices are int64, in range, not empty, and few enough
        # for one batch.
        ...

    def __len__(self) -> int:
        return sum(run.rows for run in self.size_runs)

    @property
    def row_bytes(self) -> int:
        """The approximate size of the largest row in Arrow."""
        return max(run.row_bytes for run in self.size_runs)

    def bytes_of(self, rows: range) -> int:
        return sizes.total_bytes(self.size_runs, rows)

    def fits_one_batch(self, indices: Array) -> bool:
        return len(indices) == 1 or 0 < len(indices) * self.row_bytes <= sizes.MAX_BATCH_BYTES

    def table(self, indices: Array, schema: pa.Schema) -> pa.Table:
        # Like `make_batch`, but for any number of indices.
        if not len(indices):
            return pa.Table.from_batches([], schema)
        if self.fits_one_batch(indices):
            return self.make_batch(indices, schema)
        groups = sizes.batches_of(self.size_runs, indices)
        return pa.concat_tables(self.make_batch(group, schema) for group in groups if len(group))

    def arrays(self, indices: Array, schema: pa.Schema, read: ColumnConverter) -> dict[str, Any]:
        # Like `table`, but `read` converts each column to NumPy. The caller may modify the arrays.
        return dict(zip(schema.names, map(read, self.table(indices, schema).columns), strict=True))

    def batches(self, rows: range, max_bytes: int | None = None) -> Iterator[pa.Table]:
        for batch in sizes.split_by_bytes(self.size_runs, rows, max_bytes or sizes.BATCH_BYTES):
            yield self.make_batch(np.arange(batch.start, batch.stop), self.schema)


def fields_named(schema: pa.Schema, names: Sequence[str]) -> pa.Schema:
    """Return the schema of the named columns, in the order of `names`."""
    return pa.schema(map(schema.field, names))
