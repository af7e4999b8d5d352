"""Proposed sets against the optimum, and against the sets that they started from."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from synthsets.arrays import Rows
from synthsets.checks import at_most
from synthsets.containers import as_columns, as_integers, column_names, rereadable
from synthsets.extremal.game import gain_of
from synthsets.extremal.sets import listed, size_if_valid
from synthsets.extremal.solver import r3


class _Unpacked(NamedTuple):
    valid: float
    optimal: float
    size_ratio: float


class Scores(_Unpacked):
    """Means over the rows, each a float. It unpacks to the first three; `_asdict` has all five.

    - `valid`, `optimal`: the shares of sets that keep the rule, and that are also largest.
    - `size_ratio`: the size over the optimum, where an invalid set counts as empty.
    - `size_ratio_floor`: the `size_ratio` of doing nothing, which gives each row's `state` back.
    - `gain`: how much of the way from `state` to the optimum was made. Doing nothing earns 0.
    """

    size_ratio_floor = gain = math.nan

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | {"size_ratio_floor": self.size_ratio_floor, "gain": self.gain}

    def __repr__(self) -> str:
        return f"Scores({', '.join(f'{name}={value}' for name, value in self._asdict().items())})"


def score(rows: Rows, sets: Iterable[Iterable[int]]) -> Scores:
    """Score one proposed set, of any length, for each row of `salem_spencer`, roots or exclusions.

    Rows need `n`. Without `optimal_size` the solver finds it, and without `state` they start empty.
    """
    rows = rereadable(rows)
    columns = as_columns(rows, ["n", *{"optimal_size", "state"}.intersection(column_names(rows))])
    ns, proposed = as_integers("n", columns["n"]), _each_set("sets", sets)
    if not len(ns) or len(proposed) != len(ns):
        raise ValueError(f"give one set for each of the {len(ns)} rows, not {len(proposed)}")
    if "optimal_size" not in columns:
        columns["optimal_size"] = list(map(cache(r3), ns.tolist()))
    optima = as_integers("optimal_size", columns["optimal_size"])
    sizes = np.array(list(map(size_if_valid, proposed, ns.tolist())))
    starts = np.array(list(map(len, _each_set("state", columns.get("state", [[]] * len(ns))))))
    ratios = sizes.clip(0) / optima
    scores = Scores(float((sizes >= 0).mean()), float((ratios >= 1).mean()), float(ratios.mean()))
    scores.size_ratio_floor = float((starts / optima).mean())
    scores.gain = float(np.mean(list(map(gain_of, sizes, starts, optima.tolist()))))
    return scores


def _each_set(name: str, sets: Any) -> list[list[Any]]:
    if hasattr(sets, "columns"):  # a DataFrame, which iterates over its column names
        sets = np.asarray(sets)
    if not np.iterable(sets) or getattr(sets, "ndim", 1) == 0:
        raise ValueError(f"{name} must hold a set for each row, not {sets!r:.60}")
    return [listed(f"each of {name}", members) for members in at_most(name, sets)]
