"""A hash table of 64-bit words for kernels. Numba's own dict is slow to compile and to clear.

The table is an array in which 0 marks a free slot. The caller keeps whatever belongs to a word in
arrays of its own, by the word's slot.
"""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline

MULTIPLIER = u64(0x9E3779B97F4A7C15)  # odd, with bits that look random


def empty_table(max_words: int) -> Array:
    """Return a table that so many words fill at most half. Its size is a power of two."""
    return np.zeros(2 << (max_words - 1).bit_length(), u64)


@inline
def find_slot(table: Array, word: Any) -> Any:
    """Return the slot that holds a word other than 0, or else the free slot where it belongs."""
    mask = u64(table.size - 1)
    slot = (u64(word) * MULTIPLIER >> u64(32)) & mask
    while table[slot] != 0 and table[slot] != u64(word):
        slot = (slot + u64(1)) & mask
    return np.int64(slot)
