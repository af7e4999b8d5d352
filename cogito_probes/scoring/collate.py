"""Padding rows of mixed lengths into one batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from synthsets.arrays import Rows, allocate
from synthsets.checks import MAX_INT32, check_choice, check_integer
from synthsets.kit.collate import require_aligned
from synthsets.kit.padding import (
    IGNORED_LABEL,
    FlatRows,
    flat_columns,
    longest,
    to_tensors,
    write_padded,
)


@dataclass(frozen=True)
class Collator:
    """Pads a probe's rows into a batch that a `transformers` model takes.

    Call it with a list of rows, or with a batch of columns. It returns `input_ids`,
    `attention_mask` and unshifted `labels`, each an int64 array of (rows, the longest length).
    Padding goes on the right, so that columns such as `answer_start` stay true.

    Args:
        return_tensors: "np" for NumPy arrays, or "pt" for PyTorch tensors.
        pad_token_id: The id that pads `input_ids`.

    Examples:
        >>> from synthsets.probes import Collator
        >>> short = synthsets.view("cogito_probe_bits", "seq256", "test")[0]
        >>> long = synthsets.view("cogito_probe_bits", "seq300", "test")[0]
        >>> Collator()([short, long])["attention_mask"].sum(axis=1).tolist()
        [256, 300]
    """

    return_tensors: str = "np"
    pad_token_id: int = 0

    COLUMNS = ("input_ids", "attention_mask", "labels")

    def __post_init__(self) -> None:
        pad_token_id = check_integer("pad_token_id", self.pad_token_id, 0, MAX_INT32)
        object.__setattr__(self, "pad_token_id", pad_token_id)  # the dataclass is frozen
        check_choice("return_tensors", self.return_tensors, ("np", "pt"))

    def __call__(self, rows: Rows) -> dict[str, Any]:
        return self.collate_columns(flat_columns(rows, self.COLUMNS))

    def collate_columns(self, columns: dict[str, FlatRows]) -> dict[str, Any]:
        # `View.batch` calls this directly, with only the `COLUMNS`.
        padding = {"input_ids": self.pad_token_id, "attention_mask": 0, "labels": IGNORED_LABEL}
        ids = columns["input_ids"]
        out = allocate(np.int64, len(columns), len(ids), longest(ids))
        batch = dict(zip(columns, out, strict=True))
        for name, rows in columns.items():
            require_aligned(ids, rows, name)
            write_padded(rows, padding[name], batch[name])
        return to_tensors(batch, self.return_tensors)
