"""Collators, which turn rows in any container into batches for training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets._core.buffers import allocate
from synthsets.arrays import Array, Rows
from synthsets.checks import MAX_INT32, check_choice, check_integer
from synthsets.jit import kernel
from synthsets.kit.answers import label_mask
from synthsets.kit.padding import IGNORED_LABEL, flat_columns, lengths_of, pad, to_tensors
from synthsets.zoology_multihop.tokens import (
    CONTEXT_MARGIN,
    PAD,
    QUERY_MARGIN,
    QUERY_WIDTH,
    RECORD_WIDTH,
)

# Each label stands just after its query, so the first follows BOS and one query.
FIRST_LABEL = QUERY_MARGIN + QUERY_WIDTH
TOKEN_COLUMNS = ("context_input_ids", "query_input_ids", "targets")
CONTEXTS, QUERIES, TARGETS = range(3)
Column = Array | list[Array]  # one array, unless the rows differ in N


def _checked_lengths(columns: list[Column]) -> Array:
    """Return the lengths (columns, rows), and require as many queries as targets in each row."""
    lengths = np.empty((len(columns), len(columns[0])), np.int64)
    for index, column in enumerate(columns):
        lengths[index] = lengths_of(column) if isinstance(column, list) else column.shape[1]
    expected = QUERY_WIDTH * lengths[TARGETS] + 2 * QUERY_MARGIN
    is_wrong = lengths[QUERIES] != expected
    row = is_wrong.argmax()
    if is_wrong[row]:
        raise ValueError(
            f"row {row} has {lengths[TARGETS, row]} targets, so query_input_ids must hold "
            f"{expected[row]} tokens, not {lengths[QUERIES, row]}"
        )
    return lengths


@kernel
def _join_rows(columns: tuple[Array, ...], lengths: Array, batch: tuple[Array, ...]) -> None:
    """Fill a decoder's batch from the results of `_flatten_columns` and `_checked_lengths`."""
    contexts, queries, targets = columns
    ids, mask, labels = batch
    context_start = u64(0)
    query_start = u64(0)
    target_start = u64(0)
    for row in range(ids.shape[0]):
        context_length = u64(lengths[CONTEXTS, row])
        query_length = u64(lengths[QUERIES, row])
        target_count = u64(lengths[TARGETS, row])
        for position in range(context_length):
            ids[row, position] = contexts[context_start + position]
        for position in range(query_length):
            ids[row, context_length + position] = queries[query_start + position]
        for position in range(context_length + query_length, u64(ids.shape[1])):
            ids[row, position] = PAD
        for position in range(ids.shape[1]):
            mask[row, position] = ids[row, position] != PAD
            labels[row, position] = IGNORED_LABEL
        for query in range(target_count):
            label_position = context_length + u64(FIRST_LABEL) + u64(QUERY_WIDTH) * query
            labels[row, label_position] = targets[target_start + query]
        context_start += context_length
        query_start += query_length
        target_start += target_count


def _flatten_columns(columns: list[Column]) -> tuple[Array, ...]:
    """Join each column's rows end to end.

    The arrays are writable, and all int32 or all int64, so the kernel needs only two signatures.
    """
    arrays = [
        np.concatenate(column) if isinstance(column, list) else column.ravel() for column in columns
    ]
    dtype = np.int32 if all(array.dtype == np.int32 for array in arrays) else np.int64
    return tuple(array.astype(dtype, copy=not array.flags.writeable) for array in arrays)


def _split_into_segments(contexts: Column, records_per_segment: int) -> list[Array]:
    """Cut the contexts between records. The end segments also hold the opening and closing ids."""
    padded = pad(contexts, PAD)
    lengths = lengths_of(contexts)
    step = records_per_segment * RECORD_WIDTH
    # Even a context with no records gets one segment.
    records_end = max(padded.shape[1] - CONTEXT_MARGIN, CONTEXT_MARGIN + 1)
    segments = []
    starts = np.zeros_like(lengths)
    for cut in range(CONTEXT_MARGIN + step, records_end + step, step):
        stops = np.where(cut < lengths - CONTEXT_MARGIN, cut, lengths)
        widths = stops - starts
        # Every row that has not ended starts at the same position.
        start = starts[widths.argmax()]
        width = widths.max()
        is_token = np.arange(width) < widths[:, None]
        segments.append(np.where(is_token, padded[:, start : start + width], PAD))
        starts = stops
    return segments


@dataclass(frozen=True)
class Collator:
    """A collator for models that read the context and the queries separately.

    Call it on rows. It returns these int64 arrays, with rows of different N padded on the right:

    - `context_input_ids`: (rows, 5N + 4).
    - `query_input_ids`: (rows, 3N + 2).
    - `hop_distances`: (rows, N).
    - `labels`: (rows, 3N + 2). Target j is at index 3j + 4, so a causal model's usual shift
      predicts it from that query's QUERY_END. Every other label is -100.

    Args:
        return_tensors: "np" for NumPy arrays, or "pt" for PyTorch tensors.
        records_per_segment: If given, `context_input_ids` is a list of segments that each hold
            this many records at most.

    Examples:
        >>> from synthsets.zoology_multihop import Collator
        >>> rows = synthsets.view("zoology_multihop", "N8-H2-V4096", "test")[:2]
        >>> batch = Collator(records_per_segment=4)(rows)
        >>> [segment.shape for segment in batch["context_input_ids"]]
        [(2, 22), (2, 22)]
    """

    return_tensors: str = "np"
    records_per_segment: int | None = None

    def __post_init__(self) -> None:
        check_choice("return_tensors", self.return_tensors, ("np", "pt"))
        if self.records_per_segment is not None:
            check_integer("records_per_segment", self.records_per_segment, 1, MAX_INT32)

    def __call__(self, rows: Rows) -> dict[str, Any]:
        columns = list(flat_columns(rows, (*TOKEN_COLUMNS, "hop_distances")).values())
        _checked_lengths(columns)
        contexts, queries, targets, distances = columns
        query_ids = pad(queries, PAD)
        labels = np.full_like(query_ids, IGNORED_LABEL)
        labels[:, FIRST_LABEL::QUERY_WIDTH] = pad(targets, IGNORED_LABEL)
        context_ids: Column
        if self.records_per_segment is None:
            context_ids = pad(contexts, PAD)
        else:
            context_ids = _split_into_segments(contexts, int(self.records_per_segment))
        batch = {
            "context_input_ids": context_ids,
            "query_input_ids": query_ids,
            "hop_distances": pad(distances, 0),
            "labels": labels,
        }
        return to_tensors(batch, self.return_tensors)


@dataclass(frozen=True)
class DecoderCollator:
    """A collator for any causal model in `transformers`.

    Call it on rows. It returns `input_ids` (the context, then the queries), `attention_mask` and
    `labels`, each int64 of shape (rows, 8N + 6). Where N differs, each row is joined first and then
    padded on the right.

    Args:
        return_tensors: "np" for NumPy arrays, or "pt" for PyTorch tensors.

    Examples:
        >>> from synthsets.zoology_multihop import DecoderCollator
        >>> rows = synthsets.view("zoology_multihop", "N8-H2-V4096", "test")[:2]
        >>> DecoderCollator()(rows)["input_ids"].shape
        (2, 70)
    """

    return_tensors: str = "np"

    COLUMNS = TOKEN_COLUMNS

    def __call__(self, rows: Rows) -> dict[str, Any]:
        return self.collate_columns(flat_columns(rows, self.COLUMNS))

    def collate_columns(self, by_name: dict[str, Column]) -> dict[str, Any]:
        # `View.batch` calls this directly, with only the `COLUMNS`.
        columns = list(by_name.values())
        lengths = _checked_lengths(columns)
        row_count = lengths.shape[1]
        width = max((lengths[CONTEXTS] + lengths[QUERIES]).tolist())
        ids, mask, labels = allocate(np.int64, 3, row_count, width)
        _join_rows(_flatten_columns(columns), lengths, (ids, mask, labels))
        batch = {"input_ids": ids, "attention_mask": mask, "labels": labels}
        return to_tensors(batch, self.return_tensors)


def answer_positions(labels: Any) -> list[int]:
    """Find the positions of a causal model's outputs that predict the targets.

    Args:
        labels: Either collator's labels, of shape (rows, tokens), for rows of one N.

    Returns:
        The N positions, each of which holds a query's QUERY_END.

    Raises:
        ValueError: If the rows differ in N. Use `pick_answers` for such a batch.
    """
    is_labelled = label_mask(labels)
    if (is_labelled != is_labelled[0]).any():
        raise ValueError(
            "the rows of this batch differ in N, so they share no answer positions; "
            "use pick_answers(outputs, labels)"
        )
    return [position - 1 for position in np.flatnonzero(is_labelled[0]).tolist()]
