"""Proposed sets against the optimum."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Rows
from synthsets.containers import as_table
from synthsets.extremal.sets import check_set


class Scores(NamedTuple):
    valid: float
    optimal: float
    size_ratio: float  # the game's reward; an invalid set counts as empty


def _size_if_valid(numbers: Iterable[int], n: int) -> int:
    try:
        return len(check_set(numbers, n))
    except ValueError:
        return -1


def score(rows: Rows, sets: Sequence[Iterable[int]]) -> Scores:
    """Means over one proposed set for each row of `salem_spencer` or of the roots."""
    table = as_table(rows, ["n", "optimal_size"])
    if not len(table) or len(sets) != len(table):
        raise ValueError(f"give one set for each of the {len(table)} rows, not {len(sets)}")
    sizes = np.array(list(map(_size_if_valid, sets, table["n"].to_pylist())))
    ratios = sizes.clip(0) / table["optimal_size"].to_numpy()
    return Scores(float((sizes >= 0).mean()), float((ratios >= 1).mean()), float(ratios.mean()))
