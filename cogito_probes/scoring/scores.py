"""Teacher-forced scores on the answer span, for rows of any of the probes."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, ClassVar, cast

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
    rereadable,
)
from synthsets.kit.scores import means_by

GROUPS = ("task", "seq_len", "variant", "rung", "id")
NEVER_POOLED = ("family", "strict", "evidence", "task")
DETAILS = ("query", "meta", "prize_bits", "answer_start", "answer_end")


class Scored(ABC):
    """What `score` asks of a probe's builder."""

    CONTROL_TASKS: ClassVar[tuple[str, ...]] = ()

    @classmethod
    @abstractmethod
    def is_twin(cls, ids: Array, row: Row, meta: Row) -> bool:
        """Whether a row's evidence was removed, whatever its tokenizer."""

    @classmethod
    @abstractmethod
    def floors(cls, row: Row, meta: Row) -> dict[str, float]:
        """`floor`, the exact match of the best blind script, and any other floors."""


def answer_positions(row: Row) -> slice:
    """Of a causal model's outputs over one row, those that predict its answer."""
    names = ("answer_start", "answer_end")
    require_columns(row.keys() if hasattr(row, "keys") else column_names(row), names)
    if isinstance(row, list):
        raise ValueError("answer_positions takes one row, not a list of rows")
    start, end = (as_integers(name, row[name]) for name in names)
    if start.size != 1:
        raise ValueError(f"answer_positions takes one row, not a batch of {start.size}")
    return slice(start.item() - 1, end.item() - 1)


@cache
def _probe(family: str) -> type[Scored]:
    for name in corpora():
        if name.endswith(f"_probe_{family}"):
            return cast(type[Scored], builder_class(name))
    raise ValueError(f"a row's id must start with the name of a probe, not {family!r:.60}")


def _measure(row: Row, gold: Array, ids: Array | None, logs: Array | None) -> dict[str, float]:
    for name, array, dims in (("predicted_ids", ids, (1,)), ("log_probs", logs, (1, 2))):
        if array is not None and (array.ndim not in dims or len(array) != len(gold)):
            raise ValueError(
                f"{row['id']}: {name} must cover the answer's {len(gold)} tokens, not have the "
                f"shape {array.shape}; select them with answer_positions(row)"
            )
    token_accuracy = exact_match = recovered_bits = math.nan
    if logs is not None:
        if not (logs <= 1e-4).all() or (logs.ndim == 2 and logs.shape[1] <= gold.max()):
            raise ValueError(f"{row['id']}: log_probs must be a log-softmax over the vocabulary")
        if logs.ndim == 2:
            ids = logs.argmax(axis=1) if ids is None else ids
            logs = logs[np.arange(len(gold)), gold]
        recovered_bits = max(0.0, row["prize_bits"] + float(logs.sum(dtype=float)) / math.log(2))
    if ids is not None:
        token_accuracy, exact_match = float((ids == gold).mean()), float((ids == gold).all())
    return {
        "token_accuracy": token_accuracy,
        "exact_match": exact_match,
        "floor": math.nan,
        "recovered_bits": recovered_bits,
        "prize_bits": row["prize_bits"],
    }


def _described(rows: Rows) -> Iterator[tuple[dict[str, Any], Array]]:
    """Each row's small columns, with what it shows of its kind and floors; and its answer's ids."""
    rows = rereadable(rows)
    # A twin has its row's id, so only the tokens tell them apart.
    held = set(column_names(rows))
    telling = {"input_ids", "evidence_end"} <= held
    small = [*GROUPS, *DETAILS, *held & {"answer", "evidence_end"}]
    columns = as_columns(rows, [*small, "labels", *["input_ids"] * telling])
    table = pa.table({name: arrow_column_of(name, columns[name]) for name in small})
    labels = as_sequences("labels", columns["labels"]) if len(table) else []
    tokens = as_sequences("input_ids", columns["input_ids"]) if len(table) and telling else []
    for at, row in enumerate(table.to_pylist()):
        family, _, strict = row["id"].partition("/")[0].partition("-")
        probe, meta = _probe(family), json.loads(row["meta"])
        gold = labels[at][answer_positions(row).start + 1 : int(row["answer_end"])]
        if len(gold) != row["answer_end"] - row["answer_start"] or (gold < 0).any():
            raise ValueError(f"{row['id']}: labels must be the row's own, neither cut nor shifted")
        row |= {"family": family, "strict": bool(strict), "evidence": "unknown"}
        if telling:
            row["evidence"] = "removed" if probe.is_twin(tokens[at], row, meta) else "present"
        row["control"] = row["task"] in probe.CONTROL_TASKS
        yield row | {"floors": probe.floors(row, meta)}, gold


def score(
    rows: Rows,
    *,
    predicted_ids: Any = None,
    log_probs: Any = None,
    by: Sequence[str] = GROUPS[:3],
) -> pd.DataFrame:
    """Means over the rows of each group; `by=["id"]` gives every row's own scores.

    Both inputs hold one array per row, covering its answer's tokens. `log_probs` are natural
    logarithms: (tokens, vocabulary), or (tokens,) for the gold tokens alone. Rows that differ in
    `family`, `strict`, `evidence` or `task` are never pooled. `evidence` is read from `input_ids`
    and `evidence_end`, and is "unknown" without them.
    """
    chosen = [by] if isinstance(by, str) else by
    allowed = dict.fromkeys((*GROUPS, *NEVER_POOLED))
    keys = list(
        dict.fromkeys([*NEVER_POOLED, *(check_choice("group", k, allowed) for k in chosen)])
    )
    ids = None if predicted_ids is None else as_sequences("predicted_ids", predicted_ids)
    logs = None if log_probs is None else as_sequences("log_probs", log_probs, integers=False)
    described = list(_described(rows))
    if {len(values) for values in (ids, logs) if values is not None} != {len(described) or -1}:
        raise ValueError(
            f"give predicted_ids or log_probs with one array for each of the {len(described)} rows"
        )
    measured = [
        {key: row[key] for key in (*keys, "control")}
        | _measure(row, gold, None if ids is None else ids[at], None if logs is None else logs[at])
        | row["floors"]
        for at, (row, gold) in enumerate(described)
    ]
    return means_by(pd.DataFrame(measured), [*keys, "control"])
