"""Parses a row's text with the templates, solves it, and checks the other columns against that."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, Row, contiguous, dense, list_offsets
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.config import CogitoTextWorldConfig
from synthsets.cogito_text_world.solve import Fact, solve
from synthsets.cogito_text_world.tokens import BOS, IDS
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.rng.splitmix import GOLDEN, mix64
from synthsets.validation import (
    check_each_row,
    require,
    require_equal,
    require_in_row,
    require_shape,
)


def _any_of(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


_SYLLABLE = _any_of(lang.SYLLABLES)
_CAPITAL = _any_of(syllable.capitalize() for syllable in lang.SYLLABLES)
NAME = _CAPITAL + _SYLLABLE + _SYLLABLE
KIND = _SYLLABLE * lang.SYLLABLES_PER_NAME
TOWN = _CAPITAL + _SYLLABLE + _any_of(lang.ENDINGS)
MOTTO = " ".join([_any_of(lang.MOTTO_WORDS)] * lang.WORDS_PER_MOTTO)
SPOT = _any_of(lang.SPOTS)
ADJECTIVE = _any_of(lang.ADJECTIVES)

# What each placeholder may hold.
EXACT_PATTERNS = {
    "N": NAME,
    "M": NAME,
    "K": KIND,
    "J": KIND,
    "P": TOWN,
    "W": MOTTO,
    "S": SPOT,
    "A": ADJECTIVE,
}
# These look only at a word's shape. That is enough to find the facts, and far quicker.
LOOSE_PATTERNS = EXACT_PATTERNS | {
    "N": "[A-Z][a-z]{5}",
    "M": "[A-Z][a-z]{5}",
    "K": "[a-z]{6}",
    "J": "[a-z]{6}",
    "P": "[A-Z][a-z]{6,}",
    "W": "[a-z]+(?: [a-z]+){3}",
}
# Any fact, without its full stop.
ANY_FACT = _any_of(lang.fill_template(text[:-1], LOOSE_PATTERNS) for text in lang.all_templates())
# The answer of any other task is a town.
ANSWER_PATTERNS = {"quote": MOTTO, "count": _any_of(lang.NUMBERS), "deduce": ADJECTIVE}
NAME_BITS = 20  # enough for the number of any name

# The columns that `_check_row` reads, one row at a time.
ROW_COLUMNS = [
    "id",
    "task",
    "world",
    "cast",
    "steps",
    "form",
    "question",
    "prefix",
    "answer",
    "candidates",
    "candidate_ids",
    "floor",
    "depth",
]


@cache
def _compile_template(template: str) -> re.Pattern[str]:
    groups = {letter: f"(?P<{letter}>{pattern})" for letter, pattern in EXACT_PATTERNS.items()}
    return re.compile(lang.fill_template(re.escape(template), groups))


def _parse_fact(number: int, sentence: str, template_number: int) -> Fact:
    for relation, (subject, object_) in lang.PLACEHOLDERS.items():
        pattern = _compile_template(lang.TEMPLATES[relation][template_number - 1])
        if match := pattern.fullmatch(f"{sentence}."):
            return Fact(number, relation, match[subject], match[object_])
    raise ValueError(f"every fact must use template {template_number}, unlike {sentence!r}")


def _first_token(candidate: str) -> int:
    is_town = candidate[0].isupper()
    return IDS[f" {candidate[:2] if is_town else candidate.split()[0]}"]


def _check_candidates(row: Row) -> None:
    candidates = row["candidates"]
    task = row["task"]
    if task == "count":
        count = len(lang.NUMBERS)
    elif task == "latest":
        count = max(row["cast"], row["steps"] + 1)
    else:
        count = row["cast"]
    require_in_row(
        len(candidates) == count and row["answer"] in candidates, f"candidates must be {count}"
    )
    pattern = re.compile(ANSWER_PATTERNS.get(task, TOWN))
    for candidate in candidates:
        require_in_row(pattern.fullmatch(candidate), f"no candidate of {task} can be {candidate!r}")
        words = candidate.split()
        require_in_row(len(set(words)) == len(words), "a motto's words must differ")
    first_tokens = [_first_token(candidate) for candidate in candidates]
    require_in_row(
        row["candidate_ids"] == first_tokens, "candidate_ids must be the candidates' first tokens"
    )
    is_increasing = first_tokens == sorted(set(first_tokens))
    require_in_row(is_increasing, "candidates must be sorted, and differ in their first token")


def _check_settings(config: CogitoTextWorldConfig, row: Row) -> None:
    """Check the columns that say which row this is, and how hard it is."""
    shape = config.shape
    task = row["task"]
    require_in_row(
        task in shape.difficulties, f"task must be one of {', '.join(shape.difficulties)}"
    )
    ids = [
        f"{shape.set_name}/seq{shape.length}/{task}/{split}/{row['world']}"
        for split in config.listed_splits
    ]
    require_in_row(row["world"] >= 0 and row["id"] in ids, f"id must be as {ids[0]}")
    for name, (low, high) in shape.difficulties[task]._asdict().items():
        require_in_row(low <= row[name] <= high, f"{name} must be from {low} to {high}")
    numbers = shape.template_numbers
    require_in_row(row["form"] in numbers, f"form must be from {numbers[0]} to {numbers[-1]}")
    require_in_row(row["floor"] == 1 / row["cast"], "floor must be 1 / cast")
    require_in_row(0 <= row["depth"] < 1, "depth must be from 0 to 1")


def _check_row(config: CogitoTextWorldConfig, row: Row) -> None:
    """Check one row, to which `check_rows` has added `facts` and `people_named`."""
    _check_settings(config, row)
    question, prefix = lang.question_and_prefix(row["task"], row["form"], row["steps"])
    match = _compile_template(question).fullmatch(row["question"])
    if not match:
        raise ValueError(f"question must be as {question!r}")
    question_words = match.groupdict()
    expected_prefix = lang.fill_template(prefix, question_words)
    require_in_row(row["prefix"] == expected_prefix, f"prefix must be as {prefix!r}")
    _check_candidates(row)
    require_in_row(row["people_named"] <= row["cast"], "the text may name no one but its cast")
    if config.evidence == "removed":
        require_in_row(not row["facts"], "with the evidence removed, the text must hold no fact")
        return

    facts = [_parse_fact(number, text, row["form"]) for number, text in enumerate(row["facts"])]
    solution = solve(row["task"], facts, row["cast"], row["steps"], question_words.get("S"))
    person = question_words["N"]
    require_in_row(
        solution.answers.get(person) == row["answer"], "answer must be what the facts say"
    )
    require_in_row(
        solution.candidates == row["candidates"], "candidates must be those in the facts"
    )
    earliest = min(fact.number for fact in solution.evidence[person])
    is_in_its_share = earliest / len(facts) <= row["depth"] <= (earliest + 1) / len(facts)
    require_in_row(is_in_its_share, "depth must be the position of the earliest evidence")


@lru_cache(maxsize=4)
def _vocabulary_tables(entries: tuple[str, ...]) -> tuple[pa.Array, Array]:
    """Return each token's text, and the index of the syllable that it spells (or -1)."""
    index_of_syllable = {syllable: index for index, syllable in enumerate(lang.SYLLABLES)}
    syllables = [index_of_syllable.get(entry.strip().lower(), -1) for entry in entries]
    return pa.array(entries), np.array(syllables)


def _check_and_count_names(ids: Array, syllable_of_token: Array, is_test_set: bool) -> Array:
    """Check that only the test sets use reserved names, and count the people in each row."""
    # A name or a kind is any token that two inner syllables follow.
    is_inner_token = np.zeros(len(syllable_of_token), bool)
    is_inner_token[[IDS[syllable] for syllable in lang.SYLLABLES]] = True
    is_inner = is_inner_token[ids]
    rows, starts = np.nonzero(is_inner[:, 1:-1] & is_inner[:, 2:])
    first, second, third = (syllable_of_token[ids[rows, starts + offset]] for offset in range(3))
    names = (first * len(lang.SYLLABLES) + second) * len(lang.SYLLABLES) + third

    hashes = mix64((names + 1).astype(np.uint64) * np.uint64(GOLDEN))
    is_reserved = hashes % lang.RESERVED_ONE_IN == 0
    is_wrong = (is_reserved != is_test_set) | (first < 0)
    status = "reserved" if is_test_set else "not reserved"
    rule = f"every name and kind must be one that is {status} for the test sets"
    require(np.bincount(rows, is_wrong, len(ids)) == 0, rule)

    capitals = [IDS[f" {syllable.capitalize()}"] for syllable in lang.SYLLABLES]
    is_person = np.isin(ids[rows, starts], capitals)
    row_and_name = np.unique((rows[is_person] << NAME_BITS) | names[is_person])
    return np.bincount(row_and_name >> NAME_BITS, minlength=len(ids))


def _extract_facts(documents: pa.Array) -> pa.Array:
    """Return each row's facts without their full stops, and check that its filler states none."""
    # These marks end a story's sentences too. A fact never has one, so they can stay in place.
    for mark in "?!":
        documents = pc.replace_substring(documents, mark, f"{mark}.")
    sentence_lists = pc.split_pattern(pc.ascii_rtrim(documents, "."), ". ")
    sentences = sentence_lists.flatten()
    rows = sentence_lists.value_parent_indices().to_numpy()

    def matches(pattern: str) -> Array:
        return np.asarray(pc.match_substring_regex(sentences, pattern))

    is_fact = matches(f"^{ANY_FACT}$")
    has_name = matches(rf"\b{NAME}\b")
    has_value = matches(rf"\b{_any_of([TOWN, SPOT, ADJECTIVE])}\b")
    rule = "no filler sentence may hold a name with a place, a spot or an adjective"
    require(np.bincount(rows, has_name & has_value & ~is_fact, len(documents)) == 0, rule)
    offsets = list_offsets(np.bincount(rows[is_fact], minlength=len(documents)))
    return pa.ListArray.from_arrays(offsets, sentences.filter(is_fact))


def _check_text(table: pa.Table, ids: Array, token_texts: pa.Array) -> pa.Array:
    """Check `text` against the ids, the question and the answer. Return it without those two."""
    count, length = ids.shape
    offsets = list_offsets(np.full(count, length - 1))
    pieces = pa.ListArray.from_arrays(offsets, token_texts.take(ids[:, 1:].ravel()))
    text = contiguous(table["text"])
    # The last argument of `binary_join_element_wise` is the separator.
    spaced_text = pc.binary_join_element_wise(" ", text, "")
    require(pc.equal(pc.binary_join(pieces, ""), spaced_text), "text must spell input_ids")

    halves = pc.split_pattern(text, f"{lang.QUESTION_MARK} ", max_splits=1)
    require(halves.value_lengths().to_numpy() == 2, "text must end with a question")
    ending = pc.binary_join_element_wise(
        table["question"], f"{lang.ANSWER_MARK} ", table["answer"], ".", ""
    )
    has_ending = pc.equal(pc.list_element(halves, 1), ending)
    require(has_ending, "text must end with the question and the answer")
    return pc.list_element(halves, 0)


def _check_labels(table: pa.Table, ids: Array) -> None:
    length = ids.shape[1]
    answer_starts = (ids == IDS[lang.ANSWER_MARK]).argmax(axis=1) + 1
    require_equal("answer_start", table["answer_start"], answer_starts)
    expected = np.where(np.arange(length) >= answer_starts[:, None], ids, IGNORED_LABEL)
    is_right = (dense(table["labels"], length) == expected).all(axis=1)
    require(is_right, "labels must be the answer, and -100 outside it")


def check_rows(config: CogitoTextWorldConfig, entries: tuple[str, ...], table: pa.Table) -> None:
    """Raise `InvalidRow` for a wrong row. `entries` is the vocabulary."""
    length = config.shape.length
    require_equal("seq_len", table["seq_len"], length)
    require_equal("evidence", table["evidence"], config.evidence)
    require_equal("ask", table["ask"], config.ask)
    require_shape(table, "input_ids", length)
    require_shape(table, "labels", length)
    ids = dense(table["input_ids"], length)
    are_words = (ids[:, 1:].min(axis=1) > BOS) & (ids.max(axis=1) < len(entries))
    rule = "input_ids must be BOS, and then the vocabulary's words"
    require((ids[:, 0] == BOS) & are_words, rule)

    token_texts, syllable_of_token = _vocabulary_tables(entries)
    documents = _check_text(table, ids, token_texts)
    _check_labels(table, ids)
    facts = _extract_facts(documents)
    people_named = _check_and_count_names(ids, syllable_of_token, config.shape.is_test_set)
    rows = table.select(ROW_COLUMNS)
    rows = rows.append_column("facts", facts).append_column("people_named", [people_named])
    check_each_row(rows.to_pylist(), partial(_check_row, config))
