"""Witness and exclusion files that users supply, checked before anything is made from them."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from synthsets.arrays import Array
from synthsets.containers import as_table
from synthsets.extremal import validate
from synthsets.extremal.config import EXCLUSIONS, PUBLISHED_MAX_N, SCHEMAS, WITNESSES
from synthsets.validation import conform


class SuppliedFile(NamedTuple):
    path: str
    content: bytes

    @classmethod
    def at(cls, path: str | None) -> Self | None:
        return None if path is None else cls(path, Path(path).read_bytes())


def _rows(file: SuppliedFile, config: str, tidy: Callable[[Any], Any]) -> list[dict[str, Any]]:
    schema = SCHEMAS[config]
    try:
        table = as_table(pq.ParquetFile(pa.BufferReader(file.content)).read(), schema.names)
        rows = [row | tidy(row) for row in conform(table, schema).to_pylist()]
        validate.CHECKS[config](pa.Table.from_pylist(rows, schema))
    except (ValueError, OSError) as error:
        raise ValueError(f"{file.path}: {error}") from None
    return rows


@lru_cache(maxsize=2)
def read_witnesses(file: SuppliedFile, max_n: int) -> list[Array]:
    """As `solve` gives them. The file may stop at the published n = 115 though `max_n` does not."""
    rows = _rows(file, WITNESSES, lambda row: {"solutions": sorted(map(sorted, row["solutions"]))})
    witnesses: list[Array] = []
    for number, row in sorted(enumerate(rows), key=lambda item: item[1]["n"]):
        expected, size = len(witnesses) + 1, witnesses[-1].shape[1] if witnesses else 0
        if row["n"] != expected:
            fault = f"n = {expected} is missing" if row["n"] > expected else "its n is repeated"
            raise ValueError(f"{file.path}: row {number}: n is {row['n']}, but {fault}")
        if row["optimal_size"] not in (size, size + 1):
            rule = f"optimal_size must be {size} or {size + 1}, as the n before it has {size}"
            raise ValueError(f"{file.path}: row {number}: {rule}")
        witnesses.append(np.array(row["solutions"], np.int32))
    if len(witnesses) < min(max_n, PUBLISHED_MAX_N):
        raise ValueError(
            f"{file.path}: n = {len(witnesses) + 1} is missing after the last row; "
            f"add it, or set max_n to {len(witnesses)}"
        )
    return witnesses[:max_n]


@lru_cache(maxsize=2)
def read_exclusions(file: SuppliedFile, max_n: int) -> list[dict[str, Any]]:
    rows = _rows(file, EXCLUSIONS, lambda row: {"state": sorted(row["state"])})
    return [row for row in rows if row["n"] <= max_n]
