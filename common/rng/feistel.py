"""A keyed permutation of a range, computed an item at a time."""

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import kernel


@kernel
def _permute(values: Array, count: np.uint64, half: np.uint64, keys: Array, pending: Array) -> None:
    for value in values:
        if value >= count:  # it might never come back into the range
            raise ValueError("each position must be from 0 to count - 1")
    # The network permutes a power of four; repeating it on the overshoot permutes the range.
    # Each pass takes all pending items, since their chains of products can then overlap.
    mask, left_over = (u64(1) << half) - u64(1), u64(len(values))
    while left_over:
        overshot = u64(0)
        for at in range(left_over):
            item = pending[at]
            left, right = values[item] >> half, values[item] & mask
            for turn in range(6):
                mixed = (right ^ keys[turn]) * u64(0xBF58476D1CE4E5B9)
                mixed = (mixed ^ (mixed >> u64(29))) * u64(0x94D049BB133111EB)
                left, right = right, left ^ (mixed >> (u64(64) - half))
            values[item], pending[overshot] = (left << half) | right, item
            overshot += u64(values[item] >= count)
        left_over = overshot


def permute(positions: Array, count: int, keys: Array) -> Array:
    """Where each position goes in the permutation of `range(count)` that six uint64 keys choose."""
    if keys.shape != (6,) or keys.dtype != u64:
        raise ValueError(f"keys must be six uint64 words, not {keys!r:.80}")
    values, half = positions.astype(u64), max(4, ((count - 1).bit_length() + 1) // 2)
    _permute(values, u64(count), u64(half), keys, np.arange(len(values), dtype=u64))
    return values.view(np.int64)
