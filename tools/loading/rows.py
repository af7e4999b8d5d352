"""Making and checking rows in memory."""

from typing import Any

import pyarrow as pa

from synthsets._core.registry import builder_class
from synthsets.arrays import Rows


def generate(corpus: str, config: str | None, split: str, indices: Any, **options: Any) -> pa.Table:
    """An Arrow table with a row for each of `indices`, in their order, made on this thread."""
    return builder_class(corpus).recipe(config, **options).table(split, indices)


def validate(corpus: str, config: str | None, rows: Rows, **options: Any) -> None:
    """Raise `InvalidRow`, naming a row and the rule it breaks, unless every row is valid."""
    builder_class(corpus).recipe(config, **options).validate(rows)
