"""Checks every property on the card from a row's own tokens, by following its hops."""

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, dense
from synthsets.jit import kernel
from synthsets.validation import require, require_clean, require_shape
from synthsets.zoology_multihop import tokens as t

RULES = (
    "the context must be BOS, CONTEXT_START, the records, CONTEXT_END, EOS",
    "a record must be KV_START, key, KV_SEPARATOR, value, KV_END",
    "the queries must stand between BOS and EOS, each as QUERY_START, key, QUERY_END",
    "keys and values must be entity tokens",
    "no two records may share a key",
    "no two records may share a value",
    "the records must form disjoint chains of exactly H edges, with no cycle",
    "every key must be queried exactly once",
    "a target must be the last node of its key's chain",
    "a hop distance must count the edges from its key to its target",
)
FRAME, RECORD, QUERY, ENTITY, KEYS, VALUES, CHAINS, ASKED, TARGET, DISTANCE = range(len(RULES))


@kernel
def _find_fault(
    contexts: Array, queries: Array, targets: Array, distances: Array, hops: int, vocabulary: int
) -> tuple[int, int]:
    edges = targets.shape[1]
    # Marks hold the number of the row that set them, so they need no clearing.
    is_key, is_value = np.full(vocabulary, -1, np.int32), np.full(vocabulary, -1, np.int32)
    successor, terminal = np.empty(vocabulary, np.int32), np.empty(vocabulary, np.int32)
    distance = np.empty(vocabulary, np.int32)
    chain = np.empty(hops, np.int32)
    for row in range(len(targets)):
        context, query = contexts[row], queries[row]
        frame = (context[0], context[1], context[-2], context[-1])
        if frame != (t.BOS, t.CONTEXT_START, t.CONTEXT_END, t.EOS):
            return row, FRAME
        for at in range(2, 5 * edges, 5):
            key, value = context[at + 1], context[at + 3]
            marks = (context[at], context[at + 2], context[at + 4])
            if marks != (t.KV_START, t.KV_SEPARATOR, t.KV_END):
                return row, RECORD
            if min(key, value) < t.FIRST_ENTITY or max(key, value) >= vocabulary:
                return row, ENTITY
            if is_key[key] == row:
                return row, KEYS
            if is_value[value] == row:
                return row, VALUES
            is_key[key], is_value[value], successor[key] = row, row, value

        chained = 0
        for at in range(3, 5 * edges, 5):
            node = context[at]
            if is_value[node] == row:
                continue
            for hop in range(hops):
                if is_key[node] != row:
                    return row, CHAINS
                chain[hop], node = node, successor[node]
            for hop in range(hops):
                terminal[chain[hop]], distance[chain[hop]] = node, hops - hop
            chained += hops
        if chained != edges:  # the rest lie on cycles, or on chains that are too long
            return row, CHAINS

        if query[0] != t.BOS or query[-1] != t.EOS:
            return row, QUERY
        for at in range(edges):
            key = query[3 * at + 2]
            if query[3 * at + 1] != t.QUERY_START or query[3 * at + 3] != t.QUERY_END:
                return row, QUERY
            if not 0 <= key < vocabulary or is_key[key] != row:
                return row, ASKED
            is_key[key] = -1
            if targets[row, at] != terminal[key]:
                return row, TARGET
            if distances[row, at] != distance[key]:
                return row, DISTANCE
    return -1, 0


def check_rows(table: pa.Table, edges: int, hops: int, vocabulary: int) -> None:
    require(table["sample_id"].to_numpy() >= 0, "sample_id must not be negative")
    widths = {
        "context_input_ids": 5 * edges + 4,
        "query_input_ids": 3 * edges + 2,
        "targets": edges,
        "hop_distances": edges,
    }
    for name, width in widths.items():
        require_shape(table, name, width)
    contexts, queries, targets, distances = (dense(table[name], widths[name]) for name in widths)
    require_clean(_find_fault(contexts, queries, targets, distances, hops, vocabulary), RULES)
