"""The collator that turns any corpus's token sequences into a causal model's batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from synthsets._core.buffers import allocate
from synthsets.arrays import Array, Rows
from synthsets.checks import check_choice, check_integer
from synthsets.kit.padding import (
    IGNORED_LABEL,
    FlatRows,
    flat_columns,
    lengths_of,
    longest,
    to_tensors,
    write_padded,
)

MAX_LENGTH = 2**24  # one padded row then takes 400 MB


@dataclass(frozen=True)
class Collator:
    """Collates rows of `synthsets.sequences` into a batch for a causal model.

    Rows are padded on the right, with the id 0 and the label -100. The attention mask comes from
    the rows' lengths, since 0 may be a real token.

    Args:
        return_tensors: "np" for NumPy arrays, or "pt" for PyTorch tensors.
        length: The length to pad to. A longer row is refused. By default, it is the longest row's.

    Examples:
        >>> from synthsets.kit import Collator
        >>> rows = synthsets.sequences("zoology_mqar", "L64-N8-V256", "test")[:4]
        >>> batch = Collator(length=100)(rows)
        >>> {name: array.shape for name, array in batch.items()}
        {'input_ids': (4, 100), 'attention_mask': (4, 100), 'labels': (4, 100)}
    """

    return_tensors: str = "np"
    length: int | None = None

    COLUMNS = ("input_ids", "labels")

    def __post_init__(self) -> None:
        check_choice("return_tensors", self.return_tensors, ("np", "pt"))
        if self.length is not None:
            length = check_integer("length", self.length, 1, MAX_LENGTH)
            object.__setattr__(self, "length", length)  # the dataclass is frozen

    def __call__(self, rows: Rows) -> dict[str, Any]:
        """Collate one batch.

        Args:
            rows: Rows with `input_ids` and `labels`, in a list, a view, a batch or a table.

        Returns:
            `input_ids`, `attention_mask` and `labels`, each int64 of the shape (rows, tokens).
        """
        return self.collate_columns(flat_columns(rows, self.COLUMNS))

    def collate_columns(self, columns: dict[str, FlatRows]) -> dict[str, Any]:
        # `View.batch` calls this directly, with only the `COLUMNS`.
        ids, labels = columns["input_ids"], columns["labels"]
        require_aligned(ids, labels, "labels")
        max_length = longest(ids)
        width = self.length or max_length
        if max_length > width:
            raise ValueError(
                f"row {lengths_of(ids).argmax()} has {max_length:,} tokens, past the length of "
                f"{width:,}; rows are never cut, so raise length or choose a shorter config"
            )
        out = allocate(np.int64, 3, len(ids), width)
        write_padded(ids, 0, out[0])
        write_mask(ids, out[1])
        write_padded(labels, IGNORED_LABEL, out[2])
        batch = {"input_ids": out[0], "attention_mask": out[1], "labels": out[2]}
        return to_tensors(batch, self.return_tensors)


def require_aligned(ids: FlatRows, column: FlatRows, name: str) -> None:
    """Raise `ValueError` unless each row of the column is as long as its `input_ids`."""
    if not isinstance(ids, list) and not isinstance(column, list) and ids.shape == column.shape:
        return
    id_lengths, lengths = lengths_of(ids), lengths_of(column)
    if (id_lengths != lengths).any():
        row = (id_lengths != lengths).argmax()
        raise ValueError(
            f"row {row} has {id_lengths[row]:,} input_ids and {lengths[row]:,} {name}; "
            f"{name} must be aligned with input_ids"
        )


def write_mask(ids: FlatRows, out: Array) -> None:
    """Write the `attention_mask` of rows that are padded to the width of `out`."""
    if isinstance(ids, list) or ids.shape[1] < out.shape[1]:
        out[...] = np.arange(out.shape[1]) < lengths_of(ids)[:, None]
    else:
        out.fill(1)  # a fast path for a batch that needs no padding
