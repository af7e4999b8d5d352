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
from synthsets.extremal.reading import TEXT_NAME, plain_name, read_table, sets_in
from synthsets.extremal.roots import Roots
from synthsets.extremal.solver import solve
from synthsets.validation import InvalidRow, conform

# A manifest holds this and a digest in place of a path.
RECORDED = "sha256:"
OPTIONAL_COLUMNS = ("root_index", "cohort")


def recorded_digest(value: Any) -> str | None:
    found = isinstance(value, str) and re.fullmatch(rf"{RECORDED}([0-9a-f]{{64}})", value)
    return found[1] if found else None


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, pa.ArrowException) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:  # no fault of the file's
            raise
        raise ValueError(f"{name}: {error}") from None


def _parsed(column: pa.ChunkedArray, name: str) -> pa.Array:
    """A column of sets that a CSV file holds as text."""
    cells: list[Any] = []
    for row, cell in enumerate(column.to_pylist()):
        try:
            sets = [None] if cell is None else sets_in(str(cell))
            if name == "state" and len(sets) > 1:
                raise ValueError(f"it holds {len(sets)} sets, not one")
        except ValueError as error:
            raise InvalidRow(row, f"{name}: {error}") from None
        cells.append(sets[0] if name == "state" else sets)
    return pa.array(cells)


def _tidied(table: pa.Table, config: str) -> pa.Table:
    """The config's columns in its types, from a table as a spreadsheet may have left it."""
    if not table.column_names:  # an empty list of rows
        return SCHEMAS[config].empty_table()
    table = table.rename_columns(list(map(plain_name, table.column_names)))
    names = [
        name
        for name in SCHEMAS[config].names
        if name in table.column_names or name not in OPTIONAL_COLUMNS
    ]
    require_columns(table.column_names, names)
    if repeated := [name for name in names if table.column_names.count(name) > 1]:
        raise ValueError(f"it has two columns named {repeated[0]}, in some case; keep one")
    schema = pa.schema(map(SCHEMAS[config].field, names))
    if not table.num_rows:
        return schema.empty_table()
    table = table.filter(reduce(pc.or_, map(pc.is_valid, table.columns))).select(names)
    for at, name in enumerate(names):
        if name in ("state", "solutions") and not is_list(table[name].type):
            table = table.set_column(at, name, _parsed(table[name], name))
    return conform(table, schema)


@dataclass(frozen=True)
class SuppliedFile:
    """A file, or the folder or rows that were given in place of one."""

    name: str
    digest: str  # of a Parquet file's bytes, and of the rows of any other form
    table: pa.Table = field(compare=False)

    @classmethod
    def of(cls, option: str, value: Any) -> Self | None:
        if value is None:
            return None
        if recorded_digest(value):
            raise ValueError(f"only a digest of the {option} was recorded; give them to make rows")
        path = Path(value) if isinstance(value, str) else None
        if path and not path.exists():
            raise ValueError(f"{option} {value!r} is no file or folder")
        name, config = str(path or option), SUPPLIED_OPTIONS[option]
        with _blaming(name):
            if path and path.is_file() and not TEXT_NAME.fullmatch(path.name):
                content = path.read_bytes()
                table = _tidied(pq.ParquetFile(pa.BufferReader(content)).read(), config)
            else:
                table = _tidied(read_table(path or value, config), config)
                content = json.dumps(table.to_pydict()).encode()
        return cls(name, hashlib.sha256(content).hexdigest(), table)


@lru_cache(maxsize=2)
def read_witnesses(supplied: SuppliedFile, max_n: int) -> list[Array]:
    """As `solve` gives them. They may stop at the published n = 115 though `max_n` does not."""
    rows = [
        row | {"solutions": sorted(map(sorted, row["solutions"]))}
        for row in supplied.table.to_pylist()
    ]
    witnesses: list[Array] = []
    with _blaming(supplied.name):
        validate.CHECKS[WITNESSES](pa.Table.from_pylist(rows, SCHEMAS[WITNESSES]))
        for number, row in sorted(enumerate(rows), key=lambda item: item[1]["n"]):
            expected, size = len(witnesses) + 1, witnesses[-1].shape[1] if witnesses else 0
            if row["n"] != expected:
                fault = f"n = {expected} is missing" if row["n"] > expected else "its n is repeated"
                raise InvalidRow(number, f"n is {row['n']}, but {fault}")
            if row["optimal_size"] not in (size, size + 1):
                rule = f"optimal_size must be {size} or {size + 1}, as the n before it has {size}"
                raise InvalidRow(number, rule)
            witnesses.append(np.array(row["solutions"], np.int32))
        if len(witnesses) < min(max_n, PUBLISHED_MAX_N):
            raise ValueError(
                f"n = {len(witnesses) + 1} is missing after the last row; "
                f"add it, or set max_n to {len(witnesses)}"
            )
    return witnesses[:max_n]


def warn_of_missing_sets(supplied: SuppliedFile, witnesses: list[Array]) -> None:
    # Past the game's range solving takes minutes, which is the reason to supply the sets.
    complete = solve(min(len(witnesses), GAME_MAX_N))
    short = [
        f"n = {n} has {len(given):,} of size {given.shape[1]}, "
        f"against {len(every):,} of size {every.shape[1]}"
        for n, (given, every) in enumerate(zip(witnesses, complete, strict=False), start=1)
        if given.shape != every.shape
    ]
    if short:
        warnings.warn(
            f"{supplied.name} holds fewer than all the optimal sets at {len(short)} of its n "
            f"({short[0]}), so roots and repairs made from it can be fewer or other than ours",
            stacklevel=2,
        )


@lru_cache(maxsize=2)
def read_exclusions(supplied: SuppliedFile, max_n: int) -> list[dict[str, Any]]:
    """Rows of the exclusions config, which lack `root_index` if the user's do."""
    rows = [
        row | {"state": sorted(row["state"]), "cohort": row.get("cohort", SUPPLIED_COHORT).strip()}
        for row in supplied.table.to_pylist()
    ]
    with _blaming(supplied.name):
        filled = [{"root_index": 0} | row for row in rows]
        validate.CHECKS[EXCLUSIONS](pa.Table.from_pylist(filled, SCHEMAS[EXCLUSIONS]))
    return [row for row in rows if row["n"] <= max_n]


def with_root_indices(exclusions: list[dict[str, Any]], roots: Roots) -> list[dict[str, Any]]:
    def first_root(n: int, state: list[int]) -> int:
        states = roots.states(n, np.arange(roots.counts[n]))
        if states.shape[1] != len(state) or not (equal := (states == state).all(axis=1)).any():
            raise ValueError(
                f"the excluded state {state} is no root of n = {n}, so it has no root_index for "
                f"{EXCLUSIONS}; add that column, or leave that config out"
            )
        return int(equal.argmax())

    return [
        row if "root_index" in row else row | {"root_index": first_root(row["n"], row["state"])}
        for row in exclusions
    ]
