"""NumPy's `default_rng(SeedSequence(entropy))`, bit for bit, with a stream for each row.

`Streams` draws for a whole batch. A kernel draws from one row of `Streams.states` with `random`,
`below` and `choose`.
"""

from typing import Any, Self

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.checks import check_integer
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import leading_zeros, multiply_high

__all__ = ["Streams", "below", "choose", "random"]

# A stream: PCG64's state and increment, high word first, then a spare half of an output.
HIGH, LOW, STEP_HIGH, STEP_LOW, HAS_SPARE, SPARE = range(6)
FACTOR_HIGH, FACTOR_LOW = u64(0x2360ED051FC65DA4), u64(0x4385DF649FCCF645)
ONE, QUARTER, HALF, LOW_HALF = u64(1), u64(16), u64(32), u64(0xFFFFFFFF)
ALL, POOL_FACTOR, KEY_FACTOR = ~u64(0), u64(0x931E8875), u64(0x58F38DED)


@inline
def _next64(stream: Array) -> Any:
    low = stream[LOW]
    carried = multiply_high(low, FACTOR_LOW)
    high = carried + low * FACTOR_HIGH + stream[HIGH] * FACTOR_LOW + stream[STEP_HIGH]
    low = low * FACTOR_LOW + stream[STEP_LOW]
    high += u64(low < stream[STEP_LOW])
    stream[HIGH], stream[LOW] = high, low
    folded, turn = high ^ low, high >> u64(58)
    return (folded >> turn) | (folded << ((u64(64) - turn) & u64(63)))


@inline
def _next32(stream: Array) -> Any:
    word = stream[SPARE] if stream[HAS_SPARE] else _next64(stream)
    stream[HAS_SPARE], stream[SPARE] = ONE - stream[HAS_SPARE], word >> HALF
    return word & LOW_HALF


@inline
def random(stream: Array) -> Any:
    """`random()`."""
    return (_next64(stream) >> u64(11)) * 2.0**-53


@inline
def below(stream: Array, bound: Any) -> Any:
    """`integers(0, bound)`, for a bound of at most 2**32: Lemire's method."""
    scaled = u64(0)
    while bound > 1:
        scaled = _next32(stream) * u64(bound)
        if scaled & LOW_HALF >= u64(bound) or scaled & LOW_HALF >= (ONE << HALF) % u64(bound):
            break
    return np.int64(scaled >> HALF)


@inline
def choose(stream: Array, population: int, count: int, chosen: Array) -> None:
    """`choice(population, size=count, replace=False)`, for a population of at most 10,000."""
    # Floyd's sample, then a shuffle.
    for at in range(count):
        top = population - count + at
        pick, taken = below(stream, top + 1), False
        for earlier in range(at):
            taken |= chosen[earlier] == pick
        chosen[at] = top if taken else pick
    for at in range(count - 1, 0, -1):
        other = below(stream, at + 1)
        chosen[at], chosen[other] = chosen[other], chosen[at]


@inline
def _scramble(value: Any, constant: Any, factor: Any) -> tuple[Any, Any]:
    following = constant * factor & LOW_HALF
    value = (value ^ constant) * following & LOW_HALF
    return value ^ (value >> QUARTER), following


@kernel
def _seed(entropies: Array, pool: Array, key: Array, streams: Array) -> None:
    for row in range(entropies.shape[0]):
        constant, seventh = u64(0x43B0D7E5), entropies[row, 5] >> HALF
        for at in range(4):
            pool[at], constant = _scramble(entropies[row, at], constant, POOL_FACTOR)
        for source in range(7 if seventh else 6):
            for target in range(4):
                if source != target:
                    word = pool[source] if source < 4 else seventh
                    word = entropies[row, source] if 4 <= source < 6 else word
                    word, constant = _scramble(word, constant, POOL_FACTOR)
                    mixed = u64(0xCA01F9DD) * pool[target] - u64(0x4973F715) * word & LOW_HALF
                    pool[target] = mixed ^ (mixed >> QUARTER)
        constant = u64(0x8B51F9DD)
        for at in range(8):
            word, constant = _scramble(pool[at & 3], constant, KEY_FACTOR)
            key[at >> 1] = key[at >> 1] >> HALF | word << HALF
        stream = streams[row]
        stream[STEP_HIGH] = (key[2] << ONE) | (key[3] >> u64(63))
        stream[STEP_LOW] = (key[3] << ONE) | ONE
        stream[LOW] = stream[STEP_LOW] + key[1]
        stream[HIGH] = stream[STEP_HIGH] + key[0] + u64(stream[LOW] < key[1])
        _next64(stream)


@kernel
def _integers(streams: Array, bound: int, out: Array) -> None:
    for row in range(out.shape[0]):
        stream = streams[row]
        for at in range(out.shape[1]):
            out[row, at] = below(stream, bound)


@kernel
def _choices(streams: Array, population: int, out: Array) -> None:
    for row in range(out.shape[0]):
        choose(streams[row], population, out.shape[1], out[row])


@kernel
def _permutations(streams: Array, out: Array) -> None:
    for row in range(out.shape[0]):
        stream = streams[row]
        for place in range(out.shape[1]):
            out[row, place] = place
        at = u64(out.shape[1] - (out.shape[1] > 0))
        # Unlike `choice`, `shuffle` masks and rejects. No branch on that could be predicted.
        while at:
            drawn = _next32(stream) & ALL >> leading_zeros(at)
            other = drawn if drawn < at else at
            out[row, at], out[row, other] = out[row, other], out[row, at]
            at -= u64(drawn <= at)


class Streams:
    """Each method is NumPy's of that name, on every stream: an int64 array, (rows, size)."""

    def __init__(self, states: Array) -> None:
        if getattr(states, "dtype", None) != u64 or states.shape[1:] != (6,):
            raise ValueError("states must be those of other streams; use Streams.seeded")
        self.states = states

    @classmethod
    def seeded(cls, entropies: Array) -> Self:
        """From (rows, 6) integers, of which only a row's last may pass 32 bits."""
        words = np.asarray(entropies)
        whole = words.dtype.kind in "iu" and words.shape[1:] == (6,)
        if not whole or words.min(initial=0) < 0 or words[:, :5].max(initial=0) > int(LOW_HALF):
            raise ValueError(
                "entropies must be (rows, 6) integers, none negative, of which only a row's last "
                f"may pass 32 bits, not {entropies!r:.80}"
            )
        states = np.zeros((len(words), 6), u64)
        _seed(words.astype(u64, order="C"), np.empty(4, u64), np.empty(4, u64), states)
        return cls(states)

    def __len__(self) -> int:
        return len(self.states)

    def _room(self, size: int, most: int | None = None) -> Array:
        return np.empty((len(self), check_integer("size", size, 0, most)), np.int64)

    def integers(self, bound: int, size: int) -> Array:
        """Below a bound of at most 2**32."""
        bound, drawn = check_integer("bound", bound, 1, 2**32), self._room(size)
        _integers(self.states, bound, drawn)
        return drawn

    def choice(self, population: int, size: int) -> Array:
        """Without replacement, from at most 10,000."""
        population = check_integer("population", population, 1, 10_000)
        _choices(self.states, population, drawn := self._room(size, population))
        return drawn

    def permutation(self, size: int) -> Array:
        """Of at most 2**32 items."""
        _permutations(self.states, drawn := self._room(size, 2**32))
        return drawn
