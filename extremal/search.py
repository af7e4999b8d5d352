"""Finds every progression-free set of a given size that holds both ends of 0..n-1.

The search chooses elements in ascending order. A node either takes its lowest free position, which
gives a child, or skips it, which gives a sibling. Nodes that have chosen equally many elements
share a stack. They are expanded a block at a time without branches, so that the loop vectorises
and no branch is mispredicted.

A node is four 64-bit words, all relative to its next undecided position p:

- BLOCKED: bit j says that p + j would complete a progression.
- BACK and FAR_BACK: bit j of these 128 bits says that p - 1 - j is chosen.
- TAG, from its lowest bit: 16 more bits of BLOCKED, which suffice because no progression within
  150 has a step above 74; p in 8 bits; the slack in 8 bits; and the prefix that the node grew
  from, which may have been shifted out of FAR_BACK.

A window is a pair (end, needed): at least `needed` more elements must lie below `end`. A node's
slack is how many free positions it can spare in its tightest window, and a node is viable while
that is not negative. A sibling has one free position fewer in every window, so only children need
to count bits, which is slow in vectors without AVX-512.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import popcount, trailing_zeros

MAX_N = 150
BLOCK = 256  # the number of nodes that are expanded together
PREFIXES_PER_JOB = 32
STACK_SIZE = 2 * BLOCK + PREFIXES_PER_JOB
WINDOWS_PER_NODE = 4
# A prefix is the first seventh of the positions. At n = 150 that covers what FAR_BACK loses, and
# it keeps the midpoints that a prefix blocks within the word BLOCKED.
PREFIX_DIVISOR = 7

NODE_WORDS = 4
BLOCKED, BACK, FAR_BACK, TAG = range(NODE_WORDS)

# These constants are unsigned, so that arithmetic with them stays unsigned.
ZERO = u64(0)
ONE = u64(1)
WORD_BITS = u64(64)
BYTE_MASK = u64(0xFF)

# The fields of TAG.
MORE_BLOCKED_MASK = u64(0xFFFF)
POSITION_SHIFT = u64(16)
SLACK_SHIFT = u64(24)
PREFIX_SHIFT = u64(32)

# A stack holds all its BLOCKED words, then all its BACK words, and so on. Offsets are unsigned and
# computed here, which leaves the compiler much less to do.
STACKED_BACK = u64(BACK * STACK_SIZE)
STACKED_FAR_BACK = u64(FAR_BACK * STACK_SIZE)
STACKED_TAG = u64(TAG * STACK_SIZE)

# The offsets of the scratch array's rows. Row 0 holds the siblings' BLOCKED. A child needs no rows
# for BACK and FAR_BACK, which differ from its sibling's only in the lowest bit.
SIBLING_BACK = u64(1 * BLOCK)
SIBLING_FAR_BACK = u64(2 * BLOCK)
SIBLING_TAG = u64(3 * BLOCK)
CHILD_BLOCKED = u64(4 * BLOCK)
CHILD_TAG = u64(5 * BLOCK)
SIBLING_VIABLE = u64(6 * BLOCK)
CHILD_VIABLE = u64(7 * BLOCK)
SIBLINGS_KEPT = u64(8 * BLOCK)
CHILDREN_KEPT = u64(9 * BLOCK)
SCRATCH_SIZE = 10 * BLOCK


@cache
def _prefixes(length: int) -> Array:
    """Return the progression-free subsets of 0..length-1 that hold 0, as bit masks."""
    masks = np.ones(1, u64)
    for position in range(1, length):
        is_free = np.ones(len(masks), bool)
        for step in range(1, position // 2 + 1):
            pair = (1 << (position - step)) | (1 << (position - 2 * step))
            is_free &= (masks & pair) != pair
        masks = np.concatenate([masks, masks[is_free] | (1 << position)])
    return masks


def _windows(n: int, size: int, spans: list[int]) -> Array:
    """Return the windows (end, needed) for each count of chosen elements."""
    # Element i must lie below ends[i], or the elements from i on would not fit.
    ends = [1] + [n + 1 - spans[size - chosen] for chosen in range(1, size - 1)]
    # By reflection, half of the elements may be assumed to lie in the lower half.
    middle = n // 2
    lower_count = (size + 1) // 2
    for chosen in range(1, min(lower_count, size - 1)):
        ends[chosen] = min(ends[chosen], middle + 1 - spans[lower_count - chosen])

    windows = np.full((size, WINDOWS_PER_NODE, 2), (n, 0), np.int64)
    for chosen in range(1, size - 1):
        # Each window ends at one element. These four were found to prune the most for their cost.
        halfway = lower_count - 1 if chosen < lower_count - 1 else chosen + 6
        for window, last in enumerate((chosen, chosen + 3, halfway, size - 2)):
            last = min(last, size - 2)
            windows[chosen, window] = ends[last], last + 1 - chosen
    return windows


@inline
def _spare_positions(blocked: Any, position: Any, window: tuple[int, int]) -> Any:
    """Return the window's free positions minus those that it needs, plus `position`."""
    end, needed = window
    width = u64(end) - position
    outside = ~ZERO << width if width < WORD_BITS else ZERO
    return end - needed - np.int64(popcount(blocked & ~outside))


@inline
def _slack(blocked: Any, position: Any, windows: Any) -> Any:
    a = _spare_positions(blocked, position, windows[0])
    b = _spare_positions(blocked, position, windows[1])
    c = _spare_positions(blocked, position, windows[2])
    d = _spare_positions(blocked, position, windows[3])
    min_ab = a if a < b else b
    min_cd = c if c < d else d
    return (min_ab if min_ab < min_cd else min_cd) - np.int64(position)


@inline
def _load_windows(windows: Array, chosen: int) -> Any:
    """Copy windows from the flat array to tuples, which a loop can keep in registers."""
    start = 2 * WINDOWS_PER_NODE * chosen
    return (
        (windows[start], windows[start + 1]),
        (windows[start + 2], windows[start + 3]),
        (windows[start + 4], windows[start + 5]),
        (windows[start + 6], windows[start + 7]),
    )


@inline
def _expand(
    n: int, chosen: int, windows: Array, stacks: Array, heights: Array, scratch: Array
) -> None:
    """Replace the top block of one stack with its viable siblings, and push its viable children."""
    untouched = heights[chosen] - BLOCK if heights[chosen] > BLOCK else 0
    count = u64(heights[chosen] - untouched)
    top = u64(NODE_WORDS * STACK_SIZE * chosen + untouched)
    child_windows = _load_windows(windows, chosen + 1)
    for node in range(count):
        slot = top + node
        blocked = stacks[slot]
        tag = stacks[slot + STACKED_TAG]
        back = stacks[slot + STACKED_BACK]
        far_back = stacks[slot + STACKED_FAR_BACK]

        # Move just past the lowest free position. It lies in the first window, which is narrower
        # than a word for every n up to MAX_N, so no shift is by a whole word.
        step = trailing_zeros(~blocked) + ONE
        more_blocked = tag & MORE_BLOCKED_MASK
        tag = (tag & ~MORE_BLOCKED_MASK) + (step << POSITION_SHIFT)
        position = (tag >> POSITION_SHIFT) & BYTE_MASK
        blocked = (blocked >> step) | (more_blocked << (WORD_BITS - step))
        tag |= more_blocked >> step
        far_back = (far_back << step) | (back >> (WORD_BITS - step))
        back <<= step

        # The sibling skips that position.
        scratch[node] = blocked
        scratch[SIBLING_TAG + node] = tag - (ONE << SLACK_SHIFT)
        scratch[SIBLING_BACK + node] = back
        scratch[SIBLING_FAR_BACK + node] = far_back
        scratch[SIBLING_VIABLE + node] = (tag & (BYTE_MASK << SLACK_SHIFT)) != ZERO

        # The child takes it. Taking x blocks 2x - a for each chosen a, and the midpoint of x and
        # n - 1 if that is whole.
        to_end = u64(n) - position
        midpoint = (to_end >> ONE) - ONE
        is_whole = ~to_end & ONE
        near_midpoint = is_whole << midpoint if midpoint < WORD_BITS else ZERO
        blocked |= (back >> ONE) | (far_back << u64(63)) | near_midpoint
        # The subtraction wraps around for a near midpoint, which then fails the comparison.
        far_offset = midpoint - WORD_BITS
        far_midpoint = is_whole << far_offset if far_offset < WORD_BITS else ZERO
        far_blocked = (far_back >> ONE) | far_midpoint
        slack = _slack(blocked, position, child_windows)
        tag &= ~(BYTE_MASK << SLACK_SHIFT)
        tag |= far_blocked & MORE_BLOCKED_MASK
        tag |= u64(slack) << SLACK_SHIFT
        scratch[CHILD_BLOCKED + node] = blocked
        scratch[CHILD_TAG + node] = tag
        scratch[CHILD_VIABLE + node] = slack >= 0

    # List the viable nodes without a branch: write every index, and advance only past a viable one.
    siblings = ZERO
    children = ZERO
    for node in range(count):
        sibling_is_viable = scratch[SIBLING_VIABLE + node]
        child_is_viable = scratch[CHILD_VIABLE + node]
        scratch[SIBLINGS_KEPT + siblings] = node
        scratch[CHILDREN_KEPT + children] = node
        siblings += sibling_is_viable
        children += child_is_viable

    for rank in range(siblings):
        node = scratch[SIBLINGS_KEPT + rank]
        slot = top + rank
        stacks[slot] = scratch[node]
        stacks[slot + STACKED_BACK] = scratch[SIBLING_BACK + node]
        stacks[slot + STACKED_FAR_BACK] = scratch[SIBLING_FAR_BACK + node]
        stacks[slot + STACKED_TAG] = scratch[SIBLING_TAG + node]
    top = u64(NODE_WORDS * STACK_SIZE * (chosen + 1) + heights[chosen + 1])
    for rank in range(children):
        node = scratch[CHILDREN_KEPT + rank]
        slot = top + rank
        stacks[slot] = scratch[CHILD_BLOCKED + node]
        stacks[slot + STACKED_BACK] = scratch[SIBLING_BACK + node] | ONE
        stacks[slot + STACKED_FAR_BACK] = scratch[SIBLING_FAR_BACK + node]
        stacks[slot + STACKED_TAG] = scratch[CHILD_TAG + node]
    heights[chosen] = untouched + np.int64(siblings)
    heights[chosen + 1] += np.int64(children)


@kernel
def _advance(
    n: int,
    windows: Array,
    prefix_length: int,
    prefixes: Array,
    stacks: Array,
    heights: Array,
    scratch: Array,
) -> None:
    """Push the prefixes, and search until no node is left or a block of complete sets is ready."""
    for index in range(len(prefixes)):
        prefix = prefixes[index]
        blocked = ZERO
        back = ZERO
        for position in range(prefix_length):
            is_chosen = (prefix >> u64(position)) & ONE
            # This blocks positions as `_expand` does, but relative to the end of the prefix.
            to_prefix_end = u64(prefix_length - 1 - position)
            # The mask keeps the shift within a word. It matters only for n = 2.
            midpoint = u64((((n - 1 + position) >> 1) - prefix_length) & 63)
            newly_blocked = (back >> to_prefix_end) | (u64((n + position) & 1) << midpoint)
            blocked |= newly_blocked * is_chosen  # a product, to avoid a branch
            back = (back << ONE) | is_chosen
        chosen: Any = np.int64(popcount(prefix))
        slack = _slack(blocked, u64(prefix_length), _load_windows(windows, chosen))
        if slack >= 0:
            slot = u64(NODE_WORDS * STACK_SIZE * chosen + heights[chosen])
            stacks[slot] = blocked
            stacks[slot + STACKED_TAG] = (
                (prefix << PREFIX_SHIFT)
                | (u64(slack) << SLACK_SHIFT)
                | (u64(prefix_length) << POSITION_SHIFT)
            )
            stacks[slot + STACKED_BACK] = back
            stacks[slot + STACKED_FAR_BACK] = ZERO
            heights[chosen] += 1

    complete = len(heights) - 1
    while heights[complete] < BLOCK:
        # Expand the deepest stack that has a full block, which keeps the stacks short. If there is
        # none, expand the shallowest that has any nodes, which refills the deeper ones.
        depth = 0
        for chosen in range(complete - 1, 0, -1):
            if heights[chosen]:
                depth = chosen
            if heights[chosen] >= BLOCK:
                break
        if not depth:
            return
        _expand(n, depth, windows, stacks, heights, scratch)


def _decode_sets(n: int, size: int, prefix_length: int, nodes: Array) -> Array:
    """Return the sets of complete nodes, which have the shape (NODE_WORDS, nodes)."""
    tags = nodes[TAG, :, None]
    next_positions = ((tags >> POSITION_SHIFT) & BYTE_MASK).astype(np.int64)
    steps_back = next_positions - 1 - np.arange(n - 1)
    words = np.where(steps_back < 64, nodes[BACK, :, None], nodes[FAR_BACK, :, None])
    bits = (words >> (steps_back % 64).astype(u64)) & ONE
    is_member = np.ones((len(tags), n), bool)  # every set holds n - 1
    is_member[:, :-1] = bits.astype(bool) & (steps_back >= 0)
    prefix_shifts = PREFIX_SHIFT + np.arange(prefix_length, dtype=u64)
    is_member[:, :prefix_length] = (tags >> prefix_shifts) & ONE
    return np.nonzero(is_member)[1].astype(np.uint8).reshape(-1, size)


def _search(n: int, windows: Array, prefix_length: int, prefixes: Array) -> Array:
    """Return the sets that start with one of the prefixes."""
    size = len(windows)
    stacks = np.empty((size, NODE_WORDS, STACK_SIZE), u64)
    heights = np.zeros(size, np.int64)
    scratch = np.empty(SCRATCH_SIZE, u64)
    blocks_of_sets = [np.empty((0, size), np.uint8)]
    while True:
        _advance(n, windows.ravel(), prefix_length, prefixes, stacks.ravel(), heights, scratch)
        if not heights[-1]:
            return np.concatenate(blocks_of_sets)
        blocks_of_sets.append(_decode_sets(n, size, prefix_length, stacks[-1, :, : heights[-1]]))
        heights[-1] = 0
        prefixes = prefixes[:0]  # they are on the stacks already


def search_jobs(n: int, size: int, spans: list[int]) -> list[Callable[[], Array]]:
    """Split the search into independent jobs, which together find each set or its reflection.

    `spans[j]` is the shortest length that holds j elements, for every j below `size`.
    """
    prefix_length = max(1, n // PREFIX_DIVISOR)
    windows = _windows(n, size, spans)
    prefixes = _prefixes(prefix_length)
    job_count = math.ceil(len(prefixes) / PREFIXES_PER_JOB)
    return [
        partial(_search, n, windows, prefix_length, prefixes[job::job_count].copy())
        for job in range(job_count)
    ]
