"""The exact expected scores of baselines on one row of a probe whose facts are words.

Each baseline sees the query and the answer so far, guesses as well as it can, and breaks ties at
random. Their names start the floor columns of `score`:

- `blind` sees none of the context.
- `bag` knows how often each word occurs in the facts, but not which words go together.
- `no_links` knows every fact except those that link one item to another.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# `prize_bits` is float32, so rounding could make a baseline that recovers nothing seem to gain.
ROUNDING_TOLERANCE = 1e-6


class BaselineScore(NamedTuple):
    accuracy: float  # the expected share of the answer's tokens that it gets right
    surprisal: float  # of the whole answer, in bits


class Odds(NamedTuple):
    """What the baselines could guess one row's answer from.

    Attributes:
        answer: The words of the answer.
        bag: All the words of the answer's kind in the facts, with their repeats.
        pool: The number of words that those were drawn from.
        no_links: Only for a task that follows links between items: the accuracy and the surprisal
            of a baseline that knows every fact except the links.
    """

    answer: Sequence[str]
    bag: Sequence[str]
    pool: int
    no_links: BaselineScore | None = None


def score_uniform_guess(choices: Sequence[int]) -> BaselineScore:
    """Score a baseline that has `choices[i]` equally likely words for token i of the answer."""
    accuracy = sum(1 / count for count in choices) / len(choices)
    return BaselineScore(accuracy, sum(map(math.log2, choices)))


def score_counting(bag: Iterable[str], answer: Sequence[str]) -> BaselineScore:
    """Score a baseline that guesses the commonest word that the answer has not used up."""
    remaining = Counter(bag)
    total = remaining.total()
    correct = 0.0
    surprisal = 0.0
    for position, word in enumerate(answer):
        counts = list(remaining.values())
        if remaining[word] == max(counts):
            correct += 1 / counts.count(max(counts))
        surprisal += math.log2((total - position) / remaining[word])
        remaining[word] -= 1
    return BaselineScore(correct / len(answer), surprisal)


def _blind_choices(asked: int, pool: int, repeats: bool) -> list[int]:
    """Count the words that each token of the answer could be, in a row that is not strict."""
    if repeats:
        return [pool] * asked
    return [pool - position for position in range(asked)]


def exact_match_floor(items: int, asked: int, pool: int, strict: bool, repeats: bool) -> float:
    """Return the chance that the blind baseline gets a whole answer right."""
    if strict:
        # The best guess names every word of the pool once before it names any word again.
        copies = items // pool
        return math.prod(
            (copies - position // pool) / (items - position) for position in range(asked)
        )
    return math.prod(1 / count for count in _blind_choices(asked, pool, repeats))


def floors(
    odds: Odds, prize_bits: float, strict: bool, removed: bool, repeats: bool
) -> dict[str, float]:
    """Return one row's `floor`, and each baseline's `_accuracy` and `_bits`."""
    asked = len(odds.answer)
    bag = score_counting(odds.bag, odds.answer)
    # Every strict row holds the same words, so there the blind baseline knows their counts too.
    blind = bag if strict else score_uniform_guess(_blind_choices(asked, odds.pool, repeats))
    scores = {"blind": blind, "bag": bag}
    if odds.no_links:
        scores["no_links"] = odds.no_links

    columns = {"floor": exact_match_floor(len(odds.bag), asked, odds.pool, strict, repeats)}
    for name, score in scores.items():
        # A control row has no facts, so there every baseline is blind.
        accuracy, surprisal = blind if removed else score
        recovers_bits = prize_bits > surprisal * (1 + ROUNDING_TOLERANCE)
        columns[f"{name}_accuracy"] = accuracy
        columns[f"{name}_bits"] = prize_bits - surprisal if recovers_bits else 0.0
    return columns
