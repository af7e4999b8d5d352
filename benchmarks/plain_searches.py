"""Two compiled depth-first searches for the solver to be measured against, for n up to 128."""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import popcount, trailing_zeros

NONE, ONE = u64(0), u64(1)


@kernel
def textbook_count(n: int, size: int, r3: Array) -> int:
    """How many sets of this size 0..n-1 holds, pruning by r3 of what is left alone."""
    forbidden, chosen = np.zeros(2 * n, np.int32), np.zeros(size, np.int64)
    depth = x = count = 0
    while True:
        if depth < size and depth + r3[n - x] >= size:
            if not forbidden[x]:
                for earlier in range(depth):
                    forbidden[2 * x - chosen[earlier]] += 1
                chosen[depth], depth = x, depth + 1
                count += depth == size
            x += 1
        elif depth:
            depth -= 1
            for earlier in range(depth):
                forbidden[2 * chosen[depth] - chosen[earlier]] -= 1
            x = chosen[depth] + 1
        else:
            return count


def textbook(max_n: int) -> int:
    """The number of optimal sets of `max_n`, solving every smaller n on the way."""
    r3, count = np.zeros(max_n + 1, np.int64), 0
    for n in range(1, max_n + 1):
        r3[n] = r3[n - 1] + 1
        if not (count := textbook_count(n, r3[n], r3)):
            r3[n] -= 1
            count = textbook_count(n, r3[n], r3)
    return count


@inline
def _below(bits: Any, width: Any) -> Any:
    return bits if width >= 64 else bits & ((ONE << u64(width)) - ONE) if width > 0 else NONE


@kernel
def bit_mask_count(n: int, size: int, spans: Array) -> int:
    """Sets that hold both ends, up to reflection: the solver's method, one node at a time."""
    middle, lower, count = n // 2, (size + 1) // 2, 0
    limits = n - spans[size - np.arange(1, size)]
    for chosen in range(1, lower):
        limits[chosen - 1] = min(limits[chosen - 1], middle - spans[lower - chosen])
    # Free positions after `last`, in two words, and chosen positions by their distance back.
    stack, chosen, last, took_last = np.empty((size, 4), u64), 1, 0, ONE
    low, high, back = _below(~NONE, n - 2), _below(~NONE, n - 66), NONE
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
            and np.int64(popcount(_below(low, middle - 1 - last))) >= lower - chosen
        ):
            low, high = low >> u64(step) | high << u64(64 - step), high >> u64(step)
            back, last = (back << ONE | took_last) << u64(step - 1), last + step
            stack[chosen] = low, high, back, u64(last)
            low &= ~back & ~(u64((n - last) % 2) << u64((n - 1 - last) // 2 - 1))
            chosen, took_last = chosen + 1, ONE
            continue
        chosen -= 1
        if not chosen:
            return count
        low, high, back, last = (
            stack[chosen, 0],
            stack[chosen, 1],
            stack[chosen, 2],
            np.int64(stack[chosen, 3]),
        )
        took_last = NONE


def bit_masks(max_n: int) -> int:
    """r3(max_n), by the searches that listing every optimal set of every n takes."""
    spans = [0, 1, 2]
    for n in range(3, max_n + 1):
        if bit_mask_count(n, len(spans), np.array(spans)):
            spans.append(n)
        else:
            bit_mask_count(n, len(spans) - 1, np.array(spans))
    return len(spans) - 1
