"""Finite groups by name, such as `S5` or `A4xZ5`, and their multiplication tables.

`Z<n>` is the residues modulo n, `S<n>` the permutations of n points, and `A<n>` the even
permutations. The elements of a group have the ids 0 to N - 1, and 0 is the identity.
"""

import math
from functools import lru_cache
from itertools import combinations, permutations

import numpy as np

from synthsets.arrays import Array

MAX_ORDER = 5040  # that of S7, whose table takes 51 MB
MAX_POINTS = 7

# A factor's letter and number, such as ("S", 5).
Factor = tuple[str, int]


def factors_of(group: str) -> list[Factor]:
    return [(factor[0], int(factor[1:])) for factor in group.split("x")]


def order_of(group: str) -> int:
    """Return the number of elements, or raise `ValueError` if there are too few or too many."""
    order = 1
    for letter, size in factors_of(group):
        if letter == "Z":
            order *= size
        else:
            # One point more than the limit is enough to refuse, and spares a huge factorial.
            count = math.factorial(min(size, MAX_POINTS + 1))
            order *= count if letter == "S" else max(1, count // 2)
    if not 2 <= order <= MAX_ORDER:
        raise ValueError(
            f"a group must have from 2 to {MAX_ORDER:,} elements, as S2 to S7 do, but {group} has "
            f"{'only one' if order < 2 else 'more'}"
        )
    return order


def _is_even(permutation: tuple[int, ...]) -> bool:
    inversions = sum(first > second for first, second in combinations(permutation, 2))
    return inversions % 2 == 0


def _permutations_of(letter: str, points: int) -> Array:
    """Return the elements of `S<points>` or `A<points>`, one in each row, in dictionary order."""
    every = permutations(range(points))
    return np.array(list(every if letter == "S" else filter(_is_even, every)))


def _factor_table(letter: str, size: int) -> Array:
    if letter == "Z":
        residues = np.arange(size, dtype=np.int16)
        return np.asarray(np.add.outer(residues, residues) % size)
    elements = _permutations_of(letter, size)
    # To find a permutation's id, read it as a number in base `size`.
    place_values = size ** np.arange(size)
    id_of_number = np.zeros(size**size, np.int16)
    id_of_number[elements @ place_values] = np.arange(len(elements))
    # An element x turns the state s into s', with s'[i] = s[x[i]].
    return np.array([id_of_number[state[elements] @ place_values] for state in elements])


@lru_cache(16)
def multiplication_table(group: str) -> Array:
    """Return an int16 table whose entry [s, x] is the state that element x makes of state s."""
    table = np.zeros((1, 1), np.int16)
    for letter, size in factors_of(group):
        factor = _factor_table(letter, size)
        # The pair (g, h) has the id g * |H| + h.
        pairs = table[:, None, :, None] * len(factor) + factor[None, :, None, :]
        table = pairs.reshape(len(table) * len(factor), -1)
    return table


@lru_cache(64)
def alphabet_of(group: str, moved: int | None) -> Array:
    """Return the ids that a row draws from: all, or those that move at most `moved` points."""
    if moved is None:
        return np.arange(order_of(group))
    ((letter, points),) = factors_of(group)
    moved_points = (_permutations_of(letter, points) != np.arange(points)).sum(axis=1)
    return np.flatnonzero(moved_points <= moved)
