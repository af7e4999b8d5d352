"""Moving between NumPy arrays and Arrow columns without a pass through Python objects."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from datasets import Dataset
from numpy.typing import NDArray

Array = NDArray[Any]
Row = Mapping[str, Any]
# A table, a `Dataset`, a batch of columns, or any sequence of rows such as a view.
Rows: TypeAlias = pa.Table | Dataset | Mapping[str, Any] | Sequence[Row]


def offsets_of(lengths: Array) -> NDArray[np.int32]:
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def nested_lists(array: Array) -> pa.Array:
    """One list per row, nested as deep as `array` has further axes."""
    column = pa.array(array.reshape(-1))
    for width in reversed(array.shape[1:]):
        offsets = np.arange(0, len(column) + 1, width, dtype=np.int32)
        column = pa.ListArray.from_arrays(offsets, column)
    return column


def contiguous(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column as one array of a plain type."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column.storage if isinstance(column, pa.ExtensionArray) else column


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def flatten(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """A list column's items, and the offsets of its rows among them."""
    lists = contiguous(column)
    return lists.flatten(), offsets_of(lists.value_lengths().to_numpy())


def dense(column: pa.Array | pa.ChunkedArray, *shape: int) -> Array:
    """A column whose rows are known to have one shape, as an array."""
    items = contiguous(column)
    for _ in shape:
        items = items.flatten()
    return np.asarray(items).reshape(-1, *shape)


def _cells(column: pa.Array | pa.ChunkedArray) -> Sequence[Any] | Array:
    if isinstance(column.type, pa.ExtensionType):
        return dense(column, *column.type.shape).copy()
    if is_list(column.type):
        items, offsets = flatten(column)
        cells = _cells(items)
        return [cells[start:stop] for start, stop in pairwise(offsets.tolist())]
    if pa.types.is_struct(column.type):
        return numpy_rows(pa.Table.from_struct_array(column))
    if pa.types.is_string(column.type):
        return list(column.to_pylist())
    return np.array(column)  # a copy, since PyTorch warns of read-only arrays


def numpy_rows(table: pa.Table) -> list[dict[str, Any]]:
    """The table's rows, with numbers as NumPy scalars and arrays of their declared dtypes."""
    columns = [_cells(column) for column in table.columns]
    names = table.column_names
    return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]


def as_table(rows: Rows, columns: Sequence[str]) -> pa.Table:
    """The named columns of rows in any form."""
    if isinstance(rows, Dataset):
        rows = rows.with_format("arrow")[:]
    if isinstance(rows, pa.Table):
        require_columns(rows.column_names, columns)
        return rows.select(columns)
    if isinstance(rows, Mapping):
        require_columns(rows, columns)
        return pa.table({name: _column(rows[name]) for name in columns})
    listed = list(rows)
    require_columns(listed[0] if listed else columns, columns)
    return pa.table({name: _column([row[name] for row in listed]) for name in columns})


def require_columns(present: Collection[str], needed: Sequence[str]) -> None:
    for name in needed:
        if name not in present:
            raise ValueError(f"the column {name!r} is missing; the rows have {', '.join(present)}")


def _column(cells: Any) -> pa.Array:
    if len(cells) and isinstance(cells[0], np.ndarray) and cells[0].ndim > 1:
        return nested_lists(np.stack(cells))
    return pa.array(list(cells))
