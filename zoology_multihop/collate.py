"""Batches for training, from a batch of columns or from rows in any container."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets._core.buffers import allocate
from synthsets.arrays import Array, Rows
from synthsets.checks import check_choice, check_integer
from synthsets.containers import as_columns
from synthsets.jit import kernel
from synthsets.kit.answers import label_mask
from synthsets.kit.padding import IGNORED_LABEL, flat_rows, lengths_of, pad, to_tensors
from synthsets.zoology_multihop.tokens import PAD, QUERY_WIDTH, RECORD_WIDTH

FIRST_LABEL = 4
Column = Array | list[Array]  # stacked, unless the rows differ in N


def _read(rows: Rows, *extra: str) -> tuple[list[Column], Array]:
    """The contexts, queries, targets and any further columns; and their lengths, by row."""
    names = ["context_input_ids", "query_input_ids", "targets", *extra]
    columns = [flat_rows(name, column) for name, column in as_columns(rows, names).items()]
    lengths = np.empty((len(columns), len(columns[0])), np.int64)
    for at, column in enumerate(columns):
        lengths[at] = lengths_of(column) if isinstance(column, list) else column.shape[1]
    wrong = lengths[1] != QUERY_WIDTH * lengths[2] + 2
    if wrong[row := wrong.argmax()]:
        raise ValueError(
            f"row {row} has {lengths[2, row]} targets, so query_input_ids must hold "
            f"{QUERY_WIDTH * lengths[2, row] + 2} tokens, not {lengths[1, row]}"
        )
    return columns, lengths


@kernel
def _join_rows(parts: tuple[Array, ...], lengths: Array, batch: tuple[Array, ...]) -> None:
    """`parts` are all the contexts, queries and targets, flat, and `lengths` (3, rows) theirs."""
    (contexts, queries, targets), (ids, mask, labels) = parts, batch
    context_at = query_at = target_at = u64(0)
    for row in range(ids.shape[0]):
        middle, asked, count = u64(lengths[0, row]), u64(lengths[1, row]), u64(lengths[2, row])
        for at in range(middle):
            ids[row, at] = contexts[context_at + at]
        for at in range(asked):
            ids[row, middle + at] = queries[query_at + at]
        for at in range(middle + asked, u64(ids.shape[1])):
            ids[row, at] = PAD
        for at in range(ids.shape[1]):
            mask[row, at], labels[row, at] = ids[row, at] != PAD, IGNORED_LABEL
        for at in range(count):
            labels[row, middle + u64(FIRST_LABEL) + u64(QUERY_WIDTH) * at] = targets[target_at + at]
        context_at, query_at, target_at = context_at + middle, query_at + asked, target_at + count


def _flat(columns: list[Column]) -> tuple[Array, ...]:
    """All int32, as they are generated, or else all int64: the kernel has those two forms."""
    parts = [np.concatenate(each) if isinstance(each, list) else each.ravel() for each in columns]
    dtype = np.int32 if all(part.dtype == np.int32 for part in parts) else np.int64
    return tuple(part.astype(dtype, copy=not part.flags.writeable) for part in parts)


def _segments(contexts: Column, records: int) -> list[Array]:
    padded, lengths, step = pad(contexts, PAD), lengths_of(contexts), records * RECORD_WIDTH
    segments, starts = [], np.zeros_like(lengths)
    for cut in range(2 + step, max(padded.shape[1] - 2, 3) + step, step):
        stops = np.where(cut < lengths - 2, cut, lengths)  # a last segment takes the closing tokens
        widths = stops - starts
        first = starts[widths.argmax()]
        within = np.arange(widths.max()) < widths[:, None]
        segments.append(np.where(within, padded[:, first : first + within.shape[1]], PAD))
        starts = stops
    return segments


@dataclass(frozen=True)
class Collator:
    """Gives `context_input_ids`, `query_input_ids`, `hop_distances` and `labels`, all int64.

    Their shapes are (rows, 5N + 4), (rows, 3N + 2), (rows, N) and (rows, 3N + 2). `labels` holds
    target j at index 3j + 4, so a causal model's usual shift predicts it from that query's
    QUERY_END. With `records_per_segment`, the context is a list of segments. Rows of different N
    are padded on the right.
    """

    return_tensors: str = "np"
    records_per_segment: int | None = None

    def __post_init__(self) -> None:
        check_choice("return_tensors", self.return_tensors, ("np", "pt"))
        if self.records_per_segment is not None:
            check_integer("records_per_segment", self.records_per_segment, 1)

    def __call__(self, rows: Rows) -> dict[str, Any]:
        (contexts, queries, targets, distances), _ = _read(rows, "hop_distances")
        query_ids = pad(queries, PAD)
        labels = np.full_like(query_ids, IGNORED_LABEL)
        labels[:, FIRST_LABEL::QUERY_WIDTH] = pad(targets, IGNORED_LABEL)
        size = self.records_per_segment
        batch = {
            "context_input_ids": _segments(contexts, int(size)) if size else pad(contexts, PAD),
            "query_input_ids": query_ids,
            "hop_distances": pad(distances, 0),
            "labels": labels,
        }
        return to_tensors(batch, self.return_tensors)


@dataclass(frozen=True)
class DecoderCollator:
    """Gives `input_ids` (the context, then the queries), `attention_mask` and `labels`.

    These are the arguments of any causal model in `transformers`: int64, (rows, 8N + 6). Where N
    differs, each row is joined and then padded on the right.
    """

    return_tensors: str = "np"

    def __call__(self, rows: Rows) -> dict[str, Any]:
        columns, lengths = _read(rows)
        width = max((lengths[0] + lengths[1]).tolist())
        ids, mask, labels = (allocate(np.int64, lengths.shape[1], width) for _ in range(3))
        _join_rows(_flat(columns), lengths, (ids, mask, labels))
        batch = {"input_ids": ids, "attention_mask": mask, "labels": labels}
        return to_tensors(batch, self.return_tensors)


def answer_positions(labels: Any) -> list[int]:
    """The N positions of a causal model's outputs that predict the targets, in a batch of one N.

    `labels` (rows, tokens) is either collator's. `pick_answers` also serves a batch of mixed N.
    """
    labelled = label_mask(labels)
    if (labelled != labelled[0]).any():
        raise ValueError(
            "the rows of this batch differ in N, so they share no answer positions; "
            "use pick_answers(outputs, labels)"
        )
    return [position - 1 for position in np.flatnonzero(labelled[0]).tolist()]
