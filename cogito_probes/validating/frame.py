"""Checks the frame of a row from its own tokens, and every column against a probe's solution.

Any cycle of filler words passes, since the published rows have other words than ours. A cell's
rows are checked together by NumPy and Arrow, which leave the GIL to other workers.
"""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets._core.buffers import filled
from synthsets.arrays import Array, contiguous, dense
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.probes.config import SPLITS, Cell, ProbeConfig
from synthsets.probes.generating.tokens import FILLER_WORDS
from synthsets.probes.validating.strings import glue, join, take, texts_of
from synthsets.tokenizers.vocabulary import Vocabulary
from synthsets.validation import InvalidRow, require, require_equal

CYCLE = f"the filler must be a cycle of {FILLER_WORDS} different words"
UNKNOWN = 0


class Solution(NamedTuple):
    """What a probe's solver finds in rows whose facts, query and answer it has checked."""

    task: Array  # an index into the config's `TASKS`
    evidence: Array  # tokens, not counting a BOS
    prize_bits: Array
    meta: pa.Array


class _Dictionary(NamedTuple):
    entries: Array  # by id; the symbols come first, after UNKNOWN
    texts: pa.Array
    ids: Array  # by entry


@lru_cache(maxsize=16)
def _dictionary(vocabulary: Vocabulary) -> _Dictionary:
    words = {token: word for word, token in (vocabulary.words | vocabulary.named).items()}
    known = {token: symbol for symbol, token in vocabulary.symbols.items()}
    known |= {token: word for token, word in words.items() if token not in known}
    entries = np.full(vocabulary.size, UNKNOWN, np.int32)
    entries[list(known)] = np.arange(1, len(known) + 1)
    return _Dictionary(entries, pa.array(["", *known.values()]), np.array([-1, *known]))


class Frame:
    """One cell's rows, cut at `start` (past a BOS), `facts_end`, `query_start`, `answer_start`."""

    def __init__(self, config: ProbeConfig, vocabulary: Vocabulary, cell: Cell, table: pa.Table):
        self.config, self.vocabulary, self.cell, self.table = config, vocabulary, cell, table
        self.symbols, self._known = vocabulary.symbols, _dictionary(vocabulary)
        for name in ("input_ids", "labels", "attention_mask"):
            offsets = contiguous(table[name]).offsets.to_numpy()
            require(offsets[1:] - offsets[:-1] == cell.length, f"{name} must hold seq_len tokens")
        self.ids = ids = dense(table["input_ids"], cell.length)
        self.rows = np.arange(len(ids))
        require(
            ids.view(np.uint32).max(axis=1) < vocabulary.size,
            f"input_ids must be the tokenizer's, from 0 to {vocabulary.size - 1:,}",
        )
        self.start = int(vocabulary.bos is not None)
        if vocabulary.bos is not None:
            opens = (ids[:, 0] == vocabulary.bos) & (ids[:, 1:] != vocabulary.bos).all(axis=1)
            require(opens, "a row must open with the tokenizer's BOS, and hold no other")
        self.query_start = (ids == self.symbols["Q"]).argmax(axis=1)
        self.answer_start = (ids == self.symbols["A"]).argmax(axis=1) + 1
        self.answer_end = np.full(len(ids), cell.length - 1)
        require(
            (self.query_start > FILLER_WORDS)
            & (self.query_start < self.answer_start - 1)
            & (self.answer_start < self.answer_end)
            & (ids[:, -1] == self.symbols["END"]),
            "a row must end with a query, A, the answer and END",
        )
        self._origins = self.rows * cell.length
        dots = np.append(-1, np.flatnonzero(ids == self.symbols["."]))
        last_dot = dots[dots.searchsorted(self._origins + self.query_start) - 1] - self._origins
        self.facts_end = np.maximum(last_dot + 1, self.start)
        self.cycle = self._read_cycle()
        self._learn_spellings()

    def column(self, name: str) -> Array:
        return np.asarray(contiguous(self.table[name]))

    def _places(self, start: Array | int, end: Array) -> Array:
        """Of a span of each row; or of (spans, rows), span by span."""
        sizes: Array = (end - start).ravel()
        ends = np.add.accumulate(sizes)
        shifts = ((self._origins + end).ravel() - ends).repeat(sizes)
        return np.asarray(shifts + np.arange(ends[-1]))

    def tokens(self, start: Array | int, end: Array) -> Array:
        """The ids of a span of each row, end to end."""
        return self.ids.ravel().take(self._places(start, end))

    def symbol_numbers(self, ids: Array) -> Array:
        """Each id's place among the probe's symbols, counted from 1; and 0 for a word."""
        entries = self._known.entries.take(ids)
        return np.where(entries <= len(self.symbols), entries, 0)

    def spell(self, ids: Array) -> pa.Array:
        return take(self._known.texts, self._known.entries.take(ids))

    def ids_of(self, words: pa.Array) -> Array:
        """-1 for a word that the vocabulary lacks."""
        entries = pc.index_in(words, self._known.texts).fill_null(UNKNOWN)
        return np.asarray(self._known.ids.take(entries.to_numpy()))

    def _read_cycle(self) -> Array:
        """(rows, 64) ids. Where the filler is shorter, negative numbers make up the rest."""
        turn, flat = np.arange(FILLER_WORDS), self.ids.ravel()
        held = turn < (self.query_start - self.facts_end)[:, None]
        cycle = flat.take((self._origins + self.facts_end)[:, None] + turn, mode="clip")
        are_words = ((self.symbol_numbers(cycle) == 0) | ~held).all(axis=1)
        cycle = np.where(held, cycle, -1 - turn)
        ordered = np.sort(cycle, axis=1)
        breaks = np.flatnonzero(flat[FILLER_WORDS:] != flat[:-FILLER_WORDS])
        first, last = (
            breaks.searchsorted(self._origins + place)
            for place in (self.facts_end, self.query_start - FILLER_WORDS)
        )
        differ = (ordered[:, 1:] != ordered[:, :-1]).all(axis=1)
        require(held[:, 0] & are_words & differ & (last <= first), CYCLE)
        return cycle

    def _learn_spellings(self) -> None:
        """Take from `context` the words that the vocabulary lacks, as the published rows hold."""
        end = np.minimum(self.facts_end + FILLER_WORDS, self.query_start)
        places = self._places(self.start, end)
        places = places[self._known.entries.take(self.ids.ravel().take(places)) == UNKNOWN]
        if not places.size:
            return
        ids, first = np.unique(self.ids.ravel()[places], return_index=True)
        rows, at = np.divmod(places[first], self.cell.length)
        split = pc.split_pattern(contiguous(self.table["context"]), " ", max_splits=int(end.max()))
        require(
            split.value_lengths().to_numpy() >= end - self.start, "context must spell input_ids"
        )
        words = take(split.values, split.offsets.to_numpy()[rows] + at - self.start)
        are_words = np.asarray(pc.and_(pc.utf8_is_alpha(words), pc.utf8_is_lower(words)))
        require(~np.isin(self.rows, rows[~are_words]), "a word must be of lower-case letters")
        entries, texts = self._known.entries.copy(), self._known.texts
        entries[ids] = len(texts) + np.arange(len(ids))
        self._known = _Dictionary(
            entries, pa.concat_arrays([texts, words]), np.append(self._known.ids, ids)
        )

    def check_text(self) -> None:
        cycles = (self.query_start - self.facts_end - 1) // FILLER_WORDS
        spans = [
            (np.full_like(cycles, self.start), self.query_start - cycles * FILLER_WORDS),
            (self.query_start - FILLER_WORDS, self.query_start),
            (self.query_start, self.answer_start - 1),
            (self.answer_start, self.answer_end),
        ]
        (start, end), count = np.array(spans).swapaxes(0, 1), len(cycles)
        texts = join(self.spell(self.tokens(start, end)), (end - start).ravel(), " ")
        opening, cycle, query, answer = (texts.slice(at * count, count) for at in range(4))
        context = glue(opening, pc.binary_repeat(glue(" ", cycle), cycles))
        text = glue(context, " ", query, " A ", answer, " END")
        for name, spelled in (("context", context), ("text", text)):
            if not spelled.equals(contiguous(self.table[name])):
                require(pc.equal(self.table[name], spelled), f"{name} must spell input_ids")
        require_equal("query", self.table["query"], query)
        require_equal("answer", self.table["answer"], answer)

    def check_labels(self) -> None:
        labels = filled(IGNORED_LABEL, np.int32, *self.ids.shape)
        answers = self._places(self.answer_start, self.answer_end)
        labels.ravel()[answers] = self.ids.ravel()[answers]
        require(
            (dense(self.table["labels"], self.cell.length) == labels).all(axis=1),
            "labels must be the answer, and -100 outside it",
        )
        mask = dense(self.table["attention_mask"], self.cell.length)
        require((mask == 1).all(axis=1), "attention_mask must be all 1")


def _loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _check_meta(found: pa.ChunkedArray, expected: pa.Array) -> None:
    if expected.equals(contiguous(found)):
        return
    for row in np.flatnonzero(np.asarray(pc.not_equal(found, expected))).tolist():
        # Another writer may space or order the same JSON otherwise.
        if _loaded(found[row].as_py()) != json.loads(expected[row].as_py()):
            raise InvalidRow(row, f"meta must be {expected[row].as_py():.600}")


def _check_cell(frame: Frame, solve: Callable[[Frame], Solution]) -> None:
    config, table, (length, variant) = frame.config, frame.table, frame.cell
    named = f"{config.FAMILY}{'-strict' * config.strict}/seq{length}/{variant}"
    form = re.compile(rf"^{named}/({'|'.join(SPLITS)})/[0-9]{{5,}}\Z")
    ids = zip(table["id"].to_pylist(), table["split"].to_pylist(), strict=True)
    agree = [form.findall(text) == [split] for text, split in ids]
    require(np.array(agree), "id must name the row's rung, variant and split")
    require(frame.column("seed") >= 0, "seed must not be negative")
    solution = solve(frame)
    evidence_end = frame.start + solution.evidence
    expected = {
        "family": config.FAMILY,
        "task": take(texts_of(config.TASKS), solution.task),
        "rung": f"seq{length}",
        "n_tokens": length,
        "answer_start": frame.answer_start,
        "answer_end": frame.answer_end,
        "evidence_end": evidence_end,
        "gap": frame.answer_start - evidence_end,
    }
    for name, values in expected.items():
        require_equal(name, table[name], values)
    claimed, bits = frame.column("prize_bits"), solution.prize_bits.astype(np.float32)
    # A sum of logarithms may round either way.
    require_equal(
        "prize_bits", claimed, np.where(abs(claimed - bits) <= bits * 2e-7, claimed, bits)
    )
    _check_meta(table["meta"], solution.meta)
    frame.check_text()
    frame.check_labels()


def check_rows(
    config: ProbeConfig, vocabulary: Vocabulary, solve: Callable[[Frame], Solution], table: pa.Table
) -> None:
    numbers: dict[Any, int] = {cell: number for number, cell in enumerate(config.cells)}
    named = zip(table["seq_len"].to_pylist(), table["variant"].to_pylist(), strict=True)
    cells = np.array([numbers.get(each, -1) for each in named])
    require(cells >= 0, f"seq_len and variant must belong to {config.name}")
    for number in sorted(set(cells.tolist())):
        (rows,) = (cells == number).nonzero()
        adjacent = rows[-1] - rows[0] < len(rows)
        part = table.slice(rows[0], len(rows)) if adjacent else table.take(rows)
        try:
            _check_cell(Frame(config, vocabulary, config.cells[number], part), solve)
        except InvalidRow as fault:
            raise InvalidRow(int(rows[fault.row]), fault.rule) from None
