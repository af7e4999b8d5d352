"""Version 1 of the probes' prompts, which asks for all of a row's answers in one list."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from synthsets.prompting.lists import INTEGER, WORD, read_items

# A word that a list's commas set apart is an item, even if it is no word of the probe's.
_AFTER_A_COMMA = re.compile(r", {0,2}(?:and )?([a-z]{1,40})(?=[,.\n*`}\]]|$)")
_OPENING_A_LIST = re.compile(r"\b([a-z]{1,40})(?=,|$)", re.MULTILINE)
# An answer can be an everyday word. One that runs on into another word is most likely prose.
_OUTSIDE_PROSE = r"\b[a-z]+\b(?! (?!and\b|or\b|then\b)[a-z])"
_JOINING = frozenset(("and", "or", "then", "respectively"))


class Wording(NamedTuple):
    """A probe's part of one prompt."""

    evidence: str
    question: str
    noun: str  # of the things in the reply, in the singular
    answers: Sequence[str]
    floor: float
    # Where the answers are words: all that an answer could be, and those that the question names.
    candidates: Sequence[str] = ()
    labels: Sequence[str] = ()

    @property
    def request(self) -> str:
        count = len(self.answers)
        if count == 1:
            return f"{self.question} Reply with only the {self.noun}."
        return (
            f"{self.question} Reply with only the {count} {self.noun}s, in that order, "
            "separated by commas."
        )

    @property
    def meta(self) -> dict[str, Any]:
        lists = {"answers": self.answers, "candidates": self.candidates, "labels": self.labels}
        return {name: " ".join(words) for name, words in lists.items() if words}


def _read_words(reply: str, answers: Sequence[str], meta: Mapping[str, Any]) -> list[str]:
    text, labels = reply.lower(), set(meta["labels"].split())
    known = set(meta["candidates"].split())
    # A first word such as "Sure," is an item only if the list is too short without it.
    for strangers in (_AFTER_A_COMMA, _OPENING_A_LIST):
        known = (known | set(strangers.findall(text))) - _JOINING.difference(answers)
        for word in (_OUTSIDE_PROSE, WORD):
            if items := read_items(
                reply, word, len(answers), keep=known.__contains__, labels=labels
            ):
                return items
    return []


def grade(reply: str, meta: Mapping[str, Any]) -> float:
    """The share of the asked items that are right, in order; 0 for a list of another length."""
    answers = meta["answers"].split()
    if "candidates" in meta:
        items = _read_words(reply, answers, meta)
    else:
        items = [str(int(item)) for item in read_items(reply, INTEGER, len(answers))]
    return sum(item == answer for item, answer in zip(items, answers, strict=False)) / len(answers)
