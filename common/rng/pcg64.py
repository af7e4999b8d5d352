"""NumPy's `default_rng(SeedSequence(entropy))`, bit for bit, with a stream for each row.

From Python, `Streams` draws for a whole batch. In a kernel, pass one row of `Streams.states` to
`random`, `below` or `choose`. Those three do not check their arguments.
"""

from typing import Any, Self

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.checks import check_integer
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import leading_zeros, multiply_high

__all__ = ["Streams", "below", "choose", "random"]

# A stream is six words: PCG64's 128-bit state, its 128-bit increment, and then a flag and a value
# for the unused half of a 64-bit output, which the next 32-bit draw takes.
STREAM_WORDS = 6
HIGH, LOW, INCREMENT_HIGH, INCREMENT_LOW, HAS_SPARE, SPARE = range(STREAM_WORDS)
MULTIPLIER_HIGH = u64(0x2360ED051FC65DA4)
MULTIPLIER_LOW = u64(0x4385DF649FCCF645)

# Numba turns a mix of signed and unsigned integers into floats, so these constants are unsigned.
ONE = u64(1)
HALF_BITS = u64(32)
LOW_HALF = u64(0xFFFFFFFF)
ALL_BITS = ~u64(0)

# The constants of NumPy's `SeedSequence`, under its own names.
INIT_A = u64(0x43B0D7E5)
MULT_A = u64(0x931E8875)
INIT_B = u64(0x8B51F9DD)
MULT_B = u64(0x58F38DED)
MIX_MULT_L = u64(0xCA01F9DD)
MIX_MULT_R = u64(0x4973F715)
XSHIFT = u64(16)
POOL_SIZE = 4

ENTROPY_WORDS = 6
MAX_POPULATION = 10_000  # above this, NumPy's `choice` may use another algorithm


@inline
def _next64(stream: Array) -> Any:
    # The state becomes `state * multiplier + increment`, modulo 2**128.
    low = stream[LOW]
    carry = multiply_high(low, MULTIPLIER_LOW)
    high = carry + low * MULTIPLIER_HIGH + stream[HIGH] * MULTIPLIER_LOW + stream[INCREMENT_HIGH]
    low = low * MULTIPLIER_LOW + stream[INCREMENT_LOW]
    high += u64(low < stream[INCREMENT_LOW])
    stream[HIGH] = high
    stream[LOW] = low
    # The output is the XOR of the halves, rotated by the state's top six bits.
    folded = high ^ low
    rotation = high >> u64(58)
    return (folded >> rotation) | (folded << ((u64(64) - rotation) & u64(63)))


@inline
def _next32(stream: Array) -> Any:
    word = stream[SPARE] if stream[HAS_SPARE] else _next64(stream)
    stream[HAS_SPARE] = ONE - stream[HAS_SPARE]
    stream[SPARE] = word >> HALF_BITS
    return word & LOW_HALF


@inline
def random(stream: Array) -> Any:
    """Draw as NumPy's `rng.random()` does.

    Args:
        stream: One row of `Streams.states`, which this advances.

    Returns:
        A float that is at least 0 and below 1.
    """
    return (_next64(stream) >> u64(11)) * 2.0**-53


@inline
def below(stream: Array, bound: Any) -> Any:
    """Draw as NumPy's `rng.integers(0, bound)` does.

    Args:
        stream: One row of `Streams.states`, which this advances.
        bound: An integer from 1 to 2**32.

    Returns:
        An integer that is at least 0 and below `bound`.
    """
    # This is Lemire's method. The first comparison nearly always spares the slow division.
    scaled = u64(0)
    while bound > 1:
        scaled = _next32(stream) * u64(bound)
        fraction = scaled & LOW_HALF
        if fraction >= u64(bound) or fraction >= (ONE << HALF_BITS) % u64(bound):
            break
    return np.int64(scaled >> HALF_BITS)


@inline
def choose(stream: Array, population: int, count: int, chosen: Array) -> None:
    """Draw as NumPy's `rng.choice(population, size=count, replace=False)` does.

    Args:
        stream: One row of `Streams.states`, which this advances.
        population: The number of items to choose from, at most 10,000.
        count: The number of items to choose, at most `population`.
        chosen: The array whose first `count` entries receive them.
    """
    # Floyd's sampling algorithm, and then a shuffle.
    for index in range(count):
        top = population - count + index
        pick = below(stream, top + 1)
        is_taken = False
        for earlier in range(index):
            is_taken |= chosen[earlier] == pick
        chosen[index] = top if is_taken else pick
    for index in range(count - 1, 0, -1):
        other = below(stream, index + 1)
        chosen[index], chosen[other] = chosen[other], chosen[index]


@inline
def _hashmix(value: Any, constant: Any, multiplier: Any) -> tuple[Any, Any]:
    """Hash a 32-bit word as `SeedSequence` does. Return the hash, and the next constant."""
    next_constant = (constant * multiplier) & LOW_HALF
    value = ((value ^ constant) * next_constant) & LOW_HALF
    return value ^ (value >> XSHIFT), next_constant


@kernel
def _seed(entropies: Array, pool: Array, key: Array, streams: Array) -> None:
    """Seed a stream from each row of `entropies`. `pool` and `key` are scratch space."""
    for row in range(entropies.shape[0]):
        # `SeedSequence.mix_entropy`. A last integer of over 32 bits counts as two words.
        extra_word = entropies[row, ENTROPY_WORDS - 1] >> HALF_BITS
        constant = INIT_A
        for index in range(POOL_SIZE):
            pool[index], constant = _hashmix(entropies[row, index], constant, MULT_A)
        for source in range(ENTROPY_WORDS + 1 if extra_word else ENTROPY_WORDS):
            for target in range(POOL_SIZE):
                if source != target:
                    word = pool[source] if source < POOL_SIZE else extra_word
                    if POOL_SIZE <= source < ENTROPY_WORDS:
                        word = entropies[row, source]
                    word, constant = _hashmix(word, constant, MULT_A)
                    mixed = (MIX_MULT_L * pool[target] - MIX_MULT_R * word) & LOW_HALF
                    pool[target] = mixed ^ (mixed >> XSHIFT)
        # `SeedSequence.generate_state`: four 64-bit words, each made low half first.
        constant = INIT_B
        for index in range(8):
            word, constant = _hashmix(pool[index & 3], constant, MULT_B)
            key[index >> 1] = (key[index >> 1] >> HALF_BITS) | (word << HALF_BITS)
        # PCG64's seeding: two words are the initial state, and two give the odd increment.
        stream = streams[row]
        stream[INCREMENT_HIGH] = (key[2] << ONE) | (key[3] >> u64(63))
        stream[INCREMENT_LOW] = (key[3] << ONE) | ONE
        stream[LOW] = stream[INCREMENT_LOW] + key[1]
        stream[HIGH] = stream[INCREMENT_HIGH] + key[0] + u64(stream[LOW] < key[1])
        _next64(stream)


@kernel
def _integers(streams: Array, bound: int, out: Array) -> None:
    for row in range(out.shape[0]):
        stream = streams[row]
        for index in range(out.shape[1]):
            out[row, index] = below(stream, bound)


@kernel
def _choices(streams: Array, population: int, out: Array) -> None:
    for row in range(out.shape[0]):
        choose(streams[row], population, out.shape[1], out[row])


@kernel
def _permutations(streams: Array, out: Array) -> None:
    for row in range(out.shape[0]):
        stream = streams[row]
        for index in range(out.shape[1]):
            out[row, index] = index
        last = u64(out.shape[1] - (out.shape[1] > 0))  # the last index, or 0 in an empty row
        # Unlike `choice`, NumPy's `shuffle` masks a draw and rejects it if it is too big. A branch
        # on that would be unpredictable, so a rejected draw swaps `last` with itself and stays.
        while last:
            draw = _next32(stream) & (ALL_BITS >> leading_zeros(last))
            other = draw if draw < last else last
            out[row, last], out[row, other] = out[row, other], out[row, last]
            last -= u64(draw <= last)


class Streams:
    """A NumPy generator for each row of a batch. Make them with `Streams.seeded`.

    Args:
        states: The `states` of other streams, or some of their rows, as uint64 (rows, 6).

    Examples:
        >>> import numpy as np
        >>> from synthsets.rng.pcg64 import Streams
        >>> entropies = [[1, 2, 3, 4, 5, row] for row in range(100)]
        >>> draws = Streams.seeded(entropies).integers(1000, size=5)
        >>> draws[42].tolist() == np.random.default_rng(entropies[42]).integers(0, 1000, 5).tolist()
        True
    """

    def __init__(self, states: Array) -> None:
        if getattr(states, "dtype", None) != u64 or states.shape[1:] != (STREAM_WORDS,):
            raise ValueError("states must be those of other streams; use Streams.seeded")
        self.states = states

    @classmethod
    def seeded(cls, entropies: Array) -> Self:
        """Seed a stream for each row, as `numpy.random.default_rng(row)` does.

        Args:
            entropies: Integers of the shape (rows, 6). None may be negative, and only a row's last
                may have more than 32 bits.

        Returns:
            The streams.
        """
        words = np.asarray(entropies)
        if (
            words.dtype.kind not in "iu"
            or words.shape[1:] != (ENTROPY_WORDS,)
            or words.min(initial=0) < 0
            or words[:, :-1].max(initial=0) > int(LOW_HALF)
        ):
            raise ValueError(
                "entropies must be (rows, 6) integers, none negative, of which only a row's last "
                f"may pass 32 bits, not {entropies!r:.80}"
            )
        states = np.zeros((len(words), STREAM_WORDS), u64)
        _seed(words.astype(u64, order="C"), np.empty(POOL_SIZE, u64), np.empty(4, u64), states)
        return cls(states)

    def __len__(self) -> int:
        return len(self.states)

    def _empty_result(self, size: int, max_size: int | None = None) -> Array:
        return np.empty((len(self), check_integer("size", size, 0, max_size)), np.int64)

    def integers(self, bound: int, size: int) -> Array:
        """Draw `rng.integers(0, bound, size)` from every stream.

        Args:
            bound: An integer from 1 to 2**32.
            size: The number of draws from each stream.

        Returns:
            An int64 array of the shape (rows, size).
        """
        bound = check_integer("bound", bound, 1, 2**32)
        result = self._empty_result(size)
        _integers(self.states, bound, result)
        return result

    def choice(self, population: int, size: int) -> Array:
        """Draw `rng.choice(population, size, replace=False)` from every stream.

        Args:
            population: The number of items to choose from, at most 10,000.
            size: The number of items to choose.

        Returns:
            An int64 array of the shape (rows, size).
        """
        population = check_integer("population", population, 1, MAX_POPULATION)
        result = self._empty_result(size, population)
        _choices(self.states, population, result)
        return result

    def permutation(self, size: int) -> Array:
        """Draw `rng.permutation(size)` from every stream.

        Args:
            size: The number of items, at most 2**32.

        Returns:
            An int64 array of the shape (rows, size).
        """
        result = self._empty_result(size, 2**32)
        _permutations(self.states, result)
        return result
