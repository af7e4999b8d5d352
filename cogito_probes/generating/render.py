"""Padding problems with filler, and writing them into Arrow buffers as token ids and as text."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from synthsets._core.buffers import allocate
from synthsets._core.lazy_rows import LazyRows
from synthsets._core.templates import Texts, from_bytes
from synthsets.arrays import Array, ragged_lists
from synthsets.jit import inline, kernel
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.probes.generating.tokens import FILLER_WORDS

# The filler is copied this many words at a time, because long copies are faster.
FILLER_BLOCK = 16 * FILLER_WORDS
MAX_WORD_BYTES = 17  # with the space after it
CODE_DTYPE = np.int16
ID_LIST = pa.list_(pa.int32())
MASK_LIST = pa.list_(pa.int8())
TAIL_MARKERS = 2  # besides the query and the answer, a tail holds A and END

# The fields that the record of every problem has. The evidence is the start of the head, up to the
# last token that the answer depends on.
RECORD_FIELDS = [
    ("task", np.int32),
    ("questions", np.int32),
    ("head_tokens", np.int32),
    ("query_tokens", np.int32),
    ("answer_tokens", np.int32),
    ("evidence_tokens", np.int32),
]
# A (4, rows) array of `spans` says what to write for each row: the head up to HEAD_END, then
# FILLER_LENGTH words of filler, then the tail from TAIL_START up to TAIL_END.
HEAD_END, FILLER_LENGTH, TAIL_START, TAIL_END = range(4)


class TokenTable(NamedTuple):
    """The id and the text of a probe's symbols and words, followed by one block of filler.

    The code of a symbol or a word is its position in this table.
    """

    bos: Array  # one id, or none if the tokenizer has no BOS
    ids: Array
    letters: Array  # the bytes of all the texts, each followed by a space
    starts: Array  # where each text starts in `letters`, and where the last one ends


class Problems(NamedTuple):
    """A batch of rows without their filler, as codes."""

    heads: Array  # each row's facts
    tails: Array  # each row's query, A, answer and END
    records: Array  # a structured array with at least the RECORD_FIELDS
    # These are functions, so that they cost nothing unless their column is selected.
    prize_bits: Callable[[], Array]
    meta: Callable[[], pa.Array]


def make_token_table(
    bos: int | None, tokens: Mapping[str, int], filler: Mapping[str, int]
) -> TokenTable:
    filler_block = list(filler.items()) * (FILLER_BLOCK // FILLER_WORDS)
    entries = [*tokens.items(), *filler_block]
    texts = Texts.of(text + " " for text, _ in entries)
    return TokenTable(
        bos=np.array([] if bos is None else [bos], np.int32),
        ids=np.array([token for _, token in entries], np.int32),
        letters=texts.letters,
        starts=texts.starts,
    )


@inline
def _repeat(block: Array, count: int, out: Array) -> None:
    """Fill the first `count` items of `out` with copies of `block`.

    This loop is faster than assigning to slices, which Numba does not vectorise. Its indices are
    unsigned, so that Numba does not check them for negative values.
    """
    written = 0
    while written < count:
        size = count - written if count - written < block.size else block.size
        for index in range(np.uint64(size)):
            out[np.uint64(written) + index] = block[index]
        written += size


@inline
def _look_up(ids: Array, codes: Array, out: Array) -> None:
    """Write the id of each code to the start of `out`."""
    for index in range(codes.size):
        out[index] = ids[np.uint16(codes[index])]


@kernel
def _write_ids(
    bos: Array, ids: Array, heads: Array, tails: Array, spans: Array, first_row: int, out: Array
) -> None:
    """Fill `out` with the token ids of whole rows, end to end."""
    filler_block = ids[ids.size - FILLER_BLOCK :]
    row = first_row
    position = 0
    while position < out.size:
        if bos.size:
            out[position] = bos[0]
            position += 1
        _look_up(ids, heads[row, : spans[HEAD_END, row]], out[position:])
        position += spans[HEAD_END, row]
        _repeat(filler_block, spans[FILLER_LENGTH, row], out[position:])
        position += spans[FILLER_LENGTH, row]
        _look_up(ids, tails[row, : spans[TAIL_END, row]], out[position:])
        position += spans[TAIL_END, row]
        row += 1


@kernel
def _write_labels(
    ids: Array, tails: Array, spans: Array, lengths: Array, first_row: int, out: Array
) -> None:
    """Fill `out` with the labels of whole rows, end to end. `spans` are those of the answers."""
    for index in range(out.size):
        out[index] = IGNORED_LABEL
    row = first_row
    row_end = 0
    while row_end < out.size:
        row_end += lengths[row]
        answer = tails[row, spans[TAIL_START, row] : spans[TAIL_END, row]]
        _look_up(ids, answer, out[row_end - 1 - answer.size :])  # only END follows the answer
        row += 1


@inline
def _write_words(letters: Array, starts: Array, codes: Array, out: Array, position: Any) -> Any:
    """Write the text of each code, and return the position after the last."""
    for index in range(codes.size):
        for letter in range(starts[codes[index]], starts[codes[index] + 1]):
            out[np.uint64(position)] = letters[np.uint64(letter)]
            position += 1
    return position


@kernel
def _write_text(
    letters: Array, starts: Array, heads: Array, tails: Array, spans: Array, out: Array, ends: Array
) -> None:
    """Write the text of each row's spans, end to end, and put the rows' offsets in `ends`."""
    first_filler = starts.size - 1 - FILLER_BLOCK
    filler_block = letters[starts[first_filler] :]
    for row in range(heads.shape[0]):
        head = heads[row, : spans[HEAD_END, row]]
        position = _write_words(letters, starts, head, out, np.int64(ends[row]))

        whole_blocks = spans[FILLER_LENGTH, row] // FILLER_BLOCK
        extra_words = spans[FILLER_LENGTH, row] % FILLER_BLOCK
        extra_bytes = starts[first_filler + extra_words] - starts[first_filler]
        filler_bytes = whole_blocks * filler_block.size + extra_bytes
        _repeat(filler_block, filler_bytes, out[position:])

        tail = tails[row, spans[TAIL_START, row] : spans[TAIL_END, row]]
        end = _write_words(letters, starts, tail, out, position + filler_bytes)
        ends[row + 1] = end - 1  # drops the last space


def _text_column(table: TokenTable, problems: Problems, spans: Array) -> pa.Array:
    rows = spans.shape[1]
    head_words, filler_words, _, tail_words = spans.sum(axis=1).tolist()
    max_bytes = MAX_WORD_BYTES * (head_words + tail_words)
    if filler_words:
        cycle_bytes = int(table.starts[-1] - table.starts[-1 - FILLER_WORDS])
        # Each row may end with a part of a cycle, so allow it one more.
        max_bytes += (filler_words // FILLER_WORDS + rows) * cycle_bytes
    out = allocate(np.uint8, max_bytes)
    ends = np.zeros(rows + 1, np.int32)
    _write_text(table.letters, table.starts, problems.heads, problems.tails, spans, out, ends)
    return from_bytes(out[: ends[-1]], ends)


def _token_column(
    write: Callable[[int, Array], None], lengths: Array, dtype: type
) -> pa.Array | LazyRows:
    """Return `LazyRows` if the rows have one length, or else Arrow lists."""
    if lengths.min() == lengths.max():
        return LazyRows(write, range(len(lengths)), int(lengths[0]), dtype)
    items = allocate(dtype, int(lengths.sum()))
    write(0, items)
    return ragged_lists(items, lengths)


def _write_mask(first_row: int, out: Array) -> None:
    out.fill(1)


def render(
    table: TokenTable, problems: Problems, lengths: Array, names: Collection[str]
) -> dict[str, Any]:
    """Make those of the named columns that hold tokens or their text."""
    head = problems.records["head_tokens"]
    query = problems.records["query_tokens"]
    tail = query + problems.records["answer_tokens"] + TAIL_MARKERS
    filler = lengths - len(table.bos) - head - tail
    zero = np.zeros(len(lengths), np.int64)
    whole_row = np.array((head, filler, zero, tail))
    answer = np.array((zero, zero, query + 1, tail - 1))

    write_ids = partial(_write_ids, table.bos, table.ids, problems.heads, problems.tails, whole_row)
    write_labels = partial(_write_labels, table.ids, problems.tails, answer, lengths)
    token_writers: dict[str, tuple[Callable[[int, Array], None], type]] = {
        "input_ids": (write_ids, np.int32),
        "labels": (write_labels, np.int32),
        "attention_mask": (_write_mask, np.int8),
    }
    columns = {}
    for name in token_writers.keys() & names:
        write, dtype = token_writers[name]
        columns[name] = _token_column(write, lengths, dtype)
    text_spans = {
        "text": whole_row,
        "context": (head, filler, zero, zero),
        "facts": (head, zero, zero, zero),
        "query": (zero, zero, zero, query),
        "answer": answer,
    }
    for name in text_spans.keys() & names:
        columns[name] = _text_column(table, problems, np.asarray(text_spans[name]))
    return columns
