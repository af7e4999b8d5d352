"""The closed vocabulary, and the language as the tables of ids that kernels read."""

import re
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.filler_words import GRAMMAR

PAD, BOS = 0, 1
FIRST, SECOND = -1, -2  # in a template: what a sentence is about, and what it says of that
MOST_STEPS, FORMS_OF_A_KIND = 16, 5
PHRASE_WIDTH = 8  # so that any phrase is copied at one stroke
SLOT_STARTS = tuple(accumulate(map(len, GRAMMAR), initial=0))  # among the phrases


def entries_of(text: str) -> list[str]:
    """A word brings the space before it."""
    return [part if part in ".?" else f" {part}" for part in re.findall(r"\w+|[.?]", text)]


def _listed() -> list[str]:
    asked = (text for task in lang.TASKS for text in lang.asking(task, 1, 1))
    texts = [*asked, *(text for texts in (*lang.FORMS.values(), *GRAMMAR) for text in texts)]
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


def _phrases(rows: list[list[int]]) -> Array:
    """Each with its length in the last place."""
    table = _table(rows, PHRASE_WIDTH - 1)
    return np.column_stack([table, np.count_nonzero(table, axis=1)]).astype(np.int32)


def _around_things(template: list[int]) -> list[list[int]]:
    first, second = sorted(map(template.index, (FIRST, SECOND)))
    return [template[:first], template[first + 1 : second], template[second + 1 :]]


class Tables(NamedTuple):
    words: Array  # a row for each list, in the order of the constants below
    facts: Array  # for each kind's forms in turn, the phrases before, between and after its things
    turned: Array  # for each of those forms, whether SECOND comes first
    questions: Array  # (tasks, steps, tokens), from the question's mark to the answer's
    phrases: Array  # the grammar's slots, end to end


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
    return Tables(
        _table([[IDS[entry] for entry in entries] for entries in lists]),
        _phrases([phrase for fact in facts for phrase in _around_things(fact)]),
        np.array([fact.index(SECOND) < fact.index(FIRST) for fact in facts], np.int64),
        _table(questions).reshape(len(lang.TASKS), MOST_STEPS + 1, -1),
        _phrases([_template(text) for slot in GRAMMAR for text in slot]),
    )
