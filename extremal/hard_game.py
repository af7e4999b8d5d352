"""The hard game: its roots need removals, it has few turns, and the largest n are held out."""

from collections import defaultdict
from collections.abc import Sequence
from math import comb

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, Row
from synthsets.checks import check_choice
from synthsets.extremal.roots import Roots
from synthsets.extremal.sets import greedy_set

SPLITS = ("train", "test")
MIN_N = 21
MAX_REMOVALS = 3
SPARE_TURNS = 2
MIN_TEST_SHARE = 1 / 6  # of the range of n
ROUNDING_TOLERANCE = 1e-9
# The smallest `max_n` that gives both splits some roots, when the solver supplies the witnesses.
MIN_MAX_N = 28


def turns_for(removals: int) -> int:
    """Return the turns for a root. A repair makes one more addition than it makes removals."""
    return 2 * removals + 1 + SPARE_TURNS


def _first_test_n(roots: Roots) -> int:
    """Return the last n at which the optimal size rises and which leaves the test split its share.

    Because the size rises there, no set that is optimal in training is optimal in the test split.
    """
    max_n = max(roots.counts)
    rises = [n for n, source_k in roots.source_k.items() if source_k == n - 1]
    min_test_ns = MIN_TEST_SHARE * max_n - ROUNDING_TOLERANCE
    return max((n for n in rises if max_n - n + 1 >= min_test_ns), default=0)


def _greedy_set_is_out_of_reach(n: int, state: list[int], removals: int) -> bool:
    """Return whether the turns are too few to reach the greedy set or its mirror image."""
    greedy = greedy_set(n)
    mirrored = [n + 1 - number for number in greedy]
    moves = min(len(set(state).symmetric_difference(target)) for target in (greedy, mirrored))
    return moves > turns_for(removals)


def hard_roots(roots: Roots, split: str) -> pa.Table:
    """Return a split's roots, as `n`, `state`, `optimal_size`, `turns` and `root_index`."""
    check_choice("split", split, SPLITS)
    indices = np.arange(len(roots))
    columns = roots.columns(indices)
    ns, root_indices = roots.locate(indices)
    removals = columns["required_removals"]
    table = pa.table(
        {
            "n": ns,
            "state": columns["state"],
            "optimal_size": columns["optimal_size"],
            "turns": turns_for(removals),
            "root_index": root_indices,
        }
    )

    is_candidate = (ns >= MIN_N) & (removals >= 1) & (removals <= MAX_REMOVALS)
    candidates = zip(
        ns[is_candidate].tolist(),
        table["state"].filter(is_candidate).to_pylist(),
        removals[is_candidate],
        strict=True,
    )
    is_hard = np.zeros(len(roots), bool)
    is_hard[is_candidate] = [_greedy_set_is_out_of_reach(*candidate) for candidate in candidates]

    first_test_n = _first_test_n(roots)
    masks = {"train": is_hard & (ns < first_test_n), "test": is_hard & (ns >= first_test_n)}
    if not all(mask.any() for mask in masks.values()):
        raise ValueError(
            f"max_n={max(roots.counts)} is too small to give the hard game both a train and a "
            f"test split; take {MIN_MAX_N} or more, or pass split=None for the game with any root"
        )
    return table.filter(masks[split])


def _guessing_floor(state: Sequence[int], optimal_sets: Array) -> float:
    """Return the chance of guessing which numbers to remove, for a player who adds perfectly."""
    # For each optimal set, which members of the state it lacks.
    must_remove = ~(optimal_sets[..., None] == np.array(state)).any(axis=1)
    removals = must_remove.sum(axis=1)
    min_removals = int(removals.min())
    right_guesses = np.unique(must_remove[removals == min_removals], axis=0)
    return len(right_guesses) / comb(len(state), min_removals)


def _membership(sets: Array, n: int) -> Array:
    """Return a matrix with a 1 in column x for each set that holds x."""
    matrix = np.zeros((len(sets), n + 1), np.float32)
    np.put_along_axis(matrix, sets, 1, axis=1)
    return matrix


def _best_constant_target(split_roots: pa.Table, witnesses: list[Array]) -> set[int]:
    """Return the one set that wins the most games within their turns, if each n counts equally."""
    ns = split_roots["n"].to_numpy()
    wins = defaultdict[tuple[int, ...], float](float)
    for n in np.unique(ns).tolist():
        roots = split_roots.filter(ns == n)
        states = np.array(roots["state"].to_pylist())
        targets = witnesses[n - 1]
        shared = _membership(targets, n) @ _membership(states, n).T
        moves = targets.shape[1] + states.shape[1] - 2 * shared
        shares = (moves <= roots["turns"].to_numpy()).mean(axis=1)
        for target, share in zip(targets.tolist(), shares.tolist(), strict=True):
            wins[tuple(target)] += share
    return set(max(wins, key=wins.__getitem__, default=()))


def floors(roots: Sequence[Row], split_roots: pa.Table, witnesses: list[Array]) -> list[float]:
    """Return the floor of each of `roots`, which were drawn from `split_roots`.

    The baseline moves to one fixed set wherever that wins in time, and elsewhere it guesses.
    """
    target = _best_constant_target(split_roots, witnesses)
    results = []
    for root in roots:
        is_optimal = len(target) == root["optimal_size"] and max(target) <= root["n"]
        if is_optimal and len(target.symmetric_difference(root["state"])) <= root["turns"]:
            results.append(1.0)
        else:
            results.append(_guessing_floor(root["state"], witnesses[root["n"] - 1]))
    return results
