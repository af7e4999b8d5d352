"""Spreads problems over their full length, as token ids and as text, straight into buffers."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, offsets_of
from synthsets.cogito_probe_arith.problems import Problems
from synthsets.cogito_probe_arith.tokens import FILLER_WORDS, SYMBOLS
from synthsets.collation import IGNORED_LABEL
from synthsets.jit import inline, kernel
from synthsets.vocabulary import Vocabulary

FIRST_FILLER = len(SYMBOLS)
# The filler is copied this many words at a time, which keeps the copies long.
FILLER_BLOCK = 16 * FILLER_WORDS


class Spelling(NamedTuple):
    """The symbols and then a block of filler: their ids, and their text, each with its space."""

    bos: Array  # empty if the tokenizer has none
    ids: Array
    letters: Array
    starts: Array


@lru_cache(maxsize=16)
def spelling_of(vocabulary: Vocabulary, seed: int) -> Spelling:
    filler = list(vocabulary.draw_words(FILLER_WORDS, seed).items())
    symbols = [(symbol, vocabulary.symbols[symbol]) for symbol in SYMBOLS]
    words, ids = zip(*symbols, *filler * (FILLER_BLOCK // FILLER_WORDS), strict=True)
    return Spelling(
        np.array([] if vocabulary.bos is None else [vocabulary.bos], np.int32),
        np.array(ids, np.int32),
        np.frombuffer(bytearray(" ".join(words) + " ", "ascii"), np.uint8),
        offsets_of(np.array([len(word) + 1 for word in words])),
    )


@inline
def _copy(source: Array, out: Array, at: int) -> int:
    """Faster than assigning to a slice, which Numba does not vectorise."""
    target = out[at : at + len(source)]
    for index in range(len(target)):
        target[index] = source[index]
    return at + len(source)


@kernel
def _repeat(block: Array, count: int, out: Array, at: int) -> int:
    for done in range(0, count, len(block)):
        at = _copy(block[: count - done], out, at)
    return at


@kernel
def _write_ids(spelling: Spelling, problems: Problems, fillers: Array, ids: Array) -> None:
    at = 0
    for row, fact in enumerate(problems.facts):
        at = _copy(spelling.bos, ids, at)
        at = _copy(spelling.ids[problems.heads[row, : fact["head"]]], ids, at)
        at = _repeat(spelling.ids[FIRST_FILLER:], fillers[row], ids, at)
        at = _copy(spelling.ids[problems.tails[row, : fact["query"] + fact["answer"] + 2]], ids, at)


@kernel
def _write_words(spelling: Spelling, tokens: Array, out: Array, at: int) -> int:
    letters, starts = spelling.letters, spelling.starts
    for token in tokens:
        for letter in range(starts[token], starts[token + 1]):
            out[at], at = letters[letter], at + 1
    return at


@kernel
def _join(
    spelling: Spelling, parts: tuple[Array, Array], spans: Array, fillers: Array
) -> tuple[Array, Array]:
    """Each row's head up to `spans[0]`, its filler, and its tail from `spans[1]` to `spans[2]`."""
    (heads, tails), starts = parts, spelling.starts
    block = spelling.letters[starts[FIRST_FILLER] :]
    filler_bytes = fillers // FILLER_BLOCK * len(block)
    filler_bytes += starts[FIRST_FILLER + fillers % FILLER_BLOCK] - starts[FIRST_FILLER]
    longest_word = np.diff(starts[: FIRST_FILLER + FILLER_WORDS + 1]).max()
    out = np.empty(filler_bytes.sum() + longest_word * (spans[0] + spans[2]).sum(), np.uint8)
    offsets = np.zeros(len(fillers) + 1, np.int32)
    for row in range(len(fillers)):
        at = _write_words(spelling, heads[row, : spans[0, row]], out, int(np.int64(offsets[row])))
        at = _repeat(block, filler_bytes[row], out, at)
        at = _write_words(spelling, tails[row, spans[1, row] : spans[2, row]], out, at)
        offsets[row + 1] = at - 1  # without the last space
    return offsets, out[: offsets[-1]]


def render(spelling: Spelling, problems: Problems, lengths: Array) -> dict[str, pa.Array]:
    """The columns that hold tokens or their text."""
    head, query, answer = (problems.facts[name] for name in ("head", "query", "answer"))
    tail, nothing = query + answer + 2, np.zeros(len(lengths), np.int64)
    fillers = lengths - len(spelling.bos) - head - tail
    offsets = offsets_of(lengths)
    ids = np.empty(offsets[-1], np.int32)
    _write_ids(spelling, problems, fillers, ids)
    labels = np.full_like(ids, IGNORED_LABEL)
    back = np.arange(answer.max())
    answered = (offsets[1:, None] - 2 - back)[back < answer[:, None]]
    labels[answered] = ids[answered]

    def text(spans: tuple[Array, Array, Array], filler: Array) -> pa.Array:
        joined = _join(spelling, problems[:2], np.array(spans, np.int64), filler)
        return pa.StringArray.from_buffers(len(lengths), *map(pa.py_buffer, joined))

    return {
        "input_ids": pa.ListArray.from_arrays(offsets, ids),
        "labels": pa.ListArray.from_arrays(offsets, labels),
        "attention_mask": pa.ListArray.from_arrays(offsets, np.ones(len(ids), np.int8)),
        "text": text((head, nothing, tail), fillers),
        "context": text((head, nothing, nothing), fillers),
        "query": text((nothing, nothing, query), nothing),
        "answer": text((nothing, query + 1, tail - 1), nothing),
    }
