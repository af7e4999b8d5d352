"""Functions of one set of integers, which may come in any container."""

from collections.abc import Iterable, Mapping, Set, ValuesView
from functools import cache
from itertools import combinations
from typing import Any

from synthsets.checks import check_integer
from synthsets.containers import as_array, as_integers


def as_number_list(name: str, numbers: Any) -> list[Any]:
    """Convert a flat collection to a list of Python numbers, in which whole numbers are ints."""
    if isinstance(numbers, Set | ValuesView | Mapping | tuple):
        numbers = list(numbers)
    if type(numbers) is list and set(map(type, numbers)) <= {int}:
        return numbers
    array = as_array(name, numbers)
    if array.ndim != 1 or (array.size and array.dtype == bool):
        raise ValueError(f"{name} must be a flat collection of integers, not {numbers!r:.60}")
    return [int(number) if number % 1 == 0 else number for number in array.tolist()]


def _as_integer_list(numbers: Iterable[int]) -> list[int]:
    members = as_number_list("the set", numbers)
    if float in map(type, members):
        # This raises the usual error for a fraction.
        members = as_integers("the set", members).tolist()
    return members


def _sorted_within_range(numbers: Iterable[int], n: int) -> list[int]:
    members = as_number_list("the set", numbers)
    return sorted(check_integer("an element", number, 1, n) for number in members)


def find_progression(numbers: Iterable[int]) -> tuple[int, int, int] | None:
    """Find three evenly spaced numbers: a < b < c with a + c = 2b.

    Args:
        numbers: A flat collection of integers, in any order.

    Returns:
        The first such triple in lexicographic order, or None if there is none.

    Examples:
        >>> from synthsets.extremal import find_progression
        >>> find_progression([1, 2, 4, 7])
        (1, 4, 7)
    """
    members = set(_as_integer_list(numbers))
    for a, b in combinations(sorted(members), 2):
        if 2 * b - a in members:
            return a, b, 2 * b - a
    return None


def check_set(numbers: Iterable[int], n: int) -> list[int]:
    """Check that a set is progression-free and within 1..n.

    Args:
        numbers: A flat collection of integers, in any order.
        n: The largest allowed number.

    Returns:
        The set as an ascending list.

    Raises:
        ValueError: If a number is out of range or repeated, or if three are evenly spaced.
    """
    members = _sorted_within_range(numbers, check_integer("n", n, 0))
    if len(set(members)) < len(members):
        raise ValueError(f"the set {members} repeats an element")
    if progression := find_progression(members):
        raise ValueError(f"the set {members} holds the progression {progression}")
    return members


def size_if_valid(members: list[Any], n: int) -> int:
    """Return the size of a progression-free subset of 1..n, and -1 for anything else."""
    if len(members) > n:
        return -1
    try:
        return len(check_set(members, n))
    except ValueError:
        return -1


def additions(members: list[int], n: int) -> list[int]:
    """Return the numbers in 1..n that can be added to a progression-free set."""
    blocked: set[float] = set(members)
    for a, b in combinations(members, 2):
        blocked.update((2 * a - b, (a + b) / 2, 2 * b - a))
    return [number for number in range(1, n + 1) if number not in blocked]


@cache
def greedy_set(n: int) -> tuple[int, ...]:
    """Return the set that results from trying to add 1, 2, ..., n in turn."""
    # These are the numbers x for which x - 1 has no digit 2 in base 3.
    numbers = (int(f"{rank:b}", 3) + 1 for rank in range(n))
    return tuple(number for number in numbers if number <= n)


def canonical(numbers: Iterable[int]) -> tuple[int, ...]:
    """Compute the form that a set shares with all of its translations and reflections.

    Args:
        numbers: A flat collection of integers, in any order.

    Returns:
        The first member of the set's `orbit`. It starts at 1.

    Examples:
        >>> from synthsets.extremal import canonical
        >>> canonical([2, 4, 5])
        (1, 2, 4)
    """
    members = sorted(_as_integer_list(numbers))
    shifted = tuple(number - members[0] + 1 for number in members)
    mirrored = tuple(members[-1] - number + 1 for number in reversed(members))
    return min(shifted, mirrored)


def orbit(numbers: Iterable[int], n: int) -> list[tuple[int, ...]]:
    """List every translation and reflection of a set that lies within 1..n.

    Args:
        numbers: A flat collection of integers from 1 to n.
        n: The largest allowed number.

    Returns:
        The distinct sets, in lexicographic order.

    Examples:
        >>> from synthsets.extremal import orbit
        >>> orbit([1, 2, 4], 5)
        [(1, 2, 4), (1, 3, 4), (2, 3, 5), (2, 4, 5)]
    """
    n = check_integer("n", n, 0)
    first = canonical(_sorted_within_range(numbers, n))
    width = max(first, default=n)
    mirrored = tuple(width + 1 - number for number in reversed(first))
    sets = set()
    for members in (first, mirrored):
        for shift in range(n - width + 1):
            sets.add(tuple(number + shift for number in members))
    return sorted(sets)
