"""What every validator shares: the error, and the checks of types, nulls and lengths."""

from collections.abc import Callable, Iterable, Sequence
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, Row, contiguous, flatten, is_list

__all__ = ["require", "require_shape"]

# Threads that check row by row would only trade the GIL; in turn, the others generate and write.
_ONE_AT_A_TIME = Lock()


class InvalidRow(ValueError):
    """A `ValueError` whose `row` is the number of a row, and `rule` the rule that it breaks."""

    def __init__(self, row: int, rule: str) -> None:
        super().__init__(row, rule)
        self.row, self.rule = row, rule

    def __str__(self) -> str:
        return f"row {self.row}: {self.rule}"


def require(holds: Array | pa.ChunkedArray, rule: str, first_row: int = 0) -> None:
    """Name the first row where `holds` is false."""
    held = np.asarray(holds)
    if np.count_nonzero(held) < held.size:
        raise InvalidRow(first_row + int(held.argmin()), rule)


def _plain(cell: Any) -> Any:
    return cell.as_py() if isinstance(cell, pa.Scalar) else cell.item()


def _are_equal(found: Any, expected: Any) -> bool:
    """False if in doubt. It spares a few rows the fixed cost of Arrow's functions."""
    if isinstance(expected, np.ndarray | int):
        return not np.count_nonzero(np.asarray(contiguous(found)) != expected)
    whole = pa.repeat(expected, len(found)) if isinstance(expected, str) else expected
    return isinstance(found := contiguous(found), pa.Array) and found.equals(contiguous(whole))


def require_equal(what: str, found: Any, expected: Any) -> None:
    """Name the first row where a column differs from another, or from one value."""
    if _are_equal(found, expected):
        return
    differs = pc.not_equal(found, expected)
    if pc.any(differs).as_py():
        row = pc.index(differs, True).as_py()
        right = expected if isinstance(expected, str | int) else _plain(expected[row])
        raise InvalidRow(row, f"{what} must be {right!r:.200}, not {_plain(found[row])!r:.200}")


def require_clean(verdict: tuple[int, int], rules: Sequence[str]) -> None:
    """Raise for a kernel's (row, rule), whose row is -1 if every row is valid."""
    row, rule = verdict
    if row >= 0:
        raise InvalidRow(row, rules[rule])


def need(holds: object, rule: str) -> None:
    """For the check of one row that `check_each_row` calls."""
    if not holds:
        raise ValueError(rule)


def check_each_row(rows: Iterable[Row], check: Callable[[Row], None]) -> None:
    with _ONE_AT_A_TIME:
        for number, row in enumerate(rows):
            try:
                check(row)
            except ValueError as error:
                raise InvalidRow(number, str(error)) from None


def _require_nested(
    column: pa.Array, check: Callable[[pa.Array, int], None], depth: int = 0
) -> None:
    check(column, depth)
    if pa.types.is_struct(column.type):
        for child in column.flatten():
            _require_nested(child, check, depth)
    elif is_list(column.type):
        try:
            _require_nested(column.flatten(), check, depth + 1)
        except InvalidRow as fault:
            row = np.searchsorted(flatten(column)[1], fault.row, side="right") - 1
            raise InvalidRow(int(row), fault.rule) from None


def require_shape(table: pa.Table, name: str, *shape: int) -> None:
    """Name the first row whose cell in a list column does not have this shape."""

    def check(items: pa.Array, depth: int) -> None:
        if depth < len(shape) and is_list(items.type):
            lengths = items.value_lengths().to_numpy()
            require(lengths == shape[depth], f"{name} must have the shape {list(shape)}")

    _require_nested(contiguous(table[name]), check)


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow 19 sorts the keys of dicts, and then refuses to cast fields that are out of order."""
    if pa.types.is_list(kind) and pa.types.is_struct(kind.value_type) and is_list(column.type):
        items, offsets = flatten(column)
        return pa.ListArray.from_arrays(offsets, _cast(items, kind.value_type))
    both = pa.types.is_struct(kind) and pa.types.is_struct(column.type)
    if both and {*kind.names} <= {*column.type.names}:
        fields = [_cast(column.field(field.name), field.type) for field in kind]
        return pa.StructArray.from_arrays(fields, fields=list(kind))
    return column.cast(kind)


def _conformed(table: pa.Table, field: pa.Field) -> pa.Array:
    def no_nulls(items: pa.Array, depth: int) -> None:
        if items.null_count:
            require(items.is_valid(), f"{field.name} must hold no nulls")

    column = contiguous(table[field.name])
    _require_nested(column, no_nulls)
    if isinstance(field.type, pa.ExtensionType):
        require_shape(table, field.name, *field.type.shape)
    elif isinstance(field.type, pa.FixedSizeListType):
        require_shape(table, field.name, field.type.list_size)
    try:
        return _cast(column, field.type)
    except pa.ArrowException as error:
        raise ValueError(f"the column {field.name!r} must hold {field.type}: {error}") from None


def _is_plain(column: pa.ChunkedArray) -> bool:
    """In one piece, with no nulls, and with no shape to check."""
    if column.num_chunks != 1 or column.null_count:
        return False
    items = column.chunk(0)
    items = items.values if isinstance(items, pa.ListArray) else items
    return not (items.null_count or items.type.num_fields or isinstance(items, pa.ExtensionArray))


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Cast to the schema, so that other integer widths pass and kernels can trust the buffers."""
    if table.schema == schema and all(map(_is_plain, table.columns)):
        return table
    return pa.table([_conformed(table, field) for field in schema], schema=schema)
