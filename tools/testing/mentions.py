"""Baselines that go by where and how often a prompt mentions each choice, whatever it asks."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from functools import lru_cache

from synthsets.arrays import Row
from synthsets.testing.cases import Baseline
from synthsets.testing.ranker import Candidates

WORD = r"-?\w+"
NEIGHBOUR_CHARACTERS = 24
DEPTH_BINS = 10


def question_without_names(row: Row) -> str:
    """Drop the capitalized words, so that questions that differ only by a name count as one."""
    question = row["prompt"].rpartition("Question:")[2]
    return re.sub(r"[A-Z]\w+", "", question)


# Several baselines in turn ask about the same row.
@lru_cache(maxsize=1)
def _find_choices(text: str, choices: frozenset[str]) -> list[re.Match[str]]:
    if any(" " in choice for choice in choices):
        longest_first = sorted(choices, key=len, reverse=True)
        return list(re.finditer("|".join(map(re.escape, longest_first)), text))
    return [word for word in re.finditer(WORD, text) if word[0] in choices]


def _matches(row: Row) -> list[re.Match[str]]:
    return _find_choices(row["prompt"].rpartition("Question:")[0], frozenset(row["choices"]))


def _mentions(row: Row) -> list[str]:
    """Return each mention of a choice before the question, in order, or else one empty answer."""
    return [match[0] for match in _matches(row)] or [""]


def _choice_by_frequency(row: Row, rank: int) -> str:
    """Return the first choice with the highest count (rank 0), the next (1), or the lowest (-1)."""
    counts = Counter(_mentions(row))
    distinct_counts = sorted(set(counts.values()), reverse=True)
    wanted_count = distinct_counts[min(rank, len(distinct_counts) - 1)]
    return next(choice for choice, count in counts.items() if count == wanted_count)


# The baselines for any prompt that has choices. The cards show their names.
CHOICE_BASELINES: dict[str, Baseline] = {
    "the choice that the text mentions most often": lambda row: _choice_by_frequency(row, 0),
    "the choice that the text mentions second most often": lambda row: _choice_by_frequency(row, 1),
    "the choice that the text mentions least often": lambda row: _choice_by_frequency(row, -1),
    "the choice that the text mentions first": lambda row: _mentions(row)[0],
    "the choice that the text mentions last": lambda row: _mentions(row)[-1],
}


def _neighbours(match: re.Match[str]) -> tuple[str, str]:
    """Return the word or mark before a mention, and the one after it."""
    before = match.string[max(0, match.start() - NEIGHBOUR_CHARACTERS) : match.start()]
    after = match.string[match.end() : match.end() + NEIGHBOUR_CHARACTERS]
    return "".join(before.split()[-1:]), "".join(after.split()[:1])


def choice_features(row: Row) -> Candidates:
    """Describe each choice by itself and by its mentions, but not by what the question names."""
    matches = _matches(row)
    counts = Counter(match[0] for match in matches)
    distinct_counts = sorted(set(counts.values()), reverse=True)
    question = question_without_names(row)
    question_words = re.findall(WORD, row["prompt"].rpartition("Question:")[2])

    mention_features = defaultdict[str, list[Hashable]](list)
    for number, match in enumerate(matches):
        before, after = _neighbours(match)
        mention_features[match[0]] += [
            ("mention", number),
            ("mention from the end", len(matches) - number),
            ("depth", DEPTH_BINS * match.start() // len(match.string)),
            ("before", before),
            ("after", after),
            ("rank of the count", distinct_counts.index(counts[match[0]])),
        ]
    return {
        choice: [
            ("choice", choice),
            ("choice for the question", choice, question),
            ("place among the choices", place),
            ("is in the question", choice in question_words),
            ("count", counts[choice]),
            *mention_features[choice],
        ]
        for place, choice in enumerate(row["choices"])
    }
