"""Conversions between NumPy arrays and Arrow columns that avoid Python objects.

A DataLoader waits on `numpy_column` and `rows_from` for every batch. Their fast paths, which read
Arrow's buffers directly and run no Python code per row, are there for its speed.
"""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from operator import setitem
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from synthsets._core.buffers import allocate
from synthsets._core.lazy_rows import LazyRows

__all__ = ["Array", "Row", "Rows", "allocate", "dense", "flatten", "nested_lists", "ragged_lists"]

Array = NDArray[Any]
"""A NumPy array of any dtype."""
Row = Mapping[str, Any]
"""One row, by the names of its columns."""
Rows: TypeAlias = Any
"""A view, a `Dataset`, a table, a DataFrame, a batch of columns, or any sequence of rows."""
# NumPy's dtype for each of Arrow's integer and float types, by the id of the type.
_DTYPES = {pa.from_numpy_dtype(code).id: np.dtype(code) for code in "bBhHiIefd"}
_DTYPES |= {pa.int64().id: np.dtype(np.int64), pa.uint64().id: np.dtype(np.uint64)}
_INT32 = np.dtype(np.int32)
_INT64 = np.dtype(np.int64)
_STRING_TYPE_ID = pa.string().id
# NumPy allocates small arrays faster than Arrow's memory pool does.
_MAX_SMALL_BYTES = 65_536


def list_offsets(lengths: Array) -> NDArray[np.int32]:
    """Return where each of these joined lists starts, followed by their total length."""
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def nested_lists(array: Array) -> pa.Array:
    """Convert a NumPy array to an Arrow column of lists. `dense` is the inverse.

    Args:
        array: An array whose first axis is the rows.

    Returns:
        A column with one level of lists for each further axis.

    Examples:
        >>> import numpy as np
        >>> from synthsets.arrays import nested_lists
        >>> nested_lists(np.arange(6).reshape(2, 3)).to_pylist()
        [[0, 1, 2], [3, 4, 5]]
    """
    column = pa.array(array.reshape(-1))
    for width in reversed(array.shape[1:]):
        offsets = np.arange(0, len(column) + 1, width, dtype=np.int32)
        column = pa.ListArray.from_arrays(offsets, column)
    return column


def ragged_lists(items: Array, lengths: Array) -> pa.Array:
    """Make an Arrow column of lists that differ in length, with no copy of their items.

    Args:
        items: The items of all the rows, end to end.
        lengths: The number of items in each row.

    Returns:
        A column with a list for each row.
    """
    return pa.ListArray.from_arrays(list_offsets(lengths), items)


def contiguous(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return the column as one Arrow array, without chunks or an extension type."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column.storage if isinstance(column, pa.ExtensionArray) else column


def is_list(arrow_type: pa.DataType) -> bool:
    return isinstance(arrow_type, (pa.ListType, pa.LargeListType, pa.FixedSizeListType))


def flatten(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """Take apart an Arrow column of lists of any lengths.

    Args:
        column: The column.

    Returns:
        The items of all the rows, and offsets: row i is `items[offsets[i] : offsets[i + 1]]`.
    """
    lists = contiguous(column)
    return lists.flatten(), list_offsets(lists.value_lengths().to_numpy())


def dense(column: pa.Array | pa.ChunkedArray, *shape: int) -> Array:
    """Convert an Arrow column of lists, all of one shape, to a NumPy array.

    Args:
        column: The column. Its shape is not checked, so a validator calls `require_shape` first.
        *shape: The shape of one row.

    Returns:
        An array of the shape (rows, *shape). It may share Arrow's memory, and is then read-only.

    Examples:
        >>> import pyarrow as pa
        >>> from synthsets.arrays import dense
        >>> dense(pa.array([[1, 2], [3, 4], [5, 6]]), 2).sum(axis=1).tolist()
        [3, 7, 11]
    """
    items = contiguous(column)
    for _ in shape:
        items = items.flatten()
    return np.asarray(items).reshape(-1, *shape)


def _split_at(items: Any, offsets: Array) -> list[Any]:
    bounds = offsets.tolist()
    return list(map(items.__getitem__, map(slice, bounds, bounds[1:])))


def number_dtype(arrow_type: pa.DataType) -> Any:
    """Return NumPy's dtype for an Arrow integer or float type, and None for any other type."""
    return _DTYPES.get(arrow_type.id)


def _read_buffer(items: pa.Array, dtype: "np.dtype[Any]", start: int, stop: int) -> Array:
    """Return part of an array's numbers, or a list's offsets, ten times faster than Arrow does."""
    first_byte = (items.offset + start) * dtype.itemsize if stop > start else 0
    return np.frombuffer(items.buffers()[1] or b"", dtype, stop - start, first_byte)


def _slice_to_numpy(items: pa.Array, start: int, stop: int) -> Any:
    """Convert `items[start:stop]` as `numpy_column` does, slicing in Arrow only where it must."""
    arrow_type = items.type
    count = stop - start
    if items.null_count or arrow_type.id == _STRING_TYPE_ID:
        return (items if count == len(items) else items[start:stop]).to_pylist()
    if isinstance(arrow_type, pa.FixedSizeListType):
        offsets = np.arange(items.offset + start, items.offset + stop + 1) * arrow_type.list_size
    elif is_list(arrow_type):
        offset_dtype = _INT64 if isinstance(arrow_type, pa.LargeListType) else _INT32
        # An empty list array may have no offsets at all.
        offsets = _read_buffer(items, offset_dtype, start, stop + 1 if count else stop)
    elif arrow_type.id in _DTYPES:
        numbers = _read_buffer(items, _DTYPES[arrow_type.id], start, stop)
        is_small = numbers.nbytes <= _MAX_SMALL_BYTES
        writable = np.empty_like(numbers) if is_small else allocate(numbers.dtype, count)
        writable[:] = numbers  # PyTorch warns about read-only arrays
        return writable
    elif pa.types.is_struct(arrow_type):
        return numpy_rows(pa.Table.from_struct_array(items[start:stop]))
    else:
        part = items[start:stop]
        return np.array(part) if pa.types.is_primitive(arrow_type) else part.to_pylist()

    # Only lists get here. Convert all their values at once, and then divide those into rows.
    if not count:
        return []
    first, last = int(offsets[0]), int(offsets[-1])
    values = _slice_to_numpy(items.values, first, last)
    width = int(offsets[1]) - first
    has_one_width = last - first == count * width and (
        count == 1
        or isinstance(arrow_type, pa.FixedSizeListType)
        or (offsets[1:] - offsets[:-1] == width).all()
    )
    if has_one_width and isinstance(values, np.ndarray):
        return values.reshape(count, width, *values.shape[1:])
    return _split_at(values, offsets - first)


def numpy_column(column: pa.Array | pa.ChunkedArray | LazyRows) -> Any:
    """Return one writable array if the rows are numbers of one shape, and otherwise a list."""
    if isinstance(column, LazyRows):
        return np.asarray(column)
    items = contiguous(column)
    return _slice_to_numpy(items, 0, len(items))


def numpy_cells(column: pa.Array | pa.ChunkedArray | LazyRows) -> Any:
    """Convert a column as `numpy_column` does, but never stack a row that is a list of lists.

    The type of such a row would otherwise depend on the shapes of the other rows in its batch.
    """
    if isinstance(column, LazyRows):
        return np.asarray(column)
    arrow_type = column.type
    if is_list(arrow_type) and is_list(arrow_type.value_type):
        items, offsets = flatten(column)
        return _split_at(list(numpy_cells(items)), offsets)
    return numpy_column(column)


def rows_from(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Turn a dict of columns into a list of rows."""
    count = len(next(iter(columns.values())))
    rows = list(map(dict.copy, repeat(dict.fromkeys(columns), count)))
    for name, column in columns.items():
        # This runs `row[name] = value` for every row, in C. The empty deque only drives the map.
        deque(map(setitem, rows, repeat(name), column), maxlen=0)
    return rows


def numpy_rows(table: pa.Table) -> list[dict[str, Any]]:
    """Return the table's rows, with numbers as NumPy scalars and arrays of the declared dtypes."""
    return rows_from(dict(zip(table.column_names, map(numpy_cells, table.columns), strict=True)))


def _stacked_to_arrow(array: Array, arrow_type: pa.DataType) -> pa.Array:
    """Convert an array (rows, ...) to a column of lists, or of a `datasets` array type."""
    if isinstance(arrow_type, pa.FixedSizeListType):
        return pa.FixedSizeListArray.from_arrays(array.reshape(-1), arrow_type.list_size)
    lists = nested_lists(array)
    return arrow_type.wrap_array(lists) if isinstance(arrow_type, pa.ExtensionType) else lists


def is_stacked(column: Any) -> bool:
    """Return whether the column is one NumPy array that holds an array for each row."""
    return isinstance(column, np.ndarray) and column.ndim > 1


def to_arrow_columns(columns: Mapping[str, Any], schema: pa.Schema) -> dict[str, Any]:
    """Select the schema's columns, and convert the stacked ones so `pyarrow.table` takes them."""
    selected = {}
    for name, arrow_type in zip(schema.names, schema.types, strict=True):
        column = columns[name]
        if isinstance(column, LazyRows):
            column = np.asarray(column)
        selected[name] = _stacked_to_arrow(column, arrow_type) if is_stacked(column) else column
    return selected


def require_columns(present: Collection[str], needed: Sequence[str]) -> None:
    """Raise `ValueError` for the first needed column that is not present."""
    for name in needed:
        if name not in present:
            names = ", ".join(map(str, present))
            raise ValueError(f"the column {name!r} is missing; the rows have {names}")
