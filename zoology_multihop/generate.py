"""The original generator's SHA-256 seeds and CPython `random` streams, many rows side by side.

Hashing and seeding are serial chains within a row, so the loops run across rows ("lanes"), where
they vectorise. Every loop over `LANES` must stay free of branches and calls for that to hold.
"""

import math
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import uint32 as u32
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel, leading_zeros
from synthsets.zoology_multihop import tokens
from synthsets.zoology_multihop.tokens import FIRST_ENTITY

LANES = 128
NAMESPACE = b"zoology-multihop-v1\0"
STREAM_LABELS = (b"\0nodes", b"\0context-order", b"\0query-order")
MESSAGE_BYTES = 128  # two SHA-256 blocks hold the longest message that valid options can make
TWISTER_WORDS = 624


def _root_fractions(count: int, degree: int) -> Array:
    """SHA-256's constants: the first 32 fractional bits of the roots of the first primes."""
    primes = [p for p in range(2, 312) if all(p % d for d in range(2, p))][:count]
    return np.array([int(p ** (1 / degree) % 1 * 2**32) for p in primes], u32)


def _twister_base() -> Array:
    words = [19650218]
    for index in range(1, TWISTER_WORDS):
        words.append((1812433253 * (words[-1] ^ (words[-1] >> 30)) + index) % 2**32)
    return np.array(words, u32)


SHA_START, SHA_ROUNDS, TWISTER_BASE = _root_fractions(8, 2), _root_fractions(64, 3), _twister_base()


@inline
def _rotate(word: Any, bits: int) -> Any:
    return u32(u32(word >> u32(bits)) | u32(word << u32(32 - bits)))


@kernel
def _compress(digest: Array, work: Array) -> None:
    """One SHA-256 block, which `work` holds in its first 16 rows of lanes.

    Rows 64 on trail the variables a and rows 132 on trail e, since b, c, d and f, g, h are only
    their earlier values. Fixed offsets in one array show the compiler that nothing overlaps.
    """
    for step in range(48):
        w = work[step * LANES :]
        for lane in range(LANES):
            x, y = w[LANES + lane], w[14 * LANES + lane]
            small0 = _rotate(x, 7) ^ _rotate(x, 18) ^ (x >> u32(3))
            small1 = _rotate(y, 17) ^ _rotate(y, 19) ^ (y >> u32(10))
            w[16 * LANES + lane] = w[lane] + small0 + w[9 * LANES + lane] + small1
    for word in range(8):
        trail = work[(67 - word if word < 4 else 139 - word) * LANES :]
        for lane in range(LANES):
            trail[lane] = digest[word, lane]
    for step in range(64):
        w, constant = work[step * LANES :], SHA_ROUNDS[step]
        for lane in range(LANES):
            a, b, c = w[67 * LANES + lane], w[66 * LANES + lane], w[65 * LANES + lane]
            e, f, g = w[135 * LANES + lane], w[134 * LANES + lane], w[133 * LANES + lane]
            big1 = _rotate(e, 6) ^ _rotate(e, 11) ^ _rotate(e, 25)
            first = w[132 * LANES + lane] + big1 + (g ^ (e & (f ^ g))) + constant + w[lane]
            big0 = _rotate(a, 2) ^ _rotate(a, 13) ^ _rotate(a, 22)
            w[136 * LANES + lane] = w[64 * LANES + lane] + first
            w[68 * LANES + lane] = first + big0 + ((a & b) | (c & (a | b)))
    for word in range(8):
        trail = work[(131 - word if word < 4 else 203 - word) * LANES :]
        for lane in range(LANES):
            digest[word, lane] += trail[lane]


@kernel
def _hash(messages: Array, lengths: Array, suffix: Array, work: Array, seeds: Array) -> None:
    """Set `seeds` (4 words by lane, high first) from each lane's message followed by `suffix`."""
    longest = 0
    for lane in range(LANES):
        message, length = messages[lane], lengths[lane] + len(suffix)
        tail = message[lengths[lane] :]
        for at in range(len(tail)):
            tail[at] = 0
        for at in range(len(suffix)):
            tail[at] = suffix[at]
        message[length] = 0x80
        end = 64 if length < 56 else 128
        message[end - 2], message[end - 1] = length >> 5, (length << 3) & 0xFF
        longest = max(longest, end)
    words, digest = messages.view(u32), np.empty((8, LANES), u32)
    for word in range(8):
        for lane in range(LANES):
            digest[word, lane] = SHA_START[word]
    for block in range(longest // 64):
        for lane in range(LANES):
            for word in range(16):
                work[u64(word * LANES + lane)] = words[u64(lane), u64(16 * block + word)]
        for at in range(16 * LANES):  # to big-endian
            work[at] = (_rotate(work[at], 8) & 0xFF00FF00) | (_rotate(work[at], 24) & 0x00FF00FF)
        _compress(digest, work)
        for word in range(4):
            for lane in range(LANES):
                if block == 0 or lengths[lane] + len(suffix) >= 56:
                    seeds[word, lane] = digest[word, lane]


@kernel
def _spell(prefix: Array, numbers: Array, messages: Array, lengths: Array) -> None:
    """Write `prefix` and then each lane's 128-bit number in decimal. Consumes `numbers`."""
    digits, rest = np.empty((45, LANES), np.uint8), np.empty(LANES, u64)
    for group in range(5):
        rest[:] = 0
        for word in range(4):
            for lane in range(LANES):
                value = (rest[lane] << u64(32)) | u64(numbers[word, lane])
                numbers[word, lane], rest[lane] = value // u64(10**9), value % u64(10**9)
        for place in range(9):
            row = digits[44 - 9 * group - place]
            for lane in range(LANES):
                tens = (u64(u32(rest[lane])) * u64(0xCCCCCCCD)) >> u64(35)
                row[lane], rest[lane] = u64(ord("0")) + rest[lane] - tens * u64(10), tens
    for lane in range(LANES):
        first, message = 6, messages[lane]  # 2**128 has 39 digits
        while first < 44 and digits[first, lane] == ord("0"):
            first += 1
        for at in range(len(prefix)):
            message[at] = prefix[at]
        for at in range(45 - first):
            message[u64(len(prefix) + at)] = digits[u64(first + at), lane]
        lengths[lane] = len(prefix) + 45 - first


@inline
def _stir(word: Any, previous: Any, factor: int) -> Any:
    return u32(word ^ u32(u32(previous ^ (previous >> u32(30))) * u32(factor)))


@kernel
def _seed_twisters(seeds: Array, state: Array) -> None:
    """MT19937's `init_by_array`, keyed by each seed's words without leading zeros, low first."""
    keys = np.empty(12 * LANES, u32)  # the key cycles, and each key length divides 12
    for lane in range(LANES):
        key_length, word = 4, 0
        while key_length > 1 and seeds[4 - key_length, lane] == 0:
            key_length -= 1
        for step in range(12):
            keys[step * LANES + lane] = seeds[3 - word, lane] + word
            word = word + 1 if word + 1 < key_length else 0
        state[lane] = TWISTER_BASE[0]
    for index in range(1, TWISTER_WORDS):
        before, base = u64((index - 1) * LANES), TWISTER_BASE[index]
        key = u64((index - 1) % 12 * LANES)
        for lane in range(LANES):
            at = before + u64(lane)
            state[at + u64(LANES)] = _stir(base, state[at], 1664525) + keys[key + u64(lane)]
    last = state[(TWISTER_WORDS - 1) * LANES :]
    for lane in range(LANES):
        stirred = _stir(state[LANES + lane], last[lane], 1664525)
        state[LANES + lane] = stirred + keys[(TWISTER_WORDS - 1) % 12 * LANES + lane]
    for index in range(2, TWISTER_WORDS):
        before = u64((index - 1) * LANES)
        for lane in range(LANES):
            at = before + u64(lane + LANES)
            state[at] = _stir(state[at], state[at - u64(LANES)], 1566083941) - u32(index)
    for lane in range(LANES):
        state[LANES + lane] = _stir(state[LANES + lane], last[lane], 1566083941) - u32(1)
        state[lane] = 0x80000000


@inline
def _next_outputs(state: Array, step: int, outputs: Array) -> None:
    """Each lane's output number `step`. Twisting a word at a time skips the words never read."""
    this = u64(step % TWISTER_WORDS * LANES)
    following = u64((step + 1) % TWISTER_WORDS * LANES)
    far = u64((step + 397) % TWISTER_WORDS * LANES)
    for lane in range(LANES):
        at = u64(lane)
        joined = u32((state[this + at] & 0x80000000) | (state[following + at] & 0x7FFFFFFF))
        outputs[lane] = state[far + at] ^ (joined >> u32(1)) ^ ((joined & u32(1)) * 0x9908B0DF)
    for lane in range(LANES):
        word = state[this + u64(lane)] = outputs[lane]
        word = u32(word ^ (word >> u32(11)))
        word = u32(word ^ ((word << u32(7)) & 0x9D2C5680))
        word = u32(word ^ ((word << u32(15)) & 0xEFC60000))
        outputs[lane] = word ^ (word >> u32(18))


@kernel
def _draw_descending(state: Array, bound: int, count: int, draws: Array) -> None:
    """`count` draws per lane, below `bound`, `bound - 1`, ..., each by rejection on top bits."""
    outputs, made = np.empty(LANES, u32), np.zeros(LANES, u64)
    step, fewest = 0, u64(0)
    while fewest < u64(count):
        _next_outputs(state, step, outputs)
        step, fewest = step + 1, u64(count)
        for lane in range(len(draws)):
            done = made[lane]
            limit = u64(bound) - done
            draw = u64(outputs[lane]) >> (leading_zeros(limit) - u64(32))
            draws[lane, done] = draw  # a finished lane writes to its spare slot
            made[lane] = done + u64((draw < limit) & (done < u64(count)))
            fewest = min(fewest, made[lane])


@kernel
def _sample_by_set(state: Array, entities: int, count: int, seen: Array, nodes: Array) -> None:
    outputs, made = np.empty(LANES, u32), np.zeros(LANES, u64)
    shift = leading_zeros(u64(entities)) - u64(32)
    step, fewest = 0, u64(0)
    while fewest < u64(count):
        _next_outputs(state, step, outputs)
        step, fewest = step + 1, u64(count)
        for lane in range(len(nodes)):
            done, draw = made[lane], u64(outputs[lane]) >> shift
            word, bit = draw >> u64(6), u64(1) << (draw & u64(63))
            if done < u64(count) and draw < u64(entities) and not seen[lane, word] & bit:
                seen[lane, word] |= bit
                nodes[lane, done] = draw
                made[lane] = done + u64(1)
            fewest = min(fewest, made[lane])
    for lane in range(len(nodes)):
        for at in range(count):
            seen[lane, nodes[lane, at] >> u32(6)] = 0


@kernel
def _sample_by_pool(state: Array, entities: int, count: int, nodes: Array) -> None:
    _draw_descending(state, entities, count, nodes)
    pool = np.empty(entities, u32)
    for lane in range(len(nodes)):
        for at in range(entities):
            pool[at] = at
        for at in range(count):
            draw = nodes[lane, at]
            nodes[lane, at], pool[draw] = pool[draw], pool[entities - 1 - at]


@inline
def _shuffle(draws: Array, lane: int, order: Array) -> None:
    for at in range(len(order)):
        order[at] = at
    for at in range(len(order) - 1):
        last, other = u64(len(order) - 1 - at), draws[lane, at]
        order[last], order[other] = order[other], order[last]


@inline
def _copy_into(rows: Array, row: Any, blank: Array) -> None:
    for at in range(len(blank)):
        rows[row, at] = blank[at]


@kernel
def _fill_rows(
    prefix: Array,
    namespace: Array,
    labels: tuple[Array, Array, Array],
    indices: Array,
    hops: int,
    entities: int,
    by_pool: bool,
    blanks: tuple[Array, Array],
    columns: tuple[Array, Array, Array, Array],
) -> None:
    (blank_context, blank_query), (contexts, queries, targets, distances) = blanks, columns
    edges = targets.shape[1]
    node_count, width = edges + edges // hops, min(LANES, len(indices))
    messages, lengths = np.zeros((LANES, MESSAGE_BYTES), np.uint8), np.empty(LANES, np.int64)
    seeds, work = np.empty((4, LANES), u32), np.empty(200 * LANES, u32)
    state = np.empty(TWISTER_WORDS * LANES, u32)
    seen = np.zeros((width, entities // 32 + 1), u64)
    nodes, draws = np.empty((width, node_count + 1), u32), np.empty((width, edges), u32)
    order = np.empty(edges, u32)
    key_of, terminal_of = np.empty(edges, u32), np.empty(edges, u32)
    for edge in range(edges):
        key_of[edge], terminal_of[edge] = edge + edge // hops, edge // hops * (hops + 1) + hops

    for start in range(0, len(indices), LANES):
        active = min(LANES, len(indices) - start)
        seeds[:] = 0
        for lane in range(active):
            seeds[2, lane], seeds[3, lane] = indices[start + lane] >> 32, indices[start + lane]
        _spell(prefix, seeds, messages, lengths)
        _hash(messages, lengths, prefix[:0], work, seeds)
        _spell(namespace, seeds, messages, lengths)

        _hash(messages, lengths, labels[0], work, seeds)
        _seed_twisters(seeds, state)
        if by_pool:
            _sample_by_pool(state, entities, node_count, nodes[:active])
        else:
            _sample_by_set(state, entities, node_count, seen, nodes[:active])

        _hash(messages, lengths, labels[1], work, seeds)
        _seed_twisters(seeds, state)
        _draw_descending(state, edges, edges - 1, draws[:active])
        for lane in range(active):
            _shuffle(draws, lane, order)
            row = u64(start + lane)
            _copy_into(contexts, row, blank_context)
            for at in range(edges):
                key = key_of[order[at]]
                contexts[row, u64(5 * at + 3)] = nodes[lane, key] + FIRST_ENTITY
                contexts[row, u64(5 * at + 5)] = nodes[lane, key + u32(1)] + FIRST_ENTITY

        _hash(messages, lengths, labels[2], work, seeds)
        _seed_twisters(seeds, state)
        _draw_descending(state, edges, edges - 1, draws[:active])
        for lane in range(active):
            _shuffle(draws, lane, order)
            row = u64(start + lane)
            _copy_into(queries, row, blank_query)
            for at in range(edges):
                key, terminal = key_of[order[at]], terminal_of[order[at]]
                queries[row, u64(3 * at + 2)] = nodes[lane, key] + FIRST_ENTITY
                targets[row, at] = nodes[lane, terminal] + FIRST_ENTITY
                distances[row, at] = terminal - key


def _samples_by_pool(entities: int, count: int) -> bool:
    """Which of its two methods `random.sample` takes."""
    return entities <= 21 + (4 ** math.ceil(math.log(count * 3, 4)) if count > 5 else 0)


def _allocate(rows: int, width: int, dtype: type) -> Array:
    """From Arrow's pool, which reuses pages where NumPy would fault in new ones."""
    buffer = pa.allocate_buffer(rows * width * np.dtype(dtype).itemsize)
    return np.frombuffer(buffer, dtype).reshape(rows, width)


def generate_rows(
    edges: int, hops: int, vocabulary: int, split: str, seed: int, indices: Array
) -> tuple[Array, Array, Array, Array]:
    """Contexts, queries, targets and hop distances, one row per index."""
    record = [tokens.KV_START, 0, tokens.KV_SEPARATOR, 0, tokens.KV_END]
    context = [tokens.BOS, tokens.CONTEXT_START, *record * edges, tokens.CONTEXT_END, tokens.EOS]
    query = [tokens.BOS, *[tokens.QUERY_START, 0, tokens.QUERY_END] * edges, tokens.EOS]
    blanks = np.array(context, np.int32), np.array(query, np.int32)
    columns = (
        _allocate(len(indices), len(context), np.int32),
        _allocate(len(indices), len(query), np.int32),
        _allocate(len(indices), edges, np.int32),
        _allocate(len(indices), edges, np.int16),
    )
    prefix = NAMESPACE + f"split\0{split}\0{seed}\0{edges}\0{hops}\0".encode()
    prefix_bytes, namespace, nodes, context_order, query_order = (
        np.frombuffer(text, np.uint8) for text in (prefix, NAMESPACE, *STREAM_LABELS)
    )
    entities = vocabulary - FIRST_ENTITY
    by_pool = _samples_by_pool(entities, edges + edges // hops)
    labels = (nodes, context_order, query_order)
    _fill_rows(prefix_bytes, namespace, labels, indices, hops, entities, by_pool, blanks, columns)
    return columns
