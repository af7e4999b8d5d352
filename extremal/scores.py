"""Scores of proposed sets, against the optimum and against the sets that they started from."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from synthsets.arrays import Rows
from synthsets.checks import bounded_list
from synthsets.containers import as_columns, as_integers, column_names, materialize
from synthsets.extremal.game import compute_gain
from synthsets.extremal.sets import as_number_list, size_if_valid
from synthsets.extremal.solver import r3


class Scores(NamedTuple):
    """The result of `score`. Each field is a mean over the rows.

    Attributes:
        valid: The share of sets that are progression-free and within 1..n.
        optimal: The share of sets that are valid and as large as possible.
        size_ratio: A set's size divided by the optimal size. An invalid set counts as empty.
        size_ratio_floor: The `size_ratio` of doing nothing, which gives each row's `state` back.
        gain: The share of the gap between the size of `state` and the optimal size that a set
            closed. Doing nothing earns 0.
    """

    valid: float
    optimal: float
    size_ratio: float
    size_ratio_floor: float
    gain: float


def score(rows: Rows, sets: Iterable[Iterable[int]]) -> Scores:
    """Score one proposed set for each row.

    Args:
        rows: Rows of `salem_spencer`, of the roots or of the exclusions. They need the column `n`.
            Without `optimal_size` the solver finds it, and without `state` they start empty.
        sets: One set for each row. A set may have any length.

    Returns:
        The means over the rows.

    Raises:
        ValueError: If there is not exactly one flat collection of numbers for each row.

    Examples:
        >>> from synthsets.extremal import score
        >>> score([{"n": 5, "state": [1, 2, 4]}] * 2, [[1, 2, 4, 5], [1, 2, 3]])
        Scores(valid=0.5, optimal=0.5, size_ratio=0.5, size_ratio_floor=0.75, gain=0.5)
    """
    rows = materialize(rows)
    optional_names = {"optimal_size", "state"}.intersection(column_names(rows))
    columns = as_columns(rows, ["n", *optional_names])
    ns = as_integers("n", columns["n"])
    proposed = _as_lists("sets", sets)
    if not len(ns) or len(proposed) != len(ns):
        raise ValueError(f"give one set for each of the {len(ns)} rows, not {len(proposed)}")
    if "optimal_size" not in columns:
        columns["optimal_size"] = list(map(cache(r3), ns.tolist()))
    optimal_sizes = as_integers("optimal_size", columns["optimal_size"])
    sizes = np.array(list(map(size_if_valid, proposed, ns.tolist())))  # -1 for an invalid set
    states = _as_lists("state", columns.get("state", [[]] * len(ns)))
    start_sizes = np.array([len(state) for state in states])
    size_ratios = sizes.clip(0) / optimal_sizes
    gains = list(map(compute_gain, sizes, start_sizes, optimal_sizes.tolist()))
    return Scores(
        valid=float((sizes >= 0).mean()),
        optimal=float((size_ratios >= 1).mean()),
        size_ratio=float(size_ratios.mean()),
        size_ratio_floor=float((start_sizes / optimal_sizes).mean()),
        gain=float(np.mean(gains)),
    )


def _as_lists(name: str, sets: Any) -> list[list[Any]]:
    if hasattr(sets, "columns"):  # a DataFrame, which iterates over its column names
        sets = np.asarray(sets)
    if not np.iterable(sets) or getattr(sets, "ndim", 1) == 0:
        raise ValueError(f"{name} must hold a set for each row, not {sets!r:.60}")
    return [as_number_list(f"each of {name}", members) for members in bounded_list(name, sets)]
