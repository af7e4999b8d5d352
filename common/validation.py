"""What every validator shares: the error, and the checks of types, nulls and lengths."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, Row, contiguous, flatten, is_list

__all__ = ["raise_kernel_error", "require", "require_shape"]

# Checks in plain Python hold the GIL, so running several at once gains nothing. With this lock,
# the other threads can generate and write in the meantime. Each process has its own, by its id,
# because a forked one would inherit a lock that no thread of its own can release.
_ROW_BY_ROW_LOCKS: dict[int, "Lock"] = defaultdict(Lock)


class InvalidRow(ValueError):
    """The `ValueError` that a validator raises for a wrong row.

    Attributes:
        row: The number of the row.
        rule: The rule that it breaks, in words.
    """

    def __init__(self, row: int, rule: str) -> None:
        super().__init__(row, rule)
        self.row = row
        self.rule = rule

    def __str__(self) -> str:
        return f"row {self.row}: {self.rule}"


def require(holds: Array | pa.ChunkedArray, rule: str, first_row: int = 0) -> None:
    """Raise `InvalidRow` for the first row that breaks a rule.

    Args:
        holds: One bool for each row, which is True where the rule holds. With a bool for each
            token, all of a row's must be True.
        rule: The rule, in words, for the error message.
        first_row: The number that the error gives to the first of these rows.

    Examples:
        >>> import numpy as np
        >>> from synthsets.validation import require
        >>> require(np.array([4, 7, -1]) >= 0, "total must not be negative")
        Traceback (most recent call last):
        synthsets.validation.InvalidRow: row 2: total must not be negative
    """
    is_valid = np.asarray(holds)
    if np.count_nonzero(is_valid) < is_valid.size:
        row_size = is_valid.size // len(np.atleast_1d(is_valid))
        raise InvalidRow(first_row + int(is_valid.argmin()) // row_size, rule)


def _to_python(scalar: Any) -> Any:
    return scalar.as_py() if isinstance(scalar, pa.Scalar) else scalar.item()


def _are_surely_equal(column: Any, expected: Any) -> bool:
    """Compare without `pyarrow.compute`, whose fixed cost is high for a few rows."""
    column = contiguous(column)
    if isinstance(expected, np.ndarray | int):
        return not np.count_nonzero(np.asarray(column) != expected)
    if isinstance(expected, str):
        expected = pa.repeat(expected, len(column))
    return isinstance(column, pa.Array) and column.equals(contiguous(expected))


def require_equal(what: str, column: Any, expected: Any) -> None:
    """Raise `InvalidRow` for the first row where a column differs from another, or from a value."""
    if _are_surely_equal(column, expected):
        return
    differs = pc.not_equal(column, expected)
    if pc.any(differs).as_py():
        row = pc.index(differs, True).as_py()
        right = expected if isinstance(expected, str | int) else _to_python(expected[row])
        raise InvalidRow(
            row, f"{what} must be {right!r:.200}, not {_to_python(column[row])!r:.200}"
        )


def raise_kernel_error(verdict: tuple[int, int], rules: Sequence[str]) -> None:
    """Raise `InvalidRow` if a kernel that checks rows has found a wrong one.

    Args:
        verdict: The first wrong row, or -1 if there is none, and the index of the rule it breaks.
        rules: The rules, in words.
    """
    row, rule = verdict
    if row >= 0:
        raise InvalidRow(row, rules[rule])


def require_in_row(holds: object, rule: str) -> None:
    """Raise `ValueError` unless a rule holds for one row. `check_each_row` adds the row number."""
    if not holds:
        raise ValueError(rule)


def check_each_row(rows: Iterable[Row], check: Callable[[Row], None]) -> None:
    """Call `check` on each row, and turn its `ValueError` into an `InvalidRow`."""
    with _ROW_BY_ROW_LOCKS[os.getpid()]:
        for number, row in enumerate(rows):
            try:
                check(row)
            except ValueError as error:
                raise InvalidRow(number, str(error)) from None


def _check_every_level(
    column: pa.Array, check: Callable[[pa.Array, int], None], depth: int = 0
) -> None:
    """Call `check(items, depth)` on a column and all that is nested in it. Errors name its rows."""
    check(column, depth)
    if pa.types.is_struct(column.type):
        for child in column.flatten():
            _check_every_level(child, check, depth)
    elif is_list(column.type):
        try:
            _check_every_level(column.flatten(), check, depth + 1)
        except InvalidRow as error:
            _, offsets = flatten(column)
            row = np.searchsorted(offsets, error.row, side="right") - 1
            raise InvalidRow(int(row), error.rule) from None


def require_shape(table: pa.Table, name: str, *shape: int) -> None:
    """Raise `InvalidRow` for the first row whose lists have the wrong lengths.

    Args:
        table: The rows.
        name: The name of a column of lists.
        *shape: The length that the lists must have, at each level of nesting.
    """

    def check(items: pa.Array, depth: int) -> None:
        if depth < len(shape) and is_list(items.type):
            lengths = items.value_lengths().to_numpy()
            require(lengths == shape[depth], f"{name} must have the shape {list(shape)}")

    _check_every_level(contiguous(table[name]), check)


def _cast(column: pa.Array, target: pa.DataType) -> pa.Array:
    """Cast a column, matching the fields of structs by name.

    Arrow 19 sorts the keys of dicts, and then refuses to cast fields that are out of order.
    """
    if pa.types.is_list(target) and pa.types.is_struct(target.value_type) and is_list(column.type):
        items, offsets = flatten(column)
        return pa.ListArray.from_arrays(offsets, _cast(items, target.value_type))
    are_structs = pa.types.is_struct(target) and pa.types.is_struct(column.type)
    if are_structs and set(target.names) <= set(column.type.names):
        fields = [_cast(column.field(field.name), field.type) for field in target]
        return pa.StructArray.from_arrays(fields, fields=list(target))
    return column.cast(target)


def _conform_column(table: pa.Table, field: pa.Field) -> pa.Array:
    def refuse_nulls(items: pa.Array, depth: int) -> None:
        if items.null_count:
            require(items.is_valid(), f"{field.name} must hold no nulls")

    column = contiguous(table[field.name])
    _check_every_level(column, refuse_nulls)
    if isinstance(field.type, pa.ExtensionType):
        require_shape(table, field.name, *field.type.shape)
    elif isinstance(field.type, pa.FixedSizeListType):
        require_shape(table, field.name, field.type.list_size)
    try:
        return _cast(column, field.type)
    except pa.ArrowException as error:
        raise ValueError(f"the column {field.name!r} must hold {field.type}: {error}") from None


def _needs_no_checks(column: pa.ChunkedArray) -> bool:
    """Return whether the column is one chunk, with no nulls and no shape to check."""
    if column.num_chunks != 1 or column.null_count:
        return False
    items = column.chunk(0)
    if isinstance(items, pa.ListArray):
        items = items.values
    return not (items.null_count or items.type.num_fields or isinstance(items, pa.ExtensionArray))


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Cast a table to the schema, and refuse nulls and wrong shapes.

    Rows with other integer widths then pass, and kernels can trust the buffers.
    """
    if table.schema == schema and all(map(_needs_no_checks, table.columns)):
        return table
    return pa.table([_conform_column(table, field) for field in schema], schema=schema)
