"""How much of an answer its query gives away, measured on simulated first expressions."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array, Row
from synthsets.cogito_probe_arith.config import MIN_EXPRESSIONS
from synthsets.cogito_probe_arith.problems import (
    LARGE_ROW_EXPRESSIONS,
    MAX_QUESTIONS,
    SMALL_ROW_QUESTIONS,
    sample_first_expressions,
)
from synthsets.probes.config import Bucket

# An answer's numbers are packed into one integer, as digits in this base.
PACKING_BASE = 1000


class Query(NamedTuple):
    """All that a baseline knows if it has not read the first expression."""

    strict: bool
    task: str
    asked: tuple[int, ...]  # the numbers in the query
    max_questions: int  # a query lists this many numbers, unless the expression has fewer nodes


def max_questions_of(strict: bool, bucket: Bucket) -> int:
    if strict or MIN_EXPRESSIONS * bucket.multiplier >= LARGE_ROW_EXPRESSIONS:
        return MAX_QUESTIONS
    return SMALL_ROW_QUESTIONS


def query_of(row: Row) -> Query:
    strict = "strict" in row["id"]
    # A query looks like "Q sub 1 2 . 3 .", which asks for 12 and 3.
    numbers = "".join(row["query"].split()[2:]).split(".")
    asked = tuple(int(number) for number in numbers if number)
    max_questions = max_questions_of(strict, Bucket(row["seq_len"], row["variant"]))
    return Query(strict, row["task"], asked, max_questions)


_simulate = cache(sample_first_expressions)


def _weighted_answers(query: Query, samples: int) -> tuple[Array, Array]:
    """Return each simulated expression's answer as one number, and its chance of this query."""
    operators, values, closers = _simulate(query.strict, samples)
    if query.task == "eval":
        return values[operators - 1, np.arange(samples)], np.ones(samples)
    if query.task == "match" and not query.strict:
        return closers[0], np.ones(samples)

    asks_as_many = np.minimum(operators, query.max_questions) == len(query.asked)
    possible = np.flatnonzero(asks_as_many & (operators > max(query.asked)))
    table = closers if query.task == "match" else values
    answers = np.zeros(len(possible), np.int64)
    weights = np.ones(len(possible))
    for already_drawn, number in enumerate(query.asked):
        answers = answers * PACKING_BASE + table[number, possible]
        weights /= operators[possible] - already_drawn
    return answers, weights


def _distribution(answers: Array, weights: Array) -> tuple[Array, Array]:
    """Return the distinct answers, and their probabilities."""
    distinct, inverse = np.unique(answers, return_inverse=True)
    return distinct, np.bincount(inverse, weights) / weights.sum()


@lru_cache(maxsize=4096)
def floor(query: Query, samples: int = 100_000) -> float:
    """Return the exact match of the best guess. Half the samples choose it, and half score it."""
    answers, weights = _weighted_answers(query, samples)
    distinct, probabilities = _distribution(answers[::2], weights[::2])
    best_guess = distinct[probabilities.argmax()]
    return float(np.average(answers[1::2] == best_guess, weights=weights[1::2]))


@lru_cache(maxsize=4096)
def probability(query: Query, answer: str, samples: int = 100_000) -> float:
    """Return the chance of this answer, such as "1 6 . - 1 0", given only the query."""
    packed = 0
    for number in answer.replace(" ", "").split("."):
        packed = packed * PACKING_BASE + int(number)
    answers, weights = _weighted_answers(query, samples)
    return float(np.average(answers == packed, weights=weights))


def entropy(query: Query, samples: int = 1_000_000) -> float:
    """Return the bits in the answer given the query. On average, this plug-in estimate is low."""
    _, probabilities = _distribution(*_weighted_answers(query, samples))
    return float(-(probabilities * np.log2(probabilities)).sum())
