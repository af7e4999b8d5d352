"""Rows of different lengths as one array, and that as tensors."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synthsets._core.buffers import allocate
from synthsets._core.extras import requires_extra
from synthsets.arrays import Array
from synthsets.checks import check_choice
from synthsets.containers import as_sequences

IGNORED_LABEL = -100


def lengths_of(sequences: Array | list[Array]) -> Array:
    """Each row's length, in what `as_sequences` returns."""
    if isinstance(sequences, list):
        return np.fromiter(map(len, sequences), np.int64, len(sequences))
    return np.full(len(sequences), sequences.shape[-1])


def longest(sequences: Array | list[Array]) -> int:
    return max(map(len, sequences)) if isinstance(sequences, list) else int(sequences.shape[-1])


def flat_rows(name: str, sequences: Any) -> Array | list[Array]:
    rows = as_sequences(name, sequences)
    if not len(rows) or rows[0].ndim != 1:
        raise ValueError(f"{name} must hold a flat sequence for each of one or more rows")
    return rows


def padded(rows: Array | list[Array], value: int, width: int) -> NDArray[np.int64]:
    """Stacked as int64, which embeddings and losses expect, and padded on the right."""
    stacked = allocate(np.int64, len(rows), width)
    if isinstance(rows, list):
        stacked[:] = value
        for line, row in zip(stacked, rows, strict=True):
            line[: len(row)] = row
    elif rows.shape[1] == width:
        stacked[...] = rows
    else:
        stacked[:, : rows.shape[1]], stacked[:, rows.shape[1] :] = rows, value
    return stacked


def pad(sequences: Any, value: int, name: str = "a column") -> NDArray[np.int64]:
    """`padded`, to the longest of rows in any container."""
    rows = flat_rows(name, sequences)
    return padded(rows, value, longest(rows))


def spread(items: Array, lengths: Array, value: int) -> NDArray[np.int64]:
    """Rows that lie end to end, each on a line of its own, padded on the right."""
    lines = np.full((len(lengths), lengths.max()), value, np.int64)
    lines[np.arange(lines.shape[1]) < lengths[:, None]] = items
    return lines


@cache
def _from_numpy() -> Any:
    with requires_extra("train"):
        from torch import from_numpy

    return from_numpy


def to_tensors(batch: dict[str, Any], return_tensors: str) -> dict[str, Any]:
    if return_tensors != "pt":
        check_choice("return_tensors", return_tensors, ("np", "pt"))
        return batch
    from_numpy = _from_numpy()
    return {
        name: [from_numpy(part) for part in value] if isinstance(value, list) else from_numpy(value)
        for name, value in batch.items()
    }
