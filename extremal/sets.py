"""Facts about one set of integers, which may come in any container."""

from collections.abc import Iterable, Mapping, Set, ValuesView
from functools import cache
from itertools import combinations
from typing import Any

from synthsets.checks import check_integer
from synthsets.containers import as_array, as_integers


def listed(name: str, numbers: Any) -> list[Any]:
    """Plain Python numbers, as ints wherever they are whole."""
    if isinstance(numbers, Set | ValuesView | Mapping | tuple):
        numbers = list(numbers)
    if type(numbers) is list and set(map(type, numbers)) <= {int}:
        return numbers
    array = as_array(name, numbers)
    if array.ndim != 1 or (array.size and array.dtype == bool):
        raise ValueError(f"{name} must be a flat collection of integers, not {numbers!r:.60}")
    return [int(number) if number % 1 == 0 else number for number in array.tolist()]


def _integers(numbers: Iterable[int]) -> list[int]:
    members = listed("the set", numbers)
    return members if float not in map(type, members) else as_integers("the set", members).tolist()


def _within(numbers: Iterable[int], n: int) -> list[int]:
    return sorted(check_integer("an element", x, 1, n) for x in listed("the set", numbers))


def find_progression(numbers: Iterable[int]) -> tuple[int, int, int] | None:
    """The first a < b < c with a + c = 2b in a flat collection of integers, if there is one."""
    members = set(_integers(numbers))
    for a, b in combinations(sorted(members), 2):
        if 2 * b - a in members:
            return a, b, 2 * b - a
    return None


def check_set(numbers: Iterable[int], n: int) -> list[int]:
    """The set as a rising list. Raises `ValueError` unless it is progression-free within 1..n."""
    members = _within(numbers, check_integer("n", n, 0))
    if len(set(members)) < len(members):
        raise ValueError(f"the set {members} repeats an element")
    if progression := find_progression(members):
        raise ValueError(f"the set {members} holds the progression {progression}")
    return members


def size_if_valid(members: list[Any], n: int) -> int:
    """The size of a progression-free subset of 1..n, and -1 for anything else."""
    try:
        return len(check_set(members, n)) if len(members) <= n else -1
    except ValueError:
        return -1


def additions(members: list[int], n: int) -> list[int]:
    """The numbers in 1..n that a progression-free set can take."""
    taken: set[float] = set(members)
    for a, b in combinations(members, 2):
        taken.update((2 * a - b, (a + b) / 2, 2 * b - a))
    return [number for number in range(1, n + 1) if number not in taken]


@cache
def greedy_set(n: int) -> tuple[int, ...]:
    """Taking each number that fits gives those whose predecessor has no 2 in base 3."""
    return tuple(number for rank in range(n) if (number := int(f"{rank:b}", 3) + 1) <= n)


def canonical(numbers: Iterable[int]) -> tuple[int, ...]:
    """The first member of the set's orbit, which all its translations and reflections share."""
    members = sorted(_integers(numbers))
    return min(
        tuple(number - members[0] + 1 for number in members),
        tuple(members[-1] - number + 1 for number in reversed(members)),
    )


def orbit(numbers: Iterable[int], n: int) -> list[tuple[int, ...]]:
    """Every translation and reflection of the set within 1..n, in lexicographic order."""
    n = check_integer("n", n, 0)
    shape = canonical(_within(numbers, n))
    width = max(shape, default=n)
    mirrored = tuple(width + 1 - number for number in reversed(shape))
    shifts = range(n - width + 1)
    return sorted({tuple(x + by for x in form) for form in (shape, mirrored) for by in shifts})
