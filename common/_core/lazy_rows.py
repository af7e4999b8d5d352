"""A column of long rows that is written only when it is read, in the reader's own dtype."""

from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike, NDArray

from synthsets._core.buffers import allocate


class LazyRows:
    """Stands for an array (rows, width). `write(first_row, out)` fills a flat array with rows.

    `View.batch` draws many batches at once, but their tokens would not fit in the CPU's cache. With
    this, a collator writes each batch's tokens once, as int64, straight into the array it returns.
    """

    def __init__(
        self, write: Callable[[int, Any], None], rows: range, width: int, dtype: DTypeLike
    ) -> None:
        self.write = write
        self.rows = rows
        self.shape = (len(rows), width)
        self.dtype = dtype  # the column's declared one

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> "LazyRows":
        return LazyRows(self.write, self.rows[rows], self.shape[1], self.dtype)

    def write_to(self, out: NDArray[Any]) -> None:
        self.write(self.rows.start, out.ravel())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        out = allocate(dtype or self.dtype, *self.shape)
        self.write_to(out)
        return out
