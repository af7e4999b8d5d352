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

_mixed = inline(mix64)


@lru_cache(1024)
def stream_key(*parts: str | int) -> Array:
    """Return `derive(*parts)` as two uint64 words, the high one first."""
    return np.array(divmod(derive(*parts), 2**64), u64)


@inline
def word_at(start: Any, count: Any) -> Any:
    """Return output number `count`, from 0, of the stream whose state is `start`."""
    return _mixed(start + (u64(count) + u64(1)) * u64(GOLDEN))


@inline
def stream_of(key: Array, index: Any, label: Any) -> Any:
    """Return the first state of a row's stream. `label` tells the row's streams apart."""
    return word_at(word_at(key[0], index) ^ key[1], label)


@inline
def next_word(stream: Array) -> Any:
    stream[0] += u64(GOLDEN)
    return _mixed(stream[0])


@inline
def below(stream: Array, count: Any) -> Any:
    """Draw an integer below `count`. Up to 2**24, each chance is within 1 part in 65,536."""
    return np.int64((next_word(stream) >> u64(24)) * u64(count) >> u64(40))


@inline
def sample_into(stream: Array, count: int, order: Array) -> None:
    """Shuffle `range(order.size)` into `order`, but only far enough to sample the first `count`."""
    for index in range(order.size):
        order[index] = index
    for index in range(count):
        other = u64(index + below(stream, order.size - index))
        order[index], order[other] = order[other], order[index]
