"""Teacher-forced scores on the answer's tokens, for rows of any of the probes."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from synthsets._core.registry import builder_class, corpora
from synthsets.arrays import Array, Row, Rows, require_columns
from synthsets.checks import check_choice
from synthsets.containers import (
    arrow_column_of,
    as_columns,
    as_integers,
    as_sequences,
    column_names,
    materialize,
)
from synthsets.kit.scores import means_by

GROUP_COLUMNS = ("task", "seq_len", "variant", "rung", "id")
NEVER_POOLED = ("family", "strict", "evidence", "task")
DETAIL_COLUMNS = ("query", "meta", "prize_bits", "answer_start", "answer_end")
# A log-softmax in low precision can round to a little above 0.
MAX_LOG_PROB = 1e-4


class OffersScores(ABC):
    """What `score` needs from a probe's builder."""

    # The tasks that `score` marks in its column `control`.
    CONTROL_TASKS: ClassVar[tuple[str, ...]] = ()

    # Tell from a row's ids whether filler replaced its evidence, whatever the tokenizer was.
    @classmethod
    @abstractmethod
    def evidence_is_removed(cls, ids: Array, row: Row, meta: Row) -> bool: ...

    # Return the row's `floor`, which is the exact match of the best baseline, and any other floors.
    @classmethod
    @abstractmethod
    def floors(cls, row: Row, meta: Row) -> dict[str, float]: ...


class _RowToScore(NamedTuple):
    columns: dict[str, Any]  # its scalar columns, with `family`, `strict`, `evidence` and `control`
    gold: Array  # the ids of its answer
    floors: dict[str, float]


def answer_positions(row: Row) -> slice:
    """Find the outputs of a causal model that predict a row's answer.

    Args:
        row: One row of a probe, with its `answer_start` and `answer_end`.

    Returns:
        A slice of the model's outputs over that row, as in `logits[answer_positions(row)]`. Each
            output is one position before the token that it predicts.

    Raises:
        ValueError: If `row` is a batch of rows.

    Examples:
        >>> from synthsets.probes import answer_positions
        >>> answer_positions({"answer_start": 247, "answer_end": 255})
        slice(246, 254, None)
    """
    names = row.keys() if hasattr(row, "keys") else column_names(row)
    require_columns(names, ("answer_start", "answer_end"))
    if isinstance(row, list):
        raise ValueError("answer_positions takes one row, not a list of rows")
    start = as_integers("answer_start", row["answer_start"])
    end = as_integers("answer_end", row["answer_end"])
    if start.size != 1:
        raise ValueError(f"answer_positions takes one row, not a batch of {start.size}")
    return slice(start.item() - 1, end.item() - 1)


@cache
def _builder_of(family: str) -> type[OffersScores]:
    for name in corpora():
        if name.endswith(f"_probe_{family}"):
            return cast(type[OffersScores], builder_class(name))
    raise ValueError(f"a row's id must start with the name of a probe, not {family!r:.60}")


def _read_rows(rows: Rows) -> Iterator[_RowToScore]:
    rows = materialize(rows)
    available = set(column_names(rows))
    scalar_names = [*GROUP_COLUMNS, *DETAIL_COLUMNS, *(available & {"answer", "evidence_end"})]
    # A control row has the same id as the row that it is paired with, so only their tokens differ.
    can_detect_controls = {"input_ids", "evidence_end"} <= available
    token_names = ["labels", "input_ids"] if can_detect_controls else ["labels"]
    columns = as_columns(rows, [*scalar_names, *token_names])
    table = pa.table({name: arrow_column_of(name, columns[name]) for name in scalar_names})
    if not len(table):
        return
    tokens = {name: as_sequences(name, columns[name]) for name in token_names}

    for index, row in enumerate(table.to_pylist()):
        # An id starts with "bind/" or "bind-strict/".
        family, _, strict_suffix = row["id"].partition("/")[0].partition("-")
        builder = _builder_of(family)
        meta = json.loads(row["meta"])
        outputs = answer_positions(row)
        gold = tokens["labels"][index][outputs.start + 1 : outputs.stop + 1]
        if len(gold) != row["answer_end"] - row["answer_start"] or (gold < 0).any():
            raise ValueError(f"{row['id']}: labels must be the row's own, neither cut nor shifted")

        row["family"] = family
        row["strict"] = bool(strict_suffix)
        row["control"] = row["task"] in builder.CONTROL_TASKS
        if not can_detect_controls:
            row["evidence"] = "unknown"
        elif builder.evidence_is_removed(tokens["input_ids"][index], row, meta):
            row["evidence"] = "removed"
        else:
            row["evidence"] = "present"
        yield _RowToScore(row, gold, builder.floors(row, meta))


def _check_shape(row: _RowToScore, name: str, array: Array, max_dimensions: int) -> None:
    if not 1 <= array.ndim <= max_dimensions or len(array) != len(row.gold):
        raise ValueError(
            f"{row.columns['id']}: {name} must cover the answer's {len(row.gold)} tokens, not have "
            f"the shape {array.shape}; select them with answer_positions(row)"
        )


def _recovered_bits(row: _RowToScore, log_probs: Array) -> float:
    lacks_gold_ids = log_probs.ndim == 2 and log_probs.shape[1] <= row.gold.max()
    if lacks_gold_ids or not (log_probs <= MAX_LOG_PROB).all():
        raise ValueError(
            f"{row.columns['id']}: log_probs must be a log-softmax over the vocabulary"
        )
    if log_probs.ndim == 2:
        log_probs = log_probs[np.arange(len(row.gold)), row.gold]
    surprisal = -float(log_probs.sum(dtype=float)) / math.log(2)
    return max(0.0, float(row.columns["prize_bits"]) - surprisal)


def _score_row(
    row: _RowToScore, predicted_ids: Array | None, log_probs: Array | None
) -> dict[str, float]:
    # A metric stays NaN if its input was not given. This order is that of the result's columns.
    metrics = {
        "token_accuracy": math.nan,
        "exact_match": math.nan,
        "floor": math.nan,
        "recovered_bits": math.nan,
        "prize_bits": row.columns["prize_bits"],
    }
    if predicted_ids is not None:
        _check_shape(row, "predicted_ids", predicted_ids, max_dimensions=1)
    if log_probs is not None:
        _check_shape(row, "log_probs", log_probs, max_dimensions=2)
        metrics["recovered_bits"] = _recovered_bits(row, log_probs)
        if predicted_ids is None and log_probs.ndim == 2:
            predicted_ids = log_probs.argmax(axis=1)
    if predicted_ids is not None:
        is_correct = predicted_ids == row.gold
        metrics["token_accuracy"] = float(is_correct.mean())
        metrics["exact_match"] = float(is_correct.all())
    return metrics | row.floors


def score(
    rows: Rows,
    *,
    predicted_ids: Any = None,
    log_probs: Any = None,
    by: Sequence[str] = ("task", "seq_len", "variant"),
) -> pd.DataFrame:
    """Score a model's teacher-forced outputs on the answers, beside the scores of baselines.

    Give `predicted_ids`, `log_probs` or both. Each holds one array for each row, which covers the
    tokens of that row's answer. `answer_positions` selects them from a model's outputs.

    Args:
        rows: Rows of any of the probes, as a list, a table, a view or a batch of columns.
        predicted_ids: For each row, the predicted token ids.
        log_probs: For each row, natural logarithms of probabilities. The shape is (tokens,
            vocabulary), or (tokens,) for the probabilities of the right tokens alone.
        by: The columns to group by, out of "task", "seq_len", "variant", "rung" and "id". With
            `["id"]`, every row gets its own scores. Rows that differ in `family`, `strict`,
            `evidence` or `task` are never pooled.

    Returns:
        A table with the means of each group: `token_accuracy`, `exact_match`, its `floor`,
            `recovered_bits`, `prize_bits`, and the probe's other floors. A metric is NaN if its
            input was not given. `evidence` is read from `input_ids` and `evidence_end`, and is
            "unknown" without those columns.

    Raises:
        ValueError: If the outputs do not match the rows, or the rows' labels were cut or shifted.

    Examples:
        >>> from synthsets.probes import answer_positions, score
        >>> rows = list(synthsets.view("cogito_probe_bits", "seq256-fixed", "test", rows=4))
        >>> next_tokens = [row["input_ids"][1:][answer_positions(row)] for row in rows]
        >>> scores = score(rows, predicted_ids=next_tokens)
        >>> scores["exact_match"].tolist(), scores["blind_accuracy"].tolist()
        ([1.0], [0.03125])
    """
    requested = [by] if isinstance(by, str) else by
    allowed = dict.fromkeys((*GROUP_COLUMNS, *NEVER_POOLED))
    groups = [check_choice("group", name, allowed) for name in requested]
    keys = list(dict.fromkeys([*NEVER_POOLED, *groups, "control"]))
    if predicted_ids is not None:
        predicted_ids = as_sequences("predicted_ids", predicted_ids)
    if log_probs is not None:
        log_probs = as_sequences("log_probs", log_probs, integers=False)

    rows_to_score = list(_read_rows(rows))
    count = len(rows_to_score)
    output_counts = {len(outputs) for outputs in (predicted_ids, log_probs) if outputs is not None}
    if not count or output_counts != {count}:
        raise ValueError(
            f"give predicted_ids or log_probs with one array for each of the {count} rows"
        )

    results = []
    for index, row in enumerate(rows_to_score):
        row_ids = None if predicted_ids is None else predicted_ids[index]
        row_log_probs = None if log_probs is None else log_probs[index]
        group = {key: row.columns[key] for key in keys}
        results.append(group | _score_row(row, row_ids, row_log_probs))
    return means_by(pd.DataFrame(results), keys)
