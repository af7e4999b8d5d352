"""CPython's `random.Random`, for up to `LANES` seeds at once: its seeding, `sample` and `shuffle`.

Call `seed_twisters`, and then one of the functions that draw, once.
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
    "WORDS",
    "draw_descending",
    "sample",
    "sample_workspace",
    "seed_twisters",
    "shuffle",
    "workspace",
]

WORDS = 624
# After the state's rows come the key's, which cycles: every key length divides 12.
_KEY, _OUTPUT, _MADE, _END = (row * LANES for row in (WORDS, WORDS + 12, WORDS + 13, WORDS + 14))
_LAST = (WORDS - 1) * LANES
_FIRST, _SECOND = u32(1664525), u32(1566083941)  # the factors of seeding's two passes


def _base_state() -> Array:
    words = [19650218]
    for index in range(1, WORDS):
        words.append((1812433253 * (words[-1] ^ (words[-1] >> 30)) + index) % 2**32)
    return np.array(words, u32)


_BASE = _base_state()


def workspace() -> Array:
    """Each lane's state, and room to work."""
    return allocate(u32, _END)


@inline
def _stir(word: Any, previous: Any, factor: Any) -> Any:
    return u32(word ^ u32(u32(previous ^ (previous >> 30)) * factor))


@kernel
def seed_twisters(state: Array, seeds: Array, active: int) -> None:
    """Seed each lane with a 128-bit number, which `seeds` holds in 4 rows, high word first.

    This is `init_by_array`, keyed by the number's words without leading zeros, low first.
    """
    for lane in range(active):
        top, word = 0, 3
        while top < 3 and seeds[u64(top * LANES + lane)] == 0:
            top += 1
        for step in range(12):
            state[u64(_KEY + step * LANES + lane)] = seeds[u64(word * LANES + lane)] + 3 - word
            word = word - 1 if word > top else 3
        state[lane] = _BASE[0]
    lanes = vector_lanes(active)
    for index in range(WORDS - 1):
        base, key = _BASE[index + 1], u64(_KEY) + u64(index) % u64(12) * u64(LANES)
        for lane in range(lanes):
            at = index * LANES + lane
            state[at + LANES] = _stir(base, state[at], _FIRST) + state[key + u64(lane)]
    for lane in range(lanes):
        stirred = _stir(state[LANES + lane], state[_LAST + lane], _FIRST)
        state[LANES + lane] = stirred + state[_KEY + (WORDS - 1) % 12 * LANES + lane]
    for index in range(2, WORDS):
        for lane in range(lanes):
            at = index * LANES + lane
            state[u64(at)] = _stir(state[u64(at)], state[u64(at - LANES)], _SECOND) - u32(index)
    for lane in range(lanes):
        stirred = _stir(state[LANES + lane], state[_LAST + lane], _SECOND)
        state[lane], state[LANES + lane], state[_MADE + lane] = 0x80000000, stirred - 1, 0


@kernel
def _next_outputs(state: Array, step: Any, active: int) -> None:
    """Each lane's output number `step`. Twisting a word at a time skips the words never read."""
    this = step % u64(WORDS) * u64(LANES)
    following = (step + u64(1)) % u64(WORDS) * u64(LANES)
    far = (step + u64(397)) % u64(WORDS) * u64(LANES)
    for lane in range(vector_lanes(active)):
        at = u64(lane)
        joined = u32((state[this + at] & 0x80000000) | (state[following + at] & 0x7FFFFFFF))
        word = u32(state[far + at] ^ (joined >> 1) ^ ((joined & 1) * 0x9908B0DF))
        state[this + at] = word
        word = u32(word ^ (word >> 11))
        word = u32(word ^ ((word << 7) & 0x9D2C5680))
        word = u32(word ^ ((word << 15) & 0xEFC60000))
        state[_OUTPUT + lane] = word ^ (word >> 18)


@kernel
def draw_descending(state: Array, bound: int, count: int, draws: Array, active: int) -> None:
    """Fill `draws` (lanes, `count` + 1 or more) below `bound`, `bound - 1`, ..., by rejection."""
    unfinished: Any = count > 0
    step = u64(0)
    while unfinished:
        _next_outputs(state, step, active)
        step, unfinished = step + u64(1), False
        for lane in range(active):
            done = u64(state[_MADE + lane])
            limit = u64(bound) - done
            draw = u64(state[_OUTPUT + lane]) >> (leading_zeros(limit) - u64(32))
            draws[lane, done] = draw  # a finished lane writes to its spare slot
            done += u64((draw < limit) & (done < u64(count)))
            state[_MADE + lane] = done
            unfinished |= done < u64(count)


@inline
def shuffle(draws: Array, lane: int, order: Array) -> None:
    """Set `order` to `range(n)` shuffled, from the lane's n - 1 draws descending from n."""
    for at in range(order.size):
        order[at] = at
    for at in range(order.size - 1):
        last, other = u64(order.size - 1 - at), draws[lane, at]
        order[last], order[other] = order[other], order[last]


def sample_workspace(population: int, count: int, active: int) -> Array:
    """A pool, or a set of bits for each lane, as `random.sample` would choose for these sizes."""
    check_integer("count", count, 0, check_integer("population", population, 1, 2**32 - 1))
    if population <= 21 + (4 ** math.ceil(math.log(count * 3, 4)) if count > 5 else 0):
        return np.empty((1, population), u32)
    return np.zeros((active, population // 32 + 1), u32)


@kernel
def sample(
    state: Array, population: int, count: int, space: Array, picks: Array, active: int
) -> None:
    """Fill `picks` (lanes, `count` + 1) as `random.sample(range(population), count)` does."""
    if space.shape[1] == population:
        draw_descending(state, population, count, picks, active)
        for lane in range(active):
            for at in range(population):
                space[0, at] = at
            for at in range(count):
                draw = picks[lane, at]
                picks[lane, at], space[0, draw] = space[0, draw], space[0, u64(population - 1 - at)]
        return
    shift = leading_zeros(u64(population)) - u64(32)
    unfinished: Any = True
    step = u64(0)
    while unfinished:
        _next_outputs(state, step, active)
        step, unfinished = step + u64(1), False
        for lane in range(active):
            done, draw = u64(state[_MADE + lane]), u64(state[_OUTPUT + lane]) >> shift
            word, bit = draw >> u64(5), u64(1) << (draw & u64(31))
            if done < u64(count) and draw < u64(population) and not space[lane, word] & bit:
                space[lane, word] |= bit
                picks[lane, done] = draw
                state[_MADE + lane] = done = done + u64(1)
            unfinished |= done < u64(count)
    for lane in range(active):
        for at in range(count):
            space[lane, u64(picks[lane, at]) >> u64(5)] = 0
