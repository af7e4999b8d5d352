"""Moving between NumPy arrays and Arrow columns without a pass through Python objects."""

from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]
Row = Mapping[str, Any]
# A view, a `Dataset`, a table, a DataFrame, a batch of columns, or any sequence of rows.
Rows: TypeAlias = Any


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


def _sliced(items: Any, offsets: Array) -> list[Any]:
    bounds = offsets.tolist()
    return list(map(items.__getitem__, map(slice, bounds, bounds[1:])))


def numpy_column(column: pa.Array | pa.ChunkedArray, nulls_allowed: bool = True) -> Any:
    """One writable array where the rows are numbers of one shape, and otherwise a list."""
    items = contiguous(column)
    kind = items.type
    if items.null_count and not nulls_allowed:
        raise ValueError("the column holds nulls")
    if is_list(kind):
        if isinstance(kind, pa.FixedSizeListType):
            offsets = np.arange(len(items) + 1) * kind.list_size
        else:
            offsets = items.offsets.to_numpy()
        cells, widths = numpy_column(items.flatten(), nulls_allowed), offsets[1:] - offsets[:-1]
        if isinstance(cells, np.ndarray) and len(items) and (widths == widths[0]).all():
            return cells.reshape(len(items), widths[0], *cells.shape[1:])
        return _sliced(cells, offsets - offsets[0])
    if pa.types.is_struct(kind):
        return numpy_rows(pa.Table.from_struct_array(items))
    if pa.types.is_primitive(kind):
        return items.to_numpy(zero_copy_only=False, writable=True)  # PyTorch warns of read-only
    return items.to_pylist()


def numpy_columns(table: pa.Table) -> dict[str, Any]:
    return dict(zip(table.column_names, map(numpy_column, table.columns), strict=True))


def _cells(column: pa.Array | pa.ChunkedArray) -> Any:
    """As `numpy_column`, but a list of lists stays a list whatever its neighbours' shapes."""
    if is_list(column.type) and is_list(column.type.value_type):
        items, offsets = flatten(column)
        return _sliced(list(_cells(items)), offsets)
    return numpy_column(column)


def numpy_rows(table: pa.Table) -> list[dict[str, Any]]:
    """The table's rows, with numbers as NumPy scalars and arrays of their declared dtypes."""
    rows = zip(*map(_cells, table.columns), strict=True)
    return list(map(dict, map(zip, repeat(table.column_names), rows)))


def require_columns(present: Collection[str], needed: Sequence[str]) -> None:
    for name in needed:
        if name not in present:
            held = ", ".join(map(str, present))
            raise ValueError(f"the column {name!r} is missing; the rows have {held}")


def as_table(rows: Rows, columns: Sequence[str]) -> pa.Table:
    """`containers.as_table`, at its released import path."""
    from synthsets import containers

    return containers.as_table(rows, columns)
