"""Collators, which turn rows into batches with the labels where each kind of trainer wants them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from synthsets.arrays import Array, Rows, allocate
from synthsets.containers import as_columns
from synthsets.kit.collate import write_mask
from synthsets.kit.padding import IGNORED_LABEL, flat_rows, lengths_of, to_tensors, write_padded


def read_queries(rows: Rows, *names: str) -> tuple[Array, list[Array]]:
    """Return each row's number of queries, and each named column with its rows end to end."""
    columns = [flat_rows(name, column) for name, column in as_columns(rows, names).items()]
    counts = lengths_of(columns[0])
    if not counts.all() or any((lengths_of(column) != counts).any() for column in columns):
        raise ValueError(f"{', '.join(names)} must each hold an item for each of a row's queries")
    flat_columns = [
        np.concatenate(column) if isinstance(column, list) else column.ravel() for column in columns
    ]
    return counts, flat_columns


def _make_batch(rows: Rows, label_shift: int) -> tuple[dict[str, Array], Array, Array]:
    """Return a batch, each row's length, and each row's number of queries.

    Each label stands `label_shift` places after its query.
    """
    columns = as_columns(rows, ("input_ids", "query_positions", "targets"))
    ids = flat_rows("input_ids", columns["input_ids"])
    counts, (positions, targets) = read_queries(columns, "query_positions", "targets")
    lengths = lengths_of(ids)
    row_of_query = np.repeat(np.arange(len(ids)), counts)
    is_outside = (positions < 0) | (positions + 1 >= lengths[row_of_query])
    if is_outside.any():
        row = row_of_query[is_outside][0]
        raise ValueError(f"row {row} has a query past its input_ids; was it cut?")
    input_ids, mask, labels = allocate(np.int64, 3, len(ids), int(lengths.max()))
    write_padded(ids, 0, input_ids)
    write_mask(ids, mask)
    labels.fill(IGNORED_LABEL)
    labels[row_of_query, positions + label_shift] = targets
    return {"input_ids": input_ids, "attention_mask": mask, "labels": labels}, lengths, counts


@dataclass(frozen=True)
class DecoderCollator:
    """A collator for any causal model in `transformers`.

    Call it on rows. It returns `input_ids`, `attention_mask` and `labels`, all int64 and padded on
    the right. Each target stands one place after its query, because the model shifts the labels.

    Args:
        return_tensors: "np" for NumPy arrays, or "pt" for PyTorch tensors.

    Examples:
        >>> from synthsets.zoology_mqar import DecoderCollator
        >>> row = {"input_ids": [1, 7, 1, 0], "query_positions": [2], "targets": [7]}
        >>> DecoderCollator()([row])["labels"].tolist()
        [[-100, -100, -100, 7]]
    """

    return_tensors: str = "np"

    def __call__(self, rows: Rows) -> dict[str, Any]:
        batch, _, _ = _make_batch(rows, label_shift=1)
        return to_tensors(batch, self.return_tensors)


@dataclass(frozen=True)
class ZoologyCollator:
    """A collator for the trainer of HazyResearch's zoology, which does not shift the labels.

    Call it on rows. It returns `(inputs, labels, slices)`. Each target stands at its query, and
    `slices` has each row's `num_kv_pairs` and `input_seq_len`.

    Args:
        return_tensors: "np" for NumPy arrays, or "pt" for PyTorch tensors.

    Examples:
        >>> from synthsets.zoology_mqar import ZoologyCollator
        >>> row = {"input_ids": [1, 7, 1, 0], "query_positions": [2], "targets": [7]}
        >>> inputs, labels, slices = ZoologyCollator()([row])
        >>> labels.tolist(), slices
        ([[-100, -100, 7, -100]], [{'num_kv_pairs': 1, 'input_seq_len': 4}])
    """

    return_tensors: str = "np"

    def __call__(self, rows: Rows) -> tuple[Any, Any, list[dict[str, int]]]:
        batch, lengths, counts = _make_batch(rows, label_shift=0)
        batch = to_tensors(batch, self.return_tensors)
        slices = [
            {"num_kv_pairs": count, "input_seq_len": length}
            for count, length in zip(counts.tolist(), lengths.tolist(), strict=True)
        ]
        return batch["input_ids"], batch["labels"], slices
