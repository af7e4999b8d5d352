"""Drawing facts made of words, for a batch of rows that hold equally many."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsets._core.templates import fill
from synthsets.arrays import Array
from synthsets.probes.config import ProbeConfig, Shape
from synthsets.probes.generating.render import CODE, Problems
from synthsets.probes.generating.words import Words
from synthsets.rng.pcg64 import Streams

LENGTHS = np.dtype(
    [(name, np.int32) for name in ("task", "head", "query", "answer", "evidence", "questions")]
)


class Json(NamedTuple):
    """A value in `meta`: its text with a # for each blank, and (rows, blanks) codes for those."""

    form: str
    codes: Array


def json_list(item: str, *slots: Array) -> Json:
    """A list of items of one form, whose blanks take the slots' (rows, items) codes in turn."""
    rows, items = slots[0].shape
    codes = np.empty((rows, items * len(slots)), np.int64)
    for at, slot in enumerate(slots):
        codes[:, at :: len(slots)] = slot
    return Json(f"[{', '.join([item] * items)}]", codes)


def origins(items: Array) -> Array:
    """Where each row starts, once (rows, items) is flat. Flat indexing is several times quicker."""
    return np.arange(0, items.size, items.shape[1])[:, None]


def pick(items: Array, numbers: Array) -> Array:
    """Each row's items of those numbers."""
    return np.asarray(items.ravel().take(numbers + origins(items)))


class Deal:
    """Each draw gives a (rows, items) array, and moves every row's stream on."""

    def __init__(
        self, streams: Streams, words: Words, shape: Shape, config: ProbeConfig, openings: list[str]
    ) -> None:
        self.streams, self.words, self.shape, self.openings = streams, words, shape, openings
        self.strict, self.removed = config.strict, config.removed

    def distinct(self, kind: str) -> Array:
        """Words of the pool that all differ."""
        return self.words.pools[kind].take(
            self.streams.choice(self.shape.pools[kind], self.shape.items)
        )

    def free(self, kind: str) -> Array:
        """Words of the pool, each drawn afresh."""
        return self.words.pools[kind].take(
            self.streams.integers(self.shape.pools[kind], self.shape.items)
        )

    def evenly(self, kind: str) -> Array:
        """Every word of the pool equally often."""
        pool = self.words.pools[kind].take(np.arange(self.shape.items) % self.shape.pools[kind])
        return pool.take(self.order())

    def order(self) -> Array:
        """A permutation of the items."""
        return self.streams.permutation(self.shape.items)

    def task(self, tasks: int) -> Array:
        """(rows,) numbers of tasks."""
        return self.streams.integers(tasks, 1)[:, 0]

    def asked(self) -> Array:
        """(rows, asked) numbers of items."""
        return self.order()[:, : self.shape.asked]

    def write(self, form: str, **slots: Array) -> Array:
        """(rows, items, tokens): the form's symbols, and the words of its slots."""
        facts = np.empty((len(self.streams), self.shape.items, form.count(" ") + 1), CODE)
        for at, token in enumerate(form.split()):
            facts[:, :, at] = slots[token] if token in slots else self.words.codes[token]
        return facts

    def surprisal(self, answer: Array, copies: Array | int) -> Array:
        """Bits in the answer, to one who knows that each word occurs so many times."""
        ordered, at = np.sort(answer, axis=1), np.arange(answer.shape[1])
        is_new = np.diff(ordered, axis=1, prepend=-1) != 0
        given = at - np.maximum.accumulate(is_new * at, axis=1)
        return np.asarray(np.log2((self.shape.items - at) / (copies - given)).sum(axis=1))

    def problems(
        self,
        facts: Array,
        task: Array | int,
        query: Array,
        answer: Array,
        evidence: Array,
        prize_bits: Callable[[], Array | float],
        meta: Callable[[], dict[str, Json | int]],
    ) -> Problems:
        """`query` lacks its task's opening, and `meta` the keys n_items and n_query."""
        codes, count, asked = self.words.codes, len(query), self.shape.asked
        opened = [[codes[symbol] for symbol in opening.split()] for opening in self.openings]
        longest = max(map(len, opened))
        tails = np.empty((count, longest + 2 * asked + 2), CODE)
        tails[:, :longest] = np.array([w[:1] * (longest - len(w)) + w for w in opened])[task]
        tails[:, longest : longest + asked], tails[:, longest + asked] = query, codes["A"]
        tails[:, -1 - asked : -1], tails[:, -1] = answer, codes["END"]
        lengths, heads = np.empty(count, LENGTHS), facts.reshape(count, -1)
        lengths["query"] = np.array([len(words) + asked for words in opened])[task]
        lengths["head"], lengths["answer"] = 0 if self.removed else heads.shape[1], asked
        lengths["task"], lengths["evidence"], lengths["questions"] = task, evidence, asked
        for short in set(map(len, opened)) - {longest}:
            rows = lengths["query"] == short + asked
            tails[rows, : short - longest] = tails[rows, longest - short :]
        return Problems(
            heads,
            tails,
            lengths,
            lambda: np.full(count, prize_bits(), float),
            lambda: self._json(meta() | {"n_items": self.shape.items, "n_query": asked}),
        )

    def _json(self, meta: dict[str, Json | int]) -> pa.Array:
        fields = sorted(meta.items())
        form = ", ".join(f'"{key}": {v.form if isinstance(v, Json) else v}' for key, v in fields)
        codes = np.concatenate([v.codes for _, v in fields if isinstance(v, Json)], axis=1)
        return fill("{" + form + "}", self.words.texts, codes)


def merged(parts: Sequence[Problems], order: Array) -> Problems:
    """One batch. `order` holds each of its rows' places among the parts' rows, end to end."""

    def stacked(arrays: Sequence[Array]) -> Array:
        whole, start = np.empty((len(order), max(a.shape[1] for a in arrays)), CODE), 0
        for array in arrays:
            whole[start : start + len(array), : array.shape[1]], start = array, start + len(array)
        return np.asarray(whole[order])

    return Problems(
        stacked([part.heads for part in parts]),
        stacked([part.tails for part in parts]),
        np.concatenate([part.facts for part in parts])[order],
        lambda: np.concatenate([part.prize_bits() for part in parts])[order],
        lambda: pa.concat_arrays([part.meta() for part in parts]).take(order),
    )
