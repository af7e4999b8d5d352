"""Draws people, a ring of friends, and a question about them."""

import math

import numpy as np

from synthsets.arrays import Array
from synthsets.probes.generating.deal import Deal, Json, json_list, origins, pick
from synthsets.probes.generating.render import Problems

COLOUR, WHO, HOP = range(3)
IN_SENTENCE, COLOUR_SENTENCE, FRIEND_SENTENCE = range(3)
# By task: the sentence about the one who is asked about, and the one that holds the answer.
FIRST_NEEDED = np.array([COLOUR_SENTENCE, IN_SENTENCE, FRIEND_SENTENCE])
LAST_NEEDED = np.array([COLOUR_SENTENCE, IN_SENTENCE, IN_SENTENCE])


def _prize_bits(deal: Deal, task: Array, answer: Array) -> Array:
    people, questions, _ = deal.shape
    if not deal.strict:
        return np.where(task == WHO, questions * math.log2(people), 5 * questions)
    copies = np.where(task == COLOUR, people // 16, 1)[:, None]
    without_links = np.log2(people - 1 - np.arange(questions)).sum()
    return np.where(task == HOP, without_links, deal.surprisal(answer, copies))


def _shuffled(sentences: Array, places: Array) -> Array:
    """(rows, people, 12) tokens, with each sentence at its place among (rows, 3, people)."""
    whole = sentences.view(np.int64).transpose(0, 2, 1)  # a sentence's four codes, as one number
    shuffled = np.empty((len(whole), whole[0].size), np.int64)
    shuffled.ravel()[(places + origins(shuffled)[:, None]).ravel()] = whole.ravel()
    return shuffled.view(sentences.dtype)


def deal_people(deal: Deal) -> Problems:
    people = deal.shape.items
    names, colours, places = map(
        deal.evenly if deal.strict else deal.distinct, ("names", "colours", "places")
    )
    jobs = [] if deal.strict else [deal.distinct("jobs")]
    ring = deal.order()
    friends = np.empty_like(ring)
    friends.ravel()[ring.take(np.arange(-1, people - 1), axis=1) + origins(ring)] = ring
    task = deal.task(3)
    slots = {"N": names, "P": places, "C": colours, "F": pick(names, friends)}
    if deal.strict:
        order = deal.streams.permutation(3 * people).reshape(-1, 3, people)
        order[:, IN_SENTENCE].sort(axis=1)  # so that a reader can number the people as we do
        facts = _shuffled(deal.write("N in P . N color C . N friend F .", **slots), order)
    else:
        facts = deal.write("N is J . N in P . N color C . N friend F .", J=jobs[0], **slots)
    asked, by_task = deal.asked().copy(), task[:, None]
    holders = np.where(by_task == HOP, pick(friends, asked), asked)  # of the answers
    # Each task's answers, in the tasks' order.
    words = np.concatenate([colours, names, places], axis=1)
    query = pick(words, asked + people * np.where(by_task == WHO, 2, 1))
    answer = pick(words, holders + people * by_task)
    if deal.strict:
        flat = order.reshape(len(order), -1)
        first, last = (
            pick(flat, asked + people * FIRST_NEEDED[by_task]),
            pick(flat, holders + people * LAST_NEEDED[by_task]),
        )
        evidence = 4 * (np.maximum(first, last).max(axis=1) + 1)
    else:
        evidence = 16 * (asked.max(axis=1) + 1)

    def meta() -> dict[str, Json | int]:
        person, codes = (names, *jobs, places, colours, slots["F"]), deal.words.codes
        return {
            "content_fingerprint": json_list(f'"{"|".join("#" * len(person))}"', *person),
            "entities": json_list('"#"', names),
            "query_index": json_list("#", codes["0"] + asked),
            "task": Json('"#"', codes["attr_color"] + by_task),
        }

    return deal.problems(
        facts, task, query, answer, evidence, lambda: _prize_bits(deal, task, answer), meta
    )
