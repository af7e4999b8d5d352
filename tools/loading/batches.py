"""`Batches`: a view's rows in batches, ready for a training loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, cast

import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets._core.lazy_rows import LazyRows
from synthsets._core.source import Source, fields_named
from synthsets.arrays import Array, is_list, numpy_column
from synthsets.checks import check_integer
from synthsets.loading.loader_order import refuse_shuffled_loader
from synthsets.loading.order import Ordered

Columns = dict[str, Any]
MAX_PREFETCHED_ROWS = 1024


def _can_slice_into_batches(columns: Columns) -> bool:
    """Return whether a slice of these columns equals the same rows made on their own.

    Rows of several shapes come as a list. A slice of that list is a list too, but if its rows share
    a shape, they would have been stacked into an array on their own.
    """
    return all(type(column) is np.ndarray or type(column[0]) is str for column in columns.values())


def _token_schema(view: Source, collate: Any) -> pa.Schema | None:
    """Return the columns for `collate.collate_columns`, or None if it must get a whole batch.

    Our collators of tokens have that method. A subclass of one may read any column, so the method
    counts only if the collator's own class defines it.
    """
    if "collate_columns" not in vars(type(collate)):
        return None
    token_columns = {
        field.name
        for field in view.schema
        if is_list(field.type) and pa.types.is_integer(field.type.value_type)
    }
    if not token_columns.issuperset(collate.COLUMNS):
        return None
    return fields_named(view.schema, collate.COLUMNS)


def _numpy_unless_lazy(column: Any) -> Any:
    return column if isinstance(column, LazyRows) else numpy_column(column)


@dataclass
class _PrefetchState:
    last_position: int = 0
    last_stride: int = 0
    equal_strides: int = 0  # how many requests in a row have moved on by `last_stride`
    enabled: bool = True
    # By position. A batch is removed when it is read, so the caller may write to it.
    batches: dict[int, Columns] = field(default_factory=dict)


class Batches(Ordered):
    """A sequence of batches, made when they are read. Get one from `View.batch`.

    It pickles, slices, shuffles and shards like a view, by whole batches.

    Much of the cost of a small batch is fixed. So once the requests are evenly spaced, as they are
    in a loop or a `DataLoader` worker, it makes several batches at a time: as many as it has just
    delivered in order, up to 1,024 rows or 32 MB.

    Args:
        view: The rows to put in batches.
        batch_size: The number of rows in a batch.
        collate: A function to apply to each batch's dict of columns, or None to get that dict.
        drop_last_batch: Whether to leave out a last batch that is not full.
    """

    def __init__(
        self,
        view: Source,
        batch_size: int,
        collate: Callable[[Columns], Any] | None,
        drop_last_batch: bool,
    ) -> None:
        if collate is not None and not callable(collate):
            raise ValueError(f"collate must be a function of a dict of columns, not {collate!r}")
        self.view = view
        self._token_schema = _token_schema(view, collate)
        self.collate = collate
        self.batch_size = check_integer("batch_size", batch_size, 1)
        num_batches, leftover_rows = divmod(len(view), self.batch_size)
        if leftover_rows and not drop_last_batch:
            num_batches += 1
        self.order = (range(num_batches),)
        self._prefetch = _PrefetchState()

    def __getstate__(self) -> dict[str, Any]:
        # `copy.copy` calls this too, so a slice or a shuffle also starts with nothing prefetched.
        return vars(self) | {"_prefetch": _PrefetchState()}

    def __repr__(self) -> str:
        return f"Batches({self.view.name}, {len(self):,} of {self.batch_size:,} rows)"

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._sliced(index)
        position = self._check_index(index, "the batches")
        if self.view.is_curriculum and not self._is_shuffled:
            refuse_shuffled_loader(self, [position])

        prefetch = self._prefetch
        stride = position - prefetch.last_position
        prefetch.equal_strides = prefetch.equal_strides + 1 if stride == prefetch.last_stride else 1
        prefetch.last_position = position
        prefetch.last_stride = stride
        is_evenly_spaced = stride > 0 and prefetch.equal_strides > 1
        if is_evenly_spaced and prefetch.enabled and position not in prefetch.batches:
            # The run may end at any time. With this limit, at most half of the work is wasted.
            upcoming = range(position, len(self), stride)[: prefetch.equal_strides]
            prefetch.batches = self._make_ahead(upcoming)

        columns = prefetch.batches.pop(position, None)
        if columns is None:
            columns = self._make_one(position)
        if self._token_schema is not None:
            return cast(Any, self.collate).collate_columns(columns)
        return columns if self.collate is None else self.collate(columns)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def _make_rows(self, indices: Array) -> Columns:
        if self._token_schema is not None:
            return self.view.arrays(indices, self._token_schema, _numpy_unless_lazy)
        columns = self.view.arrays(indices, self.view.schema, numpy_column)
        if not _can_slice_into_batches(columns):
            self._prefetch.enabled = False
        return columns

    def _make_one(self, position: int) -> Columns:
        start = self.batch_size * int(self._original_indices(np.array([position]))[0])
        stop = min(start + self.batch_size, len(self.view))
        return self._make_rows(np.arange(start, stop))

    def _make_ahead(self, upcoming: range) -> dict[int, Columns]:
        """Make the first few upcoming batches in one call, or none if that would gain nothing."""
        max_rows = min(MAX_PREFETCHED_ROWS, sizes.MAX_BATCH_BYTES // self.view.row_bytes)
        positions = upcoming[: max_rows // self.batch_size]
        if len(positions) < 2:
            return {}

        num_rows = len(self.view)
        starts = self.batch_size * self._original_indices(np.array(positions))
        indices = (starts[:, None] + np.arange(self.batch_size)).ravel()
        columns = self._make_rows(indices[indices < num_rows])
        if not self._prefetch.enabled:
            return {}

        # The view's last batch may be short, and a shuffle can put it anywhere.
        lengths = np.minimum(num_rows - starts, self.batch_size).tolist()
        bounds = pairwise(accumulate(lengths, initial=0))
        return {
            position: {name: column[start:stop] for name, column in columns.items()}
            for position, (start, stop) in zip(positions, bounds, strict=True)
        }
