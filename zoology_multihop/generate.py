"""The original generator's rows, from its SHA-256 seeds and CPython `random` streams."""

from functools import lru_cache

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from synthsets._core.buffers import allocate
from synthsets.arrays import Array
from synthsets.jit import kernel
from synthsets.rng import mt19937, sha256
from synthsets.rng.lanes import LANES
from synthsets.zoology_multihop import tokens
from synthsets.zoology_multihop.tokens import FIRST_ENTITY

NAMESPACE = b"zoology-multihop-v1\0"
STREAM_LABELS = (b"\0nodes", b"\0context-order", b"\0query-order")
NODES, CONTEXT_ORDER, QUERY_ORDER = range(3)


@kernel
def _fill_rows(
    indices: Array,
    entities: int,
    texts: tuple[Array, ...],
    layout: tuple[Array, ...],
    hashing: tuple[Array, ...],
    scratch: tuple[Array, ...],
    columns: tuple[Array, ...],
) -> None:
    blank_context, blank_query, key_of, terminal_of = layout
    seeds, state, sampling, nodes, draws, order = scratch
    contexts, queries, targets, distances = columns
    edges = order.size
    for start in range(0, indices.size, LANES):
        active = LANES if start + LANES < indices.size else indices.size - start
        for lane in range(active):
            index = indices[u64(start + lane)]
            seeds[lane] = seeds[LANES + lane] = 0
            seeds[2 * LANES + lane], seeds[3 * LANES + lane] = index >> 32, index
        # The first turn derives each row's own seed, and the others seed its streams from that.
        for stream in range(-1, 3):
            if stream <= NODES:
                sha256.spell(hashing, texts[stream + 1], seeds, active)
            sha256.derive_seeds(hashing, texts[stream + 3], seeds, active)
            if stream < NODES:
                continue
            mt19937.seed_twisters(state, seeds, active)
            if stream == NODES:
                mt19937.sample(state, entities, nodes.shape[1] - 1, sampling, nodes, active)
                continue
            mt19937.draw_descending(state, edges, edges - 1, draws, active)
            for lane in range(active):
                mt19937.shuffle(draws, lane, order)
                row = u64(start + lane)
                if stream == CONTEXT_ORDER:
                    for at in range(blank_context.size):
                        contexts[row, at] = blank_context[at]
                    for at in range(edges):
                        key = key_of[order[at]]
                        contexts[row, u64(5 * at + 3)] = nodes[lane, key] + FIRST_ENTITY
                        contexts[row, u64(5 * at + 5)] = nodes[lane, key + u32(1)] + FIRST_ENTITY
                    continue
                for at in range(blank_query.size):
                    queries[row, at] = blank_query[at]
                for at in range(edges):
                    key, terminal = key_of[order[at]], terminal_of[order[at]]
                    queries[row, u64(3 * at + 2)] = nodes[lane, key] + FIRST_ENTITY
                    targets[row, at] = nodes[lane, terminal] + FIRST_ENTITY
                    distances[row, at] = terminal - key


@lru_cache(256)
def _texts(edges: int, hops: int, split: str, seed: int) -> tuple[Array, ...]:
    """What comes before the number in a row's message and in a stream's; then what comes after."""
    row_prefix = NAMESPACE + f"split\0{split}\0{seed}\0{edges}\0{hops}\0".encode()
    texts = row_prefix, NAMESPACE, b"", *STREAM_LABELS
    return tuple(np.frombuffer(text, np.uint8) for text in texts)


@lru_cache(64)
def _layout(edges: int, hops: int) -> tuple[Array, ...]:
    """A context and queries with no entities; each edge's key and terminal among the nodes."""
    record = [tokens.KV_START, 0, tokens.KV_SEPARATOR, 0, tokens.KV_END]
    context = [tokens.BOS, tokens.CONTEXT_START, *record * edges, tokens.CONTEXT_END, tokens.EOS]
    query = [tokens.BOS, *[tokens.QUERY_START, 0, tokens.QUERY_END] * edges, tokens.EOS]
    chain = np.arange(edges) // hops
    parts = context, query, np.arange(edges) + chain, chain * (hops + 1) + hops
    return tuple(np.array(part, u32) for part in parts)


def generate_rows(
    edges: int, hops: int, vocabulary: int, split: str, seed: int, indices: Array
) -> tuple[Array, Array, Array, Array]:
    """Contexts, queries, targets and hop distances, one row per index."""
    layout = _layout(edges, hops)
    columns = (
        allocate(np.int32, len(indices), len(layout[0])),
        allocate(np.int32, len(indices), len(layout[1])),
        allocate(np.int32, len(indices), edges),
        allocate(np.int16, len(indices), edges),
    )
    entities, nodes = vocabulary - FIRST_ENTITY, edges + edges // hops
    lanes = min(LANES, len(indices))
    scratch = (
        np.empty(4 * LANES, u32),
        mt19937.workspace(),
        mt19937.sample_workspace(entities, nodes, lanes),
        np.empty((lanes, nodes + 1), u32),
        np.empty((lanes, edges), u32),
        np.empty(edges, u32),
    )
    texts = _texts(edges, hops, split, seed)
    indices = np.array(indices, np.int64)  # a strided or read-only array would compile again
    _fill_rows(indices, entities, texts, layout, sha256.workspace(), scratch, columns)
    return columns
