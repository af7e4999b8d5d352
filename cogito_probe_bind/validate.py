"""Validating a row by collecting each person's facts from its sentences, and answering its query.

Each `np.choose` picks by task, in the order `attr_color`, `who_place`, `hop_friend_place`.
"""

import math

import numpy as np

from synthsets.arrays import Array
from synthsets.probes.validating.columns import Solution
from synthsets.probes.validating.strings import Part, cached_array, json_list, quoted, take
from synthsets.probes.validating.word_facts import ParsedRows, gather
from synthsets.validation import require

# The validator has its own constants, so that a mistake in the generator's cannot hide.
PUBLISHED_PERSON = "N is J . N in P . N color C . N friend F ."
PUBLISHED_PERSON_TOKENS = 16
SENTENCE_TOKENS = 4
KIND_OF_SLOT = {"N": "names", "J": "jobs", "P": "places", "C": "colours"}
STRICT_VERB_OF_SLOT = {"P": "in", "C": "color", "F": "friend"}
STRICT_COLOURS = 16
BITS_PER_WORD = 5


def _parse_shuffled(rows: ParsedRows) -> tuple[dict[str, Array], dict[str, Array]]:
    """Return each slot's words, and where each slot's sentences end, for the people of strict rows.

    The people are in the order of the sentences about their places.
    """
    rule = "each person must have one place, one colour and one friend"
    people = rows.shape.items
    sentences = rows.split_facts(len(STRICT_VERB_OF_SLOT) * people, SENTENCE_TOKENS)
    slots: dict[str, Array] = {}
    sentence_ends = {}
    for slot, verb in STRICT_VERB_OF_SLOT.items():
        has_verb = sentences[:, :, 1] == rows.layout.symbols[verb]
        require(has_verb.sum(axis=1) == people, rule)
        facts = sentences[has_verb].reshape(-1, people, SENTENCE_TOKENS)
        words = rows.parse_facts(facts, f"N {verb} {slot} .")
        names = slots.setdefault("N", words["N"])
        by_person = rows.find_words(names, words["N"], rule)
        slots[slot] = gather(words[slot], by_person)
        sentence_indices = has_verb.nonzero()[1].reshape(-1, people)
        sentence_ends[slot] = gather(SENTENCE_TOKENS * (sentence_indices + 1), by_person)
    return slots, sentence_ends


def _check_ring(friends: Array) -> None:
    people = friends.shape[1]
    # Find the lowest index that each person can reach, looking twice as far ahead each time.
    lowest = np.broadcast_to(np.arange(people), friends.shape)
    ahead = friends
    for _ in range(people.bit_length()):
        lowest = np.minimum(lowest, gather(lowest, ahead))
        ahead = gather(ahead, ahead)
    all_reach_person_zero = ~lowest.any(axis=1)
    is_permutation = (np.sort(friends, axis=1) == np.arange(people)).all(axis=1)
    require(
        is_permutation & all_reach_person_zero, "the friends must form one ring through everyone"
    )


def _prize_bits(rows: ParsedRows) -> Array:
    people, questions, _ = rows.shape
    if not rows.strict:
        bits_per_word = np.choose(rows.task, [BITS_PER_WORD, math.log2(people), BITS_PER_WORD])
        return np.asarray(questions * bits_per_word)
    bits = rows.strict_bits(np.choose(rows.task, [STRICT_COLOURS, people, people]))
    hop_bits = math.log2(math.perm(people - 1, questions))
    return np.asarray(np.choose(rows.task, [bits, bits, hop_bits]))


def _fingerprint(rows: ParsedRows, slots: dict[str, Array], template: str) -> Part:
    """Return the JSON list of people, each of whom is their words joined by bars."""
    parts: list[Part] = []
    for slot in template.split():
        parts += ["|", rows.layout.decode(slots[slot])]
    return json_list(quoted(parts[1:]), rows.shape.items)


def look_up_people(rows: ParsedRows) -> Solution:
    people, questions, _ = rows.shape
    fingerprint_template = "N P C F" if rows.strict else "N J P C F"
    if rows.removed:
        slots = rows.items_in_meta("content_fingerprint", fingerprint_template)
    elif rows.strict:
        slots, sentence_ends = _parse_shuffled(rows)
    else:
        slots = rows.items(PUBLISHED_PERSON)
    kinds = {kind: slots[slot] for slot, kind in KIND_OF_SLOT.items() if slot in slots}
    rows.check_kinds(kinds, distinct=["names", "places"] if rows.strict else list(kinds))

    names = slots["N"]
    places = slots["P"]
    friends = rows.find_words(slots["F"], names, "a friend must be one of the people")
    _check_ring(friends)
    task = rows.task[:, None]
    asked = rows.asked(np.choose(task, [names, places, names]))
    answers = np.choose(task, [slots["C"], names, gather(places, friends)])
    rows.check_answer(gather(answers, asked))

    if not rows.strict:
        evidence = PUBLISHED_PERSON_TOKENS * (asked.max(axis=1) + 1)
    elif rows.removed:  # `meta` does not say how the sentences were shuffled
        sentences = len(STRICT_VERB_OF_SLOT) * people
        evidence = rows.claimed_evidence(SENTENCE_TOKENS, min_facts=questions, max_facts=sentences)
    else:
        hop_ends = np.maximum(sentence_ends["F"], gather(sentence_ends["P"], friends))
        ends = np.choose(task, [sentence_ends["C"], sentence_ends["P"], hop_ends])
        evidence = gather(ends, asked).max(axis=1)
    return rows.solution(
        evidence=evidence,
        prize_bits=_prize_bits(rows),
        content_fingerprint=_fingerprint(rows, slots, fingerprint_template),
        entities=rows.word_list(names),
        query_index=json_list(asked, questions),
        task=quoted(take(cached_array(rows.layout.config.TASKS), rows.task)),
    )
