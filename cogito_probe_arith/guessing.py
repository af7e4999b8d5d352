"""How much of an answer its query gives away, measured on simulated first expressions."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array, Row
from synthsets.cogito_probe_arith.problems import sample_first_expressions
from synthsets.probes.config import Cell


class Query(NamedTuple):
    """All that a guesser who has not read the first expression knows."""

    strict: bool
    task: str
    asked: tuple[int, ...]
    most_asked: int


def most_asked(strict: bool, cell: Cell) -> int:
    return 4 if strict or cell.multiplier >= 4 else 2


def query_of(row: Row) -> Query:
    strict, numbers = "strict" in row["id"], "".join(row["query"].split()[2:]).split(".")
    most = most_asked(strict, Cell(row["seq_len"], row["variant"]))
    asked = tuple(int(number) for number in numbers if number)
    return Query(strict, row["task"], asked, most)


_simulated = cache(sample_first_expressions)


def _answers(query: Query, samples: int) -> tuple[Array, Array]:
    """Each simulated expression's answer as one number, and its chance of drawing this query."""
    operators, values, closers = _simulated(query.strict, samples)
    if query.task == "eval":
        return values[operators - 1, np.arange(samples)], np.ones(samples)
    if query.task == "match" and not query.strict:
        return closers[0], np.ones(samples)
    asks_as_many = np.minimum(operators, query.most_asked) == len(query.asked)
    possible = np.flatnonzero(asks_as_many & (operators > max(query.asked)))
    table = closers if query.task == "match" else values
    answers, weights = np.zeros(len(possible), np.int64), np.ones(len(possible))
    for drawn, index in enumerate(query.asked):
        answers = answers * 1000 + table[index, possible]
        weights /= operators[possible] - drawn
    return answers, weights


def _distribution(answers: Array, weights: Array) -> tuple[Array, Array]:
    distinct, inverse = np.unique(answers, return_inverse=True)
    return distinct, np.bincount(inverse, weights) / weights.sum()


@lru_cache(maxsize=4096)
def floor(query: Query, samples: int = 100_000) -> float:
    """The exact match of the best guess, which half the samples choose and the other half score."""
    answers, weights = _answers(query, samples)
    distinct, chances = _distribution(answers[::2], weights[::2])
    return float(np.average(answers[1::2] == distinct[chances.argmax()], weights=weights[1::2]))


def entropy(query: Query, samples: int = 1_000_000) -> float:
    """Bits in the answer given the query. On average this plug-in estimate errs low."""
    _, chances = _distribution(*_answers(query, samples))
    return float(-(chances * np.log2(chances)).sum())
