"""Spreads problems over their full length, as token ids and as text, straight into buffers."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from synthsets._core.buffers import allocate, filled
from synthsets._core.templates import Texts, from_bytes
from synthsets.arrays import Array, list_offsets
from synthsets.jit import inline, kernel
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.probes.generating.tokens import FILLER_WORDS

# The filler is copied this many words at a time, which keeps the copies long.
FILLER_BLOCK = 16 * FILLER_WORDS
LONGEST_WORD = 17  # with its space
CODE = np.int16
TOKEN_COLUMNS = ("input_ids", "labels", "attention_mask")
TEXT_COLUMNS = ("text", "context", "query", "answer")
ID_LIST, MASK_LIST = pa.list_(pa.int32()), pa.list_(pa.int8())


class Spelling(NamedTuple):
    """A probe's words, then a block of filler: their ids, and their text, each with its space.

    A word's code is its place here.
    """

    bos: Array  # empty if the tokenizer has none
    ids: Array
    letters: Array
    starts: Array


class Problems(NamedTuple):
    """A batch's draw: rows without their filler, in codes. A function runs only for its column."""

    heads: Array  # each row's facts
    tails: Array  # each row's query, A, answer and END
    # Records with a task, its count of questions, and the lengths of the head, the query, the
    # answer and the evidence, which is the part of the head that the answer depends on.
    facts: Array
    prize_bits: Callable[[], Array]
    meta: Callable[[], pa.Array]


def spell(bos: int | None, words: Mapping[str, int], filler: Mapping[str, int]) -> Spelling:
    texts, ids = zip(
        *words.items(), *list(filler.items()) * (FILLER_BLOCK // FILLER_WORDS), strict=True
    )
    letters, starts, _ = Texts.of(text + " " for text in texts)
    opening = np.array([] if bos is None else [bos], np.int32)
    return Spelling(opening, np.array(ids, np.int32), letters, starts)


@inline
def _repeat(block: Array, count: int, out: Array) -> None:
    """Faster than assigning to slices, which Numba does not vectorise."""
    done = 0
    while done < count:
        size = count - done if count - done < block.size else block.size
        for at in range(np.uint64(size)):
            out[np.uint64(done) + at] = block[at]
        done += size


@kernel
def _write_ids(
    bos: Array, ids: Array, heads: Array, tails: Array, spans: Array, out: Array
) -> None:
    block, at = ids[ids.size - FILLER_BLOCK :], 0
    for row in range(heads.shape[0]):
        if bos.size:
            out[at], at = bos[0], at + 1
        for place in range(spans[0, row]):
            out[at + place] = ids[heads[row, place]]
        _repeat(block, spans[1, row], out[at + spans[0, row] :])
        at += spans[0, row] + spans[1, row]
        for place in range(spans[3, row]):
            out[at + place] = ids[tails[row, place]]
        at += spans[3, row]


@inline
def _write_words(letters: Array, starts: Array, codes: Array, out: Array, at: Any) -> Any:
    for place in range(codes.size):
        for letter in range(starts[codes[place]], starts[codes[place] + 1]):
            out[np.uint64(at)], at = letters[np.uint64(letter)], at + 1
    return at


@kernel
def _write_text(
    letters: Array, starts: Array, heads: Array, tails: Array, spans: Array, out: Array, ends: Array
) -> None:
    first = starts.size - 1 - FILLER_BLOCK
    block = letters[starts[first] :]
    for row in range(heads.shape[0]):
        at = _write_words(letters, starts, heads[row, : spans[0, row]], out, np.int64(ends[row]))
        size = starts[first + spans[1, row] % FILLER_BLOCK] - starts[first]
        size += spans[1, row] // FILLER_BLOCK * block.size
        _repeat(block, size, out[at:])
        ending = tails[row, spans[2, row] : spans[3, row]]
        ends[row + 1] = _write_words(letters, starts, ending, out, at + size) - 1  # no last space


def _text(spelling: Spelling, problems: Problems, spans: Array) -> pa.Array:
    """Each row's head up to `spans[0]`, `spans[1]` words of filler, and a span of its tail."""
    head, filler, _, tail = spans.sum(axis=1).tolist()
    cycle = int(spelling.starts[-1] - spelling.starts[-1 - FILLER_WORDS])
    cycles = filler // FILLER_WORDS + spans.shape[1] if filler else 0  # each row's rounded up
    out = allocate(np.uint8, LONGEST_WORD * (head + tail) + cycles * cycle)
    ends = np.zeros(spans.shape[1] + 1, np.int32)
    _write_text(spelling.letters, spelling.starts, problems.heads, problems.tails, spans, out, ends)
    return from_bytes(out[: ends[-1]], ends)


def _lists(kind: pa.DataType, offsets: Array, values: Array) -> pa.Array | Array:
    """Stacked where the rows are of one length."""
    if (offsets[1:] - offsets[:-1] == offsets[1]).all():
        return values.reshape(-1, offsets[1])
    items = pa.Array.from_buffers(kind.value_type, len(values), [None, pa.py_buffer(values)])
    buffers = [None, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers, children=[items])


def _tokens(
    spelling: Spelling, problems: Problems, lengths: Array, spans: Array, names: Collection[str]
) -> dict[str, pa.Array]:
    offsets = list_offsets(lengths)
    ids = allocate(np.int32, int(offsets[-1]))
    _write_ids(spelling.bos, spelling.ids, problems.heads, problems.tails, spans, ids)
    columns = {"input_ids": _lists(ID_LIST, offsets, ids)}
    if "labels" in names:
        labels, answer = filled(IGNORED_LABEL, np.int32, len(ids)), problems.facts["answer"]
        back = np.arange(2, answer.max() + 2)
        answered = (offsets[1:, None] - back)[back <= answer[:, None] + 1]
        labels[answered] = ids[answered]
        columns["labels"] = _lists(ID_LIST, offsets, labels)
    if "attention_mask" in names:
        columns["attention_mask"] = _lists(MASK_LIST, offsets, filled(1, np.int8, len(ids)))
    return columns


def render(
    spelling: Spelling,
    problems: Problems,
    lengths: Array,
    names: Collection[str] = (*TOKEN_COLUMNS, *TEXT_COLUMNS),
) -> dict[str, pa.Array]:
    """Of the columns that hold tokens or their text, those named. `facts` is a head's text."""
    head, query = problems.facts["head"], problems.facts["query"]
    tail = query + problems.facts["answer"] + 2
    filler, none = lengths - len(spelling.bos) - head - tail, np.zeros(len(lengths), np.int64)
    whole = np.array((head, filler, none, tail))
    wanted = any(name in names for name in TOKEN_COLUMNS)
    columns = _tokens(spelling, problems, lengths, whole, names) if wanted else {}
    spans = {
        "text": whole,
        "context": (head, filler, none, none),
        "facts": (head, none, none, none),
        "query": (none, none, none, query),
        "answer": (none, none, query + 1, tail - 1),
    }
    for name in spans.keys() & names:
        columns[name] = _text(spelling, problems, np.asarray(spans[name]))
    return columns
