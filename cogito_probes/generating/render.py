"""Padding problems with filler, and writing them into Arrow buffers as token ids and as text."""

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

# The filler is copied this many words at a time, because long copies are faster.
FILLER_BLOCK = 16 * FILLER_WORDS
MAX_WORD_BYTES = 17  # with the space after it
CODE_DTYPE = np.int16
TOKEN_COLUMNS = ("input_ids", "labels", "attention_mask")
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


@kernel
def _write_ids(
    bos: Array, ids: Array, heads: Array, tails: Array, spans: Array, out: Array
) -> None:
    """Write the token ids of whole rows, end to end."""
    filler_block = ids[ids.size - FILLER_BLOCK :]
    position = 0
    for row in range(heads.shape[0]):
        if bos.size:
            out[position] = bos[0]
            position += 1
        for index in range(spans[HEAD_END, row]):
            out[position + index] = ids[heads[row, index]]
        position += spans[HEAD_END, row]
        _repeat(filler_block, spans[FILLER_LENGTH, row], out[position:])
        position += spans[FILLER_LENGTH, row]
        for index in range(spans[TAIL_END, row]):
            out[position + index] = ids[tails[row, index]]
        position += spans[TAIL_END, row]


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


def _list_column(list_type: pa.DataType, offsets: Array, values: Array) -> pa.Array | Array:
    """Return a (rows, length) NumPy array if the rows have one length, or else Arrow lists."""
    if (offsets[1:] - offsets[:-1] == offsets[1]).all():
        return values.reshape(-1, offsets[1])
    items = pa.Array.from_buffers(list_type.value_type, len(values), [None, pa.py_buffer(values)])
    buffers = [None, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(list_type, len(offsets) - 1, buffers, children=[items])


def _labels(ids: Array, offsets: Array, answer_tokens: Array) -> Array:
    labels = filled(IGNORED_LABEL, np.int32, len(ids))
    # Count back from the end of each row. END is 1 back, so the answer's last token is 2 back.
    steps_back = np.arange(2, answer_tokens.max() + 2)
    in_answer = steps_back <= answer_tokens[:, None] + 1
    positions = (offsets[1:, None] - steps_back)[in_answer]
    labels[positions] = ids[positions]
    return labels


def _token_columns(
    table: TokenTable, problems: Problems, lengths: Array, spans: Array, names: Collection[str]
) -> dict[str, pa.Array]:
    offsets = list_offsets(lengths)
    ids = allocate(np.int32, int(offsets[-1]))
    _write_ids(table.bos, table.ids, problems.heads, problems.tails, spans, ids)
    columns = {"input_ids": _list_column(ID_LIST, offsets, ids)}
    if "labels" in names:
        labels = _labels(ids, offsets, problems.records["answer_tokens"])
        columns["labels"] = _list_column(ID_LIST, offsets, labels)
    if "attention_mask" in names:
        columns["attention_mask"] = _list_column(MASK_LIST, offsets, filled(1, np.int8, len(ids)))
    return columns


def render(
    table: TokenTable, problems: Problems, lengths: Array, names: Collection[str]
) -> dict[str, pa.Array]:
    """Make those of the named columns that hold tokens or their text."""
    head = problems.records["head_tokens"]
    query = problems.records["query_tokens"]
    tail = query + problems.records["answer_tokens"] + TAIL_MARKERS
    filler = lengths - len(table.bos) - head - tail
    zero = np.zeros(len(lengths), np.int64)
    whole_row = np.array((head, filler, zero, tail))

    columns = {}
    if any(name in names for name in TOKEN_COLUMNS):
        columns = _token_columns(table, problems, lengths, whole_row, names)
    text_spans = {
        "text": whole_row,
        "context": (head, filler, zero, zero),
        "facts": (head, zero, zero, zero),
        "query": (zero, zero, zero, query),
        "answer": (zero, zero, query + 1, tail - 1),
    }
    for name in text_spans.keys() & names:
        columns[name] = _text_column(table, problems, np.asarray(text_spans[name]))
    return columns
