"""Two compiled depth-first searches for the solver to be measured against, for n up to 128."""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import popcount, trailing_zeros

ZERO = u64(0)
ONE = u64(1)


@kernel
def _count_textbook(n: int, size: int, r3: Array) -> int:
    """Count the sets of this size in 0..n-1, pruning only by r3 of the positions that are left."""
    forbidden = np.zeros(2 * n, np.int32)  # how many chosen pairs forbid each position
    chosen = np.zeros(size, np.int64)
    depth = 0
    position = 0
    count = 0
    while True:
        if depth < size and depth + r3[n - position] >= size:
            if not forbidden[position]:
                for earlier in range(depth):
                    forbidden[2 * position - chosen[earlier]] += 1
                chosen[depth] = position
                depth += 1
                if depth == size:
                    count += 1
            position += 1
        elif depth:
            depth -= 1
            for earlier in range(depth):
                forbidden[2 * chosen[depth] - chosen[earlier]] -= 1
            position = chosen[depth] + 1
        else:
            return count


def textbook_set_count(max_n: int) -> int:
    """Return the number of optimal sets of `max_n`, solving every smaller n on the way."""
    r3 = np.zeros(max_n + 1, np.int64)
    count = 0
    for n in range(1, max_n + 1):
        r3[n] = r3[n - 1] + 1
        count = _count_textbook(n, r3[n], r3)
        if not count:
            r3[n] -= 1
            count = _count_textbook(n, r3[n], r3)
    return count


@inline
def _lowest_bits(bits: Any, width: Any) -> Any:
    if width >= 64:
        return bits
    if width > 0:
        return bits & ((ONE << u64(width)) - ONE)
    return ZERO


@kernel
def _count_with_bit_masks(n: int, size: int, spans: Array) -> int:
    """Count the sets with both ends, up to reflection, by the solver's method but node by node."""
    middle = n // 2
    lower_count = (size + 1) // 2
    count = 0
    limits = n - spans[size - np.arange(1, size)]
    for chosen in range(1, lower_count):
        limits[chosen - 1] = min(limits[chosen - 1], middle - spans[lower_count - chosen])
    stack = np.empty((size, 4), u64)
    chosen = 1
    last = 0
    took_last = ONE
    # `low` and `high` hold the free positions after `last`. `back` holds the chosen positions, by
    # their distance back from it.
    low = _lowest_bits(~ZERO, n - 2)
    high = _lowest_bits(~ZERO, n - 2 - 64)
    back = ZERO
    if n % 2:
        low &= ~(ONE << u64(middle - 1))
    while True:
        step = np.int64(trailing_zeros(low)) + 1
        if chosen == size - 1:
            count += 1
        elif (
            step < 64
            and last + step <= limits[chosen - 1]
            and np.int64(popcount(low) + popcount(high)) >= size - 1 - chosen
            and np.int64(popcount(_lowest_bits(low, middle - 1 - last))) >= lower_count - chosen
        ):
            low = (low >> u64(step)) | (high << u64(64 - step))
            high >>= u64(step)
            back = ((back << ONE) | took_last) << u64(step - 1)
            last += step
            stack[chosen] = low, high, back, u64(last)
            # Block 2 * last - a for each chosen a, and the midpoint of `last` and n - 1.
            low &= ~back & ~(u64((n - last) % 2) << u64((n - 1 - last) // 2 - 1))
            chosen += 1
            took_last = ONE
            continue
        chosen -= 1
        if not chosen:
            return count
        low = stack[chosen, 0]
        high = stack[chosen, 1]
        back = stack[chosen, 2]
        last = np.int64(stack[chosen, 3])
        took_last = ZERO


def bit_mask_r3(max_n: int) -> int:
    """Return r3(max_n), running all the searches that would list every optimal set of every n."""
    spans = [0, 1, 2]
    for n in range(3, max_n + 1):
        if _count_with_bit_masks(n, len(spans), np.array(spans)):
            spans.append(n)
        else:
            # The result is not needed here, but the solver does this search too.
            _count_with_bit_masks(n, len(spans) - 1, np.array(spans))
    return len(spans) - 1
