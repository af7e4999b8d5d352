"""`synthsets.generate` and `synthsets.validate`: making and checking rows in memory."""

from typing import Any

import pyarrow as pa

from synthsets._core.registry import NameOrFolder, builder_class
from synthsets.arrays import Rows


def generate(
    corpus: NameOrFolder, config: str | None, split: str, indices: Any, **options: Any
) -> pa.Table:
    """Make the rows at any indices, on the calling thread. Nothing is stored.

    Args:
        corpus: The name or folder of a corpus.
        config: The name of a config, or None for the default one.
        split: The name of a split.
        indices: The indices of the rows, as a list, a range or an array. They may repeat.
        **options: The corpus's options, such as `rows` and `seed`.

    Returns:
        An Arrow table with one row for each index, in the order given.

    Raises:
        IndexError: If an index is negative, or past the end of the split.
        ValueError: If a name or an option is not valid.

    Examples:
        >>> table = synthsets.generate("zoology_multihop", "N8-H2-V4096", "train", [999_999, 0])
        >>> table["sample_id"].to_pylist()
        [999999, 0]
    """
    return builder_class(corpus).recipe(config, **options).table(split, indices)


def validate(corpus: NameOrFolder, config: str | None, data: Rows = None, **options: Any) -> None:
    """Check that rows follow a corpus's rules. The check shares no logic with the generator.

    Args:
        corpus: The name or folder of a corpus.
        config: The name of a config, or None for the default one.
        data: The rows, as a view, a `Dataset`, an Arrow table, a data frame or a list of dicts.
            If you leave this out, pass them as `rows=`.
        **options: The corpus's options that the rows were made with, such as `rows` and `seed`.

    Raises:
        InvalidRow: If a row is wrong. The error names the row and the rule that it breaks.
        ValueError: If a column is missing, or a name or an option is not valid.

    Examples:
        >>> table = synthsets.generate("zoology_multihop", "N8-H2-V4096", "test", range(10))
        >>> synthsets.validate("zoology_multihop", "N8-H2-V4096", table)
    """
    if data is None:
        data = options.pop("rows", None)
    builder_class(corpus).recipe(config, **options).validate(data)
