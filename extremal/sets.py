"""Facts about one set of integers."""

from collections.abc import Iterable
from itertools import combinations
from operator import index

from synthsets.checks import check_integer


def find_progression(numbers: Iterable[int]) -> tuple[int, int, int] | None:
    """The first a < b < c among the numbers with a + c = 2b, if there is one."""
    members = set(map(index, numbers))
    for a, b in combinations(sorted(members), 2):
        if 2 * b - a in members:
            return a, b, 2 * b - a
    return None


def check_set(numbers: Iterable[int], n: int) -> list[int]:
    """The set in rising order. Raises `ValueError` unless it is progression-free within 1..n."""
    members = sorted(check_integer("an element", number, 1, n) for number in numbers)
    if len(set(members)) < len(members):
        raise ValueError(f"the set {members} repeats an element")
    if progression := find_progression(members):
        raise ValueError(f"the set {members} holds the progression {progression}")
    return members


def canonical(numbers: Iterable[int]) -> tuple[int, ...]:
    """The first member of the set's orbit, which all its translations and reflections share."""
    members = sorted(map(index, numbers))
    return min(
        tuple(number - members[0] + 1 for number in members),
        tuple(members[-1] - number + 1 for number in reversed(members)),
    )


def orbit(numbers: Iterable[int], n: int) -> list[tuple[int, ...]]:
    """Every translation and reflection of the set within 1..n, in lexicographic order."""
    shape = canonical(check_integer("an element", number, 1, n) for number in numbers)
    width = max(shape, default=n)
    mirrored = tuple(width + 1 - number for number in reversed(shape))
    shifts = range(n - width + 1)
    return sorted({tuple(x + by for x in form) for form in (shape, mirrored) for by in shifts})
