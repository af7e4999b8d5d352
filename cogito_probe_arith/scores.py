"""Teacher-forced scores on the answer span."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from synthsets.arrays import Array, Row, Rows
from synthsets.checks import check_choice
from synthsets.cogito_probe_arith import guessing
from synthsets.containers import as_table

GROUPS = ("task", "seq_len", "variant", "rung", "id")


def answer_positions(row: Row) -> slice:
    """Of a causal model's outputs over a row, those that predict its answer."""
    return slice(int(row["answer_start"]) - 1, int(row["answer_end"]) - 1)


def _measure(row: Row, gold: Array, ids: ArrayLike | None, log_probs: Any) -> dict[str, float]:
    def along_answer(name: str, values: ArrayLike, dims: tuple[int, ...]) -> Array:
        array = np.asarray(values)
        if array.ndim not in dims or len(array) != len(gold):
            raise ValueError(
                f"{row['id']}: {name} must cover the answer's {len(gold)} tokens, not have the "
                f"shape {array.shape}; select them with answer_positions(row)"
            )
        return array

    token_accuracy = exact_match = recovered_bits = math.nan
    if log_probs is not None:
        logs = along_answer("log_probs", log_probs, (1, 2))
        if not (logs <= 1e-4).all() or (logs.ndim == 2 and logs.shape[1] <= gold.max()):
            raise ValueError(f"{row['id']}: log_probs must be a log-softmax over the vocabulary")
        if logs.ndim == 2:
            ids = logs.argmax(axis=1) if ids is None else ids
            logs = logs[np.arange(len(gold)), gold]
        recovered_bits = max(0.0, row["prize_bits"] + float(logs.sum()) / math.log(2))
    if ids is not None:
        correct = along_answer("predicted_ids", ids, (1,)) == gold
        token_accuracy, exact_match = float(correct.mean()), float(correct.all())
    return {
        "token_accuracy": token_accuracy,
        "exact_match": exact_match,
        "floor": guessing.floor(guessing.query_of(row)),
        "recovered_bits": recovered_bits,
        "prize_bits": row["prize_bits"],
    }


def score(
    rows: Rows,
    *,
    predicted_ids: Sequence[ArrayLike] | None = None,
    log_probs: Sequence[ArrayLike] | None = None,
    by: Sequence[str] = GROUPS[:3],
) -> pd.DataFrame:
    """Means over the rows of each group; `by=["id"]` gives every row's own scores.

    Both inputs hold one array per row, covering its answer's tokens. `log_probs` are natural
    logarithms: (tokens, vocabulary), or (tokens,) for the gold tokens alone. Tasks are never
    pooled, since `eval` is only a control.
    """
    keys = list(dict.fromkeys(["task", *(check_choice("group", key, GROUPS) for key in by)]))
    details = ["query", "meta", "prize_bits", "answer_start", "answer_end"]
    table = as_table(rows, [*GROUPS, *details, "labels"])
    given = [values for values in (predicted_ids, log_probs) if values is not None]
    if not given or not len(table) or any(len(values) != len(table) for values in given):
        raise ValueError(
            f"give predicted_ids or log_probs with one array for each of the {len(table)} rows"
        )
    measured = []
    for at, row in enumerate(table.drop_columns("labels").to_pylist()):
        gold = table["labels"][at].values[row["answer_start"] : row["answer_end"]].to_numpy()
        ids = None if predicted_ids is None else predicted_ids[at]
        scores = _measure(row, gold, ids, None if log_probs is None else log_probs[at])
        measured.append({key: row[key] for key in keys} | scores)
    groups = pd.DataFrame(measured).groupby(keys)
    result = groups.mean()
    result.insert(0, "rows", groups.size())
    result.insert(0, "control", result.index.get_level_values("task") == "eval")
    return result.reset_index()
