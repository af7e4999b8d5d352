"""Batches for training."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from synthsets.arrays import Array, Row
from synthsets.checks import check_integer
from synthsets.collation import IGNORED_LABEL, pad, to_tensors
from synthsets.zoology_multihop.tokens import PAD, QUERY_WIDTH, RECORD_WIDTH

FIRST_LABEL = 4


@dataclass(frozen=True)
class Collator:
    """Gives `context_input_ids`, `query_input_ids`, `hop_distances` and `labels`.

    `labels` lines up with `query_input_ids` and holds target j at index 3j + 4, so a causal
    model's usual shift predicts it from that query's QUERY_END. With `records_per_segment`, the
    context is a list of segments. Rows of different N are padded on the right.
    """

    records_per_segment: int | None = None
    return_tensors: str = "np"

    def __post_init__(self) -> None:
        if self.records_per_segment is not None:
            check_integer("records_per_segment", self.records_per_segment, 1)

    def __call__(self, rows: Sequence[Row]) -> dict[str, Any]:
        queries = pad([row["query_input_ids"] for row in rows], PAD)
        labels = np.full_like(queries, IGNORED_LABEL)
        labels[:, FIRST_LABEL::QUERY_WIDTH] = pad([row["targets"] for row in rows], IGNORED_LABEL)
        batch = {
            "context_input_ids": self._context([row["context_input_ids"] for row in rows]),
            "query_input_ids": queries,
            "hop_distances": pad([row["hop_distances"] for row in rows], 0),
            "labels": labels,
        }
        return to_tensors(batch, self.return_tensors)

    def _context(self, contexts: list[Any]) -> Array | list[Array]:
        if self.records_per_segment is None:
            return pad(contexts, PAD)
        step = self.records_per_segment * RECORD_WIDTH
        segments = [
            np.split(np.asarray(ids), range(2 + step, len(ids) - 2, step)) for ids in contexts
        ]
        return [pad(segment, PAD) for segment in zip_longest(*segments, fillvalue=())]


@dataclass(frozen=True)
class DecoderCollator:
    """Gives `input_ids` (the context, then the queries), `attention_mask` and `labels`.

    These are the arguments of any causal model in `transformers`.
    """

    return_tensors: str = "np"

    def __call__(self, rows: Sequence[Row]) -> dict[str, Any]:
        batch = Collator()(rows)
        contexts = batch["context_input_ids"]
        ids = np.hstack([contexts, batch["query_input_ids"]])
        joined = {
            "input_ids": ids,
            "attention_mask": (ids != PAD).astype(np.int64),
            "labels": np.hstack([np.full_like(contexts, IGNORED_LABEL), batch["labels"]]),
        }
        return to_tensors(joined, self.return_tensors)


def answer_positions(labels: Any) -> list[int]:
    """Of a causal model's outputs over either collator's batch, those that predict the targets."""
    labelled = np.array((labels != IGNORED_LABEL).tolist())  # `tolist` serves any device
    if (labelled != labelled[0]).any():
        raise ValueError("the rows of this batch differ in N, so they share no answer positions")
    return [position - 1 for position in np.flatnonzero(labelled[0]).tolist()]
