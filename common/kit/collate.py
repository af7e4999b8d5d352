"""The collator that turns any corpus's token sequences into a causal model's batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from synthsets._core.buffers import allocate
from synthsets.arrays import Array, Rows
from synthsets.checks import check_choice, check_integer
from synthsets.containers import as_columns
from synthsets.kit.padding import (
    IGNORED_LABEL,
    FlatRows,
    flat_rows,
    lengths_of,
    longest,
    padded,
    to_tensors,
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
        columns = as_columns(rows, self.COLUMNS)
        return self.pad_columns({name: flat_rows(name, columns[name]) for name in columns})

    def pad_columns(self, columns: dict[str, FlatRows]) -> dict[str, Any]:
        # `View.batch` calls this directly, with only the `COLUMNS`.
        ids, labels = columns["input_ids"], columns["labels"]
        max_length = longest(ids)
        if isinstance(ids, list) or isinstance(labels, list) or longest(labels) != max_length:
            _require_aligned(lengths_of(ids), lengths_of(labels))
        width = self.length or max_length
        if max_length > width:
            raise ValueError(
                f"row {lengths_of(ids).argmax()} has {max_length:,} tokens, past the length of "
                f"{width:,}; rows are never cut, so raise length or choose a shorter config"
            )
        batch = inputs_of(ids, width) | {"labels": padded(labels, IGNORED_LABEL, width)}
        return to_tensors(batch, self.return_tensors)


def _require_aligned(lengths: Array, label_lengths: Array) -> None:
    if (lengths != label_lengths).any():
        row = (lengths != label_lengths).argmax()
        raise ValueError(
            f"row {row} has {lengths[row]:,} input_ids and {label_lengths[row]:,} labels; "
            "labels must be aligned with input_ids"
        )


def inputs_of(ids: FlatRows, width: int) -> dict[str, Array]:
    """Return `input_ids`, padded to `width`, and their `attention_mask`."""
    mask = allocate(np.int64, len(ids), width)
    if isinstance(ids, list) or ids.shape[1] < width:
        mask[...] = np.arange(width) < lengths_of(ids)[:, None]
    else:
        mask.fill(1)  # a fast path for a batch that needs no padding
    return {"input_ids": padded(ids, 0, width), "attention_mask": mask}
