"""Checks every property on the card from a row's own tokens, by following its hops."""

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, dense
from synthsets.jit import kernel
from synthsets.validation import raise_kernel_error, require, require_shape
from synthsets.zoology_multihop import tokens
from synthsets.zoology_multihop.tokens import (
    CONTEXT_MARGIN,
    QUERY_MARGIN,
    QUERY_WIDTH,
    RECORD_WIDTH,
)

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
(
    BAD_CONTEXT,
    BAD_RECORD,
    BAD_QUERY,
    BAD_ENTITY,
    SHARED_KEY,
    SHARED_VALUE,
    BAD_CHAINS,
    NOT_QUERIED_ONCE,
    BAD_TARGET,
    BAD_DISTANCE,
) = range(len(RULES))
NO_ROW = -1


@kernel
def _find_fault(
    contexts: Array, queries: Array, targets: Array, distances: Array, hops: int, vocabulary: int
) -> tuple[int, int]:
    """Return the first invalid row and the index of the rule that it breaks, or `NO_ROW`."""
    edges = targets.shape[1]
    # These hold the last row that used each token in that role, so they never need clearing.
    key_in_row = np.full(vocabulary, NO_ROW, np.int32)
    value_in_row = np.full(vocabulary, NO_ROW, np.int32)
    successor = np.empty(vocabulary, np.int32)
    terminal = np.empty(vocabulary, np.int32)
    distance = np.empty(vocabulary, np.int32)
    chain = np.empty(hops, np.int32)
    for row in range(len(targets)):
        context = contexts[row]
        frame = (context[0], context[1], context[-2], context[-1])
        if frame != (tokens.BOS, tokens.CONTEXT_START, tokens.CONTEXT_END, tokens.EOS):
            return row, BAD_CONTEXT
        for start in range(CONTEXT_MARGIN, RECORD_WIDTH * edges, RECORD_WIDTH):
            key = context[start + 1]
            value = context[start + 3]
            markers = (context[start], context[start + 2], context[start + 4])
            if markers != (tokens.KV_START, tokens.KV_SEPARATOR, tokens.KV_END):
                return row, BAD_RECORD
            if min(key, value) < tokens.FIRST_ENTITY or max(key, value) >= vocabulary:
                return row, BAD_ENTITY
            if key_in_row[key] == row:
                return row, SHARED_KEY
            if value_in_row[value] == row:
                return row, SHARED_VALUE
            key_in_row[key] = row
            value_in_row[value] = row
            successor[key] = value

        # Follow a chain from each key that is not also a value.
        chained_edges = 0
        for key_position in range(CONTEXT_MARGIN + 1, RECORD_WIDTH * edges, RECORD_WIDTH):
            node = context[key_position]
            if value_in_row[node] == row:
                continue
            for hop in range(hops):
                if key_in_row[node] != row:
                    return row, BAD_CHAINS
                chain[hop] = node
                node = successor[node]
            for hop in range(hops):
                terminal[chain[hop]] = node
                distance[chain[hop]] = hops - hop
            chained_edges += hops
        if chained_edges != edges:  # the rest lie on cycles, or on chains that are too long
            return row, BAD_CHAINS

        query_ids = queries[row]
        if query_ids[0] != tokens.BOS or query_ids[-1] != tokens.EOS:
            return row, BAD_QUERY
        for query in range(edges):
            start = QUERY_MARGIN + QUERY_WIDTH * query
            key = query_ids[start + 1]
            if query_ids[start] != tokens.QUERY_START or query_ids[start + 2] != tokens.QUERY_END:
                return row, BAD_QUERY
            if not 0 <= key < vocabulary or key_in_row[key] != row:
                return row, NOT_QUERIED_ONCE
            key_in_row[key] = NO_ROW  # so that a second query of this key fails
            if targets[row, query] != terminal[key]:
                return row, BAD_TARGET
            if distances[row, query] != distance[key]:
                return row, BAD_DISTANCE
    return NO_ROW, 0


def check_rows(table: pa.Table, edges: int, hops: int, vocabulary: int) -> None:
    require(table["sample_id"].to_numpy() >= 0, "sample_id must not be negative")
    widths = {
        "context_input_ids": RECORD_WIDTH * edges + 2 * CONTEXT_MARGIN,
        "query_input_ids": QUERY_WIDTH * edges + 2 * QUERY_MARGIN,
        "targets": edges,
        "hop_distances": edges,
    }
    for name, width in widths.items():
        require_shape(table, name, width)
    contexts, queries, targets, distances = (dense(table[name], widths[name]) for name in widths)
    raise_kernel_error(_find_fault(contexts, queries, targets, distances, hops, vocabulary), RULES)
