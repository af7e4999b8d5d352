"""Finds every progression-free set of a given size that holds both ends of 0..n-1.

Elements are chosen in rising order. A node takes its lowest free position, giving a child, or
skips it, giving a sibling. Nodes with equally many elements wait on one stack and are expanded a
block at a time without branches, so the work vectorises and nothing is mispredicted.

A node is four words, all relative to its next undecided position p:

- BLOCKED: bit j says that p + j would complete a progression.
- BACK, FAR_BACK: bit j of these 128 says that p - 1 - j is chosen.
- TAG: 16 more bits of BLOCKED (no progression within 150 steps further than 74), then p in 16
  bits, then the prefix that the node grew from, which BACK may have lost.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel, popcount, trailing_zeros

MAX_N = 150
BLOCK = 256
PREFIXES_PER_JOB = 32
STACK = 2 * BLOCK + PREFIXES_PER_JOB
BLOCKED, BACK, FAR_BACK, TAG = range(4)
NONE, ONE, WORD, FIELD, FIELD_MASK = u64(0), u64(1), u64(64), u64(16), u64(0xFFFF)
# Rows of the scratch block, after a sibling's four words.
CHILD_BLOCKED, CHILD_TAG, SIBLING_VIABLE, CHILD_VIABLE, SIBLINGS_KEPT, CHILDREN_KEPT = range(4, 10)


@cache
def _prefixes(length: int) -> Array:
    """The progression-free subsets of the first `length` positions that hold 0, as bit masks."""
    masks = np.ones(1, u64)
    for position in range(1, length):
        free = np.ones(len(masks), bool)
        for step in range(1, position // 2 + 1):
            pair = 1 << (position - step) | 1 << (position - 2 * step)
            free &= masks & pair != pair
        masks = np.concatenate([masks, masks[free] | 1 << position])
    return masks


def _windows(n: int, size: int, spans: list[int]) -> Array:
    """For each count of chosen elements, pairs (end, need): `need` more must lie below `end`."""
    # By reflection, half of the elements may be assumed to lie in the lower half.
    middle, lower = n // 2, (size + 1) // 2
    ends = [n + 1 - spans[size - chosen] if chosen else 1 for chosen in range(size - 1)]
    for chosen in range(1, min(lower, size - 1)):
        ends[chosen] = min(ends[chosen], middle + 1 - spans[lower - chosen])
    # The last element of each window: of those tried, these four prune most for their cost.
    windows = np.zeros((size, 4, 2), np.int64)
    for chosen in range(1, size - 1):
        for window, last in enumerate((chosen, chosen + 2, lower - 1, size - 2)):
            last = min(max(last, chosen), size - 2)
            windows[chosen, window] = ends[last], last + 1 - chosen
    return windows


@inline
def _has_room(blocked: Any, position: Any, window: tuple[int, int]) -> Any:
    width: Any = max(window[0] - np.int64(position), 0)
    taken = popcount(blocked << u64(64 - min(width, 64))) if width else NONE
    return width - np.int64(taken) >= window[1]


@inline
def _viable(blocked: Any, position: Any, windows: Any) -> Any:
    return (
        _has_room(blocked, position, windows[0])
        & _has_room(blocked, position, windows[1])
        & _has_room(blocked, position, windows[2])
        & _has_room(blocked, position, windows[3])
    )


@inline
def _in_registers(windows: Array, chosen: int) -> Any:
    w = windows[chosen]
    return (w[0, 0], w[0, 1]), (w[1, 0], w[1, 1]), (w[2, 0], w[2, 1]), (w[3, 0], w[3, 1])


@inline
def _expand(n: int, chosen: int, windows: Array, stacks: Array, heights: Array, out: Array) -> None:
    """Replace the top block of one stack by its viable siblings and children."""
    count = min(BLOCK, heights[chosen])
    top = u64(4 * STACK * chosen + heights[chosen] - count)
    here, deeper = _in_registers(windows, chosen), _in_registers(windows, chosen + 1)
    for node in range(count):
        at = top + u64(node)
        blocked, tag = stacks[at], stacks[at + u64(TAG * STACK)]
        back, far_back = stacks[at + u64(BACK * STACK)], stacks[at + u64(FAR_BACK * STACK)]
        # An optimal set has no gap near 64, since the parts beside it could not hold enough.
        step = min(trailing_zeros(~blocked), u64(62)) + ONE
        position = (tag >> FIELD & FIELD_MASK) + step
        blocked = blocked >> step | (tag & FIELD_MASK) << (WORD - step)
        tag = ((tag & ~FIELD_MASK) + (step << FIELD)) | (tag & FIELD_MASK) >> step
        back, far_back = back << step, far_back << step | back >> (WORD - step)
        out[node], out[TAG * BLOCK + node] = blocked, tag
        out[BACK * BLOCK + node], out[FAR_BACK * BLOCK + node] = back, far_back
        out[SIBLING_VIABLE * BLOCK + node] = _viable(blocked, position, here)

        # Taking x blocks 2x - a for each chosen a, and the midpoint of x and n - 1.
        to_end = u64(n) - position
        midpoint, bit = (to_end >> ONE) - ONE, ~to_end & ONE
        blocked |= (
            back >> ONE | far_back << u64(63) | (bit << midpoint if midpoint < WORD else NONE)
        )
        beyond = far_back >> ONE | (bit << (midpoint & u64(63)) if midpoint >= WORD else NONE)
        out[CHILD_BLOCKED * BLOCK + node], out[CHILD_TAG * BLOCK + node] = (
            blocked,
            tag | beyond & FIELD_MASK,
        )
        out[CHILD_VIABLE * BLOCK + node] = _viable(blocked, position, deeper)

    siblings = children = NONE
    for node in range(count):
        sibling, child = out[SIBLING_VIABLE * BLOCK + node], out[CHILD_VIABLE * BLOCK + node]
        out[u64(SIBLINGS_KEPT * BLOCK) + siblings] = out[u64(CHILDREN_KEPT * BLOCK) + children] = (
            node
        )
        siblings, children = siblings + sibling, children + child
    for kept in range(siblings):
        node, at = out[u64(SIBLINGS_KEPT * BLOCK) + kept], top + kept
        for word in range(4):
            stacks[at + u64(word * STACK)] = out[u64(word * BLOCK) + node]
    top = u64(4 * STACK * (chosen + 1) + heights[chosen + 1])
    for kept in range(children):
        node, at = out[u64(CHILDREN_KEPT * BLOCK) + kept], top + kept
        stacks[at] = out[u64(CHILD_BLOCKED * BLOCK) + node]
        stacks[at + u64(BACK * STACK)] = out[u64(BACK * BLOCK) + node] | ONE
        stacks[at + u64(FAR_BACK * STACK)] = out[u64(FAR_BACK * BLOCK) + node]
        stacks[at + u64(TAG * STACK)] = out[u64(CHILD_TAG * BLOCK) + node]
    heights[chosen] += np.int64(siblings) - count
    heights[chosen + 1] += np.int64(children)


@inline
def _push_prefix(
    n: int, prefix: Any, length: int, windows: Array, stacks: Array, heights: Array
) -> None:
    blocked = back = NONE
    for later in range(length):
        if prefix >> u64(later) & ONE:
            back |= ONE << u64(length - 1 - later)
            if (later + n - 1) % 2 == 0:
                blocked |= ONE << u64((later + n - 1) // 2 - length)
            for earlier in range(min(later, 2 * later - length + 1)):
                blocked |= (prefix >> u64(earlier) & ONE) << u64(2 * later - earlier - length)
    chosen = int(np.int64(popcount(prefix)))
    if _viable(blocked, length, _in_registers(windows, chosen)):
        node = stacks[4 * STACK * chosen + heights[chosen] :: STACK]
        node[BLOCKED], node[BACK], node[FAR_BACK] = blocked, back, NONE
        node[TAG] = (prefix << FIELD | u64(length)) << FIELD
        heights[chosen] += 1


@kernel
def _search(n: int, windows: Array, length: int, prefixes: Array) -> Array:
    complete = len(windows) - 1
    stacks, heights = np.empty(4 * STACK * len(windows), u64), np.zeros(len(windows), np.int64)
    out, found = np.empty(10 * BLOCK, u64), []
    for prefix in prefixes:
        _push_prefix(n, prefix, length, windows, stacks, heights)
    while True:
        for leaf in range(heights[complete]):
            node = stacks[4 * STACK * complete + leaf :: STACK]
            position = np.int64(node[TAG] >> FIELD & FIELD_MASK)
            for at in range(position):
                back = position - 1 - at
                if at < length:
                    is_chosen = node[TAG] >> u64(32 + at) & ONE
                else:
                    is_chosen = node[BACK + back // 64] >> u64(back % 64) & ONE
                if is_chosen:
                    found.append(at)
            found.append(n - 1)
        heights[complete] = 0
        # The deepest full block keeps the stacks short; failing that, the shallowest feeds them.
        level = 0
        for chosen in range(complete - 1, 0, -1):
            level = chosen if heights[chosen] else level
            if heights[chosen] >= BLOCK:
                break
        if not level:
            return np.array(found, np.uint8).reshape(-1, len(windows))
        _expand(n, level, windows, stacks, heights, out)


def search_jobs(n: int, size: int, spans: list[int]) -> list[Callable[[], Array]]:
    """Independent parts of the search, which together find each set or its reflection.

    `spans[j]` is the shortest length that holds j elements, for every j below `size`.
    """
    # A seventh of 150 covers what BACK loses, and keeps a prefix's midpoints within BLOCKED.
    length, windows = max(1, n // 7), _windows(n, size, spans)
    prefixes = _prefixes(length)
    jobs = -(-len(prefixes) // PREFIXES_PER_JOB)
    return [partial(_search, n, windows, length, prefixes[job::jobs].copy()) for job in range(jobs)]
