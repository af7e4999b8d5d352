"""A view's rows as ready batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from synthsets._core import sizes
from synthsets._core.source import Source
from synthsets.arrays import Array, numpy_column
from synthsets.checks import check_integer
from synthsets.loading.order import Ordered

Columns = dict[str, Any]
ROWS_AHEAD = 1024


def _cuts_cleanly(columns: Columns) -> bool:
    """Rows of several shapes make a list, of which one batch's share might have been stacked."""
    return all(type(each) is np.ndarray or type(each[0]) is str for each in columns.values())


@dataclass
class _Reading:
    last: int = 0
    step: int = 0
    cuts_cleanly: bool = True
    # Each is handed out once, so its reader may write to it.
    ready: dict[int, Columns] = field(default_factory=dict)


class Batches(Ordered):
    """What `View.batch` gives. Item i is a dict of columns, or what `collate` makes of that dict.

    It pickles, slices, shuffles and shards like a view, by whole batches. Much of a small batch's
    cost is fixed, so once requests come evenly spaced, as a loop's and a DataLoader worker's do,
    it makes up to 1,024 rows or 32 MB at a time.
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
        self.view, self.collate = view, collate
        self.batch_size = check_integer("batch_size", batch_size, 1)
        whole, spare = divmod(len(view), self.batch_size)
        self.order = (range(whole + bool(spare and not drop_last_batch)),)
        self._reading = _Reading()

    def __getstate__(self) -> dict[str, Any]:
        # Slices and shuffles are copies, so they start afresh too.
        return vars(self) | {"_reading": _Reading()}

    def __repr__(self) -> str:
        return f"Batches({self.view.name}, {len(self):,} of {self.batch_size:,} rows)"

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._sliced(index)
        at, reading = self._position(index, "the batches"), self._reading
        step = at - reading.last
        is_steady, reading.last, reading.step = step == reading.step > 0, at, step
        if is_steady and reading.cuts_cleanly and at not in reading.ready:
            reading.ready = self._made_together(range(at, len(self), step))
        if (columns := reading.ready.pop(at, None)) is None:
            start = self.batch_size * int(self._origins(np.array([at]))[0])
            columns = self._columns(np.arange(start, min(start + self.batch_size, len(self.view))))
            reading.cuts_cleanly &= _cuts_cleanly(columns)
        return columns if self.collate is None else self.collate(columns)

    def _columns(self, rows: Array) -> Columns:
        return self.view.arrays(rows, self.view.schema, numpy_column)

    def _made_together(self, coming: range) -> dict[int, Columns]:
        """The first few of these batches; or none, where that would gain nothing."""
        size, total = self.batch_size, len(self.view)
        coming = coming[: min(ROWS_AHEAD, sizes.LARGEST_BATCH_BYTES // self.view.row_bytes) // size]
        if len(coming) < 2:
            return {}
        starts = size * self._origins(np.array(coming))
        rows = (starts[:, None] + np.arange(size)).ravel()
        if not _cuts_cleanly(columns := self._columns(rows[rows < total])):
            self._reading.cuts_cleanly = False
            return {}
        cuts = pairwise(accumulate(np.minimum(total - starts, size).tolist(), initial=0))
        return {
            at: {name: each[start:stop] for name, each in columns.items()}
            for at, (start, stop) in zip(coming, cuts, strict=True)
        }

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))
