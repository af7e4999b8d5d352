"""Batches of rows of mixed lengths."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from synthsets.arrays import Row
from synthsets.checks import check_integer
from synthsets.collation import IGNORED_LABEL, pad, to_tensors


@dataclass(frozen=True)
class Collator:
    """Gives `input_ids`, `attention_mask` and unshifted `labels`, as `transformers` takes them.

    Padding goes on the right, so that the position columns stay true.
    """

    pad_token_id: int = 0
    return_tensors: str = "np"

    def __post_init__(self) -> None:
        check_integer("pad_token_id", self.pad_token_id, 0)

    def __call__(self, rows: Sequence[Row]) -> dict[str, Any]:
        padding = {"input_ids": self.pad_token_id, "attention_mask": 0, "labels": IGNORED_LABEL}
        batch = {name: pad([row[name] for row in rows], value) for name, value in padding.items()}
        return to_tensors(batch, self.return_tensors)
