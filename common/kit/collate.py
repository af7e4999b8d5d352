"""Sequences of any corpus as a causal model's batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from synthsets._core.buffers import allocate
from synthsets.arrays import Array, Rows
from synthsets.checks import check_choice, check_integer
from synthsets.containers import as_columns
from synthsets.kit.padding import IGNORED_LABEL, flat_rows, lengths_of, longest, padded, to_tensors


@dataclass(frozen=True)
class Collator:
    """Gives `input_ids`, `attention_mask` and `labels`, as int64, from rows of `sequences`.

    Rows are padded on the right, with the id 0: to the longest, or to `length`, which refuses a
    longer row. The mask comes from the lengths, since 0 may be a token.
    """

    return_tensors: str = "np"
    length: int | None = None

    def __post_init__(self) -> None:
        check_choice("return_tensors", self.return_tensors, ("np", "pt"))
        if self.length is not None:
            object.__setattr__(self, "length", check_integer("length", self.length, 1))

    def __call__(self, rows: Rows) -> dict[str, Any]:
        columns = as_columns(rows, ("input_ids", "labels"))
        ids, labels = (flat_rows(name, column) for name, column in columns.items())
        most = longest(ids)
        if isinstance(ids, list) or isinstance(labels, list) or longest(labels) != most:
            _require_aligned(lengths_of(ids), lengths_of(labels))
        width = self.length or most
        if most > width:
            raise ValueError(
                f"row {lengths_of(ids).argmax()} has {most:,} tokens, past the length of "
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


def inputs_of(ids: Array | list[Array], width: int) -> dict[str, Array]:
    mask = allocate(np.int64, len(ids), width)
    if isinstance(ids, list) or ids.shape[1] < width:
        mask[...] = np.arange(width) < lengths_of(ids)[:, None]
    else:
        mask.fill(1)
    return {"input_ids": padded(ids, 0, width), "attention_mask": mask}
