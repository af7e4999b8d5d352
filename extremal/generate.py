"""Each config's rows, made from the solver's sets or from data that the user supplies."""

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
    SuppliedTable,
    read_exclusions,
    read_witnesses,
    warn_of_missing_sets,
    with_root_indices,
)


class Sources(NamedTuple):
    """The options, other than the seed, that decide the rows."""

    max_n: int
    witnesses: SuppliedTable | None
    exclusions: SuppliedTable | None

    def supplied_witnesses(self) -> list[Array]:
        """Check and return the user's optimal sets. The list is empty if none were supplied."""
        return read_witnesses(self.witnesses, self.max_n) if self.witnesses else []

    def supplied_exclusions(self) -> list[dict[str, Any]] | None:
        """Check and return the user's exclusions, or None if none were supplied."""
        return read_exclusions(self.exclusions, self.max_n) if self.exclusions else None


class SplitPlan(NamedTuple):
    """How many rows a split has, and how to make the columns of those at given indices."""

    rows: int | None  # None if any number of rows can be made
    make_columns: Callable[[Array], dict[str, Any]]


def _columns_row_by_row(
    config: str, make_row: Callable[[int], Any], indices: Array
) -> dict[str, Any]:
    rows = [make_row(index) for index in indices.tolist()]
    table = pa.Table.from_pylist(rows, SCHEMAS[config])
    return dict(zip(table.column_names, table.columns, strict=True))


def _witness_columns(witnesses: list[Array], indices: Array) -> dict[str, Any]:
    sets_by_row = [witnesses[index] for index in indices]
    counts = [len(sets) for sets in sets_by_row]
    solutions = pa.concat_arrays([nested_lists(sets) for sets in sets_by_row])
    return {
        "n": indices + 1,
        "optimal_size": [sets.shape[1] for sets in sets_by_row],
        "solution_count": counts,
        "solutions": pa.ListArray.from_arrays(list_offsets(np.array(counts)), solutions),
    }


@lru_cache(maxsize=2)
def witnesses_of(sources: Sources) -> list[Array]:
    """Return the optimal sets of each n as `solve` does: the supplied ones, then the solver's."""
    witnesses = sources.supplied_witnesses()
    if sources.witnesses:
        warn_of_missing_sets(sources.witnesses, witnesses)
    if len(witnesses) < sources.max_n:
        return witnesses + solve(sources.max_n)[len(witnesses) :]
    return witnesses


def exclusions_of(seed: int, sources: Sources) -> list[dict[str, Any]]:
    """Return the supplied exclusions, or else draw them."""
    supplied = sources.supplied_exclusions()
    if supplied is not None:
        return supplied
    return repairs.draw_exclusions(Roots(witnesses_of(sources)), seed)


@lru_cache(maxsize=8)
def plan_split(config: str, split: str, seed: int, sources: Sources) -> SplitPlan:
    if config == RULES:
        make_rule = partial(rule_row, split, seed, sources.max_n)
        return SplitPlan(None, partial(_columns_row_by_row, config, make_rule))

    witnesses = witnesses_of(sources)
    if config == WITNESSES:
        return SplitPlan(len(witnesses), partial(_witness_columns, witnesses))

    roots = Roots(witnesses)
    if config == ROOTS:
        return SplitPlan(len(roots), roots.columns)

    exclusions = exclusions_of(seed, sources)
    if config == EXCLUSIONS:
        rows = with_root_indices(exclusions, roots)
        return SplitPlan(len(rows), partial(_columns_row_by_row, config, rows.__getitem__))

    repaired_roots = list(repairs.choose_roots(roots, exclusions, seed))

    def make_repair(index: int) -> dict[str, Any]:
        n, root_index = repaired_roots[index]
        return repairs.repair_row(roots, n, root_index)

    return SplitPlan(len(repaired_roots), partial(_columns_row_by_row, config, make_repair))
