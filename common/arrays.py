"""Moving between NumPy arrays and Arrow columns without a pass through Python objects."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from operator import setitem
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from synthsets._core.buffers import allocate

__all__ = ["dense", "nested_lists"]

Array = NDArray[Any]
Row = Mapping[str, Any]
# A view, a `Dataset`, a table, a DataFrame, a batch of columns, or any sequence of rows.
Rows: TypeAlias = Any
_DTYPES = {pa.from_numpy_dtype(code).id: np.dtype(code) for code in "bBhHiIefd"}
_DTYPES |= {pa.int64().id: np.dtype(np.int64), pa.uint64().id: np.dtype(np.uint64)}
_INT32, _INT64, _TEXT = np.dtype(np.int32), np.dtype(np.int64), pa.string().id


def list_offsets(lengths: Array) -> NDArray[np.int32]:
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
    return isinstance(kind, (pa.ListType, pa.LargeListType, pa.FixedSizeListType))


def flatten(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """A list column's items, and the offsets of its rows among them."""
    lists = contiguous(column)
    return lists.flatten(), list_offsets(lists.value_lengths().to_numpy())


def dense(column: pa.Array | pa.ChunkedArray, *shape: int) -> Array:
    """A column whose rows are known to have one shape, as an array."""
    items = contiguous(column)
    for _ in shape:
        items = items.flatten()
    return np.asarray(items).reshape(-1, *shape)


def _sliced(items: Any, offsets: Array) -> list[Any]:
    bounds = offsets.tolist()
    return list(map(items.__getitem__, map(slice, bounds, bounds[1:])))


def number_dtype(kind: pa.DataType) -> Any:
    """NumPy's type for one of Arrow's integers or floats, and else None."""
    return _DTYPES.get(kind.id)


def _in_place(items: pa.Array, dtype: "np.dtype[Any]", start: int, stop: int) -> Array:
    """Part of an array's numbers, or of a list's offsets. Arrow's own ways cost ten times more."""
    first = (items.offset + start) * dtype.itemsize
    return np.frombuffer(
        items.buffers()[1] or b"", dtype, stop - start, first if stop > start else 0
    )


def _numpy_part(items: pa.Array, start: int, stop: int) -> Any:
    kind, count = items.type, stop - start
    if items.null_count or kind.id == _TEXT:
        return (items if count == len(items) else items[start:stop]).to_pylist()
    if isinstance(kind, pa.FixedSizeListType):
        offsets = np.arange(items.offset + start, items.offset + stop + 1) * kind.list_size
    elif is_list(kind):
        wide = isinstance(kind, pa.LargeListType)
        offsets = _in_place(items, _INT64 if wide else _INT32, start, stop + bool(count))
    elif kind.id in _DTYPES:
        numbers = _in_place(items, _DTYPES[kind.id], start, stop)
        copied = (
            allocate(numbers.dtype, count) if numbers.nbytes > 65_536 else np.empty_like(numbers)
        )
        copied[:] = numbers  # PyTorch warns of read-only arrays
        return copied
    elif pa.types.is_struct(kind):
        return numpy_rows(pa.Table.from_struct_array(items[start:stop]))
    else:
        part = items[start:stop]
        return np.array(part) if pa.types.is_primitive(kind) else part.to_pylist()
    if not count:
        return []
    first, second, last = int(offsets[0]), int(offsets[1]), int(offsets[-1])
    cells, width = _numpy_part(items.values, first, last), second - first
    even = last - first == count * width and (
        count == 1
        or isinstance(kind, pa.FixedSizeListType)
        or (offsets[1:] - offsets[:-1] == width).all()
    )
    if even and isinstance(cells, np.ndarray):
        return cells.reshape(count, width, *cells.shape[1:])
    return _sliced(cells, offsets - first)


def numpy_column(column: pa.Array | pa.ChunkedArray) -> Any:
    """One writable array where the rows are numbers of one shape, and otherwise a list."""
    items = contiguous(column)
    return _numpy_part(items, 0, len(items))


def numpy_cells(column: pa.Array | pa.ChunkedArray) -> Any:
    """As `numpy_column`, but a list of lists stays a list whatever its neighbours' shapes."""
    kind = column.type
    if is_list(kind) and is_list(kind.value_type):
        items, offsets = flatten(column)
        return _sliced(list(numpy_cells(items)), offsets)
    return numpy_column(column)


def rows_from(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    # A column at a time, and with no Python for each row: a DataLoader waits on this.
    count = len(next(iter(columns.values())))
    rows = list(map(dict.copy, repeat(dict.fromkeys(columns), count)))
    for name, column in columns.items():
        deque(map(setitem, rows, repeat(name), column), maxlen=0)
    return rows


def numpy_rows(table: pa.Table) -> list[dict[str, Any]]:
    """The table's rows, with numbers as NumPy scalars and arrays of their declared dtypes."""
    return rows_from(dict(zip(table.column_names, map(numpy_cells, table.columns), strict=True)))


def arrow_column(array: Array, kind: pa.DataType) -> pa.Array:
    """A stacked array (rows, ...) as a column of lists, or of `datasets`' arrays."""
    if isinstance(kind, pa.FixedSizeListType):
        return pa.FixedSizeListArray.from_arrays(array.reshape(-1), kind.list_size)
    lists = nested_lists(array)
    return kind.wrap_array(lists) if isinstance(kind, pa.ExtensionType) else lists


def is_stacked(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.ndim > 1


def for_arrow(made: Mapping[str, Any], schema: pa.Schema) -> dict[str, Any]:
    """The schema's columns among those that `make_selected` made, as `pyarrow.table` takes them."""
    return {
        name: arrow_column(column, kind) if is_stacked(column := made[name]) else column
        for name, kind in zip(schema.names, schema.types, strict=True)
    }


def require_columns(present: Collection[str], needed: Sequence[str]) -> None:
    for name in needed:
        if name not in present:
            held = ", ".join(map(str, present))
            raise ValueError(f"the column {name!r} is missing; the rows have {held}")
