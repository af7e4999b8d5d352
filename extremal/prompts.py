"""The questions of `synthsets.prompts`: a largest set for n, or a larger set than a root."""

import json
from collections import Counter
from collections.abc import Mapping
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.extremal.config import FIRST_GAME_N, ROOTS, WITNESSES
from synthsets.extremal.roots import Roots, nearest_sets
from synthsets.extremal.sets import additions, greedy_set, orbit, size_if_valid
from synthsets.extremal.solver import solve
from synthsets.prompting import Item

INSTRUCTIONS = (
    "A set of whole numbers is progression-free if no three different numbers in it are evenly "
    "spaced: it holds no a < b < c with b - a = c - b. The three need not be neighbours in the set."
)
ASK_FOR_LARGEST = "Give a progression-free set of allowed numbers that is as large as possible."
ASK_FOR_LARGER = (
    "Give a progression-free set of allowed numbers that has more numbers than the starting set. "
    "One exists, but you may have to drop some of the starting set's numbers."
)
ANSWER_FORMAT = "Write its numbers in square brackets, separated by commas."
MAX_SHOT_N = 41
SPARE_REPLY_TOKENS = 32
# Any two numbers are progression-free.
TRIVIAL_SIZE = 2


def require_prompts(config: str) -> None:
    """Raise `ValueError` for a config that has no prompts."""
    if config not in (WITNESSES, ROOTS):
        raise ValueError(f"{config} has no prompts; choose {WITNESSES} or {ROOTS}")


def _reward_for_size(size: int, meta: Mapping[str, Any]) -> float:
    optimal_size = meta["optimal_size"]
    if size >= optimal_size:
        return 1.0
    # A root is only one number short of optimal, so a smaller set could be a shifted copy of it.
    if meta["root"] is not None or size <= TRIVIAL_SIZE:
        return 0.0
    return float((size - TRIVIAL_SIZE) / (optimal_size - TRIVIAL_SIZE) / 2)


def best_constant_size(roots: Roots, rows: int) -> int:
    """Return the size of the one set that answers the most of the first `rows` roots.

    An optimal set of the first n of some size is right for every n of that size, and for no other.
    """
    roots_by_size = Counter[int]()
    for n, count in roots.counts.items():
        roots_by_size[roots.optimal_sets[n].shape[1]] += min(count, rows - roots_by_size.total())
    return max(roots_by_size, key=roots_by_size.__getitem__)


def _floor(meta: Mapping[str, Any], constant_size: int | None) -> float:
    """Return the best reward of the greedy set, the best constant answer, and the moved root.

    The last earns 1 if the root can grow once it is shifted or mirrored.
    """
    n = meta["n"]
    root = meta["root"]
    if meta["optimal_size"] == constant_size:
        return 1.0
    if root and any(additions(list(moved), n) for moved in orbit(root, n)):
        return 1.0
    return _reward_for_size(len(greedy_set(n)), meta)


def make_item(
    item_id: str,
    n: int,
    root: list[int] | None,
    optimal_sets: Array,
    constant_size: int | None = None,
) -> Item:
    """Ask for a largest set for n or, given a root, for a larger set than that root.

    The answer is the first of `optimal_sets`, or the one that is nearest to the root.
    `constant_size` is the `best_constant_size` of the root's split.
    """
    fact = f"The allowed numbers are 1 to {n}."
    if root is None:
        task = "largest_set"
        question = ASK_FOR_LARGEST
        answer_set = optimal_sets[0]
    else:
        fact += f"\nThe starting set is {root}."
        task = "larger_set"
        question = ASK_FOR_LARGER
        nearest, _ = nearest_sets(np.array([root], np.int32), optimal_sets)
        answer_set = optimal_sets[nearest[0]]
    answer = str(answer_set.tolist())
    meta = {"n": n, "optimal_size": optimal_sets.shape[1], "root": root}
    return Item(
        id=item_id,
        task=task,
        instructions=INSTRUCTIONS,
        facts=[fact],
        question=f"{question} {ANSWER_FORMAT}",
        answer=answer,
        floor=_floor(meta, constant_size),
        meta=meta,
        prefix="One such set is",
        # Some tokenizers spend a token on every character.
        reply_tokens=len(answer) + SPARE_REPLY_TOKENS,
    )


def larger_set_shots() -> list[Item]:
    """Return solved examples with roots.

    All roots of one n have the same right answers, so the examples use an n below any row's.
    """
    optimal_sets_by_n = solve(FIRST_GAME_N - 1)
    shots: list[Item] = []
    for n in range(FIRST_GAME_N - 1, 1, -1):
        optimal_sets = optimal_sets_by_n[n - 1]
        for root in combinations(range(1, n + 1), optimal_sets.shape[1] - 1):
            shots.append(make_item(f"example-{len(shots)}", n, list(root), optimal_sets))
    return shots


def largest_set_shots() -> list[Item]:
    """Return solved examples whose answers are right for no other n.

    Each answer holds n, so it is out of range for a smaller n. The optimal size rises at n + 1, so
    the answer is too small for a larger n.
    """
    shots = []
    for n, (sets, next_sets) in enumerate(pairwise(solve(MAX_SHOT_N)), start=1):
        if TRIVIAL_SIZE < sets.shape[1] < next_sets.shape[1]:
            shots.append(make_item(f"example-{n}", n, None, sets[sets[:, -1] == n]))
    return shots


def grade(reply: str, meta: Mapping[str, Any]) -> float:
    """Return the reward for a list of whole numbers, which is spelt as in "[1, 2, 4]"."""
    return _reward_for_size(size_if_valid(json.loads(reply), meta["n"]), meta)
