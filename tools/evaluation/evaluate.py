"""`synthsets.evaluate`: from a model and a view of sequences to a report."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from synthsets.arrays import Rows
from synthsets.containers import column_names, rereadable
from synthsets.evaluation.length_sweeps import sweep_of
from synthsets.evaluation.report import Report
from synthsets.kit.passes import TEACHER_FORCED, Passes, batches_of
from synthsets.loading.sequences import SCHEMA
from synthsets.loading.view import View

# Only a view of sequences knows these of its rows.
NOTES = {"evidence": "present", "options": ""}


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
    run, parts, view = Passes(predict, return_tensors), [], rereadable(view)
    if missing := [name for name in SCHEMA.names if name not in column_names(view)]:
        raise ValueError(f"view must be what synthsets.sequences gives, but it has no {missing[0]}")
    noted = [(name, pa.string()) for name in NOTES if isinstance(view, View) and view.vocab_size]
    for columns in batches_of(view, pa.schema([*SCHEMA, *noted]), batch_size):
        outcome = run(columns)._asdict()
        del outcome["picked"], columns["input_ids"], columns["labels"]
        parts.append(pd.DataFrame(NOTES | columns | outcome))
    rows = pd.concat(parts, ignore_index=True)
    setups = [
        f"{TEACHER_FORCED} {sweep_of(config, length)} {options}".rstrip()
        for config, length, options in rows[["config", "length", "options"]].to_numpy()
    ]
    return Report(rows.assign(model=str(model), setup=setups, depth=np.nan))
