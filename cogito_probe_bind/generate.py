"""Sampling people, a ring of friends through them, and a question about them."""

import math

import numpy as np

from synthsets.arrays import Array
from synthsets.probes.generating.render import Problems
from synthsets.probes.generating.sampler import JsonTemplate, Sampler, json_list, pick, row_offsets

# The tasks, in the order of the config's `TASKS`.
COLOUR, WHO, HOP = range(3)
TASK_COUNT = 3
BITS_PER_WORD = 5  # a published row's colour or place is one of 32

PUBLISHED_PERSON = "N is J . N in P . N color C . N friend F ."
PUBLISHED_PERSON_TOKENS = len(PUBLISHED_PERSON.split())
STRICT_PERSON = "N in P . N color C . N friend F ."
PLACE_SENTENCE, COLOUR_SENTENCE, FRIEND_SENTENCE = range(3)
STRICT_SENTENCES = 3
SENTENCE_TOKENS = 4
# For each task, the sentence that is needed about the asked person, and the sentence that holds the
# answer. They differ only for the hop.
QUERY_SENTENCE = np.array([COLOUR_SENTENCE, PLACE_SENTENCE, FRIEND_SENTENCE])
ANSWER_SENTENCE = np.array([COLOUR_SENTENCE, PLACE_SENTENCE, PLACE_SENTENCE])


def _draw_friends(sampler: Sampler) -> Array:
    """Return the index of each person's friend, who is the next person in a random ring."""
    ring = sampler.order()
    previous = ring.take(np.arange(-1, sampler.shape.items - 1), axis=1)
    friends = np.empty_like(ring)
    friends.ravel()[previous + row_offsets(ring)] = ring
    return friends


def _draw_sentence_positions(sampler: Sampler) -> Array:
    """Return where each sentence of a strict row goes, as (rows, sentences, people)."""
    people = sampler.shape.items
    order = sampler.streams.permutation(STRICT_SENTENCES * people)
    positions = order.reshape(-1, STRICT_SENTENCES, people)
    # Keep the sentences about places in order, so that the text shows how people are numbered.
    positions[:, PLACE_SENTENCE].sort(axis=1)
    return positions


def _move_sentences(facts: Array, positions: Array) -> Array:
    """Move each sentence of the (rows, people, tokens) facts to its position in the row."""
    # A sentence is four int16 codes, so it can be moved as one int64.
    sentences = facts.view(np.int64).transpose(0, 2, 1)
    moved = np.empty((len(sentences), sentences[0].size), np.int64)
    moved.ravel()[(positions + row_offsets(moved)[:, None]).ravel()] = sentences.ravel()
    return moved.view(facts.dtype)


def _strict_evidence(positions: Array, task: Array, asked: Array, answering: Array) -> Array:
    """Count the tokens up to the end of the last sentence that the answer needs."""
    people = positions.shape[2]
    flat = positions.reshape(len(positions), -1)
    query_positions = pick(flat, asked + people * QUERY_SENTENCE[task[:, None]])
    answer_positions = pick(flat, answering + people * ANSWER_SENTENCE[task[:, None]])
    last_position = np.maximum(query_positions, answer_positions).max(axis=1)
    return np.asarray(SENTENCE_TOKENS * (last_position + 1))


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
        facts = _move_sentences(sampler.write(STRICT_PERSON, **slots), positions)
        evidence = _strict_evidence(positions, task, asked, answering)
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
