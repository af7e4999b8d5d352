"""Finding the facts, the filler, the query and the answer in a row's own tokens.

Any cycle of filler words passes, because the published rows use other words than ours.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, contiguous, dense
from synthsets.probes.config import Bucket, ProbeConfig
from synthsets.probes.generating.tokens import FILLER_WORDS
from synthsets.probes.validating.strings import take
from synthsets.tokenizers.vocabulary import Vocabulary
from synthsets.validation import require

UNKNOWN_ENTRY = 0


class _Dictionary(NamedTuple):
    """The tokens whose text is known. The entries are UNKNOWN_ENTRY, the symbols, and the words."""

    entry_of_id: Array
    texts: pa.Array  # by entry
    ids: Array  # by entry


@lru_cache(maxsize=16)
def _dictionary_of(vocabulary: Vocabulary) -> _Dictionary:
    words = {token: word for word, token in (vocabulary.words | vocabulary.named).items()}
    texts = {token: symbol for symbol, token in vocabulary.symbols.items()}
    texts |= {token: word for token, word in words.items() if token not in texts}
    entry_of_id = np.full(vocabulary.size, UNKNOWN_ENTRY, np.int32)
    entry_of_id[list(texts)] = np.arange(1, len(texts) + 1)
    return _Dictionary(entry_of_id, pa.array(["", *texts.values()]), np.array([-1, *texts]))


class RowLayout:
    """The rows of one length bucket, and where their parts lie.

    Making one raises `InvalidRow` unless every row has the layout that the probes share.

    Attributes:
        ids: The token ids, as (rows, length).
        facts_start: 1 if the rows start with a BOS, or else 0.
        facts_end: For each row, the position after its last dot, where the filler starts.
        query_start: For each row, the position of Q.
        answer_start: For each row, the position after A.
        answer_end: For each row, the position of END.
        filler_cycle: The first 64 ids of each row's filler. Where the filler is shorter than that,
            different negative numbers make up the rest.
    """

    def __init__(
        self, config: ProbeConfig, vocabulary: Vocabulary, bucket: Bucket, table: pa.Table
    ) -> None:
        self.config = config
        self.bucket = bucket
        self.table = table
        self.symbols = vocabulary.symbols
        self._dictionary = _dictionary_of(vocabulary)

        self.ids = self._read_ids(vocabulary)
        self.row_indices = np.arange(len(self.ids))
        self._row_offsets = self.row_indices * bucket.length  # in the flattened ids
        self.facts_start = 0 if vocabulary.bos is None else 1
        self.query_start = (self.ids == self.symbols["Q"]).argmax(axis=1)
        self.answer_start = (self.ids == self.symbols["A"]).argmax(axis=1) + 1
        self.answer_end = np.full(len(self.ids), bucket.length - 1)
        require(
            (self.query_start > FILLER_WORDS)
            & (self.query_start < self.answer_start - 1)
            & (self.answer_start < self.answer_end)
            & (self.ids[:, -1] == self.symbols["END"]),
            "a row must end with a query, A, the answer and END",
        )
        self.facts_end = self._find_facts_end()
        self.filler_cycle = self._read_filler_cycle()
        self._learn_unknown_words()

    def column(self, name: str) -> Array:
        return np.asarray(contiguous(self.table[name]))

    def flat_positions(self, start: Array | int, end: Array) -> Array:
        """Return the positions, in the flattened ids, of one span of each row.

        The bounds may also be (spans, rows). The first span of every row then comes first.
        """
        sizes: Array = (end - start).ravel()
        ends_in_result = np.add.accumulate(sizes)
        shifts = (self._row_offsets + end).ravel() - ends_in_result
        return np.asarray(shifts.repeat(sizes) + np.arange(ends_in_result[-1]))

    def tokens(self, start: Array | int, end: Array) -> Array:
        """Return the ids in one span of each row, end to end."""
        return self.ids.ravel().take(self.flat_positions(start, end))

    def symbol_numbers(self, ids: Array) -> Array:
        """Return each id's position among the probe's symbols, counted from 1, or 0 for a word."""
        entries = self._dictionary.entry_of_id.take(ids)
        return np.where(entries <= len(self.symbols), entries, 0)

    def is_word(self, ids: Array) -> Array:
        return np.asarray(self.symbol_numbers(ids) == 0)

    def decode(self, ids: Array) -> pa.Array:
        """Return the text of each id, flattened."""
        return take(self._dictionary.texts, self._dictionary.entry_of_id.take(ids))

    def encode(self, words: pa.Array) -> Array:
        """Return the id of each word, or -1 for a word that is not known."""
        entries = pc.index_in(words, self._dictionary.texts).fill_null(UNKNOWN_ENTRY)
        return np.asarray(self._dictionary.ids.take(entries.to_numpy()))

    def _read_ids(self, vocabulary: Vocabulary) -> Array:
        for name in ("input_ids", "labels", "attention_mask"):
            offsets = contiguous(self.table[name]).offsets.to_numpy()
            lengths = offsets[1:] - offsets[:-1]
            require(lengths == self.bucket.length, f"{name} must hold seq_len tokens")
        ids = dense(self.table["input_ids"], self.bucket.length)
        # As unsigned numbers, negative ids are too large, so one comparison checks both bounds.
        require(
            ids.view(np.uint32).max(axis=1) < vocabulary.size,
            f"input_ids must be the tokenizer's, from 0 to {vocabulary.size - 1:,}",
        )
        if vocabulary.bos is not None:
            require(
                (ids[:, 0] == vocabulary.bos) & (ids[:, 1:] != vocabulary.bos).all(axis=1),
                "a row must open with the tokenizer's BOS, and hold no other",
            )
        return ids

    def _find_facts_end(self) -> Array:
        # The -1 stands in for the last dot where no dot precedes a query, as in a control row.
        dots = np.append(-1, np.flatnonzero(self.ids == self.symbols["."]))
        last_dot = dots[dots.searchsorted(self._row_offsets + self.query_start) - 1]
        return np.asarray(np.maximum(last_dot - self._row_offsets + 1, self.facts_start))

    def _read_filler_cycle(self) -> Array:
        flat_ids = self.ids.ravel()
        steps = np.arange(FILLER_WORDS)
        filler_start = self._row_offsets + self.facts_end
        in_filler = steps < (self.query_start - self.facts_end)[:, None]
        cycle = flat_ids.take(filler_start[:, None] + steps, mode="clip")
        all_words = (self.is_word(cycle) | ~in_filler).all(axis=1)

        cycle = np.where(in_filler, cycle, -1 - steps)
        ordered = np.sort(cycle, axis=1)
        all_differ = (ordered[:, 1:] != ordered[:, :-1]).all(axis=1)

        # A mismatch is a token that differs from the one a cycle later. In the filler, only the
        # last cycle may hold any.
        mismatches = np.flatnonzero(flat_ids[FILLER_WORDS:] != flat_ids[:-FILLER_WORDS])
        last_cycle_start = self._row_offsets + self.query_start - FILLER_WORDS
        repeats = mismatches.searchsorted(last_cycle_start) <= mismatches.searchsorted(filler_start)
        require(
            in_filler[:, 0] & all_words & all_differ & repeats,
            f"the filler must be a cycle of {FILLER_WORDS} different words",
        )
        return cycle

    def _learn_unknown_words(self) -> None:
        """Read from `context` any word that the vocabulary lacks, as published rows hold."""
        flat_ids = self.ids.ravel()
        # The facts and one cycle of filler hold every word of a row.
        end = np.minimum(self.facts_end + FILLER_WORDS, self.query_start)
        positions = self.flat_positions(self.facts_start, end)
        entries = self._dictionary.entry_of_id.take(flat_ids.take(positions))
        positions = positions[entries == UNKNOWN_ENTRY]
        if not positions.size:
            return

        new_ids, first_uses = np.unique(flat_ids[positions], return_index=True)
        rows, columns = np.divmod(positions[first_uses], self.bucket.length)
        context = contiguous(self.table["context"])
        context_words = pc.split_pattern(context, " ", max_splits=int(end.max()))
        require(
            context_words.value_lengths().to_numpy() >= end - self.facts_start,
            "context must spell input_ids",
        )
        word_indices = context_words.offsets.to_numpy()[rows] + columns - self.facts_start
        new_words = take(context_words.values, word_indices)
        is_valid = np.asarray(pc.and_(pc.utf8_is_alpha(new_words), pc.utf8_is_lower(new_words)))
        require(~np.isin(self.row_indices, rows[~is_valid]), "a word must be of lower-case letters")

        known = self._dictionary
        entry_of_id = known.entry_of_id.copy()  # the original is cached
        entry_of_id[new_ids] = len(known.texts) + np.arange(len(new_ids))
        texts = pa.concat_arrays([known.texts, new_words])
        self._dictionary = _Dictionary(entry_of_id, texts, np.append(known.ids, new_ids))
