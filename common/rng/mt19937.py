"""Python's `random.Random(seed)`, bit for bit, for up to `LANES` seeds at once.

Each seed's generator is called a lane. Call `seed_twisters`, and then either `sample` or
`draw_descending`, once. To draw again, seed again. The kernels do not check their arguments.
"""

import math
from typing import Any

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from synthsets._core.buffers import allocate
from synthsets.arrays import Array
from synthsets.checks import check_integer
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import leading_zeros
from synthsets.rng.lanes import LANES, vector_lanes

__all__ = [
    "LANES",
    "draw_descending",
    "sample",
    "sample_workspace",
    "seed_twisters",
    "shuffle",
    "workspace",
]

# The names and constants follow the Mersenne Twister's reference code, mt19937ar.c.
WORDS = 624  # its N: the length of a generator's state
_FAR_OFFSET = 397  # its M
_FIRST_PASS_FACTOR = u32(1664525)
_SECOND_PASS_FACTOR = u32(1566083941)
# A key of 1 to 4 words is repeated to this length, which each of those lengths divides.
_KEY_WORDS = 12

# Offsets in the workspace, which has a row of `LANES` words for each word of a generator.
_LAST_WORD = (WORDS - 1) * LANES
_KEY = WORDS * LANES
_OUTPUT = _KEY + _KEY_WORDS * LANES  # each lane's latest output
_ACCEPTED = _OUTPUT + LANES  # the number of draws that each lane has accepted
_WORKSPACE_SIZE = _ACCEPTED + LANES


def _base_state() -> Array:
    """Return the state from which every seeding starts: `init_genrand(19650218)`."""
    words = [19650218]
    for index in range(1, WORDS):
        words.append((1812433253 * (words[-1] ^ (words[-1] >> 30)) + index) % 2**32)
    return np.array(words, u32)


_BASE_STATE = _base_state()


def workspace() -> Array:
    """Allocate the state of `LANES` generators. Call this from Python, and not from a kernel.

    Returns:
        The array to pass as `state`. It can be seeded any number of times.
    """
    return allocate(u32, _WORKSPACE_SIZE)


@inline
def _mix(word: Any, previous: Any, factor: Any) -> Any:
    return u32(word ^ u32(u32(previous ^ (previous >> 30)) * factor))


@kernel
def seed_twisters(state: Array, seeds: Array, active: int) -> None:
    """Seed each lane as `random.Random(seed)` does, with a seed of up to 128 bits.

    Args:
        state: The result of `workspace`.
        seeds: A flat uint32 array of `4 * LANES` words. Word w of lane l's seed is at
            `w * LANES + l`, and word 0 is the most significant.
        active: The number of lanes in use, from 1 to `LANES`.
    """
    # This is `init_by_array`. Its key is the seed's words without leading zeros, lowest first, and
    # each is stored with its index in the key already added.
    for lane in range(active):
        top = 0
        while top < 3 and seeds[u64(top * LANES + lane)] == 0:
            top += 1
        word = 3
        for step in range(_KEY_WORDS):
            state[u64(_KEY + step * LANES + lane)] = seeds[u64(word * LANES + lane)] + 3 - word
            word = word - 1 if word > top else 3
        state[lane] = _BASE_STATE[0]
    # The first pass mixes the key into every word, and then wraps around to word 1.
    lanes = vector_lanes(active)
    for index in range(WORDS - 1):
        base = _BASE_STATE[index + 1]
        key = u64(_KEY) + u64(index) % u64(_KEY_WORDS) * u64(LANES)
        for lane in range(lanes):
            offset = index * LANES + lane
            mixed = _mix(base, state[offset], _FIRST_PASS_FACTOR)
            state[offset + LANES] = mixed + state[key + u64(lane)]
    for lane in range(lanes):
        mixed = _mix(state[LANES + lane], state[_LAST_WORD + lane], _FIRST_PASS_FACTOR)
        state[LANES + lane] = mixed + state[_KEY + (WORDS - 1) % _KEY_WORDS * LANES + lane]
    # The second pass carries on from word 2, and wraps around too.
    for index in range(2, WORDS):
        for lane in range(lanes):
            offset = index * LANES + lane
            mixed = _mix(state[u64(offset)], state[u64(offset - LANES)], _SECOND_PASS_FACTOR)
            state[u64(offset)] = mixed - u32(index)
    for lane in range(lanes):
        mixed = _mix(state[LANES + lane], state[_LAST_WORD + lane], _SECOND_PASS_FACTOR)
        state[lane] = 0x80000000
        state[LANES + lane] = mixed - 1
        state[_ACCEPTED + lane] = 0


@kernel
def _next_outputs(state: Array, step: Any, active: int) -> None:
    """Compute each lane's output number `step`.

    CPython regenerates all 624 words at once. Doing one at a time skips those that are never read.
    """
    current = step % u64(WORDS) * u64(LANES)
    following = (step + u64(1)) % u64(WORDS) * u64(LANES)
    far = (step + u64(_FAR_OFFSET)) % u64(WORDS) * u64(LANES)
    for lane in range(vector_lanes(active)):
        column = u64(lane)
        high_bit = state[current + column] & 0x80000000
        joined = u32(high_bit | (state[following + column] & 0x7FFFFFFF))
        # Multiplying by the low bit avoids a branch.
        word = u32(state[far + column] ^ (joined >> 1) ^ ((joined & 1) * 0x9908B0DF))
        state[current + column] = word
        # Temper the word.
        word = u32(word ^ (word >> 11))
        word = u32(word ^ ((word << 7) & 0x9D2C5680))
        word = u32(word ^ ((word << 15) & 0xEFC60000))
        state[_OUTPUT + lane] = word ^ (word >> 18)


@kernel
def draw_descending(state: Array, bound: int, count: int, draws: Array, active: int) -> None:
    """Draw `randrange(bound)`, `randrange(bound - 1)` and so on, in each lane.

    Args:
        state: A workspace that has just been seeded.
        bound: The first bound, which must be below 2**32.
        count: The number of draws, which must be at most `bound`.
        draws: The uint32 array to fill, of the shape (active, count + 1) or wider. The column after
            the draws is scratch space.
        active: The number of lanes in use.
    """
    unfinished: Any = count > 0
    step = u64(0)
    while unfinished:
        _next_outputs(state, step, active)
        step += u64(1)
        unfinished = False
        for lane in range(active):
            accepted = u64(state[_ACCEPTED + lane])
            limit = u64(bound) - accepted
            # As in CPython, keep as many bits as the limit has, and reject a draw that is too big.
            draw = u64(state[_OUTPUT + lane]) >> (leading_zeros(limit) - u64(32))
            # To avoid a branch, always write the draw. A finished lane writes to its spare column.
            draws[lane, accepted] = draw
            accepted += u64((draw < limit) & (accepted < u64(count)))
            state[_ACCEPTED + lane] = accepted
            unfinished |= accepted < u64(count)


@inline
def shuffle(draws: Array, lane: int, order: Array) -> None:
    """Shuffle `range(n)` as `random.shuffle` does, for one lane.

    Args:
        draws: The array that `draw_descending` filled, with the bound n and the count n - 1.
        lane: The number of the lane.
        order: The array of n integers to fill.
    """
    for index in range(order.size):
        order[index] = index
    for index in range(order.size - 1):
        last = u64(order.size - 1 - index)
        other = draws[lane, index]
        order[last], order[other] = order[other], order[last]


def sample_workspace(population: int, count: int, active: int) -> Array:
    """Allocate the scratch space for `sample`. Call this from Python, and not from a kernel.

    Args:
        population: The number of items to sample from, below 2**32.
        count: The number of items in a sample.
        active: The largest number of lanes that will be used.

    Returns:
        The array to pass as `space`. It can be used any number of times.
    """
    check_integer("count", count, 0, check_integer("population", population, 1, 2**32 - 1))
    # By this rule `random.sample` chooses between a pool of the items that are left, and a set of
    # those that are taken. The two give different samples.
    max_pool_size = 21
    if count > 5:
        max_pool_size += 4 ** math.ceil(math.log(count * 3, 4))
    if population <= max_pool_size:
        return np.empty((1, population), u32)
    return np.zeros((active, population // 32 + 1), u32)  # a bit set for each lane


@kernel
def sample(
    state: Array, population: int, count: int, space: Array, picks: Array, active: int
) -> None:
    """Draw `random.sample(range(population), count)` in each lane.

    Args:
        state: A workspace that has just been seeded.
        population: The number of items to sample from.
        count: The number of items in a sample.
        space: The result of `sample_workspace` for the same population and count.
        picks: The uint32 array to fill, of the shape (active, count + 1). The last column is
            scratch space.
        active: The number of lanes in use.

    Examples:
        >>> import random
        >>> import numpy as np
        >>> from synthsets.rng import mt19937
        >>> seeds = np.zeros((4, mt19937.LANES), np.uint32)
        >>> seeds[3, :2] = 7, 8  # the lowest words of two seeds
        >>> state = mt19937.workspace()
        >>> mt19937.seed_twisters(state, seeds.ravel(), 2)
        >>> picks = np.empty((2, 5 + 1), np.uint32)
        >>> mt19937.sample(state, 100, 5, mt19937.sample_workspace(100, 5, 2), picks, 2)
        >>> picks[1, :5].tolist() == random.Random(8).sample(range(100), 5)
        True
    """
    if space.shape[1] == population:
        # Pick from a pool, and move its last remaining item into the gap.
        draw_descending(state, population, count, picks, active)
        for lane in range(active):
            for index in range(population):
                space[0, index] = index
            for index in range(count):
                draw = picks[lane, index]
                picked = space[0, draw]
                last = space[0, u64(population - 1 - index)]
                picks[lane, index] = picked
                space[0, draw] = last
        return
    # Draw from the whole population, and reject what the lane's bit set already holds.
    shift = leading_zeros(u64(population)) - u64(32)
    unfinished: Any = True
    step = u64(0)
    while unfinished:
        _next_outputs(state, step, active)
        step += u64(1)
        unfinished = False
        for lane in range(active):
            accepted = u64(state[_ACCEPTED + lane])
            draw = u64(state[_OUTPUT + lane]) >> shift
            word = draw >> u64(5)
            bit = u64(1) << (draw & u64(31))
            if accepted < u64(count) and draw < u64(population) and not space[lane, word] & bit:
                space[lane, word] |= bit
                picks[lane, accepted] = draw
                accepted += u64(1)
                state[_ACCEPTED + lane] = accepted
            unfinished |= accepted < u64(count)
    # Empty the bit sets, for the next call.
    for lane in range(active):
        for index in range(count):
            space[lane, u64(picks[lane, index]) >> u64(5)] = 0
