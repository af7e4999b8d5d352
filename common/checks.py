"""Checks of users' arguments. Each error names the value and what is allowed."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["check_choice", "check_integer"]

# A range or an iterator costs nothing to make, but listing a huge one would exhaust the memory.
MAX_ITEMS = 2**25
MAX_NAMES = 100_000
MAX_INT32 = 2**31 - 1


def check_integer(what: str, value: Any, low: int, high: int | None = None) -> int:
    """Raise `ValueError` unless an argument is an integer within bounds.

    Args:
        what: The argument's name, for the error message.
        value: An integer of Python, NumPy, Arrow or PyTorch. A bool or a float is refused.
        low: The smallest value that is allowed.
        high: The largest value that is allowed, or None for no limit.

    Returns:
        The value, as a Python `int`.
    """
    if type(value) is int and low <= value and (high is None or value <= high):
        return value  # a fast path, since this runs for every batch
    if not isinstance(value, Integral) and getattr(value, "ndim", None) == 0:
        value = value.item()  # a tensor or an array that holds one number
    if hasattr(value, "as_py"):  # an Arrow scalar
        value = value.as_py()
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if is_integer and low <= value and (high is None or value <= high):
        return int(value)
    allowed = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise ValueError(f"{what} must be an integer {allowed}, not {value!r}")


def check_choice(what: str, value: Any, allowed: Iterable[str]) -> str:
    """Raise a `ValueError` that lists the choices, unless an argument is one of them.

    Args:
        what: The argument's name, for the error message.
        value: The argument.
        allowed: The choices.

    Returns:
        The value, as a `str`.
    """
    choices = list(allowed)
    if value not in choices:
        raise ValueError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")
    return str(value)


def check_path(what: str, value: Any, allowed: str) -> str:
    """Make an existing path absolute, for other processes. Return any other name unchanged."""
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError(f"{what} must be {allowed}, not {value!r:.80}")
    path = Path(value).expanduser()
    return str(path.absolute()) if path.exists() else str(value)


def _contains_bool(indices: Any) -> bool:
    """Look for a bool in a list or tuple, where NumPy would silently read True as 1."""
    if not isinstance(indices, list | tuple) or set(map(type, indices)) <= {int, np.int64}:
        return False
    return any(np.asarray(index).dtype == bool for index in indices)


def check_indices(
    indices: Any, count: int, within: str, from_end: bool = False
) -> NDArray[np.int64]:
    """Return indices into `count` rows as int64. `within` names those rows, for an error.

    With `from_end`, a negative index counts back from the end.
    """
    if isinstance(indices, range):
        # Check both ends first, so that a huge range fails before it is allocated.
        check_indices([*indices[:1], *indices[-1:]], count, within, from_end)
        check_integer("the number of indices", len(indices), 0, MAX_INT32)
        array = np.arange(indices.start, indices.stop, indices.step)
    else:
        if hasattr(indices, "detach"):  # a PyTorch tensor
            indices = indices.cpu()
        if isinstance(indices, Iterator):
            indices = bounded_list("indices", indices)
        array = np.asarray(indices, bool if _contains_bool(indices) else None)
    # NumPy holds integers past 64 bits as objects. They are out of range, and not malformed.
    are_huge = array.dtype == object and all(isinstance(index, int) for index in array.flat)
    if array.ndim != 1 or not (array.size == 0 or array.dtype.kind in "iu" or are_huge):
        raise ValueError(f"indices must be a flat sequence of integers, not {indices!r:.80}")
    min_allowed = -count if from_end else 0
    smallest, largest = (int(array.min()), int(array.max())) if array.size else (0, -1)
    if smallest < min_allowed or largest >= count:
        wrong = next(index for index in array.tolist() if not min_allowed <= index < count)
        allowed = f"rows 0 to {count - 1:,}" if count else "no rows"
        raise IndexError(f"index {wrong} is out of range: {within} has {allowed}")
    positions = array.astype(np.int64)
    return positions % count if smallest < 0 else positions


def as_unique_list(values: Any) -> list[Any]:
    """Turn an argument that is None, one value or several into a list without duplicates."""
    if isinstance(values, str) or not np.iterable(values):
        return [] if values is None else [values]
    return list(dict.fromkeys(bounded_list("a list of names or lengths", values, MAX_NAMES)))


def bounded_list(what: str, values: Iterable[Any], limit: int = MAX_ITEMS) -> list[Any]:
    """Return `list(values)`, but raise `ValueError` as soon as there are over `limit` items."""
    is_huge_range = isinstance(values, range) and bool(values[limit:])
    items = [] if is_huge_range else list(islice(values, limit + 1))
    if is_huge_range or len(items) > limit:
        raise ValueError(f"{what} must hold at most {limit:,} items, not {values!r:.60}")
    return items
