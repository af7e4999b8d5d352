"""Makes the original generator's rows, from its SHA-256 seeds and CPython `random` streams."""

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
from synthsets.zoology_multihop.tokens import FIRST_ENTITY, QUERY_WIDTH, RECORD_WIDTH

NAMESPACE = b"zoology-multihop-v1\0"
STREAM_LABELS = (b"\0nodes", b"\0context-order", b"\0query-order")
# The stages of making a row. The first derives the row's seed, and each of the others seeds one
# random stream from that.
ROW_SEED, NODES, CONTEXT_ORDER, QUERY_ORDER = range(-1, 3)
# Add these to a stage to find its prefix and its suffix among the `_message_parts`.
PREFIX_OFFSET = 1
SUFFIX_OFFSET = 3
SEED_WORDS = 4  # a seed has 128 bits

# The positions of the first record's key and value in a context, and of the first query's key.
FIRST_KEY = 3
FIRST_VALUE = 5
FIRST_QUERY_KEY = 2


@kernel
def _fill_rows(
    indices: Array,
    entity_count: int,
    message_parts: tuple[Array, ...],
    layout: tuple[Array, ...],
    hash_workspace: tuple[Array, ...],
    scratch: tuple[Array, ...],
    columns: tuple[Array, ...],
) -> None:
    """Fill the columns, with up to `LANES` rows hashed and seeded side by side."""
    blank_context, blank_queries, key_of_edge, terminal_of_edge = layout
    seeds, state, sample_workspace, nodes, draws, order = scratch
    contexts, queries, targets, distances = columns
    edges = order.size
    for start in range(0, indices.size, LANES):
        active = LANES if start + LANES < indices.size else indices.size - start
        # Each lane starts with its row's index as a 128-bit number, high word first.
        for lane in range(active):
            index = indices[u64(start + lane)]
            seeds[lane] = 0
            seeds[LANES + lane] = 0
            seeds[2 * LANES + lane] = index >> 32
            seeds[3 * LANES + lane] = index
        for stage in range(ROW_SEED, QUERY_ORDER + 1):
            # The three streams' messages differ only in their suffix, so they are written once.
            if stage <= NODES:
                sha256.write_messages(
                    hash_workspace, message_parts[stage + PREFIX_OFFSET], seeds, active
                )
            sha256.derive_seeds(hash_workspace, message_parts[stage + SUFFIX_OFFSET], seeds, active)
            if stage < NODES:
                continue
            mt19937.seed_twisters(state, seeds, active)
            if stage == NODES:
                node_count = nodes.shape[1] - 1
                mt19937.sample(state, entity_count, node_count, sample_workspace, nodes, active)
                continue
            mt19937.draw_descending(state, edges, edges - 1, draws, active)
            for lane in range(active):
                mt19937.shuffle(draws, lane, order)
                row = u64(start + lane)
                if stage == CONTEXT_ORDER:
                    for position in range(blank_context.size):
                        contexts[row, position] = blank_context[position]
                    for record in range(edges):
                        key = key_of_edge[order[record]]
                        value = key + u32(1)
                        offset = RECORD_WIDTH * record
                        contexts[row, u64(offset + FIRST_KEY)] = nodes[lane, key] + FIRST_ENTITY
                        contexts[row, u64(offset + FIRST_VALUE)] = nodes[lane, value] + FIRST_ENTITY
                else:
                    for position in range(blank_queries.size):
                        queries[row, position] = blank_queries[position]
                    for query in range(edges):
                        key = key_of_edge[order[query]]
                        terminal = terminal_of_edge[order[query]]
                        key_position = u64(QUERY_WIDTH * query + FIRST_QUERY_KEY)
                        queries[row, key_position] = nodes[lane, key] + FIRST_ENTITY
                        targets[row, query] = nodes[lane, terminal] + FIRST_ENTITY
                        distances[row, query] = terminal - key


@lru_cache(256)
def _message_parts(edges: int, hops: int, split: str, seed: int) -> tuple[Array, ...]:
    """Return the text around the number in each hashed message: two prefixes, then the suffixes.

    In a row's message that number is the row's index. In a stream's it is the row's seed.
    """
    row_prefix = NAMESPACE + f"split\0{split}\0{seed}\0{edges}\0{hops}\0".encode()
    prefixes = (row_prefix, NAMESPACE)
    suffixes = (b"", *STREAM_LABELS)
    return tuple(np.frombuffer(text, np.uint8) for text in (*prefixes, *suffixes))


@lru_cache(64)
def _layout(edges: int, hops: int) -> tuple[Array, ...]:
    """Return a context and queries with no entities, and each edge's key and terminal.

    Keys and terminals are indices into a row's nodes, which lie one chain after another.
    """
    record = [tokens.KV_START, 0, tokens.KV_SEPARATOR, 0, tokens.KV_END]
    query = [tokens.QUERY_START, 0, tokens.QUERY_END]
    context = [tokens.BOS, tokens.CONTEXT_START, *record * edges, tokens.CONTEXT_END, tokens.EOS]
    queries = [tokens.BOS, *query * edges, tokens.EOS]
    chain_of_edge = np.arange(edges) // hops
    key_of_edge = np.arange(edges) + chain_of_edge
    terminal_of_edge = chain_of_edge * (hops + 1) + hops
    return tuple(np.array(part, u32) for part in (context, queries, key_of_edge, terminal_of_edge))


def generate_rows(
    edges: int, hops: int, vocabulary: int, split: str, seed: int, indices: Array
) -> tuple[Array, Array, Array, Array]:
    """Return the contexts, queries, targets and hop distances, with one row for each index."""
    layout = _layout(edges, hops)
    blank_context, blank_queries, _, _ = layout
    columns = (
        allocate(np.int32, len(indices), len(blank_context)),
        allocate(np.int32, len(indices), len(blank_queries)),
        allocate(np.int32, len(indices), edges),
        allocate(np.int16, len(indices), edges),
    )
    entity_count = vocabulary - FIRST_ENTITY
    node_count = edges + edges // hops
    lanes = min(LANES, len(indices))
    scratch = (
        np.empty(SEED_WORDS * LANES, u32),  # seeds
        mt19937.workspace(),
        mt19937.sample_workspace(entity_count, node_count, lanes),
        np.empty((lanes, node_count + 1), u32),  # nodes
        np.empty((lanes, edges), u32),  # draws
        np.empty(edges, u32),  # order
    )
    message_parts = _message_parts(edges, hops, split, seed)
    # Copy the indices, because a strided or read-only array would compile the kernel again.
    indices = np.array(indices, np.int64)
    _fill_rows(indices, entity_count, message_parts, layout, sha256.workspace(), scratch, columns)
    return columns
