"""Makes the rows of each task, with one compiled kernel for each and one random stream a row.

The kernels write a row as a causal model takes it. `ids` is the column `input_ids` and one more
token, and `labels` is -100 and then the column `targets`. `labels` is all -100 when they start.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array, allocate
from synthsets.jit import inline, kernel
from synthsets.kit import IGNORED_LABEL
from synthsets.mad.config import MadConfig
from synthsets.mad.hash_table import empty_table, find_slot
from synthsets.mad.tasks import Task
from synthsets.rng.counted import below, next_word, sample_into, stream_key, stream_of

# Indices are cast to `u64` in the inner loops, which spares Numba's check for a negative index.
HALF_WORD = u64(32)
# The pools of key and value tokens, a key's least and most tokens, and a value's most tokens.
FuzzySizes = tuple[int, int, int, int, int]
START, SIZE = range(2)


@inline
def _draw_two(stream: Array, first_count: int, second_count: int) -> tuple[Any, Any]:
    """Draw an integer below each count, from the two halves of one random word."""
    word = next_word(stream)
    first = (word >> HALF_WORD) * u64(first_count) >> HALF_WORD
    second = u64(np.uint32(word)) * u64(second_count) >> HALF_WORD
    return np.int64(first), np.int64(second)


@kernel
def _draw_many(stream: Array, count: int, out: Array) -> None:
    """Fill `out` with integers below `count`."""
    for index in range(out.size // 2):
        out[2 * index], out[2 * index + 1] = _draw_two(stream, count, count)
    if out.size % 2:
        out[-1], _ = _draw_two(stream, count, count)


@kernel
def _fill_recall(
    ids: Array,
    labels: Array,
    stream: Array,
    seeds: Array,
    sizes: tuple[int, int, int, int],
    value_of: Array,
    keys_met: Array,
) -> None:
    """Make recall and noisy rows. `value_of` holds 0 for a key that the row has not met."""
    key_pool, value_pool, noise_tokens, noise_percent = sizes
    first_noise = key_pool + value_pool
    slots = ids.shape[1] // 2
    for row in range(len(ids)):
        stream[0] = seeds[row]
        met_count = 0
        while met_count == 0:  # a row of nothing but noise starts again
            protected_slot = below(stream, slots)
            for slot in range(slots - 1):
                if noise_percent and below(stream, 100) < noise_percent and slot != protected_slot:
                    first, second = _draw_two(stream, noise_tokens, noise_tokens)
                    ids[row, 2 * slot] = first_noise + first
                    ids[row, 2 * slot + 1] = first_noise + second
                    continue
                key, fresh_value = _draw_two(stream, key_pool, value_pool)
                # To avoid a branch that cannot be predicted, write a known key's value again.
                old_value = value_of[u64(key)]
                is_new = old_value == 0
                value = old_value + is_new * (key_pool + fresh_value)
                value_of[u64(key)] = value
                keys_met[u64(met_count)] = key
                met_count += is_new
                ids[row, 2 * slot] = key
                ids[row, 2 * slot + 1] = value
                labels[row, 2 * slot + 1] = old_value + is_new * IGNORED_LABEL

        last_key = keys_met[below(stream, met_count)]
        ids[row, -2] = last_key
        ids[row, -1] = labels[row, -1] = value_of[last_key]
        for index in range(met_count):
            value_of[u64(keys_met[index])] = 0


@inline
def _draw_different(stream: Array, low: int, pool: int, out: Array, start: int, size: int) -> Any:
    """Write `size` different tokens from `low` to `low + pool - 1`, and return their hash.

    Two lists have the same hash only if they are equal. That is certain while `pool**size` fits in
    64 bits, and fails with a chance of about 2**-63 after that.
    """
    digest = u64(0)
    end = start
    while end < start + size:
        token = low + below(stream, pool)
        is_repeat = False
        for earlier in range(start, end):
            is_repeat |= out[u64(earlier)] == token
        if not is_repeat:
            out[u64(end)] = token
            end += 1
            digest = digest * u64(pool | 1) + u64(token - low + 1)
    return digest


@inline
def _copy_within(tokens: Array, source: int, target: int, size: int) -> None:
    for offset in range(size):
        tokens[u64(target + offset)] = tokens[u64(source + offset)]


@inline
def _add_pair(
    stream: Array, sizes: FuzzySizes, known_keys: Array, values: Array, tokens: Array, start: int
) -> tuple[Any, Any, Any]:
    """Write a drawn key and its value at `start`. `values` has each value's start and size.

    Returns the key's slot in `known_keys`, where its value starts, and where the pair ends.
    """
    key_pool, value_pool, min_key_size, max_key_size, max_value_size = sizes
    key_extra, value_extra = _draw_two(stream, max_key_size - min_key_size + 1, max_value_size)
    digest = _draw_different(stream, 0, key_pool, tokens, start, min_key_size + key_extra)
    value_start = start + min_key_size + key_extra
    slot = find_slot(known_keys, digest)
    if known_keys[slot]:
        _copy_within(tokens, values[slot, START], value_start, values[slot, SIZE])
    else:
        known_keys[slot] = digest
        values[slot, START] = value_start
        values[slot, SIZE] = 1 + value_extra
        _draw_different(stream, key_pool, value_pool, tokens, value_start, 1 + value_extra)
    return slot, value_start, value_start + values[slot, SIZE]


@kernel
def _fill_fuzzy(
    ids: Array,
    labels: Array,
    stream: Array,
    seeds: Array,
    sizes: FuzzySizes,
    scratch: tuple[Array, Array, Array, Array],
) -> None:
    """Make fuzzy rows. The probe is the pair that ends a row, but it is drawn first."""
    key_pool, value_pool, _, max_key_size, max_value_size = sizes
    known_keys, values, tokens, answers = scratch
    length = ids.shape[1] - 1
    for row in range(len(ids)):
        stream[0] = seeds[row]
        known_keys[:] = 0
        answers[:] = IGNORED_LABEL

        # `tokens` holds the probe and then the row, so positions in it include the probe's size.
        probe, probe_value, probe_size = _add_pair(stream, sizes, known_keys, values, tokens, 0)
        threshold = probe_size + below(stream, length - 2 * probe_size)
        is_probe_met = False
        end = probe_size
        while end < length - max_key_size - max_value_size:
            if end >= threshold and not is_probe_met:
                _copy_within(tokens, 0, end, probe_size)
                end += probe_size
                is_probe_met = True
                continue
            slot, value_start, end = _add_pair(stream, sizes, known_keys, values, tokens, end)
            if slot == probe and not is_probe_met:
                is_probe_met = True
            elif values[slot, START] < value_start:  # the key was met earlier
                for position in range(value_start, end):
                    answers[position] = tokens[position]

        # Write the pads, then the row, and then the probe.
        pads = length + 1 - end
        ids[row, :pads] = key_pool + value_pool
        for index in range(end - probe_size):
            ids[row, u64(pads + index)] = tokens[u64(probe_size + index)]
            labels[row, u64(pads + index)] = answers[u64(probe_size + index)]
        for index in range(probe_size):
            ids[row, index - probe_size] = tokens[index]
            if index >= probe_value:
                labels[row, index - probe_size] = tokens[index]


@kernel
def _fill_copy(
    ids: Array,
    labels: Array,
    stream: Array,
    seeds: Array,
    vocab_size: int,
    blanks_before: Array,
) -> None:
    """Make copy rows. Each blank draws one of the data tokens, and stands before it."""
    count = blanks_before.size
    blanks = ids.shape[1] - 2 * count - 2
    for row in range(len(ids)):
        stream[0] = seeds[row]
        data = labels[row, -count:]
        _draw_many(stream, vocab_size - 2, data)
        blanks_before[:] = 0
        for blank in range(0, blanks, 2):
            first, second = _draw_two(stream, count, count)
            blanks_before[u64(first)] += 1
            if blank + 1 < blanks:
                blanks_before[u64(second)] += 1

        ids[row] = vocab_size - 2
        position = 0
        for index in range(count):
            position += blanks_before[index]
            ids[row, u64(position)] = data[index]
            position += 1
        ids[row, position] = ids[row, -1] = vocab_size - 1


@kernel
def _fill_compress(ids: Array, labels: Array, stream: Array, seeds: Array, vocab_size: int) -> None:
    for row in range(len(ids)):
        stream[0] = seeds[row]
        _draw_many(stream, vocab_size - 1, ids[row, :-2])
        ids[row, -2] = ids[row, -1] = vocab_size - 1
        for position in range(ids.shape[1] - 1):
            labels[row, position + 1] = ids[row, position]


@kernel
def _fill_memorize(
    ids: Array,
    labels: Array,
    stream: Array,
    seeds: Array,
    vocab_size: int,
    value_of: Array,
    keys: Array,
) -> None:
    for row in range(len(ids)):
        stream[0] = seeds[row]
        _draw_many(stream, value_of.size, keys)
        ids[row] = vocab_size - 1
        for index in range(keys.size):
            ids[row, 2 * index] = keys[index]
            labels[row, 2 * index + 2] = value_of[u64(keys[index])]


@kernel
def _seed_rows(key: Array, indices: Array, seeds: Array) -> None:
    for row in range(indices.size):
        seeds[row] = stream_of(key, indices[row], 0)


@lru_cache(16)
def memorized_values(vocab_size: int, map_seed: int) -> Array:
    """Return the value of each key in memorize. It depends on no split, and not on `seed`."""
    key_pool = (vocab_size - 1) // 2
    order = np.empty(vocab_size - 1 - key_pool, np.int32)
    stream = stream_key("mad-map-v1", vocab_size, map_seed)[:1].copy()
    sample_into(stream, key_pool, order)
    return key_pool + order[:key_pool]


def _fill(task: Task, split: str, seeds: Array, ids: Array, labels: Array) -> None:
    """Run the task's kernel, with the scratch arrays that it needs."""
    shared = (ids, labels, np.empty(1, u64), seeds)
    if task.name in ("recall", "noisy"):
        sizes = (task.key_pool, task.value_pool, task.noise_tokens, task.noise_percent)
        value_of = np.zeros(task.key_pool, np.int32)
        _fill_recall(*shared, sizes, value_of, np.empty(task.length // 2, np.int32))
    elif task.name == "fuzzy":
        min_key_size = 1 if split == "train" else task.key_tokens
        tuple_sizes = (min_key_size, task.key_tokens, task.value_tokens)
        known_keys = empty_table(task.length // 2 + 1)
        values = np.empty((known_keys.size, 2), np.int32)
        tokens, answers = np.empty((2, task.length), np.int32)
        scratch = (known_keys, values, tokens, answers)
        _fill_fuzzy(*shared, (task.key_pool, task.value_pool, *tuple_sizes), scratch)
    elif task.name == "copy":
        _fill_copy(*shared, task.vocab_size, np.empty(task.tokens_to_copy, np.int32))
    elif task.name == "compress":
        _fill_compress(*shared, task.vocab_size)
    else:
        value_of = memorized_values(task.vocab_size, task.map_seed)
        _fill_memorize(*shared, task.vocab_size, value_of, np.empty(task.length // 2, np.int32))


def generate_rows(config: MadConfig, split: str, indices: Array) -> tuple[Array, Array]:
    """Return `ids` and `labels`, as int32 arrays (rows, width + 1)."""
    task = config.task
    seeds = np.empty(len(indices), u64)
    key = stream_key("mad-v1", config.name, split, config.seed_of(split))
    # Copy the indices, because a strided or read-only array would compile the kernel again.
    _seed_rows(key, np.array(indices, np.int64), seeds)

    ids = allocate(np.int32, len(indices), task.width + 1)
    labels = allocate(np.int32, len(indices), task.width + 1)
    labels.fill(IGNORED_LABEL)
    _fill(task, split, seeds, ids, labels)
    if task.has_next_token_labels(split):
        labels[:] = ids
        labels[:, 0] = IGNORED_LABEL
    return ids, labels
