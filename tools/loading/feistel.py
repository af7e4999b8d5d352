"""A seeded permutation of a range that needs no table: a Feistel network with cycle walking."""

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import kernel

ROUNDS = 6
MIN_HALF_BITS = 4


@kernel
def _permute(
    values: Array, count: np.uint64, half_bits: np.uint64, keys: Array, pending: Array
) -> None:
    """Permute `values` in place. `pending` is scratch space that starts as their indices."""
    for value in values:
        if value >= count:  # the loop below might never bring it into the range
            raise ValueError("each position must be from 0 to count - 1")
    # The network permutes `range(4**half_bits)`. Applying it again to each result that is `count`
    # or more gives a permutation of `range(count)`. Each pass takes all the pending items, so that
    # the CPU can overlap their multiplications.
    mask = (u64(1) << half_bits) - u64(1)
    pending_count = u64(len(values))
    while pending_count:
        out_of_range = u64(0)
        for index in range(pending_count):
            item = pending[index]
            left, right = values[item] >> half_bits, values[item] & mask
            for round_number in range(ROUNDS):
                mixed = (right ^ keys[round_number]) * u64(0xBF58476D1CE4E5B9)
                mixed = (mixed ^ (mixed >> u64(29))) * u64(0x94D049BB133111EB)
                left, right = right, left ^ (mixed >> (u64(64) - half_bits))
            values[item] = (left << half_bits) | right
            # To avoid a branch, always write the item, and keep it only if it is out of range.
            pending[out_of_range] = item
            out_of_range += u64(values[item] >= count)
        pending_count = out_of_range


def permute(positions: Array, count: int, keys: Array) -> Array:
    """Map positions through the permutation of `range(count)` that six uint64 keys select."""
    if keys.shape != (ROUNDS,) or keys.dtype != u64:
        raise ValueError(f"keys must be six uint64 words, not {keys!r:.80}")
    values = positions.astype(u64)
    half_bits = max(MIN_HALF_BITS, ((count - 1).bit_length() + 1) // 2)
    _permute(values, u64(count), u64(half_bits), keys, np.arange(len(values), dtype=u64))
    return values.view(np.int64)
