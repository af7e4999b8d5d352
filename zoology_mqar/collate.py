"""Batches for training, with the labels where each kind of trainer wants them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from synthsets.arrays import Array, Rows
from synthsets.containers import as_columns
from synthsets.kit.collate import inputs_of
from synthsets.kit.padding import IGNORED_LABEL, flat_rows, lengths_of, to_tensors


def read_queries(rows: Rows, *names: str) -> tuple[Array, list[Array]]:
    """Each row's count of queries; and of each named column, all the rows' items end to end."""
    columns = [flat_rows(name, column) for name, column in as_columns(rows, names).items()]
    counts = lengths_of(columns[0])
    if not counts.all() or any((lengths_of(column) != counts).any() for column in columns):
        raise ValueError(f"{', '.join(names)} must each hold an item for each of a row's queries")
    return counts, [np.concatenate(c) if isinstance(c, list) else c.ravel() for c in columns]


def _batch(rows: Rows, shift: int) -> tuple[dict[str, Array], Array, Array]:
    """With each label `shift` places after its query; and each row's length and queries."""
    columns = as_columns(rows, ("input_ids", "query_positions", "targets"))
    ids = flat_rows("input_ids", columns["input_ids"])
    counts, (positions, targets) = read_queries(columns, "query_positions", "targets")
    lengths, owners = lengths_of(ids), np.repeat(np.arange(len(ids)), counts)
    if (outside := (positions < 0) | (positions + 1 >= lengths[owners])).any():
        raise ValueError(f"row {owners[outside][0]} has a query past its input_ids; was it cut?")
    batch = inputs_of(ids, int(lengths.max()))
    labels = np.full_like(batch["input_ids"], IGNORED_LABEL)
    labels[owners, positions + shift] = targets
    return batch | {"labels": labels}, lengths, counts


@dataclass(frozen=True)
class DecoderCollator:
    """Gives `input_ids`, `attention_mask` and `labels`, for any causal model in `transformers`.

    Each target stands one place after its query. All are int64, and padded on the right.
    """

    return_tensors: str = "np"

    def __call__(self, rows: Rows) -> dict[str, Any]:
        return to_tensors(_batch(rows, 1)[0], self.return_tensors)


@dataclass(frozen=True)
class ZoologyCollator:
    """Gives `(inputs, labels, slices)`, for zoology's trainer, which does not shift.

    Each target stands at its query. `slices` has each row's `num_kv_pairs` and `input_seq_len`.
    """

    return_tensors: str = "np"

    def __call__(self, rows: Rows) -> tuple[Any, Any, list[dict[str, int]]]:
        batch, lengths, counts = _batch(rows, 0)
        batch = to_tensors(batch, self.return_tensors)
        slices = [
            {"num_kv_pairs": count, "input_seq_len": length}
            for count, length in zip(counts.tolist(), lengths.tolist(), strict=True)
        ]
        return batch["input_ids"], batch["labels"], slices
