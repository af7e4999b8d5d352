"""Padding rows of mixed lengths into one batch."""

from dataclasses import dataclass
from typing import Any

from synthsets.arrays import Rows
from synthsets.checks import MAX_INT32, check_choice, check_integer
from synthsets.containers import as_columns
from synthsets.kit.padding import IGNORED_LABEL, FlatRows, flat_rows, longest, padded, to_tensors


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
        columns = as_columns(rows, self.COLUMNS)
        return self.pad_columns({name: flat_rows(name, columns[name]) for name in columns})

    def pad_columns(self, columns: dict[str, FlatRows]) -> dict[str, Any]:
        # `View.batch` calls this directly, with only the `COLUMNS`.
        padding = {"input_ids": self.pad_token_id, "attention_mask": 0, "labels": IGNORED_LABEL}
        batch = {name: padded(rows, padding[name], longest(rows)) for name, rows in columns.items()}
        return to_tensors(batch, self.return_tensors)
