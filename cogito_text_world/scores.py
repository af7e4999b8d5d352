"""Exact, pick and both, from one teacher-forced pass, and the verdicts that follow from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthsets._core.source import fields_named
from synthsets.arrays import Array, Rows, require_columns
from synthsets.cogito_text_world.language import TASKS
from synthsets.cogito_text_world.rows import SCHEMA
from synthsets.containers import as_array, column_names, rereadable
from synthsets.kit.passes import TEACHER_FORCED, Passes, batches_of
from synthsets.kit.scores import MAX_UNANSWERED_SHARE

KEPT = ["id", "task", "evidence", "ask", "cast", "floor", "depth"]
READ = fields_named(SCHEMA, [*KEPT, "input_ids", "labels", "answer_start", "candidate_ids"])
THIRDS = ("early", "middle", "late")
MARGIN, PASS_MARK, SLACK = 0.1, 0.75, 1e-9


@dataclass(frozen=True)
class Scores:
    """What `score` gives. It prints as its table, and `synthsets.report` takes its `rows`.

    `table` has a line for each set, task and length: `exact`, `pick` and `both`, each with a
    standard error and a floor; `control`; `exact` by thirds of depth; and whether the line is
    `learned` and `passed`. `reach` has, by set and task, the longest length passed with every
    shorter one, or None.
    """

    table: pd.DataFrame
    reach: dict[str, dict[str, int | None]]
    rows: pd.DataFrame

    def _asdict(self) -> dict[str, Any]:
        """For `metrics`, which takes every column but floats for a line's name."""
        verdicts = dict.fromkeys(("measured", "learned", "passed"), float)
        return {"table": self.table.astype(verdicts), "reach": self.reach}

    def __str__(self) -> str:
        table = self.table.dropna(axis="columns", how="all")
        hidden = ["measured"] * int(table["measured"].all())
        text = table.drop(columns=hidden).to_string(index=False, float_format="{:.3f}".format)
        reach = (
            f"Reach on {name}: " + ", ".join(f"{task} {at or 'none'}" for task, at in tasks.items())
            for name, tasks in self.reach.items()
        )
        return "\n".join([text, *reach])


def _picks(picked: Any, columns: dict[str, Any], lengths: Array) -> Array:
    """Whether the answer's first token is the likeliest candidate. A tie is split."""
    if picked.ndim == 1:  # top ids tell nothing of the rest
        return np.full(len(lengths), np.nan)
    sizes, found = lengths - columns["answer_start"], []
    firsts = as_array("outputs", picked[sizes.cumsum() - sizes])
    rows = (columns[name] for name in ("candidate_ids", "labels", "answer_start"))
    for logits, candidates, labels, start in zip(firsts, *rows, strict=True):
        best = candidates[logits[candidates] == logits[candidates].max()]
        found.append((best == labels[start]).sum() / max(1, len(best)))
    return np.array(found)


def _with_error(name: str, values: pd.Series) -> dict[str, float]:
    mean, count = values.mean(), values.count()
    return {name: mean, f"{name}_error": (mean * (1 - mean) / count) ** 0.5 if count else np.nan}


def _beats_floor(rows: pd.DataFrame, errors: int) -> bool:
    floor = rows["floor"].mean()
    least = max(MARGIN, errors * (floor * (1 - floor) / max(1, len(rows))) ** 0.5)
    return bool(rows["reward"].mean() - floor >= least - SLACK)


def _line(cell: pd.DataFrame) -> dict[str, Any]:
    present, control = (cell[cell["evidence"] == value] for value in ("present", "removed"))
    own, other = (present[present["ask"] == ask].set_index("id") for ask in ("drawn", "other"))
    both = (own["reward"] * other["reward"]).dropna()
    cast, thirds = own["cast"][both.index], own["reward"].groupby(own["depth"] * 3 // 1).mean()
    measured = bool((own["status"] != "answered").mean() <= MAX_UNANSWERED_SHARE)
    passes = own["reward"].mean() >= PASS_MARK and not _beats_floor(control, 2)
    return (
        {"rows": len(own), "floor": own["floor"].mean()}
        | _with_error("exact", own["reward"])
        | _with_error("pick", own["pick"])
        | _with_error("both", both)
        | {"both_floor": (1 / (cast * (cast - 1))).mean(), "control": control["reward"].mean()}
        | {name: thirds.get(at, np.nan) for at, name in enumerate(THIRDS)}
        | {"measured": measured, "learned": measured and _beats_floor(own, 3)}
        | {"passed": bool(measured and passes)}
    )


def _reach(ladder: pd.DataFrame) -> int | None:
    lengths = ladder["length"][ladder["passed"].cummin()]
    return int(lengths.max()) if len(lengths) else None


def _report_rows(results: pd.DataFrame, model: str) -> pd.DataFrame:
    """Tasks are pooled only at a length that has them all, or a ladder's rungs would differ."""
    rows = results.astype({"task": str})
    some = rows.groupby(["set", "length"])["task"].transform("nunique") < len(TASKS)
    opening, ending = rows["set"] + "-seq", ("-" + rows["task"]).where(some, "")
    config, setup = opening + rows["length"].astype(str) + ending, opening + ending
    named = {"model": model, "corpus": "cogito_text_world", "config": config}
    return rows.assign(**named, setup=f"{TEACHER_FORCED} " + setup)


def score(
    rows: Rows,
    predict: Callable[[Any], Any],
    *,
    batch_size: int = 64,
    return_tensors: str = "np",
    model: str = "model",
) -> Scores:
    """Run a causal model over this corpus's own rows, as `synthsets.evaluate` would.

    `rows` may join several lengths and sets, and their twins: `ask="other"` gives `both`, and
    `evidence="removed"` the `control`. `pick` needs `predict` to return logits.
    """
    run, parts, rows = Passes(predict, return_tensors), [], rereadable(rows)
    require_columns(column_names(rows), READ.names)
    for columns in batches_of(rows, READ, batch_size):
        reward, status, length, _, picked = run(columns)
        made = {"reward": reward, "status": status, "length": length}
        made["pick"] = _picks(picked, columns, length)
        parts.append(pd.DataFrame({name: columns[name] for name in KEPT} | made))
    results = pd.concat(parts, ignore_index=True)
    if (again := results["id"][results.duplicated(["id", "evidence", "ask"])]).size:
        raise ValueError(f"{again.iloc[0]} is given twice; score one seed and options at a time")
    results["set"] = results["id"].str.partition("/")[0]
    results["task"] = pd.Categorical(results["task"], TASKS)
    keys = ["set", "task", "length"]
    cells = results.groupby(keys, observed=True)
    table = pd.DataFrame([dict(zip(keys, key, strict=True)) | _line(cell) for key, cell in cells])
    if not table["rows"].any():
        raise ValueError("there is nothing to measure: give the rows themselves beside their twins")
    reach = {
        name: {task: _reach(ladder) for task, ladder in lines.groupby("task", sort=False)}
        for name, lines in table[table["rows"] > 0].groupby("set")
    }
    return Scores(table, reach, _report_rows(results[results["ask"] == "drawn"], str(model)))
