"""The closed vocabulary, and the language as the tables of ids that kernels read."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.cogito_text_world import language as lang

PAD, BOS = 0, 1
FIRST, SECOND = -1, -2  # in a template: what a sentence is about, and what it says of that
MOST_STEPS = 16
PHRASE_WIDTH = 8  # so that any phrase is copied at one stroke


def entries_of(text: str) -> list[str]:
    """A word brings the space before it."""
    return [part if part in ".?" else f" {part}" for part in re.findall(r"\w+|[.?]", text)]


def _listed() -> list[str]:
    asked = (text for task in lang.TASKS for text in lang.asking(task, 1, 1))
    texts = [*asked, *(text for texts in (*lang.FORMS.values(), *lang.GRAMMAR) for text in texts)]
    texts += [*lang.MOTTO_WORDS, *lang.SPOTS, *lang.ADJECTIVES, *lang.NUMBERS]
    texts += [*lang.SYLLABLES, *map(str.capitalize, lang.SYLLABLES)]
    words = {entry for text in texts for entry in entries_of(text)} - {*entries_of("N M K J P W S")}
    marks = (lang.QUESTION_MARK, lang.ANSWER_MARK)
    # In order, so that candidates sort by their first ids as they do as strings.
    return ["<pad>", "<bos>", *sorted({*words, *lang.SYLLABLES, *lang.ENDINGS, *marks})]


ENTRIES = tuple(_listed())
IDS = {entry: number for number, entry in enumerate(ENTRIES)}


def _template(text: str, slots: str = "") -> list[int]:
    marks = dict(zip(entries_of(" ".join(slots)), (FIRST, SECOND), strict=False))
    return [marks.get(entry) or IDS[entry] for entry in entries_of(text)]


def _table(rows: list[list[int]], width: int = 0) -> Array:
    """Each row ends at its first 0."""
    table = np.zeros((len(rows), width or max(map(len, rows)) + 1), np.int32)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return table


class Tables(NamedTuple):
    words: Array  # a row for each list, in the order of the constants below
    facts: Array  # (kinds, forms, tokens)
    questions: Array  # (tasks, steps, tokens), from the question's mark to the answer's
    phrases: Array  # the grammar's slots, end to end, each with its length in the last place
    slots: Array  # where each slot starts among those, and where the last ends


CAPITALS, INITIALS, SYLLABLES, ENDINGS, MOTTO_WORDS, SPOTS, ADJECTIVES, NUMBERS = range(8)


@cache
def tables() -> Tables:
    spaced = (lang.MOTTO_WORDS, lang.SPOTS, lang.ADJECTIVES, lang.NUMBERS)
    lists = [
        [f" {syllable.capitalize()}" for syllable in lang.SYLLABLES],
        [f" {syllable}" for syllable in lang.SYLLABLES],
        lang.SYLLABLES,
        lang.ENDINGS,
        *([f" {word}" for word in words] for words in spaced),
    ]
    facts = [_template(form, lang.SLOTS[kind]) for kind in lang.FORMS for form in lang.FORMS[kind]]
    opening, closing = IDS[lang.QUESTION_MARK], IDS[lang.ANSWER_MARK]
    questions = [
        [opening, *_template(lang.asking(task, 1, steps)[0], "NS"), closing]
        for task in lang.TASKS
        for steps in range(MOST_STEPS + 1)
    ]
    phrases = _table([_template(text) for slot in lang.GRAMMAR for text in slot], PHRASE_WIDTH)
    phrases[:, -1] = np.count_nonzero(phrases, axis=1)
    return Tables(
        _table([[IDS[entry] for entry in entries] for entries in lists]),
        _table(facts).reshape(len(lang.FORMS), 5, -1),
        _table(questions).reshape(len(lang.TASKS), MOST_STEPS + 1, -1),
        phrases,
        np.cumsum([0, *map(len, lang.GRAMMAR)]),
    )
