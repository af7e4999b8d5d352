"""Gathers each person's facts from the row's own sentences, and answers the query from them."""

import math

import numpy as np

from synthsets.arrays import Array
from synthsets.probes.validating.frame import Solution
from synthsets.probes.validating.lookup import Reading, at
from synthsets.probes.validating.strings import json_list, quoted, take, texts_of
from synthsets.validation import require

KINDS = {"N": "names", "J": "jobs", "P": "places", "C": "colours"}
SENTENCES = {"P": "in", "C": "color", "F": "friend"}
ONE_EACH = "each person must have one place, one colour and one friend"


def _read_shuffled(rows: Reading) -> tuple[dict[str, Array], dict[str, Array]]:
    """The people, in the order of their places' sentences; and where each slot's sentence ends."""
    people = rows.shape.items
    sentences = rows.facts(3 * people, 4)
    slots, ends = dict[str, Array](), dict[str, Array]()
    for slot, verb in SENTENCES.items():
        chosen = sentences[:, :, 1] == rows.frame.symbols[verb]
        require(chosen.sum(axis=1) == people, ONE_EACH)
        found = rows.parse(sentences[chosen].reshape(-1, people, 4), f"N {verb} {slot} .")
        numbers = rows.find(slots.setdefault("N", found["N"]), found["N"], ONE_EACH)
        slots[slot] = at(found[slot], numbers)
        ends[slot] = at(4 * chosen.nonzero()[1].reshape(-1, people) + 4, numbers)
    return slots, ends


def _check_ring(friends: Array) -> None:
    # Each doubling of the stride spreads the lowest number twice as far along a ring.
    lowest, stride = np.broadcast_to(np.arange(friends.shape[1]), friends.shape), friends
    for _ in range(friends.shape[1].bit_length()):
        lowest, stride = np.minimum(lowest, at(lowest, stride)), at(stride, stride)
    everyone = (np.sort(friends, axis=1) == np.arange(friends.shape[1])).all(axis=1)
    require(everyone & ~lowest.any(axis=1), "the friends must form one ring through everyone")


def look_up_people(rows: Reading) -> Solution:
    (people, questions, _), task = rows.shape, rows.task[:, None]
    fingerprint = "N P C F" if rows.strict else "N J P C F"
    if rows.removed:
        slots = rows.items_in_meta("content_fingerprint", fingerprint)
    elif rows.strict:
        slots, ends = _read_shuffled(rows)
    else:
        slots = rows.items("N is J . N in P . N color C . N friend F .")
    kinds = {kind: slots[slot] for slot, kind in KINDS.items() if slot in slots}
    rows.check_kinds(kinds, distinct=["names", "places"] if rows.strict else list(kinds))
    names, places = slots["N"], slots["P"]
    friends = rows.find(slots["F"], names, "a friend must be one of the people")
    _check_ring(friends)
    asked = rows.asked(np.choose(task, [names, places, names]))
    rows.check_answer(at(np.choose(task, [slots["C"], names, at(places, friends)]), asked))

    if not rows.strict:
        evidence = 16 * asked.max(axis=1) + 16
        bits = questions * np.choose(rows.task, [5, math.log2(people), 5])
    else:
        if rows.removed:
            evidence = rows.claimed_evidence(4, questions, 3 * people)
        else:
            needs = [ends["C"], ends["P"], np.maximum(ends["F"], at(ends["P"], friends))]
            evidence = at(np.choose(task, needs), asked).max(axis=1)
        dealt = rows.strict_bits(np.choose(rows.task, [16, people, people]))
        bits = np.choose(rows.task, [dealt, dealt, math.log2(math.perm(people - 1, questions))])
    spelled = [part for slot in fingerprint.split() for part in ("|", rows.spell(slots[slot]))]
    return rows.solution(
        evidence,
        bits,
        content_fingerprint=json_list(quoted(spelled[1:]), people),
        entities=rows.word_list(names),
        query_index=json_list(asked, questions),
        task=quoted(take(texts_of(rows.frame.config.TASKS), rows.task)),
    )
