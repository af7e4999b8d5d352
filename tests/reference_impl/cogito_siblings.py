import json
import math
from functools import cache

import numpy as np

from reference_impl.cogito import MULTIPLIERS, frame
from synthsets.probes.generating.words import NAMED

STRUCK = "key val end who hop fact friend color place job is in the dropped found gave near to"
SIZES = {"C": 32, "P": 32, "J": 32, "N": 64, "O": 48, "V": 32, "K": 256}
CODES = {"bits": 1, "bind": 2, "props": 4}
# For each task: the query's opening, the slot that it names, and the slot that answers it.
TASKS = {
    "bits": {"recall_packed": ("Q", "K", "V")},
    "bind": {
        "attr_color": ("Q color", "N", "C"),
        "who_place": ("Q who in", "P", "N"),
        "hop_friend_place": ("Q hop place", "N", "P"),
    },
    "props": {
        "prop_color": ("Q color", "O", "C"),
        "prop_agent": ("Q who", "O", "N"),
        "prop_place": ("Q place", "O", "P"),
    },
}
FORMS = {
    "bits": ["key K val V ."],
    "bind": ["N is J .", "N in P .", "N color C .", "N friend F ."],
    "props": ["the N dropped the C O in P ."],
}


@cache
def words(vocabulary, seed):
    """Every word's id, the filler, and the pools, each followed by what `strict` may add."""
    struck = {*NAMED, *STRUCK.split()}
    drawn = [word for word in vocabulary.draw_words(4096, seed) if word not in struck]
    rest, pools = [*vocabulary.named, *drawn[64:]], {}
    for slot, size in SIZES.items():
        pools[slot], rest = rest[:size], rest[size:]
    more = {"N": rest[0::2], "P": rest[1::2]}
    pools = {slot: pool + more.get(slot, rest) for slot, pool in pools.items()}
    return vocabulary.words | vocabulary.named | vocabulary.symbols, drawn[:64], pools


def draw(family, rng, m, strict, pools):
    if strict:
        n = (32 if family == "bits" else 16) * m
        q = n // 4
        sizes = {
            "bits": {"K": n, "V": 32},
            "bind": {"N": n, "C": 16, "P": n},
            "props": {"O": n, "N": 16, "C": 16, "P": 16},
        }[family]
        numbers = {slot: rng.permutation(n) % size for slot, size in sizes.items()}
    else:
        n = min(16 * m, 256) if family == "bits" else min(8 * m, 32)
        q = min({"bits": 8 * m, "bind": n, "props": 6 * m}[family], n)
        distinct, free = {"bits": ("K", "V"), "bind": ("NCPJ", ""), "props": ("O", "NCP")}[family]
        numbers = {slot: rng.choice(SIZES[slot], size=n, replace=False) for slot in distinct}
        numbers |= {slot: rng.integers(0, SIZES[slot], size=n) for slot in free}
    items = [{slot: pools[slot][at[j]] for slot, at in numbers.items()} for j in range(n)]
    forms = FORMS[family][strict and family == "bind" :]
    sentences = [(j, form) for j in range(n) for form in forms]
    if family == "bind":
        ring = rng.permutation(n)
        for j in range(n):
            items[ring[j]]["F"] = items[ring[(j + 1) % n]]["N"]
    has_tasks = family == "bind" or (family == "props" and strict)
    task = list(TASKS[family])[rng.integers(0, 3) if has_tasks else 0]
    if family == "bind" and strict:
        places = rng.permutation(3 * n).reshape(3, n).tolist()
        places[0].sort()
        sentences.sort(key=lambda sentence: places[forms.index(sentence[1])][sentence[0]])
    asked = rng.permutation(n)[:q].tolist()
    return {"items": items, "sentences": sentences, "task": task, "asked": asked}


def describe(family, items, task, asked):
    def spelled(form):
        return ["".join(item.get(slot, slot) for slot in form) for item in items]

    if family == "bits":
        keys, values = ([items[j][slot] for j in asked] for slot in "KV")
        meta = {"redundancy": 1, "n_values": 32, "query_keys": keys, "query_values": values}
        return meta | {"content_fingerprint": sorted(spelled("K=V"))}
    if family == "bind":
        people = spelled("N|J|P|C|F" if "J" in items[0] else "N|P|C|F")
        meta = {"task": task, "entities": spelled("N"), "query_index": asked}
        return meta | {"content_fingerprint": people}
    keys = {"agent": "N", "color": "C", "object": "O", "place": "P"}
    return {
        "propositions": [{key: item[slot] for key, slot in keys.items()} for item in items],
        "query_objects": [items[j]["O"] for j in asked],
        "content_fingerprint": sorted(spelled("O=C@P")),
    }


def row(family, length, variant, split, seed, index, vocabulary, strict, removed, edit=None):
    """`edit` may change what was drawn, to make a row that is wrong and yet agrees with itself."""
    ids, filler, pools = words(vocabulary, seed)
    fixed = variant == "fixed"
    m = 1 if fixed else max([1, *(m for rung, m in MULTIPLIERS.items() if rung <= length)])
    codes = [CODES[family] + 100 * strict, 0 if strict and fixed else length]
    codes += [{"train": 11, "validation": 22, "test": 33}[split], 202 if fixed else 101]
    rng = np.random.default_rng(np.random.SeedSequence([seed, *codes, index]))
    problem = draw(family, rng, m, strict, pools)
    if edit:
        edit(problem)
    items, sentences, task, asked = problem.values()
    n, q, hop = len(items), len(asked), task == "hop_friend_place"
    opening, named, answering = TASKS[family][task]
    number_of = {item.get("N"): j for j, item in enumerate(items)}
    holders = [number_of[items[j]["F"]] for j in asked] if hop else asked
    answer = [items[j][answering] for j in holders]

    if strict:
        bag, bits = [item[answering] for item in items], 0
        for j, word in enumerate(answer):
            left = bag.count(word) - answer[:j].count(word)
            bits += math.log2(n - 1 - j if hop else (n - j) / max(1, left))
    else:
        bits = q * (math.log2(n) if task == "who_place" else 5)
    facts, evidence = [], 0
    for j, form in sentences:
        facts += [items[j].get(token, token) for token in form.split()]
        if strict and family == "bind":
            telling = "C" if task == "attr_color" else "P"
            needed = (j in holders and telling in form) or (hop and j in asked and "F" in form)
        else:
            needed = j in asked
        evidence = len(facts) if needed else evidence
    return frame(
        f"{family}{'-strict' * strict}/seq{length}/{variant}/{split}/{index:05d}",
        task,
        seed,
        ([] if removed else facts, [*opening.split(), *(items[j][named] for j in asked)], answer),
        evidence,
        bits,
        json.dumps(
            describe(family, items, task, asked) | {"n_items": n, "n_query": q}, sort_keys=True
        ),
        (ids, filler, vocabulary.bos),
    )
