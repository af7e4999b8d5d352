"""The one place that reads what users hold: lists, NumPy, PyTorch, Arrow, frames and batches.

Every public function takes its numbers through `as_array`, `as_integers` or `as_sequences`, and
its rows through `as_table` or `as_columns`. `name` is the argument's, for the error.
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
from synthsets.checks import at_most

_ARROW = (pa.Array, pa.ChunkedArray)


class _Ragged(ValueError):
    pass


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "detach")  # PyTorch is never imported


def _require_exact(name: str, floats: Array, dtype: Any, precision: int) -> None:
    """Refuse floats so large that they may be other integers than were put in."""
    if (np.isfinite(floats) & (abs(floats) >= 2**precision)).any():
        raise ValueError(
            f"{name} is {dtype}, which rounds integers past {2**precision:,}; "
            "keep them in an integer type"
        )


def _from_tensor(name: str, tensor: Any, whole: bool) -> Array:
    if tensor.is_meta:
        raise ValueError(f"{name} is a tensor on the meta device, which holds no numbers")
    if not tensor.is_floating_point() or tensor.element_size() >= 4:
        return np.asarray(tensor.to_dense().numpy(force=True))
    from torch import finfo

    widened = np.asarray(tensor.float().to_dense().numpy(force=True))
    if whole:
        _require_exact(name, widened, tensor.dtype, 1 - int(np.log2(finfo(tensor.dtype).eps)))
    return widened


def _is_list_like(values: Any) -> bool:
    """Also what has only a length and items by index, as PyTorch's `Subset` does."""
    indexed = hasattr(values, "__len__") and hasattr(values, "__getitem__")
    return isinstance(values, Iterator) or (
        indexed and not isinstance(values, str | bytes | Mapping)
    )


def _items(name: str, values: Any) -> list[Any]:
    if isinstance(values, Iterator | range):
        return at_most(name, values)
    return list(values) if isinstance(values, Iterable) else [values[i] for i in range(len(values))]


def _unwrapped(name: str, values: Any, whole: bool) -> Any:
    """A NumPy array of one type, a list of items that are yet to be read, or else the value."""
    if _is_tensor(values):
        return _from_tensor(name, values, whole)
    if isinstance(values, pa.Scalar):
        return values.as_py()
    if isinstance(values, _ARROW):
        return numpy_column(values)
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.dtype.name == "bfloat16":  # JAX's
            array = array.astype(np.float32)
            if whole:
                _require_exact(name, array, "bfloat16", 8)
        return array.tolist() if array.dtype == object else array
    return _items(name, values) if _is_list_like(values) else values


def _read(name: str, values: Any, whole: bool) -> Array:
    if type(values) is not np.ndarray or values.dtype.kind not in "biuf":
        values = _unwrapped(name, values, whole)
    kinds = set(map(type, values)) if isinstance(values, list) else set()
    # Item by item where NumPy, in promoting them to one type, would hide what some of them were.
    if not kinds <= {int, float} and kinds != {bool}:
        plain = kinds == {np.ndarray} and all(item.dtype.kind in "iu" for item in values)
        values = values if plain else [_read(name, item, whole) for item in values]
        try:
            return np.array(values)
        except ValueError:
            shapes = sorted({item.shape for item in values})
            raise _Ragged(f"{name} must have rows of one shape, not {shapes!s:.80}") from None
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        example = array.flat[0] if array.size else values
        example = example.item() if isinstance(example, np.generic) else example
        raise ValueError(
            f"{name} must hold numbers, not {type(example).__name__} such as {example!r:.60}"
        )
    if whole and array.dtype.kind == "f":
        _require_exact(name, array, array.dtype, np.finfo(array.dtype).nmant + 1)
    elif whole and array.dtype == bool and array.size:
        raise ValueError(f"{name} must hold integers, not bool such as {array.flat[0]}")
    return array


def as_array(name: str, values: Any) -> Array:
    """Numbers of any one shape. The result may share the caller's memory, so do not write to it."""
    return _read(name, values, whole=False)


def as_integers(name: str, values: Any) -> Array:
    """`as_array` for ids, tokens and counts. Floats pass, as int64, only if they are whole."""
    array = _read(name, values, whole=True)
    if array.dtype.kind in "iu":
        return array
    with np.errstate(invalid="ignore"):
        integers = array.astype(np.int64)
    wrong = array[integers != array]
    if wrong.size:
        raise ValueError(f"{name} must hold integers, not {array.dtype} such as {wrong[0]}")
    return integers


def _stacked_integers(rows: list[Array]) -> Array | None:
    """Flat rows of one length and one integer type, stacked in half the time of `np.array`."""
    with suppress(TypeError, ValueError):
        if rows[0].ndim == 1 and rows[0].dtype.kind in "iu" and len(set(map(len, rows))) == 1:
            return np.concatenate(rows, casting="no").reshape(len(rows), len(rows[0]))
    return None


def as_sequences(name: str, values: Any, *, integers: bool = True) -> Array | list[Array]:
    """An array for each row: stacked where the rows share a shape, and otherwise in a list."""
    if type(values) is np.ndarray and values.ndim and values.dtype.kind == "i":  # a ready batch's
        return values
    read = as_integers if integers else as_array
    values = _unwrapped(name, values, integers)
    if isinstance(values, list) and set(map(type, values)) == {np.ndarray}:  # as views give them
        if (stacked := _stacked_integers(values)) is not None:
            return stacked
        kinds = {dtype.kind for dtype in set(map(attrgetter("dtype"), values))}
        if kinds <= {"i", "u"} and len(set(map(attrgetter("shape"), values)) - {()}) > 1:
            return values
    try:
        stacked = read(name, values)
    except _Ragged:
        return [read(name, row) for row in values]
    if not stacked.ndim:
        raise ValueError(f"{name} must hold an entry for each row, not the one number {stacked}")
    return stacked


def _uncollated(batched: Any) -> list[Any]:
    """Undo PyTorch's default collation, which turns rows of lists into a list of batches."""
    if isinstance(batched, Mapping):
        cells = zip(*map(_uncollated, batched.values()), strict=True)
        return [dict(zip(batched, row, strict=True)) for row in cells]
    if not isinstance(batched, list) or not batched or isinstance(batched[0], str):
        return list(batched)
    return list(map(list, zip(*map(_uncollated, batched), strict=True)))


def _leaf_lengths(column: Any) -> set[int]:
    """If default collation can have transposed this column, the one size of its batch."""
    if _is_tensor(column):
        return {len(column) if column.ndim == 1 else -1}
    if not isinstance(column, Mapping | list | tuple) or not len(column):
        return {-1}
    cells = list(column.values()) if isinstance(column, Mapping) else column
    if isinstance(cells[0], str):
        return {-1 if isinstance(column, Mapping) else len(cells)}
    first = _leaf_lengths(cells[0])
    return first if -1 in first else first.union(*map(_leaf_lengths, cells[1:]))


def _transposed(batch: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    """Those of the named columns that list positions, each for all rows, and not rows."""

    def suspect(column: Any) -> bool:
        listed = isinstance(column, list) and column and not isinstance(column[0], str)
        return bool(listed) and len(found := _leaf_lengths(column)) == 1 and -1 not in found

    suspects = [name for name in names if suspect(batch[name])]
    if not suspects:
        return []
    (size,) = _leaf_lengths(batch[suspects[0]])
    columns = [
        each
        for each in batch.values()
        if isinstance(each, list | tuple) or getattr(each, "shape", None)
    ]
    if any(len(each) != size and not suspect(each) for each in columns):
        return []
    lengths = set(map(len, columns))
    if lengths == {size} != {1}:
        raise ValueError(
            f"the column {suspects[0]!r} is a square list of tensors, so it may hold rows or "
            "positions; stack it, or give the DataLoader a dataset in the torch format"
        )
    return suspects if len(lengths) > 1 else []


def _columns_of_batch(batch: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    require_columns(batch, names)
    columns = {name: batch[name] for name in names}
    for name, column in columns.items():
        single = isinstance(column, str) or getattr(column, "ndim", 1) == 0
        if single or not hasattr(column, "__len__"):
            raise ValueError(
                f"the column {name!r} holds the one value {column!r:.40}; put a lone row in a list"
            )
    columns |= {name: _uncollated(batch[name]) for name in _transposed(batch, names)}
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{name} {len(column)}" for name, column in columns.items())
        raise ValueError(f"the columns must have the same number of rows, not {lengths}")
    return columns


def _polars_column(frame: Any, field: pa.Field) -> pa.Array:
    series = frame.get_column(field.name)
    # Polars widens the offsets under `datasets`' array types, which then misread them.
    if isinstance(field.type, pa.ExtensionType):
        series = series.ext.storage()
    return series.to_arrow()  # its stream holds string views, which an old PyArrow cannot measure


def rereadable(rows: Rows) -> Rows:
    """The rows in a container that can be read twice. Another library's frame becomes a table."""
    ours = pa.Table | pa.RecordBatch | pd.DataFrame
    if hasattr(rows, "__arrow_c_stream__") and not isinstance(rows, ours):
        column = pa.chunked_array(rows)
        if not pa.types.is_struct(column.type):
            return rows
        if hasattr(rows, "get_column"):
            return pa.table({field.name: _polars_column(rows, field) for field in column.type})
        return pa.Table.from_struct_array(column)
    return _items("rows", rows) if isinstance(rows, Iterator) else rows


def column_names(rows: Rows) -> list[str]:
    """The columns that rows in any container have. An iterator must be made `rereadable` first."""
    rows = rereadable(rows)
    if hasattr(rows, "column_names"):
        return list(rows.column_names)
    if isinstance(rows, Mapping | pd.DataFrame):
        return list(rows)
    first = next(iter(rows), None) if np.iterable(rows) else None
    return list(first) if isinstance(first, Mapping) else []


def _are_stacked(columns: Mapping[str, Any]) -> bool:
    counts = {each.shape[:1] if type(each) is np.ndarray else () for each in columns.values()}
    return len(counts) == 1 and () not in counts


def as_columns(rows: Rows, names: Sequence[str]) -> dict[str, Any]:
    """The named columns of rows in any container, each still in a container of its own."""
    if type(rows) is dict and _are_stacked(found := {name: rows.get(name) for name in names}):
        return found  # a ready batch, which a DataLoader waits on
    rows = rereadable(rows)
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
    listed = _items("rows", rows) if isinstance(rows, Iterable) or _is_list_like(rows) else [rows]
    if listed and not isinstance(listed[0], Mapping):
        raise ValueError(
            "rows must be a view, a dataset, a table, a DataFrame, a batch of columns or a list "
            f"of rows, not {type(rows).__name__}: {rows!r:.60}"
        )
    try:
        return {name: list(map(itemgetter(name), listed)) for name in names}
    except KeyError:
        for row in listed:
            require_columns(row, names)
        raise


def _for_arrow(name: str, cell: Any) -> Any:
    if isinstance(cell, Mapping):
        return {key: _for_arrow(name, item) for key, item in cell.items()}
    if type(cell) is list and set(map(type, cell)) <= {int, float, str}:
        return cell
    cell = _unwrapped(name, cell, whole=False)
    if isinstance(cell, list):
        return [_for_arrow(name, item) for item in cell]
    if not isinstance(cell, np.ndarray):
        return cell
    return cell if cell.ndim == 1 and cell.size else cell.tolist()  # an empty one is of floats


def arrow_column_of(name: str, column: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, _ARROW):
        return column
    cells = _unwrapped(name, column, whole=False)
    if isinstance(cells, list) and cells and getattr(cells[0], "ndim", 0) > 1:
        cells = as_sequences(name, cells, integers=False)
    try:
        if isinstance(cells, np.ndarray) and cells.size:
            return nested_lists(cells)
        return pa.array([_for_arrow(name, cell) for cell in cells])
    except (pa.ArrowException, OverflowError) as error:
        raise ValueError(f"cannot read the column {name!r}: {error}") from None


def as_table(rows: Rows, columns: Sequence[str]) -> pa.Table:
    """The named columns of rows in any container."""
    found = as_columns(rows, columns)
    return pa.table({name: arrow_column_of(name, column) for name, column in found.items()})
