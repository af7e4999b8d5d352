"""The hard game: roots that must be taken apart, few turns, and the largest n held out."""

from collections.abc import Sequence
from math import comb

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array
from synthsets.checks import check_choice
from synthsets.extremal.roots import Roots
from synthsets.extremal.sets import greedy_set

SPLITS = ("train", "test")
FIRST_N, MOST_REMOVALS, SPARE_TURNS, HELD_OUT = 21, 3, 2, 1 / 6
# The first n at which both splits have roots, when the solver gives the witnesses.
LEAST_MAX_N = 28


def turns_for(removals: int) -> int:
    return 2 * removals + 1 + SPARE_TURNS


def _first_test_n(roots: Roots) -> int:
    """The optimum rises there, so that no set which was a right answer in training is one later."""
    max_n = max(roots.counts)
    steps = [n for n, k in roots.source_k.items() if k == n - 1]
    return max((n for n in steps if max_n - n + 1 >= HELD_OUT * max_n - 1e-9), default=0)


def _is_hard(n: int, state: list[int], removals: int) -> bool:
    greedy = greedy_set(n)
    recited = (greedy, [n + 1 - number for number in greedy])
    return all(len(set(state).symmetric_difference(each)) > turns_for(removals) for each in recited)


def hard_roots(roots: Roots, split: str) -> pa.Table:
    """A split's roots: `n`, `state`, `optimal_size`, `turns` and `root_index`."""
    check_choice("split", split, SPLITS)
    indices = np.arange(len(roots))
    columns = roots.columns(indices)
    removals, first_test = columns["required_removals"], _first_test_n(roots)
    table = pa.table(
        {name: columns[name] for name in ("n", "state", "optimal_size")}
        | {"turns": turns_for(removals), "root_index": roots.locate(indices)[1]}
    )
    kept = (columns["n"] >= FIRST_N) & (removals >= 1) & (removals <= MOST_REMOVALS)
    cases = columns["n"][kept].tolist(), table["state"].filter(kept).to_pylist(), removals[kept]
    kept[kept] = list(map(_is_hard, *cases))
    parts = {
        "train": kept & (columns["n"] < first_test),
        "test": kept & (columns["n"] >= first_test),
    }
    if not all(part.any() for part in parts.values()):
        raise ValueError(
            f"max_n={max(roots.counts)} is too small to give the hard game both a train and a "
            f"test split; take {LEAST_MAX_N} or more"
        )
    return table.filter(parts[split])


def floor_of(state: Sequence[int], optimal: Array) -> float:
    """The chance of guessing which numbers to remove, for one who then adds without a fault."""
    dropped = ~(optimal[..., None] == np.array(state)).any(axis=1)
    counts = dropped.sum(axis=1)
    ways = np.unique(dropped[counts == counts.min()], axis=0)
    return len(ways) / comb(len(state), int(counts.min()))
