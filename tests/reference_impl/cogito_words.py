"""A plain implementation of bits, bind and props: the probes whose facts are made of words.

An item is a dict from slots to words. The slots are C (colour), P (place), J (job), N (name),
O (object), V (value), K (key) and F (a friend's name).
"""

import json
import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from reference_impl.cogito import Tokens, make_columns, multiplier_of, row_rng
from synthsets.probes.generating.words import NAMED

RESERVED = "key val end who hop fact friend color place job is in the dropped found gave near to"
POOL_SIZES = {"C": 32, "P": 32, "J": 32, "N": 64, "O": 48, "V": 32, "K": 256}
STREAM_CODES = {"bits": 1, "bind": 2, "props": 4}
STRICT_STREAM_CODES = {"bits": 101, "bind": 102, "props": 104}
HOP = "hop_friend_place"


class Task(NamedTuple):
    opening: str
    query_slot: str
    answer_slot: str


TASKS = {
    "bits": {"recall_packed": Task("Q", "K", "V")},
    "bind": {
        "attr_color": Task("Q color", "N", "C"),
        "who_place": Task("Q who in", "P", "N"),
        HOP: Task("Q hop place", "N", "P"),
    },
    "props": {
        "prop_color": Task("Q color", "O", "C"),
        "prop_agent": Task("Q who", "O", "N"),
        "prop_place": Task("Q place", "O", "P"),
    },
}
TEMPLATES = {
    "bits": ["key K val V ."],
    "bind": ["N is J .", "N in P .", "N color C .", "N friend F ."],
    "props": ["the N dropped the C O in P ."],
}


@dataclass
class Problem:
    items: list[dict[str, str]]
    sentences: list[tuple[int, str]]  # an item's index and a template, in the order of the text
    task: str
    asked: list[int]  # indices of items


@cache
def tokens_and_pools(vocabulary, seed):
    """Return the tokens, and each slot's pool followed by the words that `strict` may add to it."""
    never_drawn = {*NAMED, *RESERVED.split()}
    drawn = [word for word in vocabulary.draw_words(4096, seed) if word not in never_drawn]
    remaining = [*vocabulary.named, *drawn[64:]]
    pools = {}
    for slot, size in POOL_SIZES.items():
        pools[slot] = remaining[:size]
        remaining = remaining[size:]
    extra = {"N": remaining[0::2], "P": remaining[1::2]}
    pools = {slot: pool + extra.get(slot, remaining) for slot, pool in pools.items()}
    ids = vocabulary.words | vocabulary.named | vocabulary.symbols
    return Tokens(ids, drawn[:64], vocabulary.bos), pools


def draw_strict_words(family, rng, multiplier):
    """Return the counts of items and of questions, and each slot's indices into its pool."""
    count = (32 if family == "bits" else 16) * multiplier
    sizes = {
        "bits": {"K": count, "V": 32},
        "bind": {"N": count, "C": 16, "P": count},
        "props": {"O": count, "N": 16, "C": 16, "P": 16},
    }[family]
    indices = {slot: rng.permutation(count) % size for slot, size in sizes.items()}
    return count, count // 4, indices


def draw_published_words(family, rng, multiplier):
    """Return the counts of items and of questions, and each slot's indices into its pool."""
    count = min(16 * multiplier, 256) if family == "bits" else min(8 * multiplier, 32)
    questions = {"bits": 8 * multiplier, "bind": count, "props": 6 * multiplier}[family]
    indices = {}
    for slot in {"bits": "K", "bind": "NCPJ", "props": "O"}[family]:
        indices[slot] = rng.choice(POOL_SIZES[slot], size=count, replace=False)
    for slot in {"bits": "V", "bind": "", "props": "NCP"}[family]:
        indices[slot] = rng.integers(0, POOL_SIZES[slot], size=count)
    return count, min(questions, count), indices


def draw_problem(family, rng, multiplier, strict, pools):
    draw_words = draw_strict_words if strict else draw_published_words
    count, questions, indices = draw_words(family, rng, multiplier)
    items = [{slot: pools[slot][indices[slot][item]] for slot in indices} for item in range(count)]
    if family == "bind":
        ring = rng.permutation(count)
        for position in range(count):
            items[ring[position]]["F"] = items[ring[(position + 1) % count]]["N"]

    has_several_tasks = family == "bind" or (family == "props" and strict)
    task = list(TASKS[family])[rng.integers(0, 3) if has_several_tasks else 0]

    if family == "bind" and strict:
        # There are no jobs, and the sentences are shuffled, but those about places stay in order.
        positions = rng.permutation(3 * count).reshape(3, count).tolist()
        positions[0].sort()
        sentences = [None] * (3 * count)
        for template, template_positions in zip(TEMPLATES["bind"][1:], positions, strict=True):
            for item, position in enumerate(template_positions):
                sentences[position] = (item, template)
    else:
        sentences = [(item, template) for item in range(count) for template in TEMPLATES[family]]
    return Problem(items, sentences, task, asked=rng.permutation(count)[:questions].tolist())


def make_meta(family, problem):
    items = problem.items

    def fill_for_each_item(template):
        return ["".join(item.get(letter, letter) for letter in template) for item in items]

    def asked_words(slot):
        return [items[item][slot] for item in problem.asked]

    meta = {"n_items": len(items), "n_query": len(problem.asked)}
    if family == "bits":
        return meta | {
            "redundancy": 1,
            "n_values": 32,
            "query_keys": asked_words("K"),
            "query_values": asked_words("V"),
            "content_fingerprint": sorted(fill_for_each_item("K=V")),
        }
    if family == "bind":
        person = "N|J|P|C|F" if "J" in items[0] else "N|P|C|F"
        return meta | {
            "task": problem.task,
            "entities": fill_for_each_item("N"),
            "query_index": problem.asked,
            "content_fingerprint": fill_for_each_item(person),
        }
    slot_of_key = {"agent": "N", "color": "C", "object": "O", "place": "P"}
    return meta | {
        "propositions": [{key: item[slot] for key, slot in slot_of_key.items()} for item in items],
        "query_objects": asked_words("O"),
        "content_fingerprint": sorted(fill_for_each_item("O=C@P")),
    }


def prize_bits(problem, answer_slot, answer, strict):
    count = len(problem.items)
    if not strict:
        return len(answer) * (math.log2(count) if problem.task == "who_place" else 5)
    bag = [item[answer_slot] for item in problem.items]
    bits = 0
    for position, word in enumerate(answer):
        if problem.task == HOP:
            bits += math.log2(count - 1 - position)
        else:
            copies_left = bag.count(word) - answer[:position].count(word)
            bits += math.log2((count - position) / max(1, copies_left))
    return bits


def row(family, length, variant, split, seed, index, vocabulary, strict, removed, edit=None):
    """Return one row. `edit` may change its `Problem`, to make a wrong but self-consistent row."""
    tokens, pools = tokens_and_pools(vocabulary, seed)
    stream_code = STRICT_STREAM_CODES[family] if strict else STREAM_CODES[family]
    length_in_seed = 0 if strict and variant == "fixed" else length
    rng = row_rng(seed, stream_code, length_in_seed, split, variant, index)
    problem = draw_problem(family, rng, multiplier_of(length, variant), strict, pools)
    if edit:
        edit(problem)

    items = problem.items
    task = TASKS[family][problem.task]
    answering = problem.asked
    if problem.task == HOP:
        item_of_name = {item["N"]: number for number, item in enumerate(items)}
        answering = [item_of_name[items[item]["F"]] for item in problem.asked]
    query = [*task.opening.split(), *(items[item][task.query_slot] for item in problem.asked)]
    answer = [items[item][task.answer_slot] for item in answering]

    def is_evidence(item, template):
        if not (strict and family == "bind"):
            return item in problem.asked
        if "F" in template:
            return problem.task == HOP and item in problem.asked
        needed_slot = "C" if problem.task == "attr_color" else "P"
        return needed_slot in template and item in answering

    facts = []
    evidence_tokens = 0
    for item, template in problem.sentences:
        facts += [items[item].get(token, token) for token in template.split()]
        if is_evidence(item, template):
            evidence_tokens = len(facts)

    design = f"{family}-strict" if strict else family
    return make_columns(
        row_id=f"{design}/seq{length}/{variant}/{split}/{index:05d}",
        task=problem.task,
        seed=seed,
        facts=[] if removed else facts,
        query=query,
        answer=answer,
        evidence_tokens=evidence_tokens,
        prize_bits=prize_bits(problem, task.answer_slot, answer, strict),
        meta=json.dumps(make_meta(family, problem), sort_keys=True),
        tokens=tokens,
    )
