"""Each config's rows, from the solver or from supplied files."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, list_offsets, nested_lists
from synthsets.extremal import repairs
from synthsets.extremal.config import EXCLUSIONS, ROOTS, RULES, SCHEMAS, WITNESSES
from synthsets.extremal.roots import Roots
from synthsets.extremal.rules import rule_row
from synthsets.extremal.solver import solve
from synthsets.extremal.supplied import (
    SuppliedFile,
    read_exclusions,
    read_witnesses,
    warn_of_missing_sets,
    with_root_indices,
)


class Sources(NamedTuple):
    max_n: int
    witnesses: SuppliedFile | None
    exclusions: SuppliedFile | None

    def read(self) -> tuple[list[Array], list[dict[str, Any]] | None]:
        """What the user supplied, once it is checked."""
        return (
            read_witnesses(self.witnesses, self.max_n) if self.witnesses else [],
            read_exclusions(self.exclusions, self.max_n) if self.exclusions else None,
        )


class Plan(NamedTuple):
    rows: int | None  # None where there is no end to them
    columns: Callable[[Array], dict[str, Any]]


def _row_by_row(config: str, make_row: Callable[[int], Any], indices: Array) -> dict[str, Any]:
    table = pa.Table.from_pylist(list(map(make_row, indices.tolist())), SCHEMAS[config])
    return dict(zip(table.column_names, table.columns, strict=True))


def _witness_columns(witnesses: list[Array], indices: Array) -> dict[str, Any]:
    chosen = [witnesses[index] for index in indices]
    counts = [len(sets) for sets in chosen]
    solutions = pa.concat_arrays([nested_lists(sets) for sets in chosen])
    return {
        "n": indices + 1,
        "optimal_size": [sets.shape[1] for sets in chosen],
        "solution_count": counts,
        "solutions": pa.ListArray.from_arrays(list_offsets(np.array(counts)), solutions),
    }


@lru_cache(maxsize=2)
def witnesses_of(sources: Sources) -> list[Array]:
    """As `solve` gives them: the supplied ones, and the solver's past their end."""
    witnesses = sources.read()[0]
    if sources.witnesses:
        warn_of_missing_sets(sources.witnesses, witnesses)
    if len(witnesses) < sources.max_n:
        return witnesses + solve(sources.max_n)[len(witnesses) :]
    return witnesses


def exclusions_of(seed: int, sources: Sources) -> list[dict[str, Any]]:
    if (supplied := sources.read()[1]) is not None:
        return supplied
    return repairs.draw_exclusions(Roots(witnesses_of(sources)), seed)


@lru_cache(maxsize=8)
def plan(config: str, split: str, seed: int, sources: Sources) -> Plan:
    if config == RULES:
        return Plan(
            None, partial(_row_by_row, RULES, partial(rule_row, split, seed, sources.max_n))
        )
    witnesses = witnesses_of(sources)
    if config == WITNESSES:
        return Plan(len(witnesses), partial(_witness_columns, witnesses))
    roots = Roots(witnesses)
    if config == ROOTS:
        return Plan(len(roots), roots.columns)
    excluded = exclusions_of(seed, sources)
    if config == EXCLUSIONS:
        excluded = with_root_indices(excluded, roots)
        return Plan(len(excluded), partial(_row_by_row, config, excluded.__getitem__))
    chosen = list(repairs.choose_roots(roots, excluded, seed))
    return Plan(
        len(chosen), partial(_row_by_row, config, lambda at: repairs.repair_row(roots, *chosen[at]))
    )
