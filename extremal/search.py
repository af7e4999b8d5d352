"""Finds every progression-free set of a given size that holds both ends of 0..n-1.

Elements are chosen in rising order. A node takes its lowest free position, giving a child, or
skips it, giving a sibling. Nodes with equally many elements wait on one stack and are expanded a
block at a time without branches, so the work vectorises and nothing is mispredicted.

A node is four words, all relative to its next undecided position p:

- BLOCKED: bit j says that p + j would complete a progression.
- BACK, FAR_BACK: bit j of these 128 says that p - 1 - j is chosen.
- TAG: 16 more bits of BLOCKED (no progression within 150 steps further than 74), then p and the
  slack in 8 bits each, then the prefix that the node grew from, which BACK may have lost.

The slack is how many free positions a node can spare in its tightest window. A sibling has one
fewer in every window, so only children count bits, which is slow in vectors without AVX-512.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import popcount, trailing_zeros

MAX_N = 150
BLOCK = 256
PREFIXES_PER_JOB = 32
STACK = 2 * BLOCK + PREFIXES_PER_JOB
BLOCKED, BACK, FAR_BACK, TAG = range(4)
NONE, ONE, WORD, BYTE = u64(0), u64(1), u64(64), u64(0xFF)
MORE_BLOCKED, POSITION, SLACK, PREFIX = u64(0xFFFF), u64(16), u64(24), u64(32)
# Offsets are unsigned and worked out here, which leaves the compiler much less to do.
STACKED_BACK, STACKED_FAR_BACK, STACKED_TAG = (u64(word * STACK) for word in (BACK, FAR_BACK, TAG))
# Rows of the scratch block. The first is a sibling's BLOCKED, and a child shares its BACK.
_ROWS = [u64(row * BLOCK) for row in range(10)]
SIBLING_BACK, SIBLING_FAR_BACK, SIBLING_TAG, CHILD_BLOCKED, CHILD_TAG = _ROWS[1:6]
SIBLING_VIABLE, CHILD_VIABLE, SIBLINGS_KEPT, CHILDREN_KEPT = _ROWS[6:]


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
    windows = np.full((size, 4, 2), (n, 0), np.int64)
    for chosen in range(1, size - 1):
        halfway = lower - 1 if chosen < lower - 1 else chosen + 6
        for window, last in enumerate((chosen, chosen + 3, halfway, size - 2)):
            last = min(last, size - 2)
            windows[chosen, window] = ends[last], last + 1 - chosen
    return windows


@inline
def _spare(blocked: Any, position: Any, window: tuple[int, int]) -> Any:
    """The window's free positions less those that it needs, plus `position`."""
    width = u64(window[0]) - position
    outside = ~NONE << width if width < WORD else NONE
    return window[0] - window[1] - np.int64(popcount(blocked & ~outside))


@inline
def _slack(blocked: Any, position: Any, windows: Any) -> Any:
    a, b = _spare(blocked, position, windows[0]), _spare(blocked, position, windows[1])
    c, d = _spare(blocked, position, windows[2]), _spare(blocked, position, windows[3])
    a, c = a if a < b else b, c if c < d else d
    return (a if a < c else c) - np.int64(position)


@inline
def _in_registers(windows: Array, chosen: int) -> Any:
    """The array is flat, and a tuple lets a loop that writes elsewhere read it only once."""
    w, at = windows, 8 * chosen
    first, second = (w[at], w[at + 1]), (w[at + 2], w[at + 3])
    return first, second, (w[at + 4], w[at + 5]), (w[at + 6], w[at + 7])


@inline
def _expand(n: int, chosen: int, windows: Array, stacks: Array, heights: Array, out: Array) -> None:
    """Replace the top block of one stack by its viable siblings and children."""
    below = heights[chosen] - BLOCK if heights[chosen] > BLOCK else 0
    count, top = u64(heights[chosen] - below), u64(4 * STACK * chosen + below)
    deeper = _in_registers(windows, chosen + 1)
    for node in range(count):
        at = top + node
        blocked, tag = stacks[at], stacks[at + STACKED_TAG]
        back, far_back = stacks[at + STACKED_BACK], stacks[at + STACKED_FAR_BACK]
        # The first window holds a free position, and up to MAX_N is never as wide as a word.
        step = trailing_zeros(~blocked) + ONE
        more, tag = tag & MORE_BLOCKED, (tag & ~MORE_BLOCKED) + (step << POSITION)
        position = tag >> POSITION & BYTE
        blocked, tag = blocked >> step | more << (WORD - step), tag | more >> step
        back, far_back = back << step, far_back << step | back >> (WORD - step)
        out[node], out[SIBLING_TAG + node] = blocked, tag - (ONE << SLACK)
        out[SIBLING_BACK + node], out[SIBLING_FAR_BACK + node] = back, far_back
        out[SIBLING_VIABLE + node] = tag & BYTE << SLACK != NONE

        # Taking x blocks 2x - a for each chosen a, and the midpoint of x and n - 1.
        to_end = u64(n) - position
        midpoint, bit = (to_end >> ONE) - ONE, ~to_end & ONE
        blocked |= (
            back >> ONE | far_back << u64(63) | (bit << midpoint if midpoint < WORD else NONE)
        )
        beyond = far_back >> ONE | (bit << (midpoint - WORD) if midpoint - WORD < WORD else NONE)
        slack = _slack(blocked, position, deeper)
        tag = tag & ~(BYTE << SLACK) | beyond & MORE_BLOCKED | u64(slack) << SLACK
        out[CHILD_BLOCKED + node], out[CHILD_TAG + node] = blocked, tag
        out[CHILD_VIABLE + node] = slack >= 0

    siblings = children = NONE
    for node in range(count):
        sibling, child = out[SIBLING_VIABLE + node], out[CHILD_VIABLE + node]
        out[SIBLINGS_KEPT + siblings] = out[CHILDREN_KEPT + children] = node
        siblings, children = siblings + sibling, children + child
    for kept in range(siblings):
        node, at = out[SIBLINGS_KEPT + kept], top + kept
        stacks[at] = out[node]
        stacks[at + STACKED_BACK] = out[SIBLING_BACK + node]
        stacks[at + STACKED_FAR_BACK] = out[SIBLING_FAR_BACK + node]
        stacks[at + STACKED_TAG] = out[SIBLING_TAG + node]
    top = u64(4 * STACK * (chosen + 1) + heights[chosen + 1])
    for kept in range(children):
        node, at = out[CHILDREN_KEPT + kept], top + kept
        stacks[at] = out[CHILD_BLOCKED + node]
        stacks[at + STACKED_BACK] = out[SIBLING_BACK + node] | ONE
        stacks[at + STACKED_FAR_BACK] = out[SIBLING_FAR_BACK + node]
        stacks[at + STACKED_TAG] = out[CHILD_TAG + node]
    heights[chosen] = below + np.int64(siblings)
    heights[chosen + 1] += np.int64(children)


@kernel
def _advance(
    n: int, windows: Array, length: int, prefixes: Array, stacks: Array, heights: Array, out: Array
) -> None:
    """Push the prefixes, and search until nothing is left or a block of whole sets waits."""
    for index in range(len(prefixes)):
        prefix, blocked, back = prefixes[index], NONE, NONE
        for position in range(length):
            is_chosen = prefix >> u64(position) & ONE
            # As in `_expand`, but relative to the end of the prefix.
            ahead = u64(length - 1 - position)
            midpoint = u64(((n - 1 + position) >> 1) - length & 63)  # only n = 2 would wrap
            blocked |= (back >> ahead | u64((n + position) & 1) << midpoint) * is_chosen
            back = back << ONE | is_chosen
        chosen: Any = np.int64(popcount(prefix))
        slack = _slack(blocked, u64(length), _in_registers(windows, chosen))
        if slack >= 0:
            at = u64(4 * STACK * chosen + heights[chosen])
            tag = prefix << PREFIX | u64(slack) << SLACK | u64(length) << POSITION
            stacks[at], stacks[at + STACKED_TAG] = blocked, tag
            stacks[at + STACKED_BACK], stacks[at + STACKED_FAR_BACK] = back, NONE
            heights[chosen] += 1
    complete = len(heights) - 1
    while heights[complete] < BLOCK:
        # The deepest full block keeps the stacks short; failing that, the shallowest feeds them.
        level = 0
        for chosen in range(complete - 1, 0, -1):
            level = chosen if heights[chosen] else level
            if heights[chosen] >= BLOCK:
                break
        if not level:
            return
        _expand(n, level, windows, stacks, heights, out)


def _elements(n: int, size: int, length: int, nodes: Array) -> Array:
    """The sets of complete nodes, given as (4 words, nodes)."""
    positions = np.arange(n - 1)
    back = (nodes[TAG, :, None] >> POSITION & BYTE).astype(np.int64) - 1 - positions
    words = np.where(back < 64, nodes[BACK, :, None], nodes[FAR_BACK, :, None])
    members = np.ones((len(back), n), bool)
    members[:, :-1] = (words >> (back % 64).astype(u64) & ONE).astype(bool) & (back >= 0)
    members[:, :length] = nodes[TAG, :, None] >> PREFIX + np.arange(length, dtype=u64) & ONE
    return np.nonzero(members)[1].astype(np.uint8).reshape(-1, size)


def _search(n: int, windows: Array, length: int, prefixes: Array) -> Array:
    size = len(windows)
    stacks, heights = np.empty((size, 4, STACK), u64), np.zeros(size, np.int64)
    out, found = np.empty(10 * BLOCK, u64), [np.empty((0, size), np.uint8)]
    while True:
        _advance(n, windows.ravel(), length, prefixes, stacks.ravel(), heights, out)
        if not heights[-1]:
            return np.concatenate(found)
        found.append(_elements(n, size, length, stacks[-1, :, : heights[-1]]))
        prefixes, heights[-1] = prefixes[:0], 0


def search_jobs(n: int, size: int, spans: list[int]) -> list[Callable[[], Array]]:
    """Independent parts of the search, which together find each set or its reflection.

    `spans[j]` is the shortest length that holds j elements, for every j below `size`.
    """
    # A seventh of 150 covers what BACK loses, and keeps a prefix's midpoints within BLOCKED.
    length, windows = max(1, n // 7), _windows(n, size, spans)
    prefixes = _prefixes(length)
    jobs = -(-len(prefixes) // PREFIXES_PER_JOB)
    return [partial(_search, n, windows, length, prefixes[job::jobs].copy()) for job in range(jobs)]
