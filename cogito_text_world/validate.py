"""Parses a row's text by the forms, solves it, and checks every other column against that."""

import re
from functools import cache, lru_cache, partial
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, Row, contiguous, dense, list_offsets
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.config import CogitoTextWorldConfig
from synthsets.cogito_text_world.solve import Fact, solve
from synthsets.cogito_text_world.tokens import BOS, IDS
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.rng.splitmix import GOLDEN, mixed
from synthsets.validation import check_each_row, need, require, require_equal, require_shape


def _any(words: tuple[str, ...]) -> str:
    return f"(?:{'|'.join(words)})"


_INNER, _MOTTO_WORD = _any(lang.SYLLABLES), _any(lang.MOTTO_WORDS)
_OPENING = _any(tuple(map(str.capitalize, lang.SYLLABLES))) + _INNER
WORDS = {
    **dict.fromkeys("NM", _OPENING + _INNER),
    **dict.fromkeys("KJ", _INNER * 3),
    "P": _OPENING + _any(lang.ENDINGS),
    "W": " ".join([_MOTTO_WORD] * 4),
    "S": _any(lang.SPOTS),
    "A": _any(lang.ADJECTIVES),
}
# By their shape alone, which is enough to find facts by, and far quicker.
SHAPES = WORDS | dict.fromkeys("NM", "[A-Z][a-z]{5}") | dict.fromkeys("KJ", "[a-z]{6}")
SHAPES |= {"P": "[A-Z][a-z]{6,}", "W": "[a-z]+(?: [a-z]+){3}"}
ANY_FACT = _any(tuple(lang.filled(f[:-1], SHAPES) for forms in lang.FORMS.values() for f in forms))
ANSWERS = {"quote": WORDS["W"], "count": _any(lang.NUMBERS), "deduce": WORDS["A"]}
DETAILS = [
    *("id", "task", "world", "cast", "steps", "form", "answer_start", "question", "prefix"),
    *("answer", "candidates", "candidate_ids", "floor", "depth"),
]


@cache
def _pattern(form: str) -> re.Pattern[str]:
    named = {slot: f"(?P<{slot}>{words})" for slot, words in WORDS.items()}
    return re.compile(lang.filled(re.escape(form), named))


def _parsed(sentence: str, form: int) -> Fact:
    for kind, slots in lang.SLOTS.items():
        if match := _pattern(lang.FORMS[kind][form - 1]).fullmatch(f"{sentence}."):
            return kind, match[slots[0]], match[slots[1]]
    raise ValueError(f"every fact must have the form {form}, unlike {sentence!r}")


def _check_candidates(row: Row) -> None:
    candidates, task = row["candidates"], row["task"]
    count = {"count": 11, "latest": max(row["cast"], row["steps"] + 1)}.get(task, row["cast"])
    need(len(candidates) == count and row["answer"] in candidates, f"candidates must be {count}")
    shape = re.compile(ANSWERS.get(task, WORDS["P"]))
    for each in candidates:
        need(shape.fullmatch(each), f"no candidate of {task} can be {each!r}")
        need(len(set(each.split())) == len(each.split()), "a motto's words must differ")
    firsts = [IDS[f" {each[:2] if each[0].isupper() else each.split()[0]}"] for each in candidates]
    need(row["candidate_ids"] == firsts, "candidate_ids must be the candidates' first tokens")
    need(
        firsts == sorted(set(firsts)), "candidates must be sorted, and differ in their first token"
    )


def _check_row(config: CogitoTextWorldConfig, row: Row) -> None:
    shape, (task, cast, steps, form) = (
        config.shape,
        itemgetter("task", "cast", "steps", "form")(row),
    )
    need(task in shape.dials, f"task must be one of {', '.join(shape.dials)}")
    opening, world = f"{shape.set}/seq{shape.length}/{task}", row["world"]
    ids = [f"{opening}/{split}/{world}" for split in config.listed_splits]
    need(world >= 0 and row["id"] in ids, f"id must be as {ids[0]}")
    for name, (low, high) in shape.dials[task]._asdict().items():
        need(low <= row[name] <= high, f"{name} must be from {low} to {high}")
    need(form in shape.forms, f"form must be from {shape.forms[0]} to {shape.forms[-1]}")
    need(row["floor"] == 1 / cast and 0 <= row["depth"] < 1, "floor or depth is out of place")
    question, prefix = lang.asking(task, form, steps)
    if not (asked := _pattern(question).fullmatch(row["question"])):
        raise ValueError(f"question must be as {question!r}")
    need(row["prefix"] == lang.filled(prefix, asked.groupdict()), f"prefix must be as {prefix!r}")
    _check_candidates(row)
    need(row["names"] <= cast, "the text may name no one but its cast")
    if config.evidence == "removed":
        need(not row["facts"], "with the evidence removed, the text must hold no fact")
        return
    facts = [_parsed(sentence, form) for sentence in row["facts"]]
    solved = solve(task, facts, cast, steps, asked.groupdict().get("S"))
    need(solved.answers.get(asked["N"]) == row["answer"], "answer must be what the facts say")
    need(solved.candidates == row["candidates"], "candidates must be those in the facts")
    earliest = min(solved.evidence[asked["N"]])
    within = earliest / len(facts) <= row["depth"] <= (earliest + 1) / len(facts)
    need(within, "depth must be the position of the earliest evidence")


@lru_cache(maxsize=4)
def _spellings(entries: tuple[str, ...]) -> tuple[pa.Array, Array]:
    """The entries, and for each the syllable that it is, or -1."""
    numbers = {syllable: number for number, syllable in enumerate(lang.SYLLABLES)}
    return pa.array(entries), np.array([numbers.get(each.strip().lower(), -1) for each in entries])


def _count_names(ids: Array, syllables: Array, reserved: bool) -> Array:
    """How many people each row names. Each of them, and each kind, must be of the set's share."""
    inner = np.zeros(len(syllables), bool)
    inner[[IDS[syllable] for syllable in lang.SYLLABLES]] = True
    within = inner[ids]
    rows, at = np.nonzero(within[:, 1:-1] & within[:, 2:])
    first, second, third = (syllables[ids[rows, at + place]] for place in range(3))
    codes = (first * 80 + second) * 80 + third
    kept = mixed((codes + 1).astype(np.uint64) * np.uint64(GOLDEN)) % 5 == 0
    rule = f"every name and kind must be one that is {'' if reserved else 'not '}reserved for exams"
    require(np.bincount(rows, (kept != reserved) | (first < 0), len(ids)) == 0, rule)
    people = np.isin(ids[rows, at], [IDS[f" {each.capitalize()}"] for each in lang.SYLLABLES])
    return np.bincount(np.unique(rows[people] << 20 | codes[people]) >> 20, minlength=len(ids))


def _facts_in(documents: pa.Array) -> pa.Array:
    """Each row's facts, less their full stops, once its other sentences are known to tell none."""
    for mark in "?!":  # these end a story's sentence, and never a fact
        documents = pc.replace_substring(documents, mark, f"{mark}.")
    split = pc.split_pattern(pc.ascii_rtrim(documents, "."), ". ")
    sentences, rows = split.flatten(), split.value_parent_indices().to_numpy()

    def holding(pattern: str) -> Array:
        return np.asarray(pc.match_substring_regex(sentences, pattern))

    is_fact = holding(f"^{ANY_FACT}$")
    tells = holding(rf"\b{WORDS['N']}\b") & holding(
        rf"\b{_any(tuple(map(WORDS.__getitem__, 'PSA')))}\b"
    )
    rule = "no filler sentence may hold a name with a place, a spot or an adjective"
    require(np.bincount(rows, tells & ~is_fact, len(documents)) == 0, rule)
    offsets = list_offsets(np.bincount(rows[is_fact], minlength=len(documents)))
    return pa.ListArray.from_arrays(offsets, sentences.filter(is_fact))


def check_rows(config: CogitoTextWorldConfig, entries: tuple[str, ...], table: pa.Table) -> None:
    length, (texts, syllables) = config.shape.length, _spellings(entries)
    for name, value in (("seq_len", length), ("evidence", config.evidence), ("ask", config.ask)):
        require_equal(name, table[name], value)
    for name in ("input_ids", "labels"):
        require_shape(table, name, length)
    ids, labels = dense(table["input_ids"], length), dense(table["labels"], length)
    known = (ids[:, 1:].min(axis=1) > BOS) & (ids.max(axis=1) < len(entries))
    require((ids[:, 0] == BOS) & known, "input_ids must be BOS, and then the vocabulary's words")
    lists = pa.ListArray.from_arrays(
        list_offsets(np.full(len(ids), length - 1)), texts.take(ids[:, 1:].ravel())
    )
    text = contiguous(table["text"])
    spelled = pc.equal(pc.binary_join(lists, ""), pc.binary_join_element_wise("", text, " "))
    require(spelled, "text must spell input_ids")

    parts = pc.split_pattern(text, f"{lang.QUESTION_MARK} ", max_splits=1)
    require(parts.value_lengths().to_numpy() == 2, "text must end with a question")
    ending = table["question"], f"{lang.ANSWER_MARK} ", table["answer"], ".", ""
    ends_so = pc.equal(pc.list_element(parts, 1), pc.binary_join_element_wise(*ending))
    require(ends_so, "text must end with the question and the answer")
    starts = (ids == IDS[lang.ANSWER_MARK]).argmax(axis=1) + 1
    require_equal("answer_start", table["answer_start"], starts)
    answered = np.where(np.arange(length) >= starts[:, None], ids, IGNORED_LABEL)
    require((labels == answered).all(axis=1), "labels must be the answer, and -100 outside it")

    rows = table.select(DETAILS).append_column("facts", _facts_in(pc.list_element(parts, 0)))
    names = _count_names(ids, syllables, config.shape.set != "train")
    check_each_row(rows.append_column("names", [names]).to_pylist(), partial(_check_row, config))
