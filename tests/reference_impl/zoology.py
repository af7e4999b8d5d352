"""A slow, plain reference implementation of multi-hop recall, written from the dataset card."""

import hashlib
import random
from itertools import pairwise

PAD, BOS, EOS, CONTEXT_START, CONTEXT_END = range(5)
KV_START, KV_SEPARATOR, KV_END, QUERY_START, QUERY_END = range(5, 10)
FIRST_ENTITY = 10
IGNORED_LABEL = -100


def derive(*parts):
    message = "\0".join(["zoology-multihop-v1", *map(str, parts)])
    return int.from_bytes(hashlib.sha256(message.encode()).digest()[:16], "big")


def encode_row(records, queries, sample_id=0):
    """Return the row with these records (key, value) and queries (key, target, distance)."""
    context_ids = [BOS, CONTEXT_START]
    for key, value in records:
        context_ids += [KV_START, key, KV_SEPARATOR, value, KV_END]
    query_ids = [BOS]
    for key, _, _ in queries:
        query_ids += [QUERY_START, key, QUERY_END]
    return {
        "sample_id": sample_id,
        "context_input_ids": [*context_ids, CONTEXT_END, EOS],
        "query_input_ids": [*query_ids, EOS],
        "targets": [target for _, target, _ in queries],
        "hop_distances": [distance for _, _, distance in queries],
    }


def make_row(edges, hops, vocabulary, split, seed, index):
    row_seed = derive("split", split, seed, edges, hops, index)
    entities = range(FIRST_ENTITY, vocabulary)
    nodes = random.Random(derive(row_seed, "nodes")).sample(entities, edges + edges // hops)
    records = []
    queries = []
    for start in range(0, len(nodes), hops + 1):
        chain = nodes[start : start + hops + 1]
        for hop in range(hops):
            records.append((chain[hop], chain[hop + 1]))
            queries.append((chain[hop], chain[-1], hops - hop))
    random.Random(derive(row_seed, "context-order")).shuffle(records)
    random.Random(derive(row_seed, "query-order")).shuffle(queries)
    return encode_row(records, queries, sample_id=index)


def decoder_batch(rows):
    """Return what `DecoderCollator` does, as lists."""
    width = max(len(row["context_input_ids"]) + len(row["query_input_ids"]) for row in rows)
    batch = {"input_ids": [], "attention_mask": [], "labels": []}
    for row in rows:
        ids = [*row["context_input_ids"], *row["query_input_ids"]]
        padding = width - len(ids)
        labels = [IGNORED_LABEL] * width
        for query, target in enumerate(row["targets"]):
            labels[len(row["context_input_ids"]) + 3 * query + 4] = target
        batch["input_ids"].append(ids + [PAD] * padding)
        batch["attention_mask"].append([1] * len(ids) + [0] * padding)
        batch["labels"].append(labels)
    return batch


def split_into_segments(context, records_per_segment):
    step = 5 * records_per_segment
    cuts = [0, *range(2 + step, len(context) - 2, step), len(context)]
    return [context[start:stop] for start, stop in pairwise(cuts)]
