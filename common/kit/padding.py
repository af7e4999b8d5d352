"""Rows of different lengths as one array, and that as tensors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from synthsets._core.extras import needing
from synthsets.arrays import Array
from synthsets.checks import check_choice
from synthsets.containers import as_sequences

IGNORED_LABEL = -100


def lengths_of(sequences: Array | list[Array]) -> Array:
    """Each row's length, in what `as_sequences` returns."""
    if isinstance(sequences, list):
        return np.fromiter(map(len, sequences), np.int64, len(sequences))
    return np.full(len(sequences), sequences.shape[-1])


def pad(sequences: Any, value: int, name: str = "a column") -> NDArray[np.int64]:
    """Stack as int64, which embeddings and losses expect, padding on the right."""
    rows = as_sequences(name, sequences)
    if not len(rows) or rows[0].ndim != 1:
        raise ValueError(f"{name} must hold a flat sequence for each of one or more rows")
    if not isinstance(rows, list):
        return rows.astype(np.int64)
    return spread(np.concatenate(rows), lengths_of(rows), value)


def spread(items: Array, lengths: Array, value: int) -> NDArray[np.int64]:
    """Rows that lie end to end, each on a line of its own, padded on the right."""
    padded = np.full((len(lengths), lengths.max()), value, np.int64)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = items
    return padded


def to_tensors(batch: dict[str, Any], return_tensors: str) -> dict[str, Any]:
    if check_choice("return_tensors", return_tensors, ("np", "pt")) == "np":
        return batch
    with needing("train"):
        from torch import from_numpy

    return {
        name: [from_numpy(part) for part in value] if isinstance(value, list) else from_numpy(value)
        for name, value in batch.items()
    }
