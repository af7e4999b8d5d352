"""Which of a row's questions a prompt asks, and what counting the facts' words then earns."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import comb

import numpy as np

from synthsets.seeds import derive


def choose_question(answers: Sequence[str], counts: Counter[str], seed: int) -> int:
    """Return which of a row's answers to ask for. `counts` has each word's count in the facts.

    A baseline can count the words too. So, where it can be, the chosen answer is not one of the
    commonest words, and each of the other answers is equally likely.
    """
    max_count = max(counts.values())
    candidates = {word for word, count in counts.items() if count < max_count} or set(counts)
    eligible = list(dict.fromkeys(word for word in answers if word in candidates) or answers)
    return answers.index(eligible[derive("asked", seed) % len(eligible)])


@lru_cache(maxsize=4096)
def counting_floor(counts: tuple[int, ...], questions: int) -> float:
    """Return the chance that `choose_question` picks the likeliest word, given only the counts.

    The row's answers are the words of so many facts, drawn at random. A word with a higher count is
    more often among them, so the likeliest is nearly always the commonest of the candidates.
    """
    max_count = max(counts)
    candidates = sorted(count for count in counts if count < max_count)
    if not candidates:
        return 1 / len(counts)
    *other_counts, best_count = candidates
    commonest_words = len(counts) - len(candidates)

    # ways[k, i] counts the sets of i facts that hold k of the other candidates, but not the best.
    ways = np.zeros((len(candidates), questions + 1))
    ways[0] = [float(comb(commonest_words * max_count, facts)) for facts in range(questions + 1)]
    no_candidate = ways[0, questions]
    for count in other_counts:
        before = ways.copy()
        for facts in range(1, min(count, questions) + 1):
            ways[1:, facts:] += comb(count, facts) * before[:-1, :-facts]

    # Add the best candidate's facts. It is then chosen one time in k + 1.
    best_is_chosen = 0.0
    for facts in range(1, min(best_count, questions) + 1):
        by_others = comb(best_count, facts) * ways[:, questions - facts]
        best_is_chosen += (by_others / np.arange(1, len(candidates) + 1)).sum()
    return float(max(best_is_chosen, no_candidate / commonest_words) / comb(sum(counts), questions))
