"""One-shot questions for `synthsets.prompts`: a largest set for n, or a larger set than a root."""

import re
from collections.abc import Mapping
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.extremal.config import FIRST_GAME_N, ROOTS, WITNESSES
from synthsets.extremal.roots import nearest_sets
from synthsets.extremal.sets import additions, greedy_set, orbit, size_if_valid
from synthsets.extremal.solver import solve
from synthsets.prompting import Item, Question
from synthsets.prompting.lists import INTEGER, read_items

INSTRUCTIONS = (
    "A set of whole numbers is progression-free if no three different numbers in it are evenly "
    "spaced: it holds no a < b < c with b - a = c - b. The three need not be neighbours in the set."
)
LARGEST = "Give a progression-free set of allowed numbers that is as large as possible."
LARGER = (
    "Give a progression-free set of allowed numbers that has more numbers than the starting set. "
    "One exists, but you may have to drop some of the starting set's numbers."
)
FIRST_FORM = "Reply with only the set: its numbers in square brackets, separated by commas."
FORM = "Write its numbers in square brackets, separated by commas."
LAST_EXAMPLE_N = 41
# What replies say of the range, as in "n = 9", "1 to 9" and "{1, 2, ..., 9}".
_RANGE = re.compile(
    r"\bn ?= ?\d+|\b1(?:, ?2)?(?:, ?3)?,? ?(?:\.{2,3}|…|\\[lc]?dots|to|through),? ?(?:\d+|n\b)"
)
_LIST = re.compile(r"[\[{]\s*+(\d[\d,\s]*+)\\?[\]}]")
_SIDE_BY_SIDE = re.compile(
    rf"{_LIST.pattern}(?:(?:[\s,;*`$\\|/-]|or|and|\d{{1,3}}[.)]){{0,20}}+{_LIST.pattern})++"
)


def starts_from_roots(config: str) -> bool:
    if config not in (WITNESSES, ROOTS):
        raise ValueError(f"{config} has no prompts; choose {WITNESSES} or {ROOTS}")
    return config == ROOTS


def _credit(size: int, meta: Mapping[str, Any]) -> float:
    optimum = meta["optimal_size"]
    if size >= optimum:
        return 1.0
    # A root is one short, and can be shifted or mirrored, so nothing less shows any work.
    if meta["root"] is not None or size <= 2:  # and any two numbers keep the rule
        return 0.0
    return float((size - 2) / (optimum - 2) / 2)


def _floor(meta: Mapping[str, Any]) -> float:
    """What the greedy set earns, or else a root with one more number taken at random."""
    n, root = meta["n"], meta["root"]
    lucky = 0.0 if root is None else len(additions(root, n)) / (n - len(root))
    return max(_credit(len(greedy_set(n)), meta), lucky)


def ask(name: str, n: int, root: list[int] | None, optimal: Array) -> Question:
    """`optimal` holds the largest sets of n. The answer to a root is the nearest of them."""
    meta = {"n": n, "optimal_size": optimal.shape[1], "root": root}
    evidence = f"The allowed numbers are 1 to {n}."
    if root is None:
        task, request, answer = "largest_set", LARGEST, optimal[0]
    else:
        evidence += f"\nThe starting set is {root}."
        nearest = nearest_sets(np.array([root], np.int32), optimal)[0][0]
        task, request, answer = "larger_set", LARGER, optimal[nearest]
    reply = str(answer.tolist())
    room = len(reply) + 32  # some tokenizers spend a token on every character
    request = f"{request} {FIRST_FORM}"
    return Question(name, task, INSTRUCTIONS, evidence, request, reply, _floor(meta), meta, room)


def item_of(question: Question) -> Item:
    """Version 2, whose floor is 1 where sliding the root and trying each number would solve it."""
    n, root = question.meta["n"], question.meta["root"]
    is_open = root and any(additions(list(slid), n) for slid in orbit(root, n))
    return Item.of(question)._replace(
        question=question.request.replace(FIRST_FORM, FORM),
        prefix="One such set is",
        floor=1.0 if is_open else question.floor,
    )


def examples(from_roots: bool) -> list[Question]:
    """Solved questions, none of whose answers is right for any row that asks something else."""
    solved = solve(LAST_EXAMPLE_N)
    if from_roots:  # every root of one n takes the same answers, so these lie below the first n
        cases = [
            (n, list(root), solved[n - 1])
            for n in range(FIRST_GAME_N - 1, 1, -1)
            for root in combinations(range(1, n + 1), solved[n - 1].shape[1] - 1)
        ]
        return [ask(f"example-{number}", *case) for number, case in enumerate(cases)]
    # A set that holds n is too wide for n - 1, and where the optimum then rises, small for n + 1.
    return [
        ask(f"example-{n}", n, None, sets[sets[:, -1] == n])
        for n, (sets, following) in enumerate(pairwise(solved), start=1)
        if 2 < sets.shape[1] < following.shape[1]
    ]


def _unless_a_hedge(lists: re.Match[str]) -> str:
    distinct = {"".join(numbers.split()) for numbers in _LIST.findall(lists[0])}
    return lists[0] if len(distinct) == 1 else "[0, 0]"  # which reads as a set, and is never right


def grade(reply: str, meta: Mapping[str, Any]) -> float:
    text = _RANGE.sub(" ", reply.lower())
    if meta["root"] is not None:  # replies often name it again, after their own set too
        root = ", ?".join(map(str, meta["root"]))
        text = re.sub(rf"(?<=[\[{{]) ?{root} ?(?=\\?[\]}}])", "", text)
    text = _SIDE_BY_SIDE.sub(_unless_a_hedge, text)
    # A list ends at its bracket, though a count in parentheses or another list may follow.
    items = read_items(re.sub(r"[\[\]{}]", r"\g<0>~", text), INTEGER)
    return _credit(size_if_valid(list(map(int, items)), meta["n"]), meta)
