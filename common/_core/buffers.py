"""Arrays for hot paths."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray


def allocate(dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """As `np.empty`, from Arrow's pool, which aligns to cache lines and reuses pages.

    For a large array NumPy faults in new pages, which can cost more than filling them.
    """
    return np.ndarray(shape, dtype, pa.allocate_buffer(math.prod(shape) * np.dtype(dtype).itemsize))


def filled(value: int, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """As `np.full`, from that pool."""
    array = allocate(dtype, *shape)
    array.fill(value)
    return array
