"""Drawing facts made of words, for a batch of rows that hold equally many."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array
from synthsets.probes.columns import Drawn
from synthsets.probes.render import CODE, Problems
from synthsets.probes.strings import Part, glue, json_object, take
from synthsets.probes.words import Words
from synthsets.rng.pcg64 import Streams

LENGTHS = np.dtype([(name, np.int32) for name in ("task", "head", "query", "answer", "evidence")])


class Shape(NamedTuple):
    """What the rows of a cell hold."""

    items: int
    asked: int
    pools: Mapping[str, int]  # how many words of each kind they draw from


class Hand(NamedTuple):
    """A batch's facts and questions, in codes. The functions run only for their columns."""

    facts: Array  # (rows, ...)
    task: Array | int
    query: Array  # (rows, asked), without the words that open it
    answer: Array
    evidence: Array  # tokens
    prize_bits: Callable[[], Array | float]
    meta: Callable[[], dict[str, Part]]  # the keys besides n_items and n_query


def pick(items: Array, numbers: Array) -> Array:
    """Each row's items of those numbers."""
    return np.asarray(items[np.arange(len(items))[:, None], numbers])


class Deal:
    """Each draw gives a (rows, items) array, and moves every row's stream on."""

    def __init__(self, streams: Streams, words: Words, shape: Shape, strict: bool) -> None:
        self.streams, self.words, self.shape, self.strict = streams, words, shape, strict

    def distinct(self, kind: str) -> Array:
        return self.words.pools[kind].take(
            self.streams.choice(self.shape.pools[kind], self.shape.items)
        )

    def free(self, kind: str) -> Array:
        return self.words.pools[kind].take(
            self.streams.integers(self.shape.pools[kind], self.shape.items)
        )

    def evenly(self, kind: str) -> Array:
        """Every word of the pool equally often."""
        return self.words.pools[kind].take(self.order() % self.shape.pools[kind])

    def order(self) -> Array:
        return self.streams.permutation(self.shape.items)

    def task(self, tasks: int) -> Array:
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

    def spell(self, codes: Array) -> pa.Array:
        return take(self.words.texts, codes)

    def surprisal(self, answer: Array, copies: Array | int) -> Array:
        """Bits in the answer, to one who knows that each word occurs so many times."""
        ordered, at = np.sort(answer, axis=1), np.arange(answer.shape[1])
        is_new = np.diff(ordered, axis=1, prepend=-1) != 0
        given = at - np.maximum.accumulate(is_new * at, axis=1)
        return np.asarray(np.log2((self.shape.items - at) / (copies - given)).sum(axis=1))


def _write_tails(tails: Array, hand: Hand, deal: Deal, openings: Sequence[str]) -> Array:
    """Returns each query's length."""
    codes, asked = deal.words.codes, deal.shape.asked
    rest = np.empty((len(tails), 2 * asked + 2), CODE)
    rest[:, :asked], rest[:, asked] = hand.query, codes["A"]
    rest[:, asked + 1 : -1], rest[:, -1] = hand.answer, codes["END"]
    sizes = np.array([opening.count(" ") + 1 for opening in openings])
    for task, opening in enumerate(openings):
        if isinstance(hand.task, int) and task != hand.task:
            continue
        rows = slice(None) if isinstance(hand.task, int) else hand.task == task
        tails[rows, : sizes[task]] = [codes[symbol] for symbol in opening.split()]
        tails[rows, sizes[task] : sizes[task] + 2 * asked + 2] = rest[rows]
    return np.asarray(sizes[hand.task] + asked)


def gather(
    dealt: Sequence[tuple[Array, Deal, Hand]], openings: Sequence[str], removed: bool
) -> Drawn:
    """One batch, from the hands dealt to each of its sets of rows."""
    count = sum(len(rows) for rows, _, _ in dealt)
    longest_opening = max(opening.count(" ") + 1 for opening in openings)
    heads = np.empty((count, max(hand.facts[0].size for _, _, hand in dealt)), CODE)
    most_asked = max(deal.shape.asked for _, deal, _ in dealt)
    tails = np.empty((count, longest_opening + 2 * most_asked + 2), CODE)
    lengths = np.zeros(count, LENGTHS)
    for rows, deal, hand in dealt:
        if not removed:
            lengths["head"][rows] = size = hand.facts[0].size
            heads[rows, :size] = hand.facts.reshape(len(rows), size)
        own = np.empty((len(rows), tails.shape[1]), CODE)
        lengths["query"][rows] = _write_tails(own, hand, deal, openings)
        lengths["task"][rows], lengths["answer"][rows] = hand.task, deal.shape.asked
        lengths["evidence"][rows], tails[rows] = hand.evidence, own

    def prize_bits() -> Array:
        bits = np.empty(count)
        for rows, _, hand in dealt:
            bits[rows] = hand.prize_bits()
        return bits

    def meta() -> Any:
        texts = [
            glue(json_object(n_items=deal.shape.items, n_query=deal.shape.asked, **hand.meta()))
            for _, deal, hand in dealt
        ]
        if len(texts) == 1:
            return texts[0]
        return take(pa.concat_arrays(texts), np.concatenate([at for at, _, _ in dealt]).argsort())

    return Drawn(Problems(heads, tails, lengths), lengths["evidence"], prize_bits, meta)
