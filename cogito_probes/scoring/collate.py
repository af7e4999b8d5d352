"""Batches of rows of mixed lengths."""

from dataclasses import dataclass
from typing import Any

from synthsets.arrays import Rows
from synthsets.checks import check_choice, check_integer
from synthsets.containers import as_columns
from synthsets.kit.padding import IGNORED_LABEL, pad, to_tensors


@dataclass(frozen=True)
class Collator:
    """Gives `input_ids`, `attention_mask` and unshifted `labels`, as `transformers` takes them.

    It takes rows or a batch of columns, and each result is int64, (rows, the longest length).
    Padding goes on the right, so that the position columns stay true.
    """

    return_tensors: str = "np"
    pad_token_id: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "pad_token_id", check_integer("pad_token_id", self.pad_token_id, 0)
        )
        check_choice("return_tensors", self.return_tensors, ("np", "pt"))

    def __call__(self, rows: Rows) -> dict[str, Any]:
        padding = {"input_ids": self.pad_token_id, "attention_mask": 0, "labels": IGNORED_LABEL}
        columns = as_columns(rows, list(padding))
        batch = {name: pad(columns[name], value, name) for name, value in padding.items()}
        return to_tensors(batch, self.return_tensors)
