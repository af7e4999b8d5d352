"""SplitMix64 streams for kernels, which start anywhere: at a key, a row's index and a label.

A stream is an array whose one word is its state.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline
from synthsets.rng.splitmix import GOLDEN, mixed
from synthsets.seeds import derive

_mixed = inline(mixed)


@lru_cache(1024)
def stream_key(*parts: str | int) -> Array:
    """`derive`'s 128 bits, as two words."""
    return np.array(divmod(derive(*parts), 2**64), u64)


@inline
def word_at(start: Any, count: Any) -> Any:
    """The word that follows `count` others in the stream whose state is `start`."""
    return _mixed(start + (u64(count) + u64(1)) * u64(GOLDEN))


@inline
def stream_of(key: Array, index: Any, label: Any) -> Any:
    return word_at(word_at(key[0], index) ^ key[1], label)


@inline
def next_word(stream: Array) -> Any:
    stream[0] += u64(GOLDEN)
    return _mixed(stream[0])


@inline
def below(stream: Array, count: Any) -> Any:
    """For a `count` of up to 2**24, where no chance is off by a 65,536th of itself."""
    return np.int64((next_word(stream) >> u64(24)) * u64(count) >> u64(40))


@inline
def deal(stream: Array, count: int, order: Array) -> None:
    """Put `count` of the numbers below `order.size` first, in a random order."""
    for at in range(order.size):
        order[at] = at
    for at in range(count):
        other = u64(at + below(stream, order.size - at))
        order[at], order[other] = order[other], order[at]
