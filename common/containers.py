"""Reading whatever container a user passes: lists, NumPy, PyTorch, Arrow, frames and batches.

Every public function reads its numbers with `as_array`, `as_integers` or `as_sequences`, and its
rows with `as_table` or `as_columns`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from datasets import Dataset

from synthsets.arrays import Array, Rows, nested_lists, numpy_column, require_columns
from synthsets.checks import bounded_list

__all__ = [
    "as_array",
    "as_columns",
    "as_integers",
    "as_sequences",
    "as_table",
    "column_names",
    "materialize",
]

_ARROW_COLUMNS = (pa.Array, pa.ChunkedArray)
_NUMBER_KINDS = "biuf"  # `dtype.kind` of bools, signed and unsigned integers, and floats
_BFLOAT16_PRECISION = 8
_NOT_TRANSPOSED = -1


class _RaggedRows(ValueError):
    pass


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "detach")  # this avoids importing PyTorch


def _require_exact(name: str, floats: Array, dtype: Any, precision: int) -> None:
    """Refuse floats that may be rounded integers, given the type's `precision` in bits."""
    if (np.isfinite(floats) & (abs(floats) >= 2**precision)).any():
        raise ValueError(
            f"{name} is {dtype}, which rounds integers past {2**precision:,}; "
            "keep them in an integer type"
        )


def _from_tensor(name: str, tensor: Any, integers: bool) -> Array:
    if tensor.is_meta:
        raise ValueError(f"{name} is a tensor on the meta device, which holds no numbers")
    if not tensor.is_floating_point() or tensor.element_size() >= 4:
        return np.asarray(tensor.to_dense().numpy(force=True))
    from torch import finfo

    # NumPy lacks most of the narrow float types, such as bfloat16.
    widened = np.asarray(tensor.float().to_dense().numpy(force=True))
    if integers:
        precision = 1 - int(np.log2(finfo(tensor.dtype).eps))
        _require_exact(name, widened, tensor.dtype, precision)
    return widened


def _is_list_like(values: Any) -> bool:
    """Accept iterators, and anything with a length and items by index, such as a `Subset`."""
    is_indexed = hasattr(values, "__len__") and hasattr(values, "__getitem__")
    return isinstance(values, Iterator) or (
        is_indexed and not isinstance(values, str | bytes | Mapping)
    )


def _to_list(name: str, values: Any) -> list[Any]:
    if isinstance(values, Iterator | range):
        return bounded_list(name, values)
    if isinstance(values, Iterable):
        return list(values)
    return [values[index] for index in range(len(values))]


def _unwrap(name: str, values: Any, integers: bool) -> Any:
    """Convert a container to a NumPy array, or to a list of unconverted items. Keep a scalar."""
    if _is_tensor(values):
        return _from_tensor(name, values, integers)
    if isinstance(values, pa.Scalar):
        return values.as_py()
    if isinstance(values, _ARROW_COLUMNS):
        return numpy_column(values)
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.dtype.name == "bfloat16":  # from JAX
            array = array.astype(np.float32)
            if integers:
                _require_exact(name, array, "bfloat16", _BFLOAT16_PRECISION)
        return array.tolist() if array.dtype == object else array
    return _to_list(name, values) if _is_list_like(values) else values


def _read_numbers(name: str, values: Any, integers: bool) -> Array:
    """Convert to one array. With `integers`, refuse bools, and floats that may be rounded."""
    if type(values) is not np.ndarray or values.dtype.kind not in _NUMBER_KINDS:
        values = _unwrap(name, values, integers)
    item_types = set(map(type, values)) if isinstance(values, list) else set()
    if not item_types <= {int, float} and item_types != {bool}:
        # Check each item first, since promotion to one dtype would hide a bool or a narrow float.
        if item_types != {np.ndarray} or not all(item.dtype.kind in "iu" for item in values):
            values = [_read_numbers(name, item, integers) for item in values]
        try:
            return np.array(values)
        except ValueError:
            shapes = sorted({item.shape for item in values})
            raise _RaggedRows(f"{name} must have rows of one shape, not {shapes!s:.80}") from None
    array = np.asarray(values)
    if array.dtype.kind not in _NUMBER_KINDS:
        example = array.flat[0] if array.size else values
        if isinstance(example, np.generic):
            example = example.item()
        raise ValueError(
            f"{name} must hold numbers, not {type(example).__name__} such as {example!r:.60}"
        )
    if integers and array.dtype.kind == "f":
        _require_exact(name, array, array.dtype, np.finfo(array.dtype).nmant + 1)
    elif integers and array.dtype == bool and array.size:
        raise ValueError(f"{name} must hold integers, not bool such as {array.flat[0]}")
    return array


def as_array(name: str, values: Any) -> Array:
    """Read numbers from any container.

    Args:
        name: The argument's name, for an error message.
        values: The numbers, in lists, NumPy, PyTorch or Arrow.

    Returns:
        An array. It may share the caller's memory, so do not write to it.
    """
    return _read_numbers(name, values, integers=False)


def as_integers(name: str, values: Any) -> Array:
    """Read ids or counts, as `as_array` does.

    Args:
        name: The argument's name, for an error message.
        values: The numbers. Floats must be whole, and become int64.

    Returns:
        An array of integers. Do not write to it.
    """
    array = _read_numbers(name, values, integers=True)
    if array.dtype.kind in "iu":
        return array
    with np.errstate(invalid="ignore"):
        integers = array.astype(np.int64)
    wrong = array[integers != array]
    if wrong.size:
        raise ValueError(f"{name} must hold integers, not {array.dtype} such as {wrong[0]}")
    return integers


def _try_stacking(rows: list[Array]) -> Array | None:
    """Stack flat rows of one length and one integer dtype, twice as fast as `np.array` does."""
    with suppress(TypeError, ValueError):
        if rows[0].ndim == 1 and rows[0].dtype.kind in "iu" and len(set(map(len, rows))) == 1:
            return np.concatenate(rows, casting="no").reshape(len(rows), len(rows[0]))
    return None


def as_sequences(name: str, values: Any, *, integers: bool = True) -> Array | list[Array]:
    """Read rows of numbers from any container.

    Args:
        name: The argument's name, for an error message.
        values: The rows, in lists, NumPy, PyTorch or Arrow.
        integers: Whether to refuse numbers that are not whole.

    Returns:
        One array if the rows share a shape, and else a list of arrays. Do not write to them.
    """
    convert = as_integers if integers else as_array
    values = _unwrap(name, values, integers)
    if isinstance(values, list) and set(map(type, values)) == {np.ndarray}:
        # Fast paths for the rows that a DataLoader collates: of equal lengths, then of others.
        stacked = _try_stacking(values)
        if stacked is not None:
            return stacked
        kinds = {dtype.kind for dtype in set(map(attrgetter("dtype"), values))}
        if kinds <= {"i", "u"} and len(set(map(attrgetter("shape"), values)) - {()}) > 1:
            return values
    try:
        stacked = convert(name, values)
    except _RaggedRows:
        return [convert(name, row) for row in values]
    if not stacked.ndim:
        raise ValueError(f"{name} must hold an entry for each row, not the one number {stacked}")
    return stacked


def _undo_collation(column: Any) -> list[Any]:
    """Return the rows of a column that PyTorch's default collation has transposed.

    That collation turns rows that are lists into a list with one tensor for each position.
    """
    if isinstance(column, Mapping):
        rows = zip(*map(_undo_collation, column.values()), strict=True)
        return [dict(zip(column, row, strict=True)) for row in rows]
    if not isinstance(column, list) or not column or isinstance(column[0], str):
        return list(column)
    return list(map(list, zip(*map(_undo_collation, column), strict=True)))


def _leaf_lengths(column: Any) -> set[int]:
    """Return the lengths of the flat tensors and lists of strings that are nested in a column.

    In a transposed column, each is the batch size. Any other leaf counts as `_NOT_TRANSPOSED`.
    """
    if _is_tensor(column):
        return {len(column) if column.ndim == 1 else _NOT_TRANSPOSED}
    if not isinstance(column, Mapping | list | tuple) or not len(column):
        return {_NOT_TRANSPOSED}
    children = list(column.values()) if isinstance(column, Mapping) else column
    if isinstance(children[0], str):
        return {_NOT_TRANSPOSED if isinstance(column, Mapping) else len(children)}
    lengths = _leaf_lengths(children[0])
    if _NOT_TRANSPOSED in lengths:
        return lengths
    return lengths.union(*map(_leaf_lengths, children[1:]))


def _may_be_transposed(column: Any) -> bool:
    if not isinstance(column, list) or not column or isinstance(column[0], str):
        return False
    lengths = _leaf_lengths(column)
    return len(lengths) == 1 and _NOT_TRANSPOSED not in lengths


def _transposed_columns(batch: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    """Return the names of the columns that have an entry for each position, and not each row."""
    candidates = [name for name in names if _may_be_transposed(batch[name])]
    if not candidates:
        return []
    # A list of tensors may also be a list of rows. The lengths of the other columns decide.
    (batch_size,) = _leaf_lengths(batch[candidates[0]])
    columns = [
        column
        for column in batch.values()
        if isinstance(column, list | tuple) or getattr(column, "shape", None)
    ]
    if any(len(column) != batch_size and not _may_be_transposed(column) for column in columns):
        return []
    lengths = set(map(len, columns))
    if lengths == {batch_size} and batch_size != 1:
        raise ValueError(
            f"the column {candidates[0]!r} is a square list of tensors, so it may hold rows or "
            "positions; stack it, or give the DataLoader a dataset in the torch format"
        )
    return candidates if len(lengths) > 1 else []


def _columns_of_batch(batch: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    require_columns(batch, names)
    columns = {name: batch[name] for name in names}
    for name, column in columns.items():
        is_scalar = isinstance(column, str) or getattr(column, "ndim", 1) == 0
        if is_scalar or not hasattr(column, "__len__"):
            raise ValueError(
                f"the column {name!r} holds the one value {column!r:.40}; put a lone row in a list"
            )
    columns |= {name: _undo_collation(batch[name]) for name in _transposed_columns(batch, names)}
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{name} {len(column)}" for name, column in columns.items())
        raise ValueError(f"the columns must have the same number of rows, not {lengths}")
    return columns


def _polars_column(frame: Any, field: pa.Field) -> pa.Array:
    series = frame.get_column(field.name)
    # Polars widens the offsets inside the array types of `datasets`, which then misread them.
    if isinstance(field.type, pa.ExtensionType):
        series = series.ext.storage()
    # Avoid Polars' Arrow stream, whose string views an old PyArrow cannot measure.
    return series.to_arrow()


def materialize(rows: Rows) -> Rows:
    """Make rows safe to read twice.

    Args:
        rows: Rows in any container.

    Returns:
        A list for an iterator, a table for an Arrow stream, and else the same rows.
    """
    native_types = pa.Table | pa.RecordBatch | pd.DataFrame
    if hasattr(rows, "__arrow_c_stream__") and not isinstance(rows, native_types):
        column = pa.chunked_array(rows)
        if not pa.types.is_struct(column.type):
            return rows
        if hasattr(rows, "get_column"):  # a Polars frame
            return pa.table({field.name: _polars_column(rows, field) for field in column.type})
        return pa.Table.from_struct_array(column)
    return _to_list("rows", rows) if isinstance(rows, Iterator) else rows


def column_names(rows: Rows) -> list[str]:
    """List the columns of rows in any container.

    Args:
        rows: The rows. This consumes an iterator, so call `materialize` first.

    Returns:
        The names of the columns.
    """
    rows = materialize(rows)
    if hasattr(rows, "column_names"):
        return list(rows.column_names)
    if isinstance(rows, Mapping | pd.DataFrame):
        return list(rows)
    first_row = next(iter(rows), None) if np.iterable(rows) else None
    return list(first_row) if isinstance(first_row, Mapping) else []


def as_columns(rows: Rows, names: Sequence[str]) -> dict[str, Any]:
    """Take some columns from rows in any container.

    Args:
        rows: A view, a dataset, a table, a DataFrame, a batch of columns or a list of rows.
        names: The names of the columns. A missing one raises `ValueError`.

    Returns:
        The columns by name, with their values unconverted.
    """
    rows = materialize(rows)
    if hasattr(rows, "to_table") and hasattr(rows, "select_columns"):  # a view
        require_columns(column_names(rows), names)
        rows = rows.select_columns(list(names)).to_table()
    elif isinstance(rows, Dataset):
        require_columns(rows.column_names, names)
        rows = rows.with_format("arrow", columns=list(names))[:]
    if isinstance(rows, pa.Table | pa.RecordBatch | pd.DataFrame):
        require_columns(column_names(rows), names)
        return {name: rows[name] for name in names}
    if isinstance(rows, Mapping):
        return _columns_of_batch(rows, names)
    is_collection = isinstance(rows, Iterable) or _is_list_like(rows)
    row_list = _to_list("rows", rows) if is_collection else [rows]
    if row_list and not isinstance(row_list[0], Mapping):
        raise ValueError(
            "rows must be a view, a dataset, a table, a DataFrame, a batch of columns or a list "
            f"of rows, not {type(rows).__name__}: {rows!r:.60}"
        )
    try:
        return {name: list(map(itemgetter(name), row_list)) for name in names}
    except KeyError:
        for row in row_list:
            require_columns(row, names)
        raise


def _arrow_compatible(name: str, value: Any) -> Any:
    """Convert one row's value, at every level of nesting, to types that `pyarrow.array` reads."""
    if isinstance(value, Mapping):
        return {key: _arrow_compatible(name, item) for key, item in value.items()}
    if type(value) is list and set(map(type, value)) <= {int, float, str}:
        return value
    value = _unwrap(name, value, integers=False)
    if isinstance(value, list):
        return [_arrow_compatible(name, item) for item in value]
    if not isinstance(value, np.ndarray):
        return value
    # Arrow reads only flat arrays. An empty one becomes a list, since its dtype defaults to float.
    return value if value.ndim == 1 and value.size else value.tolist()


def arrow_column_of(name: str, column: Any) -> pa.Array | pa.ChunkedArray:
    """Convert a column in any container to Arrow."""
    if isinstance(column, _ARROW_COLUMNS):
        return column
    values = _unwrap(name, column, integers=False)
    if isinstance(values, list) and values and getattr(values[0], "ndim", 0) > 1:
        values = as_sequences(name, values, integers=False)
    try:
        if isinstance(values, np.ndarray) and values.size:
            return nested_lists(values)
        return pa.array([_arrow_compatible(name, value) for value in values])
    except (pa.ArrowException, OverflowError) as error:
        raise ValueError(f"cannot read the column {name!r}: {error}") from None


def as_table(rows: Rows, names: Sequence[str]) -> pa.Table:
    """Take some columns as `as_columns` does, and convert them to Arrow.

    Args:
        rows: Rows in any container.
        names: The names of the columns.

    Returns:
        A table of those columns.
    """
    columns = as_columns(rows, names)
    return pa.table({name: arrow_column_of(name, column) for name, column in columns.items()})
