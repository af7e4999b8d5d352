"""The closed vocabulary, and the language as the tables of token ids that the kernels read."""

import re
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.filler_words import GRAMMAR

PAD = 0
BOS = 1
# In an encoded template, these stand for the two placeholders.
SUBJECT = -1
OBJECT = -2
MAX_STEPS = 16
ENTITY_WIDTH = 4  # the most tokens that a person, a town, a motto or any other entity takes
PHRASE_WIDTH = 8  # A row of eight int32 ids can be copied with one instruction.
# Where each slot of the filler's grammar starts in `Tables.filler_phrases`, and where all end.
SLOT_STARTS = tuple(accumulate(map(len, GRAMMAR), initial=0))


def tokenize(text: str) -> list[str]:
    """Split text into words and marks. A word includes the space before it."""
    return [part if part in ".?" else f" {part}" for part in re.findall(r"\w+|[.?]", text)]


def _list_entries() -> list[str]:
    texts = lang.all_templates()
    for task in lang.TASKS:
        texts += lang.question_and_prefix(task, template_number=1, steps=1)
    for phrases in GRAMMAR:
        texts += phrases
    texts += [*lang.MOTTO_WORDS, *lang.SPOTS, *lang.ADJECTIVES, *lang.NUMBERS]
    texts += [*lang.SYLLABLES, *map(str.capitalize, lang.SYLLABLES)]
    entries = set(tokenize(" ".join(texts)))
    entries -= set(tokenize("N M K J P W S"))  # The placeholder A is also a word, so it stays.
    # These continue a word or start a line, so they have no space before them.
    entries |= {*lang.SYLLABLES, *lang.ENDINGS, lang.QUESTION_MARK, lang.ANSWER_MARK}
    # With sorted entries, candidates sort by their first ids as they do as strings.
    return ["<pad>", "<bos>", *sorted(entries)]


ENTRIES = tuple(_list_entries())
IDS = {entry: token for token, entry in enumerate(ENTRIES)}


def _encode(text: str) -> list[int]:
    return [IDS[entry] for entry in tokenize(text)]


def _encode_template(template: str, subject: str, object_: str) -> list[int]:
    """Encode a template, given the letters of its subject's and its object's placeholders."""
    ids = IDS | {f" {subject}": SUBJECT, f" {object_}": OBJECT}
    return [ids[entry] for entry in tokenize(template)]


def _padded_table(rows: list[list[int]], width: int | None = None) -> Array:
    """Pad rows of ids with zeros. By default even the longest row ends with one."""
    if width is None:
        width = max(map(len, rows)) + 1
    table = np.zeros((len(rows), width), np.int32)
    for index, row in enumerate(rows):
        table[index, : len(row)] = row
    return table


def _phrase_table(phrases: list[list[int]]) -> Array:
    """Pad phrases to `PHRASE_WIDTH`, with each one's length in the last column."""
    table = _padded_table(phrases, PHRASE_WIDTH - 1)
    return np.column_stack([table, np.count_nonzero(table, axis=1)]).astype(np.int32)


def _split_at_placeholders(template: list[int]) -> list[list[int]]:
    first, second = sorted([template.index(SUBJECT), template.index(OBJECT)])
    return [template[:first], template[first + 1 : second], template[second + 1 :]]


# The rows of `Tables.word_lists`. A capital starts a name or a town, an initial starts a kind, and
# the plain syllables continue any of them.
CAPITALS, INITIALS, SYLLABLES, ENDINGS, MOTTO_WORDS, SPOTS, ADJECTIVES, NUMBERS = range(8)


class Tables(NamedTuple):
    word_lists: Array
    # Three rows for each template: the phrases before, between and after its two placeholders.
    fact_phrases: Array
    object_first: Array  # for each template, 1 if its object comes before its subject
    questions: Array  # (tasks, steps, tokens), from QUESTION_MARK to ANSWER_MARK
    filler_phrases: Array  # the phrases of the grammar's slots, one slot after another


def _word_lists() -> Array:
    entry_lists = [
        [f" {syllable.capitalize()}" for syllable in lang.SYLLABLES],
        [f" {syllable}" for syllable in lang.SYLLABLES],
        list(lang.SYLLABLES),
        list(lang.ENDINGS),
    ]
    for words in (lang.MOTTO_WORDS, lang.SPOTS, lang.ADJECTIVES, lang.NUMBERS):
        entry_lists.append([f" {word}" for word in words])
    return _padded_table([[IDS[entry] for entry in entries] for entries in entry_lists])


def _questions() -> Array:
    questions = []
    for task in lang.TASKS:
        for steps in range(MAX_STEPS + 1):
            question, _ = lang.question_and_prefix(task, template_number=1, steps=steps)
            ids = _encode_template(question, "N", "S")
            questions.append([IDS[lang.QUESTION_MARK], *ids, IDS[lang.ANSWER_MARK]])
    return _padded_table(questions).reshape(len(lang.TASKS), MAX_STEPS + 1, -1)


@cache
def tables() -> Tables:
    facts = [
        _encode_template(template, *lang.PLACEHOLDERS[relation])
        for relation, templates in lang.TEMPLATES.items()
        for template in templates
    ]
    fact_phrases = [phrase for fact in facts for phrase in _split_at_placeholders(fact)]
    object_first = [fact.index(OBJECT) < fact.index(SUBJECT) for fact in facts]
    return Tables(
        word_lists=_word_lists(),
        fact_phrases=_phrase_table(fact_phrases),
        object_first=np.array(object_first, np.int64),
        questions=_questions(),
        filler_phrases=_phrase_table([_encode(phrase) for slot in GRAMMAR for phrase in slot]),
    )
