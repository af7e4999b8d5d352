"""Parsing and checking facts that are made of words.

The checks compare ids with each other and never with our pools, so that the published rows pass.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, contiguous
from synthsets.probes.config import Shape
from synthsets.probes.validating.columns import Solution
from synthsets.probes.validating.layout import RowLayout
from synthsets.probes.validating.strings import Part, concat, json_list, json_object, quoted, take
from synthsets.validation import require

ID_BITS = 32
KIND_BITS = 3  # enough to number the seven pools and the filler


def gather(items: Array, indices: Array) -> Array:
    """Return each row's items at that row's indices."""
    return np.asarray(items[np.arange(len(items))[:, None], indices])


class ParsedRows:
    """Rows of one length and variant, to validate. A probe's `look_up` is given them.

    Words are token ids. A method raises `InvalidRow` for the first row that breaks its rule.

    The attribute `task` is a (rows,) array of indices into the config's `TASKS`. `query` and
    `answer` are (rows, asked) arrays of words, and `query` leaves out the task's opening. `strict`
    tells whether the config is strict, and `removed` whether filler has replaced the facts.

    Args:
        layout: The rows' tokens, and where their parts lie.
        shape: The size that each row must have.
        openings: The symbols that start the query of each task.
    """

    def __init__(self, layout: RowLayout, shape: Shape, openings: Sequence[str]) -> None:
        self.layout = layout
        self.shape = shape
        self.strict = layout.config.strict
        self.removed = layout.config.removed

        asked = shape.asked
        answer_tokens = layout.answer_end - layout.answer_start
        require(answer_tokens == asked, f"the answer must be {asked} words")
        # Every row ends with the opening, the query's words, A, the answer's words and END.
        opening_end = layout.bucket.length - 2 * asked - 2
        self.query = layout.ids[:, opening_end : opening_end + asked]
        self.answer = layout.ids[:, -asked - 1 : -1]

        self.task = np.full(len(layout.ids), -1)
        for task, opening in enumerate(openings):
            symbols = [layout.symbols[symbol] for symbol in opening.split()]
            opening_start = opening_end - len(symbols)
            has_opening = (layout.ids[:, opening_start:opening_end] == symbols).all(axis=1)
            self.task[has_opening & (layout.query_start == opening_start)] = task
        require(self.task >= 0, f"the query must be {' or '.join(openings)}, and {asked} words")

    def items(self, form: str) -> dict[str, Array]:
        """Parse the facts, which must follow a template once for each item.

        Args:
            form: The template: symbols and slots with spaces between them, such as "N in P .".

        Returns:
            For each slot, a (rows, items) array of words.
        """
        return self.parse_facts(self.split_facts(self.shape.items, len(form.split())), form)

    def items_in_meta(self, key: str, form: str) -> dict[str, Array]:
        """Parse the items of control rows, which have no facts, from a list in their `meta`.

        Args:
            key: The list's key in `meta`.
            form: A template for the words of one entry, without its punctuation. A capital letter
                is a slot. For "cat=red" it is "K V", and for {"agent": "cat"} it is "agent N".

        Returns:
            For each slot, a (rows, items) array of words.
        """
        layout = self.layout
        tokens = form.split()
        require(layout.facts_end == layout.facts_start, "filler must replace every fact")
        rule = f"meta must hold {key}, with {self.shape.items} items in the tokenizer's words"
        meta = contiguous(layout.table["meta"])
        matches = pc.extract_regex(meta, rf'"{key}"\s*:(?P<list>[^\]]*\])')
        require(matches.is_valid(), rule)

        # The split also gives an empty string before the first word, and one after the last.
        words = pc.split_pattern_regex(matches.field(0), "[^a-z]+")
        require(words.value_lengths().to_numpy() == self.shape.items * len(tokens) + 2, rule)
        ids = layout.encode(words.flatten()).reshape(len(layout.ids), -1)[:, 1:-1]
        slots = {
            token: ids[:, index :: len(tokens)]
            for index, token in enumerate(tokens)
            if token.isupper()
        }
        slot_ids = np.hstack(list(slots.values()))
        require(((slot_ids >= 0) & layout.is_word(slot_ids)).all(axis=1), rule)
        return slots

    def check_kinds(self, kinds: Mapping[str, Array], distinct: Sequence[str]) -> None:
        """Check that each word is of one kind only, and occurs as often as its pool allows.

        Args:
            kinds: For each pool's name, the (rows, items) array of its words.
            distinct: The pools whose words must all differ within a row. A strict row must use the
                words of every other pool equally often.
        """
        for kind, words in kinds.items():
            pool = self.shape.pools[kind]
            if kind in distinct:
                self._require_distinct(kind, words)
                continue
            ordered = np.sort(words, axis=1)
            changes = ordered[:, 1:] != ordered[:, :-1]
            if self.strict:
                copies = self.shape.items // pool
                expected_changes = np.arange(1, self.shape.items) % copies == 0
                is_balanced = (changes == expected_changes).all(axis=1)
                require(is_balanced, f"a strict row must use {pool} {kind} equally often")
            else:
                require(changes.sum(axis=1) < pool, f"a row may use at most {pool} {kind}")

        # Tag each id with its kind, and sort. Neighbours with one id must then have one tag.
        groups = [self.layout.filler_cycle, *kinds.values()]
        tagged = [words.astype(np.int64) << KIND_BITS | tag for tag, words in enumerate(groups)]
        ordered = np.sort(np.hstack(tagged))
        require(
            ((np.diff(ordered) == 0) | (np.diff(ordered >> KIND_BITS) != 0)).all(axis=1),
            "no word may fill two kinds of slot, or a slot and the filler",
        )

    def asked(self, among: Array) -> Array:
        """Find the items that the query names. It must name each of them only once.

        Args:
            among: A (rows, items) array of the words that name the items. A row's must all differ.

        Returns:
            A (rows, asked) array of indices.
        """
        self._require_distinct("words of the query", self.query)
        return self.find_words(self.query, among, "the query must name items of the context")

    def check_answer(self, gold: Array) -> None:
        """Check each row's answer.

        Args:
            gold: The (rows, asked) array of words that the facts give as the answer.
        """
        require((self.answer == gold).all(axis=1), "the answer must be what the facts say")

    def strict_bits(self, choices: Array | int) -> Array:
        """Compute the information in each answer, where every word occurs equally often.

        Args:
            choices: The number of different words of the answer's kind: a number, or a (rows,)
                array.

        Returns:
            A (rows,) array of bits. Each is log2 of the number of ways to choose the asked items in
                order, over the number of those ways that give this answer.
        """
        items = self.shape.items
        keys, uses = np.unique(self._row_and_id(self.answer), return_counts=True)
        rows = keys >> ID_BITS
        copies = np.broadcast_to(items // choices, self.task.shape)[rows]
        log_factorials = np.cumsum(np.log2([1, *range(1, items + 1)]))
        log_matching = np.bincount(rows, log_factorials[copies] - log_factorials[copies - uses])
        return np.asarray(math.log2(math.perm(items, self.shape.asked)) - log_matching)

    def word_list(self, words: Array) -> Part:
        """Write each row's words as a JSON list of strings.

        Args:
            words: A (rows, count) array of words.

        Returns:
            A value for the `meta` of `solution`.
        """
        return json_list(quoted(self.layout.decode(words)), words.shape[1])

    def solution(self, evidence: Array, prize_bits: Array | float, **meta: Part) -> Solution:
        """State what the rows' other columns must hold.

        Args:
            evidence: A (rows,) array: the number of tokens up to the end of the last fact that the
                answer needs, not counting a BOS.
            prize_bits: The column `prize_bits`, or one value for all the rows.
            **meta: The fields of `meta`, each an integer or a `word_list`. The fields `n_items` and
                `n_query` are added.

        Returns:
            The value for `look_up` to return.
        """
        fields = json_object(n_items=self.shape.items, n_query=self.shape.asked, **meta)
        bits = np.broadcast_to(prize_bits, self.task.shape)
        return Solution(self.task, evidence, bits, concat(fields))

    # The rest is for this package's probes. It has comments, because a docstring makes it public.

    # Return the facts as (rows, count, fact_tokens) ids.
    def split_facts(self, count: int, fact_tokens: int) -> Array:
        start = self.layout.facts_start
        end = start + count * fact_tokens
        require(
            self.layout.facts_end == end,
            f"the context must open with {count} facts of {fact_tokens} tokens",
        )
        return self.layout.ids[:, start:end].reshape(-1, count, fact_tokens)

    # Return the words in each slot of the template. Any token that is not a symbol is a slot, and a
    # slot that occurs twice must hold the same word both times.
    def parse_facts(self, facts: Array, template: str) -> dict[str, Array]:
        symbols = self.layout.symbols
        slots: dict[str, Array] = {}
        matches = np.ones(facts.shape[:2], bool)
        for index, token in enumerate(template.split()):
            ids = facts[:, :, index]
            if token in symbols:
                matches &= ids == symbols[token]
            elif token in slots:
                matches &= ids == slots[token]
            else:
                slots[token] = ids
                matches &= self.layout.is_word(ids)
        require(matches.all(axis=1), f"each fact must have the form {template!r}")
        return slots

    # Return the index of each wanted word among its row's words, which all differ. A missing word
    # breaks `rule`.
    def find_words(self, wanted: Array, among: Array, rule: str) -> Array:
        order = np.argsort(among, axis=1)
        sorted_keys = self._row_and_id(gather(among, order)).ravel()
        positions = sorted_keys.searchsorted(self._row_and_id(wanted))
        indices = order.ravel().take(positions, mode="clip")
        require((gather(among, indices) == wanted).all(axis=1), rule)
        return indices

    # Return the tokens of evidence that the column `evidence_end` claims. This is for control rows
    # whose `meta` does not give the order of the facts, so the end of any fact in range passes.
    def claimed_evidence(self, fact_tokens: int, min_facts: int, max_facts: int) -> Array:
        tokens = self.layout.column("evidence_end") - self.layout.facts_start
        in_range = (tokens >= min_facts * fact_tokens) & (tokens <= max_facts * fact_tokens)
        require(in_range & (tokens % fact_tokens == 0), "evidence_end must be where a fact ended")
        return np.asarray(tokens)

    # Return a sorted JSON list for each row, with one string for each item, made of these parts.
    def sorted_list(self, *parts: Part) -> Part:
        texts = concat(*parts)
        rows = np.repeat(self.layout.row_indices, self.shape.items)
        sort_keys = [("row", "ascending"), ("text", "ascending")]
        order = pc.sort_indices(pa.table({"row": rows, "text": texts}), sort_keys=sort_keys)
        return json_list(quoted(take(texts, order.to_numpy())), self.shape.items)

    def _row_and_id(self, words: Array) -> Array:
        """Pack each id with its row into one number, so that one sort or search serves all rows."""
        return np.asarray(self.layout.row_indices[:, None] << ID_BITS | words)

    def _require_distinct(self, kind: str, words: Array) -> None:
        ordered = np.sort(words, axis=1)
        require((ordered[:, 1:] != ordered[:, :-1]).all(axis=1), f"the {kind} must all differ")
