"""Fast allocation of NumPy arrays, for hot paths."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray


def allocate(dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """Return an array as `np.empty` does, but from Arrow's memory pool.

    The pool aligns to cache lines and reuses pages. NumPy gets new pages from the system for each
    large array, which can cost more than filling them.

    Args:
        dtype: The type of the items.
        *shape: The length of each axis.

    Returns:
        A writable array with arbitrary contents.
    """
    return np.ndarray(shape, dtype, pa.allocate_buffer(math.prod(shape) * np.dtype(dtype).itemsize))


def filled(value: int, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """Return an array full of `value`, as `np.full` does, but from Arrow's memory pool."""
    array = allocate(dtype, *shape)
    array.fill(value)
    return array
