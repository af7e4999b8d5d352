"""Makes rows from SplitMix64 streams.

Each row has four streams, so that changing one option does not change the draws of the others.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets._core.buffers import allocate
from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.rng.counted import below, next_word, sample_into, stream_key, stream_of, word_at
from synthsets.zoology_mqar.config import Shape, ZoologyMqarConfig

RECORDS_STREAM, SLOTS_STREAM, ORDER_STREAM, FILLER_STREAM = range(4)
ONE = u64(1)
HALF_WORD = u64(32)
FRACTION_BITS = 52  # a float64 holds this many exactly
WEIGHT_SCALE = 2.0**32
GRID_WIDTH = 3  # the width of a record whose key has two tokens


@inline
def _draw_distinct(stream: Array, low: int, high: int, is_taken: Array, out: Array) -> None:
    """Fill `out` with different tokens from `low` to `high` - 1. `is_taken` is left all zero."""
    count = 0
    while count < out.size:
        token = u64(low + below(stream, high - low))
        out[u64(count)] = token
        # To avoid a branch, a repeated token is written too, and then overwritten.
        count += 1 - is_taken[token]
        is_taken[token] = 1
    for index in range(out.size):
        is_taken[u64(out[index])] = 0


@inline
def _take_slot(stream: Array, sums: Array) -> Any:
    """Draw a slot by weight from a tree of `_weight_tree`, and set its weight to 0."""
    leaves = u64(sums.size) >> ONE
    # Scale a random fraction by the total, and do not take a remainder. Then it almost never
    # matters if another CPU rounds a weight differently.
    fraction = np.int64(next_word(stream) >> u64(64 - FRACTION_BITS)) * 2.0**-FRACTION_BITS
    point = np.int64(fraction * sums[1])
    node = ONE
    while node < leaves:
        # The direction is random, so this uses arithmetic in place of a branch.
        left_weight = sums[node + node]
        goes_right = point >= left_weight
        point -= left_weight * goes_right
        node = node + node + u64(goes_right)
    slot = node - leaves
    weight = sums[node]
    while node:
        sums[node] -= weight
        node >>= ONE
    return slot


@inline
def _filler_token(bits: Any, filler_range: int) -> Any:
    """Scale 32 random bits to a token below `filler_range`."""
    return (bits * u64(filler_range)) >> HALF_WORD


@kernel
def _fill_rows(
    indices: Array,
    key: Array,
    settings: tuple[int, ...],
    pool_bounds: Array,
    weight_tree: Array,
    scratch: tuple[Array, ...],
    columns: tuple[Array, ...],
) -> None:
    updates, keys_per_pool, first_slot, slots, filler_range, shuffled_queries = settings
    stream, is_taken, drawn, order, value_position, record_in_slot, sums = scratch
    input_ids, positions, targets, distances = columns
    pairs = targets.shape[1]
    width = pool_bounds.size - 1
    for row in range(indices.size):
        ids = input_ids[row]

        # Cover the whole row with filler, two tokens from each random word.
        filler_start = stream_of(key, indices[row], FILLER_STREAM)
        for index in range(ids.size // 2):
            word = word_at(filler_start, index)
            ids[2 * index] = _filler_token(word >> HALF_WORD, filler_range)
            ids[2 * index + 1] = _filler_token((word << HALF_WORD) >> HALF_WORD, filler_range)
        if ids.size % 2:
            word = word_at(filler_start, ids.size // 2)
            ids[-1] = _filler_token(word >> HALF_WORD, filler_range)

        # Write the records. `order` shuffles the grid of two-token keys, or else picks the keys to
        # update.
        stream[0] = stream_of(key, indices[row], RECORDS_STREAM)
        for pool in range(width):
            count = pairs if pool == width - 1 else keys_per_pool
            low = pool_bounds[pool]
            high = pool_bounds[pool + 1]
            _draw_distinct(stream, low, high, is_taken, drawn[pool, :count])
        sample_into(stream, pairs if width == GRID_WIDTH else updates, order)
        for record in range(pairs):
            start = u64(width * record)
            if width == GRID_WIDTH:
                ids[start] = drawn[0, order[record] // keys_per_pool]
                ids[start + ONE] = drawn[1, order[record] % keys_per_pool]
            else:
                ids[start] = drawn[0, record]
            last = start + u64(width - 1)
            value_position[record] = last
            ids[last] = drawn[width - 1, record]

        # Write the updates. Update j takes any value but that of record j, by stepping over it.
        for update in range(updates):
            start = u64(2 * (pairs + update))
            value = pool_bounds[1] + below(stream, pool_bounds[2] - pool_bounds[1] - 1)
            ids[start] = drawn[0, order[update]]
            ids[start + ONE] = value + (value >= drawn[1, update])
            value_position[order[update]] = start + ONE

        # Give each record a slot.
        stream[0] = stream_of(key, indices[row], ORDER_STREAM)
        sample_into(stream, shuffled_queries, order)
        for node in range(sums.size):
            sums[node] = weight_tree[node]
        stream[0] = stream_of(key, indices[row], SLOTS_STREAM)
        for turn in range(pairs):
            record_in_slot[_take_slot(stream, sums)] = order[turn]

        # List the taken slots, whose weight is 0, in `drawn[0]`, which is free again. A branch here
        # could not be predicted, so write every slot and advance only past a taken one.
        taken_count = 0
        leaves = u64(sums.size // 2)
        for slot in range(slots):
            drawn[0, u64(taken_count)] = slot
            taken_count += sums[leaves + u64(slot)] == 0

        # Copy each key to its slot. For a key of one token, both copies are the same.
        for query in range(pairs):
            query_slot = u64(drawn[0, query])
            queried = u64(record_in_slot[query_slot])
            start = u64(first_slot) + u64(width) * query_slot
            last = start + u64(width - 2)
            ids[start] = ids[u64(width) * queried]
            ids[last] = ids[u64(width) * queried + u64(width - 2)]
            target = ids[u64(value_position[queried])]
            positions[row, query] = last
            targets[row, query] = target
            distances[row, query] = np.int64(last) - value_position[queried]


@lru_cache(32)
def _weight_tree(slots: int, power: float) -> Array:
    """Return the slots' weights as a binary tree of sums, in which node n has children 2n, 2n + 1.

    The leaves are the second half of the array. Weights are integers, so no sum depends on the CPU.
    """
    leaves = 1 << (slots - 1).bit_length()
    sums = np.zeros(2 * leaves, np.int64)
    sums[leaves : leaves + slots] = np.rint(WEIGHT_SCALE * np.arange(1, slots + 1) ** (power - 1))
    level = leaves // 2  # the first node of a level, and the number of nodes on it
    while level:
        sums[level : 2 * level] = sums[2 * level : 4 * level].reshape(-1, 2).sum(axis=1)
        level //= 2
    return sums


@lru_cache(256)
def _kernel_arguments(shape: Shape, filler: str, order: str) -> tuple[tuple[int, ...], Array]:
    """Return the `settings` and `pool_bounds` of `_fill_rows`."""
    keys_per_pool = shape.draws_per_pool[0]
    filler_range = 1 if filler == "zero" else shape.vocabulary
    shuffled_queries = shape.pairs if order == "shuffled" else 0
    settings = (
        shape.updates,
        keys_per_pool,
        shape.first_slot,
        shape.slots,
        filler_range,
        shuffled_queries,
    )
    return settings, np.array([1, *(pool.stop for pool in shape.pools)])


def generate_rows(config: ZoologyMqarConfig, split: str, indices: Array) -> tuple[Array, ...]:
    """Return the ids, query positions, targets and distances, with one row for each index."""
    shape = config.shape
    settings, pool_bounds = _kernel_arguments(shape, config.filler, config.order)
    weight_tree = _weight_tree(shape.slots, config.power)
    key = stream_key("zoology-mqar-v1", config.name, split, config.seed_of(split))
    scratch = (
        np.empty(1, u64),  # stream
        np.zeros(shape.vocabulary, np.uint8),  # is_taken
        np.empty((shape.width, shape.pairs + 1), np.int32),  # drawn
        np.empty(shape.pairs, np.int32),  # order
        np.empty(shape.pairs, np.int32),  # value_position
        np.empty(shape.slots, np.int32),  # record_in_slot
        np.empty_like(weight_tree),  # sums
    )
    input_ids = allocate(np.int32, len(indices), shape.length)
    positions, targets, distances = allocate(np.int32, 3, len(indices), shape.pairs)
    columns = (input_ids, positions, targets, distances)
    # Copy the indices, because a strided or read-only array would compile the kernel again.
    indices = np.array(indices, np.int64)
    _fill_rows(indices, key, settings, pool_bounds, weight_tree, scratch, columns)
    return columns
