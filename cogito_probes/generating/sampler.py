"""Sampling facts that are made of words, for a batch of rows that hold equally many."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsets._core.templates import fill
from synthsets.arrays import Array
from synthsets.probes.config import ProbeConfig, Shape
from synthsets.probes.generating.render import CODE_DTYPE, RECORD_FIELDS, TAIL_MARKERS, Problems
from synthsets.probes.generating.words import Words
from synthsets.rng.pcg64 import Streams

RECORD_DTYPE = np.dtype(RECORD_FIELDS)


class JsonTemplate(NamedTuple):
    """One value of `meta`, for each row of a batch."""

    text: str  # JSON, with a # for each blank
    codes: Array  # (rows, blanks): the words that fill the blanks


def json_list(item: str, *slots: Array) -> JsonTemplate:
    """Describe a JSON list in each row's `meta`, with one entry for each item.

    Args:
        item: The JSON of one entry, with a # for each word, such as '"#=#"'.
        *slots: For each # in turn, a (rows, items) array of words.

    Returns:
        A value for the `meta` of `Sampler.problems`.
    """
    rows, items = slots[0].shape
    codes = np.empty((rows, items * len(slots)), np.int64)
    for index, words in enumerate(slots):
        codes[:, index :: len(slots)] = words
    return JsonTemplate(f"[{', '.join([item] * items)}]", codes)


def row_offsets(items: Array) -> Array:
    """Return where each row of a 2-D array starts when the array is flattened, as (rows, 1)."""
    return np.arange(0, items.size, items.shape[1])[:, None]


def pick(items: Array, numbers: Array) -> Array:
    """Select some items from each row, like `np.take_along_axis(items, numbers, axis=1)`.

    Args:
        items: A (rows, items) array.
        numbers: A (rows, count) array of indices into each row. None may be negative.

    Returns:
        A (rows, count) array.

    Examples:
        >>> import numpy as np
        >>> from synthsets.probes.writing import pick
        >>> pick(np.array([[10, 11, 12], [20, 21, 22]]), np.array([[2, 0], [1, 1]])).tolist()
        [[12, 10], [21, 21]]
    """
    # Indexing the flat array is several times faster.
    return np.asarray(items.ravel().take(numbers + row_offsets(items)))


class Sampler:
    """Draws words for a batch of rows. A probe's `deal` is given one, and does not make its own.

    Words are integer codes. Every draw advances each row's random stream, so the order of the draws
    decides the rows. The attributes `shape` and `strict` say what to draw.

    Args:
        streams: A random stream for each row.
        words: The pools of words to draw from.
        shape: The size of each row.
        config: The probe's config.
        openings: The symbols that start the query of each task.
    """

    def __init__(
        self, streams: Streams, words: Words, shape: Shape, config: ProbeConfig, openings: list[str]
    ) -> None:
        self.streams = streams
        self.words = words
        self.shape = shape
        self.openings = openings
        self.strict = config.strict
        self.removed = config.removed

    def distinct(self, kind: str) -> Array:
        """Draw a word for each item, without replacement.

        Args:
            kind: The name of a pool, such as "names".

        Returns:
            A (rows, items) array of words.
        """
        indices = self.streams.choice(self.shape.pools[kind], self.shape.items)
        return self.words.pools[kind].take(indices)

    def free(self, kind: str) -> Array:
        """Draw a word for each item, with replacement.

        Args:
            kind: The name of a pool, such as "places".

        Returns:
            A (rows, items) array of words.
        """
        indices = self.streams.integers(self.shape.pools[kind], self.shape.items)
        return self.words.pools[kind].take(indices)

    def evenly(self, kind: str) -> Array:
        """Draw a word for each item, so that a row uses every word of the pool equally often.

        Args:
            kind: The name of a pool, whose size must divide the number of items.

        Returns:
            A (rows, items) array of words.
        """
        indices = np.arange(self.shape.items) % self.shape.pools[kind]
        return self.words.pools[kind].take(indices).take(self.order())

    def order(self) -> Array:
        """Draw a permutation of the items.

        Returns:
            A (rows, items) array of indices.
        """
        return self.streams.permutation(self.shape.items)

    def task(self, tasks: int) -> Array:
        """Draw each row's task.

        Args:
            tasks: The number of tasks to choose from. With 1, the streams do not advance.

        Returns:
            A (rows,) array of indices into the config's `TASKS`.
        """
        return self.streams.integers(tasks, 1)[:, 0]

    def asked(self) -> Array:
        """Draw the items that the query asks about, without replacement.

        Returns:
            A (rows, asked) array of indices.
        """
        return self.order()[:, : self.shape.asked]

    def write(self, form: str, **slots: Array) -> Array:
        """Write one fact for each item, by filling in a template.

        Args:
            form: The template: symbols and slots with spaces between them, such as "N in P .".
            **slots: For each slot, a (rows, items) array of words.

        Returns:
            A (rows, items, tokens) array, for the `facts` of `problems`.
        """
        tokens = form.split()
        facts = np.empty((len(self.streams), self.shape.items, len(tokens)), CODE_DTYPE)
        for index, token in enumerate(tokens):
            facts[:, :, index] = slots[token] if token in slots else self.words.codes[token]
        return facts

    def surprisal(self, answer: Array, copies: Array | int) -> Array:
        """Compute the information in each answer, for someone who knows the words' counts.

        Args:
            answer: A (rows, asked) array of words.
            copies: How many of a row's items have each word: a number, or a (rows, 1) array.

        Returns:
            A (rows,) array of bits.
        """
        # The total does not depend on the answer's order, so sort it to put equal words together.
        ordered = np.sort(answer, axis=1)
        positions = np.arange(answer.shape[1])
        starts_run = np.diff(ordered, axis=1, prepend=-1) != 0
        # Multiplying by the mask keeps the positions where a run of equal words starts.
        run_starts = np.maximum.accumulate(starts_run * positions, axis=1)
        items_left = self.shape.items - positions
        copies_left = copies - (positions - run_starts)
        return np.asarray(np.log2(items_left / copies_left).sum(axis=1))

    def problems(
        self,
        facts: Array,
        task: Array | int,
        query: Array,
        answer: Array,
        evidence: Array,
        prize_bits: Callable[[], Array | float],
        meta: Callable[[], dict[str, JsonTemplate | int]],
    ) -> Problems:
        """Put the draws together into rows that lack only their filler.

        Args:
            facts: Each row's facts, from `write`.
            task: An index into the config's `TASKS`: one for all the rows, or a (rows,) array.
            query: The (rows, asked) words that the query names. The task's opening is added.
            answer: The (rows, asked) words of the answer.
            evidence: A (rows,) array: the number of tokens up to the end of the last fact that the
                answer needs.
            prize_bits: A function that returns the column `prize_bits`, or one value for all the
                rows. It is called only if that column is selected.
            meta: A function that returns the fields of `meta`, each an integer or a `json_list`.
                The fields `n_items` and `n_query` are added.

        Returns:
            The value for `deal` to return.
        """
        rows = len(query)
        asked = self.shape.asked
        heads = facts.reshape(rows, -1)
        tails, query_tokens = self._tails(task, query, answer)

        records = np.empty(rows, RECORD_DTYPE)
        records["task"] = task
        records["questions"] = asked
        records["head_tokens"] = 0 if self.removed else heads.shape[1]
        records["query_tokens"] = query_tokens
        records["answer_tokens"] = asked
        records["evidence_tokens"] = evidence
        return Problems(
            heads,
            tails,
            records,
            prize_bits=lambda: np.full(rows, prize_bits(), float),
            meta=lambda: self._json(meta() | {"n_items": self.shape.items, "n_query": asked}),
        )

    def _tails(self, task: Array | int, query: Array, answer: Array) -> tuple[Array, Array]:
        """Return each row's tail, and the number of tokens in its query."""
        codes = self.words.codes
        asked = self.shape.asked
        openings = [[codes[symbol] for symbol in opening.split()] for opening in self.openings]
        longest = max(map(len, openings))
        query_tokens = np.array([len(opening) + asked for opening in openings])[task]

        # Pad the shorter openings on the left, so that the rest is in the same columns in each row.
        padded = [[0] * (longest - len(opening)) + opening for opening in openings]
        tails = np.empty((len(query), longest + 2 * asked + TAIL_MARKERS), CODE_DTYPE)
        tails[:, :longest] = np.array(padded)[task]
        tails[:, longest : longest + asked] = query
        tails[:, longest + asked] = codes["A"]
        tails[:, -1 - asked : -1] = answer
        tails[:, -1] = codes["END"]

        # Then shift the padded rows to the left.
        for length in set(map(len, openings)) - {longest}:
            padding = longest - length
            is_padded = np.full(len(query), query_tokens == length + asked)
            tails[is_padded, :-padding] = tails[is_padded, padding:]
        return tails, query_tokens

    def _json(self, meta: dict[str, JsonTemplate | int]) -> pa.Array:
        fields = []
        codes = []
        for key, value in sorted(meta.items()):
            if isinstance(value, JsonTemplate):
                fields.append(f'"{key}": {value.text}')
                codes.append(value.codes)
            else:
                fields.append(f'"{key}": {value}')
        template = "{" + ", ".join(fields) + "}"
        return fill(template, self.words.meta_texts, np.concatenate(codes, axis=1))


def merge_problems(groups: Sequence[Problems], order: Array) -> Problems:
    """Join groups of rows into one batch, whose row i is row `order[i]` of their concatenation."""

    def merge_codes(arrays: Sequence[Array]) -> Array:
        width = max(array.shape[1] for array in arrays)
        merged = np.empty((len(order), width), CODE_DTYPE)
        start = 0
        for array in arrays:
            merged[start : start + len(array), : array.shape[1]] = array
            start += len(array)
        return np.asarray(merged[order])

    return Problems(
        heads=merge_codes([group.heads for group in groups]),
        tails=merge_codes([group.tails for group in groups]),
        records=np.concatenate([group.records for group in groups])[order],
        prize_bits=lambda: np.concatenate([group.prize_bits() for group in groups])[order],
        meta=lambda: pa.concat_arrays([group.meta() for group in groups]).take(order),
    )
