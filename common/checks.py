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

MOST_ITEMS = 2**25  # of a range or an iterator, which cost nothing to make and much to list


def check_integer(what: str, value: Any, low: int, high: int | None = None) -> int:
    """One integer, from any container, within inclusive bounds; else a `ValueError`."""
    if type(value) is int and low <= value and (high is None or value <= high):
        return value  # kernels' callers come here for every batch
    if not isinstance(value, Integral) and getattr(value, "ndim", None) == 0:
        value = value.item()  # a tensor, or an array, of one number
    value = value.as_py() if hasattr(value, "as_py") else value
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if whole and low <= value and (high is None or value <= high):
        return int(value)
    allowed = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise ValueError(f"{what} must be an integer {allowed}, not {value!r}")


def check_choice(what: str, value: Any, allowed: Iterable[str]) -> str:
    """The value, if it is among those allowed; else a `ValueError` that lists them."""
    choices = list(allowed)
    if value not in choices:
        raise ValueError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")
    return str(value)


def check_path(what: str, value: Any, allowed: str) -> str:
    """A name as it is, or the absolute path of a file or folder, which other processes can use."""
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError(f"{what} must be {allowed}, not {value!r:.80}")
    path = Path(value).expanduser()
    return str(path.absolute()) if path.exists() else str(value)


def check_indices(
    indices: Any, count: int, within: str, from_end: bool = False
) -> NDArray[np.int64]:
    """With `from_end`, a negative index counts back from the end."""
    if isinstance(indices, range):
        check_indices([*indices[:1], *indices[-1:]], count, within, from_end)  # before laying out
        array = np.arange(indices.start, indices.stop, indices.step)
    else:
        indices = indices.cpu() if hasattr(indices, "detach") else indices
        indices = at_most("indices", indices) if isinstance(indices, Iterator) else indices
        # Among integers, NumPy would read True as 1.
        mixed = isinstance(indices, list | tuple) and set(map(type, indices)) - {int, np.int64}
        flags = mixed and any(np.asarray(index).dtype == bool for index in indices)
        array = np.asarray(indices, bool if flags else None)
    # NumPy holds integers past 64 bits as objects; they are out of range, not malformed.
    huge = array.dtype == object and all(isinstance(index, int) for index in array.flat)
    if array.ndim != 1 or not (array.size == 0 or array.dtype.kind in "iu" or huge):
        raise ValueError(f"indices must be a flat sequence of integers, not {indices!r:.80}")
    least, most = (int(array.min()), int(array.max())) if array.size else (0, -1)
    if least < -count * from_end or most >= count:
        first = next(at for at in array.tolist() if not -count * from_end <= at < count)
        allowed = f"rows 0 to {count - 1:,}" if count else "no rows"
        raise IndexError(f"index {first} is out of range: {within} has {allowed}")
    positions = array.astype(np.int64)
    return positions % count if least < 0 else positions


def listed(values: Any) -> list[Any]:
    """An argument that is None, one value or several, as a list with no repeats."""
    if isinstance(values, str) or not np.iterable(values):
        return [] if values is None else [values]
    return list(dict.fromkeys(at_most("a list of names or lengths", values, 100_000)))


def at_most(what: str, values: Iterable[Any], most: int = MOST_ITEMS) -> list[Any]:
    """The items, without reading to the end of what is far too long or has none."""
    too_many = isinstance(values, range) and bool(values[most:])
    items = [] if too_many else list(islice(values, most + 1))
    if too_many or len(items) > most:
        raise ValueError(f"{what} must hold at most {most:,} items, not {values!r:.60}")
    return items
