"""`synthsets.evaluate`: from a model and a view of sequences to a report."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from synthsets._core import sizes
from synthsets.arrays import Rows, numpy_column, require_columns
from synthsets.checks import check_integer
from synthsets.containers import as_table, column_names, rereadable
from synthsets.delivery.sequences import SCHEMA
from synthsets.delivery.view import View
from synthsets.kit.ladders import ladder_of
from synthsets.kit.passes import Passes
from synthsets.kit.report import TEACHER_FORCED, Report

NOTES = pa.schema(dict.fromkeys(("evidence", "options"), pa.string()))


def _batches(rows: Rows, size: int) -> Iterator[dict[str, Any]]:
    """Only a view of sequences knows its rows' evidence and options."""
    rows = rereadable(rows)
    try:
        require_columns(column_names(rows), SCHEMA.names)
    except ValueError as error:
        raise ValueError(f"evaluate takes what synthsets.sequences gives, but {error}") from None
    if isinstance(rows, View) and rows.vocab_size:
        for batch in sizes.pieces(range(len(rows)), size):
            indices = np.array(batch)
            yield rows.arrays(indices, SCHEMA, numpy_column) | rows.arrays(
                indices, NOTES, numpy_column
            )
        return
    table = as_table(rows, SCHEMA.names)
    for start in range(0, len(table), size):
        columns = {name: numpy_column(table[name][start : start + size]) for name in SCHEMA.names}
        yield columns | {"evidence": "present", "options": ""}


def evaluate(
    predict: Callable[[Any], Any],
    view: Rows,
    *,
    batch_size: int = 64,
    return_tensors: str = "np",
    model: str = "model",
) -> Report:
    """A `kit.Report`, by corpus, config and task, of a causal model on a view of `sequences`.

    `predict` is given int64 ids (rows, tokens), whole and padded on the right. It returns the next
    token's logits, or its top id, at every position, in any container. With "pt" it is given a
    tensor, and runs without gradients. A row scores the share of its answers that are wholly right.
    `model` names the lines, for `report` to join with others.
    """
    run, parts = Passes(predict, return_tensors), []
    for columns in _batches(view, check_integer("batch_size", batch_size, 1)):
        outcome = run(columns)._asdict()
        del outcome["picked"], columns["input_ids"], columns["labels"]
        parts.append(pd.DataFrame(columns | outcome))
    if not parts:
        raise ValueError("the view has no rows, so there is nothing to measure")
    rows = pd.concat(parts, ignore_index=True)
    setups = [
        f"{TEACHER_FORCED} {ladder_of(config, length)} {options}".rstrip()
        for config, length, options in rows[["config", "length", "options"]].to_numpy()
    ]
    return Report(rows.assign(model=str(model), setup=setups, depth=np.nan))
