"""Witnesses and exclusions that users supply, checked before anything is made from them."""

import errno
import hashlib
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from synthsets.arrays import Array, is_list, require_columns
from synthsets.extremal import validate
from synthsets.extremal.config import (
    EXCLUSIONS,
    GAME_MAX_N,
    PUBLISHED_MAX_N,
    SCHEMAS,
    SUPPLIED_COHORT,
    SUPPLIED_OPTIONS,
    WITNESSES,
)
from synthsets.extremal.reading import TEXT_FILE_NAME, normalize_column_name, parse_sets, read_table
from synthsets.extremal.roots import Roots
from synthsets.extremal.solver import solve
from synthsets.validation import InvalidRow, conform

# A manifest holds this prefix and a digest in place of a path.
DIGEST_PREFIX = "sha256:"
OPTIONAL_COLUMNS = ("root_index", "cohort")
SET_COLUMNS = ("state", "solutions")


def recorded_digest(value: Any) -> str | None:
    """Return the digest if an option's value is a manifest's record of one, or else None."""
    if not isinstance(value, str):
        return None
    match = re.fullmatch(rf"{DIGEST_PREFIX}([0-9a-f]{{64}})", value)
    return match[1] if match else None


@contextmanager
def _prefix_errors_with(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, pa.ArrowException) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:  # a full disk is not the file's fault
            raise
        raise ValueError(f"{name}: {error}") from None


def _parse_set_column(column: pa.ChunkedArray, name: str) -> pa.Array:
    """Parse a column that holds sets as text: one per row for `state`, and any number otherwise."""
    values: list[Any] = []
    for row, text in enumerate(column.to_pylist()):
        try:
            sets = [None] if text is None else parse_sets(str(text))
            if name == "state" and len(sets) > 1:
                raise ValueError(f"it holds {len(sets)} sets, not one")
        except ValueError as error:
            raise InvalidRow(row, f"{name}: {error}") from None
        values.append(sets[0] if name == "state" else sets)
    return pa.array(values)


def _normalize_table(table: pa.Table, config: str) -> pa.Table:
    """Return the config's columns with its types, from a table as a spreadsheet may leave it."""
    if not table.column_names:  # an empty list of rows
        return SCHEMAS[config].empty_table()
    table = table.rename_columns(list(map(normalize_column_name, table.column_names)))
    names = [
        name
        for name in SCHEMAS[config].names
        if name in table.column_names or name not in OPTIONAL_COLUMNS
    ]
    require_columns(table.column_names, names)
    for name in names:
        if table.column_names.count(name) > 1:
            raise ValueError(f"it has two columns named {name}, ignoring case; keep one")
    schema = pa.schema(map(SCHEMAS[config].field, names))
    if not table.num_rows:
        return schema.empty_table()
    is_not_blank = reduce(pc.or_, map(pc.is_valid, table.columns))
    table = table.filter(is_not_blank).select(names)
    for index, name in enumerate(names):
        if name in SET_COLUMNS and not is_list(table[name].type):
            table = table.set_column(index, name, _parse_set_column(table[name], name))
    return conform(table, schema)


@dataclass(frozen=True)
class SuppliedTable:
    """The contents of the file, folder or rows that a user gave as an option."""

    name: str  # the path or the option's name, for error messages
    digest: str  # of a Parquet file's bytes, or of the rows of any other source
    table: pa.Table = field(compare=False)

    @classmethod
    def from_option(cls, option: str, value: Any) -> Self | None:
        if value is None:
            return None
        if recorded_digest(value):
            raise ValueError(f"only a digest of the {option} was recorded; give them to make rows")
        path = Path(value) if isinstance(value, str) else None
        if path and not path.exists():
            raise ValueError(f"{option} {value!r} is no file or folder")
        name = str(path or option)
        config = SUPPLIED_OPTIONS[option]
        with _prefix_errors_with(name):
            if path and path.is_file() and not TEXT_FILE_NAME.fullmatch(path.name):
                content = path.read_bytes()
                table = _normalize_table(pq.ParquetFile(pa.BufferReader(content)).read(), config)
            else:
                table = _normalize_table(read_table(path or value, config), config)
                content = json.dumps(table.to_pydict()).encode()
        return cls(name, hashlib.sha256(content).hexdigest(), table)


def _check_follows(row_number: int, row: dict[str, Any], witnesses: list[Array]) -> None:
    """Check that a row has the next n after `witnesses`, and an optimal size that can follow."""
    expected_n = len(witnesses) + 1
    if row["n"] > expected_n:
        raise InvalidRow(row_number, f"n is {row['n']}, but n = {expected_n} is missing")
    if row["n"] < expected_n:
        raise InvalidRow(row_number, f"n is {row['n']}, but its n is repeated")
    size = witnesses[-1].shape[1] if witnesses else 0
    if row["optimal_size"] not in (size, size + 1):
        rule = f"optimal_size must be {size} or {size + 1}, as the n before it has {size}"
        raise InvalidRow(row_number, rule)


@lru_cache(maxsize=2)
def read_witnesses(supplied: SuppliedTable, max_n: int) -> list[Array]:
    """Check the supplied optimal sets, and return them as `solve` does.

    They may stop at n = 115, as the published ones do, even if `max_n` is larger.
    """
    rows = [
        row | {"solutions": sorted(map(sorted, row["solutions"]))}
        for row in supplied.table.to_pylist()
    ]
    witnesses: list[Array] = []
    with _prefix_errors_with(supplied.name):
        validate.CHECKS[WITNESSES](pa.Table.from_pylist(rows, SCHEMAS[WITNESSES]))
        for row_number in sorted(range(len(rows)), key=lambda number: rows[number]["n"]):
            _check_follows(row_number, rows[row_number], witnesses)
            witnesses.append(np.array(rows[row_number]["solutions"], np.int32))
        if len(witnesses) < min(max_n, PUBLISHED_MAX_N):
            raise ValueError(
                f"n = {len(witnesses) + 1} is missing after the last row; "
                f"add it, or set max_n to {len(witnesses)}"
            )
    return witnesses[:max_n]


def warn_of_missing_sets(supplied: SuppliedTable, witnesses: list[Array]) -> None:
    # Stop at the game's range. Solving further takes minutes, which is why a user supplies sets.
    solved = solve(min(len(witnesses), GAME_MAX_N))
    shortfalls = [
        f"n = {n} has {len(sets):,} of size {sets.shape[1]}, "
        f"against {len(all_sets):,} of size {all_sets.shape[1]}"
        for n, (sets, all_sets) in enumerate(zip(witnesses, solved, strict=False), start=1)
        if sets.shape != all_sets.shape
    ]
    if shortfalls:
        warnings.warn(
            f"{supplied.name} holds fewer than all the optimal sets at {len(shortfalls)} of its n "
            f"({shortfalls[0]}), so roots and repairs made from it can be fewer or other than ours",
            stacklevel=2,
        )


@lru_cache(maxsize=2)
def read_exclusions(supplied: SuppliedTable, max_n: int) -> list[dict[str, Any]]:
    """Check the supplied exclusions, and return those up to `max_n`. They may lack `root_index`."""
    rows = [
        row | {"state": sorted(row["state"]), "cohort": row.get("cohort", SUPPLIED_COHORT).strip()}
        for row in supplied.table.to_pylist()
    ]
    with _prefix_errors_with(supplied.name):
        complete_rows = [{"root_index": 0} | row for row in rows]
        validate.CHECKS[EXCLUSIONS](pa.Table.from_pylist(complete_rows, SCHEMAS[EXCLUSIONS]))
    return [row for row in rows if row["n"] <= max_n]


def _first_equal_root(roots: Roots, n: int, state: list[int]) -> int:
    states = roots.states(n, np.arange(roots.counts[n]))
    if states.shape[1] == len(state):
        is_equal = (states == state).all(axis=1)
        if is_equal.any():
            return int(is_equal.argmax())
    raise ValueError(
        f"the excluded state {state} is no root of n = {n}, so it has no root_index for "
        f"{EXCLUSIONS}; add that column, or leave that config out"
    )


def with_root_indices(exclusions: list[dict[str, Any]], roots: Roots) -> list[dict[str, Any]]:
    """Give each row that lacks a `root_index` that of the first root equal to its state."""
    rows = []
    for row in exclusions:
        if "root_index" not in row:
            row = row | {"root_index": _first_equal_root(roots, row["n"], row["state"])}
        rows.append(row)
    return rows
