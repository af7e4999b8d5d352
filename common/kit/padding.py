"""Padding rows of different lengths into one array, and converting arrays to tensors.

Rows come as `as_sequences` returns them: one array if their lengths are equal, and else a list. The
separate branches for one array avoid a loop over the rows, for speed in a DataLoader.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synthsets._core.buffers import allocate
from synthsets._core.extras import requires_extra
from synthsets._core.lazy_rows import LazyRows
from synthsets.arrays import Array, Rows
from synthsets.checks import check_choice
from synthsets.containers import as_columns, as_sequences

IGNORED_LABEL = -100
"""The label of a position that is not scored, as PyTorch's losses expect it."""
FlatRows = Array | LazyRows | list[Array]


def lengths_of(sequences: FlatRows) -> Array:
    if isinstance(sequences, list):
        return np.fromiter(map(len, sequences), np.int64, len(sequences))
    return np.full(len(sequences), sequences.shape[-1])


def longest(sequences: FlatRows) -> int:
    return max(map(len, sequences)) if isinstance(sequences, list) else int(sequences.shape[-1])


def flat_rows(name: str, sequences: Any) -> Array | list[Array]:
    """Convert with `as_sequences`, and require at least one row and exactly one axis in a row."""
    rows = as_sequences(name, sequences)
    if not len(rows) or rows[0].ndim != 1:
        raise ValueError(f"{name} must hold a flat sequence for each of one or more rows")
    return rows


def flat_columns(rows: Rows, names: Sequence[str]) -> dict[str, Any]:
    """Take the named columns from rows in any container, and convert each with `flat_rows`."""
    return {name: flat_rows(name, column) for name, column in as_columns(rows, names).items()}


def write_padded(rows: FlatRows, value: int, out: Array) -> None:
    """Write the rows to a contiguous array (rows, width), and pad them on the right."""
    if isinstance(rows, list):
        out.fill(value)
        for target, row in zip(out, rows, strict=True):
            target[: len(row)] = row
    elif rows.shape[1] < out.shape[1]:
        out[:, : rows.shape[1]] = rows
        out[:, rows.shape[1] :] = value
    elif isinstance(rows, LazyRows):
        rows.write_to(out)
    else:
        out[...] = rows


def padded(rows: FlatRows, value: int, width: int) -> NDArray[np.int64]:
    """Pad rows on the right to `width`, as int64, which embeddings and losses expect."""
    out = allocate(np.int64, len(rows), width)
    write_padded(rows, value, out)
    return out


def pad(sequences: Any, value: int, name: str = "a column") -> NDArray[np.int64]:
    """Pad rows in any container on the right, to the length of the longest."""
    rows = flat_rows(name, sequences)
    return padded(rows, value, longest(rows))


def pad_joined(items: Array, lengths: Array, value: int) -> NDArray[np.int64]:
    """Split a flat array into rows of these lengths, and pad them on the right."""
    rows = np.full((len(lengths), lengths.max()), value, np.int64)
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = items
    return rows


@cache
def _import_from_numpy() -> Any:
    """Import `torch.from_numpy` once, and not for every batch."""
    with requires_extra("train"):
        from torch import from_numpy

    return from_numpy


def to_tensors(batch: dict[str, Any], return_tensors: str) -> dict[str, Any]:
    """Convert arrays, and lists of arrays, to tensors for "pt". Keep them as they are for "np"."""
    if return_tensors != "pt":
        check_choice("return_tensors", return_tensors, ("np", "pt"))
        return batch
    from_numpy = _import_from_numpy()
    return {
        name: [from_numpy(part) for part in value] if isinstance(value, list) else from_numpy(value)
        for name, value in batch.items()
    }
