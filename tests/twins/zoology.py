import hashlib
import random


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
