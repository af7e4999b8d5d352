import hashlib
import random
from itertools import pairwise


def derive(*parts):
    message = "\0".join(["zoology-multihop-v1", *map(str, parts)])
    return int.from_bytes(hashlib.sha256(message.encode()).digest()[:16], "big")


def row(edges, hops, vocabulary, split, seed, index):
    row_seed = derive("split", split, seed, edges, hops, index)
    nodes = random.Random(derive(row_seed, "nodes")).sample(
        range(10, vocabulary), edges + edges // hops
    )
    links = []
    for start in range(0, len(nodes), hops + 1):
        chain = nodes[start : start + hops + 1]
        links += [(chain[at], chain[at + 1], chain[-1], hops - at) for at in range(hops)]
    records, queries = list(links), list(links)
    random.Random(derive(row_seed, "context-order")).shuffle(records)
    random.Random(derive(row_seed, "query-order")).shuffle(queries)
    context, asked = [1, 3], [1]
    for key, value, _, _ in records:
        context += [5, key, 6, value, 7]
    for key, _, _, _ in queries:
        asked += [8, key, 9]
    return {
        "sample_id": index,
        "context_input_ids": [*context, 4, 2],
        "query_input_ids": [*asked, 2],
        "targets": [query[2] for query in queries],
        "hop_distances": [query[3] for query in queries],
    }


def written(records, queries=((10, 12, 2), (11, 12, 1), (20, 22, 2), (21, 22, 1))):
    return {
        "sample_id": 0,
        "context_input_ids": [1, 3, *(t for k, v in records for t in (5, k, 6, v, 7)), 4, 2],
        "query_input_ids": [1, *(t for key, _, _ in queries for t in (8, key, 9)), 2],
        "targets": [query[1] for query in queries],
        "hop_distances": [query[2] for query in queries],
    }


GOOD = [(10, 11), (11, 12), (20, 21), (21, 22)]


def joined(rows):
    """What `DecoderCollator` gives."""
    width = max(len(row["context_input_ids"]) + len(row["query_input_ids"]) for row in rows)
    batch = {"input_ids": [], "attention_mask": [], "labels": []}
    for row in rows:
        ids, labels = [*row["context_input_ids"], *row["query_input_ids"]], [-100] * width
        for query, target in enumerate(row["targets"]):
            labels[len(row["context_input_ids"]) + 3 * query + 4] = target
        batch["input_ids"].append(ids + [0] * (width - len(ids)))
        batch["attention_mask"].append([1] * len(ids) + [0] * (width - len(ids)))
        batch["labels"].append(labels)
    return batch


def segments(context, records):
    cuts = [0, *range(2 + 5 * records, len(context) - 2, 5 * records), len(context)]
    return [context[start:stop] for start, stop in pairwise(cuts)]
