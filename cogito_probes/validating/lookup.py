"""The validator's reading of facts made of words.

It compares ids with each other and never with our pools, so that the published rows pass.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, contiguous
from synthsets.probes.config import Shape
from synthsets.probes.validating.frame import Frame, Solution
from synthsets.probes.validating.strings import Part, glue, json_list, json_object, quoted, take
from synthsets.validation import require


def at(items: Array, numbers: Array) -> Array:
    return np.asarray(items[np.arange(len(items))[:, None], numbers])


class Reading:
    """One cell's rows. `task` is (rows,); `query`, less its opening, and `answer` (rows, asked)."""

    def __init__(self, frame: Frame, shape: Shape, openings: Sequence[str]) -> None:
        self.frame, self.shape, self.spell = frame, shape, frame.spell
        self.strict, self.removed = frame.config.strict, frame.config.removed
        ids, asked = frame.ids, shape.asked
        require(frame.answer_end - frame.answer_start == asked, f"the answer must be {asked} words")
        self.query, self.answer = ids[:, -2 * asked - 2 : -asked - 2], ids[:, -asked - 1 : -1]
        end, self.task = frame.cell.length - 2 * asked - 2, np.full(len(ids), -1)
        for task, opening in enumerate(openings):
            symbols = [frame.symbols[symbol] for symbol in opening.split()]
            opens = (ids[:, end - len(symbols) : end] == symbols).all(axis=1)
            self.task[opens & (frame.query_start == end - len(symbols))] = task
        require(self.task >= 0, f"the query must be {' or '.join(openings)}, and {asked} words")

    def _keyed(self, words: Array) -> Array:
        """Numbers that are equal only for the same id in the same row, and that rise by row."""
        return np.asarray(self.frame.rows[:, None] << 32 | words)

    def facts(self, count: int, size: int) -> Array:
        """(rows, count, size) ids."""
        frame = self.frame
        require(
            frame.facts_end - frame.start == count * size,
            f"the context must open with {count} facts of {size} tokens",
        )
        return frame.ids[:, frame.start : frame.start + count * size].reshape(-1, count, size)

    def parse(self, facts: Array, form: str) -> dict[str, Array]:
        """The (rows, items) words in each slot of the form, which is any token but a symbol."""
        slots, symbols = dict[str, Array](), self.frame.symbols
        fits = np.ones(facts.shape[:2], bool)
        for place, token in enumerate(form.split()):
            found = facts[:, :, place]
            if token not in symbols and token not in slots:
                slots[token] = found
                fits &= self.frame.symbol_numbers(found) == 0
            else:
                fits &= found == (symbols[token] if token in symbols else slots[token])
        require(fits.all(axis=1), f"each fact must have the form {form!r}")
        return slots

    def items(self, form: str) -> dict[str, Array]:
        """`parse`, where the context opens with that form once for each item."""
        return self.parse(self.facts(self.shape.items, len(form.split())), form)

    def items_in_meta(self, key: str, form: str) -> dict[str, Array]:
        """A twin's items, from the words of a list in `meta`. The form's capitals are its slots."""
        frame, tokens = self.frame, form.split()
        require(frame.facts_end == frame.start, "filler must replace every fact")
        rule = f"meta must hold {key}, with {self.shape.items} items in the tokenizer's words"
        found = pc.extract_regex(contiguous(frame.table["meta"]), rf'"{key}"\s*:(?P<list>[^\]]*\])')
        require(found.is_valid(), rule)
        split = pc.split_pattern_regex(found.field(0), "[^a-z]+")
        # What stands before the first word, and after the last, splits off as empty.
        require(split.value_lengths().to_numpy() == self.shape.items * len(tokens) + 2, rule)
        ids = frame.ids_of(split.flatten()).reshape(len(frame.rows), -1)[:, 1:-1]
        slots = {t: ids[:, i :: len(tokens)] for i, t in enumerate(tokens) if t.isupper()}
        words = np.hstack(list(slots.values()))
        require(((words >= 0) & (frame.symbol_numbers(words) == 0)).all(axis=1), rule)
        return slots

    def require_distinct(self, kind: str, words: Array) -> None:
        ordered = np.sort(words, axis=1)
        require((ordered[:, 1:] != ordered[:, :-1]).all(axis=1), f"the {kind} must all differ")

    def check_kinds(self, kinds: Mapping[str, Array], distinct: Sequence[str]) -> None:
        """Each kind of word keeps to its own slots, and occurs as often as it may."""
        for kind, words in kinds.items():
            size = self.shape.pools[kind]
            if kind in distinct:
                self.require_distinct(kind, words)
                continue
            ordered = np.sort(words, axis=1)
            is_new = ordered[:, 1:] != ordered[:, :-1]
            if self.strict:
                copies = self.shape.items // size
                even = (is_new == (np.arange(1, self.shape.items) % copies == 0)).all(axis=1)
                require(even, f"a strict row must use {size} {kind} equally often")
            else:
                require(is_new.sum(axis=1) < size, f"a row may use at most {size} {kind}")
        slots = [self.frame.cycle, *kinds.values()]
        tagged = np.sort(np.hstack([w.astype(np.int64) << 3 | i for i, w in enumerate(slots)]))
        require(
            ((np.diff(tagged) == 0) | (np.diff(tagged >> 3) != 0)).all(axis=1),
            "no word may fill two kinds of slot, or a slot and the filler",
        )

    def find(self, wanted: Array, among: Array, rule: str) -> Array:
        """Where each wanted word stands among its row's words, which all differ."""
        order = np.argsort(among, axis=1)
        places = self._keyed(at(among, order)).ravel().searchsorted(self._keyed(wanted))
        numbers = order.ravel().take(places, mode="clip")
        require((at(among, numbers) == wanted).all(axis=1), rule)
        return numbers

    def asked(self, among: Array) -> Array:
        """The numbers of the items that the query names."""
        self.require_distinct("words of the query", self.query)
        return self.find(self.query, among, "the query must name items of the context")

    def check_answer(self, gold: Array) -> None:
        """Against (rows, asked) ids."""
        require((self.answer == gold).all(axis=1), "the answer must be what the facts say")

    def claimed_evidence(self, size: int, least: int, most: int) -> Array:
        """Where a twin's `meta` does not tell the facts' order, any fact's end passes."""
        tokens = self.frame.column("evidence_end") - self.frame.start
        require(
            (tokens % size == 0) & (tokens >= least * size) & (tokens <= most * size),
            "evidence_end must be where a fact ended",
        )
        return np.asarray(tokens)

    def strict_bits(self, choices: Array | int) -> Array:
        """log2 of the ways to deal the asked items, over those of them that give the answer."""
        count, asked = self.shape.items, self.shape.asked
        words, uses = np.unique(self._keyed(self.answer), return_counts=True)
        copies = np.broadcast_to(count // choices, self.frame.rows.shape)[words >> 32]
        log_factorials = np.cumsum(np.log2([1, *range(1, count + 1)]))
        ways = np.bincount(words >> 32, log_factorials[copies] - log_factorials[copies - uses])
        return np.asarray(math.log2(math.perm(count, asked)) - ways)

    def word_list(self, words: Array) -> Part:
        """A JSON list of each row's words."""
        return json_list(quoted(self.spell(words)), words.shape[1])

    def sorted_list(self, *parts: Part) -> Part:
        """A JSON list of each row's items, spelled as these parts, and sorted as strings."""
        texts, rows = glue(*parts), np.repeat(self.frame.rows, self.shape.items)
        keys = [("row", "ascending"), ("text", "ascending")]
        order = pc.sort_indices(pa.table({"row": rows, "text": texts}), sort_keys=keys)
        return json_list(quoted(take(texts, order.to_numpy())), self.shape.items)

    def solution(self, evidence: Array, prize_bits: Array | float, **meta: Part) -> Solution:
        """What the other columns must hold. `meta` lacks the keys n_items and n_query."""
        counts = {"n_items": self.shape.items, "n_query": self.shape.asked}
        bits = np.broadcast_to(prize_bits, self.task.shape)
        return Solution(self.task, evidence, bits, glue(json_object(**counts, **meta)))
