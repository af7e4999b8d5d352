"""Rows from SplitMix64 streams, four to a row, so that one option leaves the others' draws be."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets._core.buffers import allocate
from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.rng.counted import below, deal, next_word, stream_key, stream_of, word_at
from synthsets.zoology_mqar.config import Shape, ZoologyMqarConfig

RECORDS, SLOTS, ORDER, FILLER = range(4)
HALF, ONE = u64(32), u64(1)


@inline
def _draw_different(stream: Array, low: int, high: int, taken: Array, out: Array) -> None:
    count = 0
    while count < out.size:
        token = u64(low + below(stream, high - low))
        out[u64(count)] = token
        count += 1 - taken[token]
        taken[token] = 1
    for at in range(out.size):
        taken[u64(out[at])] = 0


@inline
def _take_slot(stream: Array, sums: Array) -> Any:
    """`sums` is a heap: node n holds the weight below it, and its second half is the slots."""
    leaves = u64(sums.size) >> ONE
    # Scaled, not reduced: a weight that another CPU rounds otherwise then all but never matters.
    left = np.int64(np.int64(next_word(stream) >> u64(12)) * 2.0**-52 * sums[1])
    node = ONE
    while node < leaves:
        weight = sums[node + node]
        right = left >= weight
        left, node = left - weight * right, node + node + u64(right)
    slot, weight = node - leaves, sums[node]
    while node:
        sums[node] -= weight
        node >>= ONE
    return slot


@kernel
def _fill_rows(
    indices: Array,
    key: Array,
    settings: tuple[int, ...],
    edges: Array,
    weights: Array,
    scratch: tuple[Array, ...],
    columns: tuple[Array, ...],
) -> None:
    updates, side, first_slot, slots, fillers, shuffled = settings
    stream, taken, drawn, order, source, asker, sums = scratch
    ids, positions, targets, distances = columns
    pairs, width = targets.shape[1], edges.size - 1
    for row in range(indices.size):
        out, start = ids[row], stream_of(key, indices[row], FILLER)
        for pair in range(out.size // 2):
            word = word_at(start, pair)
            out[2 * pair] = (word >> HALF) * u64(fillers) >> HALF
            out[2 * pair + 1] = (word << HALF >> HALF) * u64(fillers) >> HALF
        if out.size % 2:
            out[-1] = (word_at(start, out.size // 2) >> HALF) * u64(fillers) >> HALF

        stream[0] = stream_of(key, indices[row], RECORDS)
        for part in range(width):
            count = pairs if part == width - 1 else side
            _draw_different(stream, edges[part], edges[part + 1], taken, drawn[part, :count])
        deal(stream, pairs if width == 3 else updates, order)
        for record in range(pairs):
            at = u64(width * record)
            if width == 3:
                out[at] = drawn[0, order[record] // side]
                out[at + ONE] = drawn[1, order[record] % side]
            else:
                out[at] = drawn[0, record]
            source[record] = last = at + u64(width - 1)
            out[last] = drawn[width - 1, record]
        for update in range(updates):
            at, value = u64(2 * (pairs + update)), edges[1] + below(stream, edges[2] - edges[1] - 1)
            out[at], out[at + ONE] = drawn[0, order[update]], value + (value >= drawn[1, update])
            source[order[update]] = at + ONE

        stream[0] = stream_of(key, indices[row], ORDER)
        deal(stream, pairs * shuffled, order)
        for node in range(sums.size):
            sums[node] = weights[node]
        stream[0] = stream_of(key, indices[row], SLOTS)
        for turn in range(pairs):
            asker[_take_slot(stream, sums)] = order[turn]
        found, leaves = 0, u64(sums.size // 2)
        for slot in range(slots):  # with no branch, as none could be predicted
            drawn[0, u64(found)] = slot
            found += sums[leaves + u64(slot)] == 0
        for query in range(pairs):
            own = u64(drawn[0, query])
            asked, at = u64(asker[own]), u64(first_slot) + u64(width) * own
            last = at + u64(width - 2)
            out[at] = out[u64(width) * asked]
            out[last] = out[u64(width) * asked + u64(width - 2)]
            positions[row, query], targets[row, query] = last, out[u64(source[asked])]
            distances[row, query] = np.int64(last) - source[asked]


@lru_cache(32)
def _weights(slots: int, power: float) -> Array:
    """As a heap of sums. They are integers, so that no sum depends on the CPU."""
    leaves = 1 << (slots - 1).bit_length()
    sums = np.zeros(2 * leaves, np.int64)
    sums[leaves : leaves + slots] = np.rint(2.0**32 * np.arange(1, slots + 1) ** (power - 1))
    while leaves := leaves // 2:
        sums[leaves : 2 * leaves] = sums[2 * leaves : 4 * leaves].reshape(-1, 2).sum(axis=1)
    return sums


@lru_cache(256)
def _plan(shape: Shape, zero: bool, shuffled: bool) -> tuple[tuple[int, ...], Array]:
    fillers = 1 if zero else shape.vocabulary
    settings = shape.updates, shape.drawn[0], shape.first_slot, shape.slots, fillers, int(shuffled)
    return settings, np.array([1, *(pool.stop for pool in shape.pools)])


def generate_rows(config: ZoologyMqarConfig, split: str, indices: Array) -> tuple[Array, ...]:
    """Ids, query positions, targets and distances, one row per index."""
    shape, count = config.shape, len(indices)
    settings, edges = _plan(shape, config.filler == "zero", config.order == "shuffled")
    weights = _weights(shape.slots, config.power)
    key = stream_key("zoology-mqar-v1", config.name, split, config.seed_of(split))
    scratch = (
        np.empty(1, u64),
        np.zeros(shape.vocabulary, np.uint8),
        np.empty((shape.width, shape.pairs + 1), np.int32),
        np.empty(shape.pairs, np.int32),
        np.empty(shape.pairs, np.int32),
        np.empty(shape.slots, np.int32),
        np.empty_like(weights),
    )
    columns = allocate(np.int32, count, shape.length), *allocate(np.int32, 3, count, shape.pairs)
    indices = np.array(indices, np.int64)  # a strided or read-only array would compile again
    _fill_rows(indices, key, settings, edges, weights, scratch, columns)
    return columns
