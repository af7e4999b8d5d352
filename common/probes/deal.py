"""Drawing facts made of words, for a batch of rows that hold equally many."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array
from synthsets.probes.columns import Drawn
from synthsets.probes.forms import fill
from synthsets.probes.render import CODE, Problems
from synthsets.probes.words import Words
from synthsets.rng.pcg64 import Streams

LENGTHS = np.dtype([(name, np.int32) for name in ("task", "head", "query", "answer", "evidence")])


class Shape(NamedTuple):
    """What the rows of a cell hold."""

    items: int
    asked: int
    pools: Mapping[str, int]  # how many words of each kind they draw from


class Json(NamedTuple):
    """A value in `meta`: its text with a # for each blank, and (rows, blanks) codes for those."""

    form: str
    codes: Array


def listed(item: str, *slots: Array) -> Json:
    """A list of items of one form, whose blanks take the slots' (rows, items) codes in turn."""
    rows, items = slots[0].shape
    codes = np.empty((rows, items * len(slots)), np.int64)
    for at, slot in enumerate(slots):
        codes[:, at :: len(slots)] = slot
    return Json(f"[{', '.join([item] * items)}]", codes)


class Hand(NamedTuple):
    """A batch's facts and questions, in codes. The functions run only for their columns."""

    facts: Array  # (rows, ...)
    task: Array | int
    query: Array  # (rows, asked), without the words that open it
    answer: Array
    evidence: Array  # tokens
    prize_bits: Callable[[], Array | float]
    meta: Callable[[], dict[str, Json | int]]  # the keys besides n_items and n_query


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

    def surprisal(self, answer: Array, copies: Array | int) -> Array:
        """Bits in the answer, to one who knows that each word occurs so many times."""
        ordered, at = np.sort(answer, axis=1), np.arange(answer.shape[1])
        is_new = np.diff(ordered, axis=1, prepend=-1) != 0
        given = at - np.maximum.accumulate(is_new * at, axis=1)
        return np.asarray(np.log2((self.shape.items - at) / (copies - given)).sum(axis=1))


def _meta(deal: Deal, hand: Hand) -> pa.Array:
    fields = sorted(
        (hand.meta() | {"n_items": deal.shape.items, "n_query": deal.shape.asked}).items()
    )
    form = ", ".join(f'"{key}": {v.form if isinstance(v, Json) else v}' for key, v in fields)
    codes = np.concatenate([v.codes for _, v in fields if isinstance(v, Json)], axis=1)
    return fill("{" + form + "}", deal.words.texts, codes)


def _problems(deal: Deal, hand: Hand, openings: Sequence[str], removed: bool) -> Problems:
    codes, count, asked = deal.words.codes, len(hand.query), deal.shape.asked
    opened = [[codes[symbol] for symbol in opening.split()] for opening in openings]
    longest = max(map(len, opened))
    tails = np.empty((count, longest + 2 * asked + 2), CODE)
    tails[:, :longest] = np.array([words[:1] * (longest - len(words)) + words for words in opened])[
        hand.task
    ]
    tails[:, longest : longest + asked], tails[:, longest + asked] = hand.query, codes["A"]
    tails[:, -1 - asked : -1], tails[:, -1] = hand.answer, codes["END"]
    lengths, heads = np.empty(count, LENGTHS), hand.facts.reshape(count, -1)
    lengths["query"] = np.array([len(words) + asked for words in opened])[hand.task]
    lengths["head"], lengths["answer"] = 0 if removed else heads.shape[1], asked
    lengths["task"], lengths["evidence"] = hand.task, hand.evidence
    for short in set(map(len, opened)) - {longest}:
        rows = lengths["query"] == short + asked
        tails[rows, : short - longest] = tails[rows, longest - short :]
    return Problems(heads, tails, lengths)


def drawn(deal: Deal, hand: Hand, openings: Sequence[str], removed: bool) -> Drawn:
    """The hand as the frame takes it. `openings` holds the first symbols of each task's query."""
    problems = _problems(deal, hand, openings, removed)
    return Drawn(
        problems,
        problems.facts["evidence"],
        lambda: np.full(len(hand.query), hand.prize_bits(), float),
        lambda: _meta(deal, hand),
    )


def merged(parts: Sequence[Drawn], order: Array) -> Drawn:
    """One batch. `order` holds each of its rows' places among the parts' rows, end to end."""

    def stacked(arrays: Sequence[Array]) -> Array:
        whole, start = np.empty((len(order), max(a.shape[1] for a in arrays)), CODE), 0
        for array in arrays:
            whole[start : start + len(array), : array.shape[1]], start = array, start + len(array)
        return np.asarray(whole[order])

    heads, tails, lengths = zip(*(part.problems for part in parts), strict=True)
    problems = Problems(stacked(heads), stacked(tails), np.concatenate(lengths)[order])
    return Drawn(
        problems,
        problems.facts["evidence"],
        lambda: np.concatenate([part.prize_bits() for part in parts])[order],
        lambda: pa.concat_arrays([part.meta() for part in parts]).take(order),
    )
