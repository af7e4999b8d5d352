"""Sampling people, a ring of friends through them, and a question about them."""

import math

import numpy as np

from synthsets.arrays import Array
from synthsets.jit import kernel
from synthsets.probes.generating.render import CODE_DTYPE, Problems
from synthsets.probes.generating.sampler import JsonTemplate, Sampler, json_list, pick

# The tasks, in the order of the config's `TASKS`.
COLOUR, WHO, HOP = range(3)
TASK_COUNT = 3
BITS_PER_WORD = 5  # a published row's colour or place is one of 32

PUBLISHED_PERSON = "N is J . N in P . N color C . N friend F ."
PUBLISHED_PERSON_TOKENS = len(PUBLISHED_PERSON.split())
PLACE_SENTENCE, COLOUR_SENTENCE, FRIEND_SENTENCE = range(3)
STRICT_SENTENCES = 3
SENTENCE_TOKENS = 4
# For each task, the sentence that is needed about the asked person, and the sentence that holds the
# answer. They differ only for the hop.
QUERY_SENTENCE = np.array([COLOUR_SENTENCE, PLACE_SENTENCE, FRIEND_SENTENCE])
ANSWER_SENTENCE = np.array([COLOUR_SENTENCE, PLACE_SENTENCE, PLACE_SENTENCE])


@kernel
def _link_rings(rings: Array, friends: Array) -> None:
    for row in range(len(rings)):
        previous = rings[row, -1]
        for person in rings[row]:
            friends[row, previous] = person
            previous = person


def _draw_friends(sampler: Sampler) -> Array:
    """Return the index of each person's friend, who is the next person in a random ring."""
    rings = sampler.order()
    friends = np.empty_like(rings)
    _link_rings(rings, friends)
    return friends


def _draw_sentence_positions(sampler: Sampler) -> Array:
    """Return where each sentence of a strict row goes, as (rows, sentences, people)."""
    people = sampler.shape.items
    order = sampler.streams.permutation(STRICT_SENTENCES * people)
    positions = order.reshape(-1, STRICT_SENTENCES, people)
    # Keep the sentences about places in order, so that the text shows how people are numbered.
    positions[:, PLACE_SENTENCE].sort(axis=1)
    return positions


@kernel
def _write_strict_facts(
    symbols: tuple[int, ...], slots: tuple[Array, ...], positions: Array, facts: Array
) -> None:
    """Write "N in P .", "N color C ." and "N friend F ." for each person, at their positions."""
    stop = symbols[STRICT_SENTENCES]
    names = slots[STRICT_SENTENCES]
    for kind in range(STRICT_SENTENCES):
        verb = symbols[kind]
        objects = slots[kind]
        for row in range(len(facts)):
            for person in range(names.shape[1]):
                position = np.uint64(positions[row, kind, person])
                facts[row, position, 0] = names[row, person]
                facts[row, position, 1] = verb
                facts[row, position, 2] = objects[row, person]
                facts[row, position, 3] = stop


def _strict_facts(sampler: Sampler, slots: dict[str, Array], positions: Array) -> Array:
    symbols = tuple(sampler.words.codes[symbol] for symbol in ("in", "color", "friend", "."))
    facts = np.empty((len(positions), positions[0].size, SENTENCE_TOKENS), CODE_DTYPE)
    _write_strict_facts(symbols, tuple(slots[slot] for slot in "PCFN"), positions, facts)
    return facts


@kernel
def _count_strict_evidence(
    positions: Array, tasks: Array, asked: Array, answering: Array, evidence: Array
) -> None:
    """Count the tokens up to the end of the last sentence that each row's answer needs."""
    for row in range(len(positions)):
        last = 0
        for index in range(asked.shape[1]):
            last = max(last, positions[row, QUERY_SENTENCE[tasks[row]], asked[row, index]])
            last = max(last, positions[row, ANSWER_SENTENCE[tasks[row]], answering[row, index]])
        evidence[row] = SENTENCE_TOKENS * (last + 1)


def _prize_bits(sampler: Sampler, task: Array, answer: Array) -> Array:
    people, questions, pools = sampler.shape
    if not sampler.strict:
        return np.where(task == WHO, questions * math.log2(people), BITS_PER_WORD * questions)
    copies = np.where(task == COLOUR, people // pools["colours"], 1)[:, None]
    # The strongest baseline for the hop knows where everyone lives, but no friendships.
    hop_bits = np.log2(people - 1 - np.arange(questions)).sum()
    return np.where(task == HOP, hop_bits, sampler.surprisal(answer, copies))


def sample_people(sampler: Sampler) -> Problems:
    people = sampler.shape.items
    draw = sampler.evenly if sampler.strict else sampler.distinct
    names = draw("names")
    colours = draw("colours")
    places = draw("places")
    slots = {"N": names, "P": places, "C": colours}
    if not sampler.strict:
        slots["J"] = draw("jobs")
    friends = _draw_friends(sampler)
    slots["F"] = pick(names, friends)
    task = sampler.task(TASK_COUNT)
    if sampler.strict:
        positions = _draw_sentence_positions(sampler)
    asked = sampler.asked().copy()  # it is used often, and a contiguous copy is faster

    # The people whose words answer the query: the asked people, or for the hop their friends.
    row_task = task[:, None]
    answering = np.where(row_task == HOP, pick(friends, asked), asked)
    # Block t of these words holds the answers of task t. A query names places or else names.
    words = np.concatenate([colours, names, places], axis=1)
    names_start = people
    places_start = 2 * people
    query = pick(words, asked + np.where(row_task == WHO, places_start, names_start))
    answer = pick(words, answering + people * row_task)

    if sampler.strict:
        facts = _strict_facts(sampler, slots, positions)
        evidence = np.empty(len(task), np.int64)
        _count_strict_evidence(positions, task, asked, answering, evidence)
    else:
        facts = sampler.write(PUBLISHED_PERSON, **slots)
        evidence = PUBLISHED_PERSON_TOKENS * (asked.max(axis=1) + 1)

    def meta() -> dict[str, JsonTemplate | int]:
        person = [slots[slot] for slot in "NJPCF" if slot in slots]
        person_json = '"' + "|".join("#" * len(person)) + '"'
        # The numbers have consecutive codes, and so do the tasks' names.
        codes = sampler.words.codes
        return {
            "content_fingerprint": json_list(person_json, *person),
            "entities": json_list('"#"', names),
            "query_index": json_list("#", codes["0"] + asked),
            "task": JsonTemplate('"#"', codes["attr_color"] + row_task),
        }

    return sampler.problems(
        facts=facts,
        task=task,
        query=query,
        answer=answer,
        evidence=evidence,
        prize_bits=lambda: _prize_bits(sampler, task, answer),
        meta=meta,
    )
