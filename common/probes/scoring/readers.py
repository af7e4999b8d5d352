"""What readers who know less than the facts score on one row, exactly.

Each sees the query and the answer so far, guesses as well as it can, and breaks ties at random.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Result(NamedTuple):
    accuracy: float  # the expected share of the answer's tokens that it gets right
    surprisal: float  # bits


def even(choices: Sequence[int]) -> Result:
    """A reader who has this many equal choices for each token."""
    return Result(sum(1 / c for c in choices) / len(choices), sum(map(math.log2, choices)))


def by_counts(bag: Iterable[str], answer: Sequence[str]) -> Result:
    """A reader who knows how often each word occurs, and strikes off those already given."""
    left = Counter(bag)
    total, right, surprisal = left.total(), 0.0, 0.0
    for given, word in enumerate(answer):
        counts = list(left.values())
        right += (left[word] == max(counts)) / counts.count(max(counts))
        surprisal += math.log2((total - given) / left[word])
        left[word] -= 1
    return Result(right / len(answer), surprisal)


class Odds(NamedTuple):
    """How a row's answer came about."""

    answer: Sequence[str]
    bag: Sequence[str]  # the facts' words of the answer's kind
    pool: int
    repeats: bool  # in the published configs
    no_links: Result | None = None


def floors(odds: Odds, prize_bits: float, strict: bool, removed: bool) -> dict[str, float]:
    given, bag = range(len(odds.answer)), by_counts(odds.bag, odds.answer)
    if strict:  # every row holds the same bag, so the blind know it too
        blind, copies = bag, len(odds.bag) // odds.pool
        exact = math.prod((copies - j // odds.pool) / (len(odds.bag) - j) for j in given)
    else:
        blind = even([odds.pool - j * (not odds.repeats) for j in given])
        exact = 2**-blind.surprisal
    found = {"floor": exact}
    for name, result in (("blind", blind), ("bag", bag), ("no_links", odds.no_links)):
        if result:
            accuracy, surprisal = blind if removed else result  # a twin holds nothing to read
            # `prize_bits` is float32, so a reader who recovers nothing may seem to by a rounding.
            gained = prize_bits - surprisal if prize_bits > surprisal * (1 + 1e-6) else 0.0
            found |= {f"{name}_accuracy": accuracy, f"{name}_bits": gained}
    return found
