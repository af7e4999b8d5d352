"""Checks a table of graded rows, and turns it into the columns of `Report.rows`."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from synthsets.arrays import require_columns
from synthsets.checks import check_choice
from synthsets.evaluation.columns import (
    COLUMNS,
    DESCRIPTION,
    JSON_COLUMNS,
    RESERVED_NAMES,
    STATUSES,
)
from synthsets.evaluation.settings import SEED, decode, encode, plain_value
from synthsets.seeds import derive

REQUIRED = ["corpus", "task", "floor", "reward"]
TEXT_DEFAULTS = {
    "model": "model",
    **dict.fromkeys(JSON_COLUMNS, "{}"),
    "corpus": "",
    "config": "",
    "task": "",
    "evidence": "present",
    "context": "",
    "read": "",
    "status": "answered",
}
# The largest value of each column of numbers. None is negative.
MAXIMUMS = {
    "length": 2**31,
    "attempt": 2**31,
    "depth": 1,
    "floor": 1,
    "token_accuracy": 1,
    "loss": np.inf,
    "reward": 1,
}
# These may differ between two results for one row. `source` is from `mix`.
KNOWN = {*COLUMNS, SEED, "meta", "method", "source"}
# These describe the row, so they differ between any two rows.
PROMPT_COLUMNS = {"prompt", "answer", "prefix", "choices", "input_ids", "labels"}
SOLVED_EXAMPLE = re.compile(r"^Example \d+:$", re.MULTILINE)


def check_tag_name(name: Any) -> str:
    if not isinstance(name, str) or not name:
        raise ValueError(f"a tag's name must be a string, not {name!r:.60}")
    if name in RESERVED_NAMES:
        raise ValueError(f"the report has its own column {name!r}, so give that tag another name")
    return name


def _texts(table: pd.DataFrame, name: str, default: Any) -> pd.Series:
    column = table[name] if name in table else pd.Series("", table.index)
    texts = column.astype(str)
    return texts.where(column.notna() & (texts != ""), default)


def _numbers(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table:
        return pd.Series(np.nan, table.index)
    column = table[name]
    if column.dtype == object:
        column = column.map(plain_value)
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    is_wrong = column.notna() & ~column.isin([""]) & ~numbers.between(0, MAXIMUMS[name])
    if is_wrong.any():
        value = plain_value(column[is_wrong].iloc[0])
        raise ValueError(f"{name} must be a number from 0 to {MAXIMUMS[name]:,}, not {value!r:.40}")
    return numbers


@lru_cache(maxsize=1024)  # Many rows share their options, and encoding them is slow.
def _encode_options(options: tuple[tuple[str, Any], ...]) -> str:
    return encode(dict(options))


def _describe_prompt(meta: Any, row_id: str, prompt: Any, answer: Any) -> dict[str, Any]:
    """Return the id, length, evidence and options that a prompt's `meta` states."""
    if isinstance(meta, str) and meta:
        meta = json.loads(meta)
    if not isinstance(meta, Mapping) or "version" not in meta:
        return {}
    options = {"version": meta["version"], "style": meta.get("style", "chat")}
    if "options" in meta:
        options |= meta["options"] | {"split": meta["split"], "shots": meta["shots"]}
        options["reply_tokens"] = meta["requested_reply_tokens"]
        row_id = f"{row_id}@{meta['seed']}"
    else:
        # Releases 0.2.0 and 0.3.0 recorded neither the shots nor the seed. Rows of two seeds have
        # the same id, so the answer must tell them apart.
        options["shots"] = len(SOLVED_EXAMPLE.findall(str(prompt)))
        row_id = f"{derive(row_id, str(answer), meta.get('prefix', '')):032x}"[:10]
    return {
        "id": row_id,
        "length": meta["window"],
        "evidence": meta.get("evidence"),
        "options": _encode_options(tuple(options.items())),
    }


def _add_prompt_details(rows: pd.DataFrame, table: pd.DataFrame) -> None:
    inputs = table.reindex(columns=["meta", "prompt", "answer"]).assign(id=rows["id"])
    columns = (inputs[name].tolist() for name in ("meta", "id", "prompt", "answer"))
    details = pd.DataFrame(list(map(_describe_prompt, *columns)), table.index)
    for name in details:
        rows[name] = details[name].where(details[name].notna(), rows[name])


def _with_entries(rows: pd.DataFrame, column: str, entries: pd.DataFrame) -> Any:
    """Return a JSON column, with each column of `entries` added to its objects."""
    cells = entries.astype(object).where(entries.notna(), None).assign(**{column: rows[column]})
    try:
        codes = cells.groupby(list(cells), dropna=False, sort=False).ngroup().to_numpy()
    except TypeError:  # Lists and dicts cannot be grouped, so compare them as text.
        return _with_entries(rows, column, entries.map(plain_value))
    texts = []
    for cell in cells.iloc[np.unique(codes, return_index=True)[1]].to_dict("records"):
        existing = decode(column, cell.pop(column))
        added = {
            name: plain_value(value) for name, value in cell.items() if value not in (None, "")
        }
        texts.append(encode(existing | added))
    return np.array(texts, object)[codes]


def _refuse_hidden_runs(rows: pd.DataFrame, table: pd.DataFrame, by: Sequence[str]) -> None:
    """Refuse a table in which a column that the report would drop tells two runs apart."""
    unknown = [name for name in table if name not in KNOWN and name not in by]
    keys = [*DESCRIPTION, "evidence"]
    if "id" in table:
        keys.append("id")
        problem = "one row occurs twice, with different values in"
    else:
        unknown = [name for name in unknown if name not in PROMPT_COLUMNS]
        problem = "the table has no column id, and its rows have different values in"
    if not unknown:
        return
    groups = rows.groupby(keys, dropna=False, sort=False).ngroup()
    groups = groups[groups.duplicated(keep=False)]
    values = table.loc[groups.index, unknown].astype(str)
    counts = values.groupby(groups).nunique(dropna=False)
    if differing := [name for name in unknown if (counts[name] > 1).any()]:
        raise ValueError(
            f"{problem} {', '.join(map(repr, differing))}. To report those runs apart, pass "
            f"by={[*by, *differing]!r} (in the command, --by). To average them, drop the column "
            "or pass by=[]"
        )


def results_from_table(table: pd.DataFrame, by: Sequence[str] | None) -> pd.DataFrame:
    """Return a table's results. The columns in `by`, and `seed`, become tags."""
    require_columns(list(table), [*REQUIRED, *(by or [])])
    table = table.reset_index(drop=True)
    columns = {name: _texts(table, name, default) for name, default in TEXT_DEFAULTS.items()}
    columns |= {name: _numbers(table, name) for name in MAXIMUMS}
    if "id" in table and table["id"].notna().all():
        columns["id"] = table["id"].astype(str)
    else:
        columns["id"] = _texts(table, "id", "row " + (table.index.to_series() + 1).astype(str))
    rows = pd.DataFrame(columns)

    is_incomplete = rows[["reward", "floor"]].isna().any(axis=1)
    if is_incomplete.any():
        raise ValueError(f"row {is_incomplete.idxmax() + 1} has no reward, or no floor")
    if "meta" in table:
        _add_prompt_details(rows, table)
    for name, allowed in (("status", STATUSES), ("evidence", ["present", "removed"])):
        for value in rows[name].unique():
            check_choice(name, value, allowed)

    tag_names = [name for name in dict.fromkeys([*(by or []), SEED]) if name in table]
    if tag_names:
        rows["tags"] = _with_entries(rows, "tags", table[tag_names])
    if "method" in table and "method" not in tag_names:
        rows["settings"] = _with_entries(rows, "settings", table[["method"]])
    if by is None or by:
        _refuse_hidden_runs(rows, table, by or [])
    rows["length"] = rows["length"].astype(float).round().astype("Int64")
    rows["attempt"] = rows["attempt"].fillna(1).astype(int)
    return rows[COLUMNS]
