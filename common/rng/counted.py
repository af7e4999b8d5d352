"""Counter-based SplitMix64 streams for kernels. Any row's stream can start without the others.

A stream is a uint64 array of one word, its state. Set that to `stream_of(key, index, label)`.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline
from synthsets.rng.splitmix import GOLDEN, mix64
from synthsets.seeds import derive

__all__ = ["below", "next_word", "sample_into", "stream_key", "stream_of"]

_mixed = inline(mix64)


@lru_cache(1024)
def stream_key(*parts: str | int) -> Array:
    """Make the key of a split's streams. Call this in Python, and pass the key to a kernel.

    Args:
        *parts: The values to hash, such as a corpus's name, a config's name, a split and a seed.

    Returns:
        `derive(*parts)` as two uint64 words, the high one first. Do not write to them.
    """
    return np.array(divmod(derive(*parts), 2**64), u64)


@inline
def word_at(start: Any, count: Any) -> Any:
    """Return output number `count`, from 0, of the stream whose state is `start`."""
    return _mixed(start + (u64(count) + u64(1)) * u64(GOLDEN))


@inline
def stream_of(key: Array, index: Any, label: Any) -> Any:
    """Start a row's stream, in a kernel.

    Args:
        key: The result of `stream_key`.
        index: The row's index.
        label: A number that tells the row's streams apart, or 0 if it has only one.

    Returns:
        The first state of the stream.
    """
    return word_at(word_at(key[0], index) ^ key[1], label)


@inline
def next_word(stream: Array) -> Any:
    """Draw 64 random bits, in a kernel.

    Args:
        stream: The stream, which this advances.

    Returns:
        A uint64.
    """
    stream[0] += u64(GOLDEN)
    return _mixed(stream[0])


@inline
def below(stream: Array, count: Any) -> Any:
    """Draw an integer, in a kernel.

    Args:
        stream: The stream, which this advances.
        count: The number of choices, up to 2**24. Each chance is right to 1 part in 65,536.

    Returns:
        An int64 from 0 to `count - 1`.
    """
    return np.int64((next_word(stream) >> u64(24)) * u64(count) >> u64(40))


@inline
def sample_into(stream: Array, count: int, order: Array) -> None:
    """Sample without replacement from `range(order.size)`, in a kernel.

    Args:
        stream: The stream, which this advances.
        count: The size of the sample.
        order: The array whose first `count` entries receive it. The others are overwritten too.
    """
    for index in range(order.size):
        order[index] = index
    for index in range(count):
        other = u64(index + below(stream, order.size - index))
        order[index], order[other] = order[other], order[index]
