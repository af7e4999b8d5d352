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
    no_links: Result | None = None


def exact_floor(items: int, asked: int, pool: int, strict: bool, repeats: bool) -> float:
    """The chance that a blind reader gets a whole answer."""
    if strict:
        return math.prod((items // pool - j // pool) / (items - j) for j in range(asked))
    return math.prod(1 / (pool - j * (not repeats)) for j in range(asked))


def floors(
    odds: Odds, prize_bits: float, strict: bool, removed: bool, repeats: bool
) -> dict[str, float]:
    given, bag = range(len(odds.answer)), by_counts(odds.bag, odds.answer)
    # Every strict row holds the same bag, so the blind know it too.
    blind = bag if strict else even([odds.pool - j * (not repeats) for j in given])
    found = {"floor": exact_floor(len(odds.bag), len(given), odds.pool, strict, repeats)}
    for name, result in (("blind", blind), ("bag", bag), ("no_links", odds.no_links)):
        if result:
            accuracy, surprisal = blind if removed else result  # a twin holds nothing to read
            # `prize_bits` is float32, so a reader who recovers nothing may seem to by a rounding.
            gained = prize_bits - surprisal if prize_bits > surprisal * (1 + 1e-6) else 0.0
            found |= {f"{name}_accuracy": accuracy, f"{name}_bits": gained}
    return found
