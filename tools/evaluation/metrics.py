"""`synthsets.metrics`: a report or a corpus's scores as a flat dict of floats."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from synthsets.containers import as_array
from synthsets.evaluation.columns import FIGURES, MODEL_METRICS
from synthsets.evaluation.lines import varies_within
from synthsets.evaluation.printing import describe
from synthsets.evaluation.report import Report

REPORT_METRICS = ["score", "low", "high", "floor", "control", *MODEL_METRICS]
COUNTS = ("rows", "queries")


def _report_lines(report: Report) -> dict[str, Any]:
    """Name the measured lines. A tag that all of them share, such as a step, is left out."""
    table, always = report.table, ["corpus", "config", "task"]
    keys = [name for name in table if name not in FIGURES]
    keys = [name for name in keys if name in always or varies_within(table, name, always)]
    return {
        "/".join(filter(None, describe(line, keys))): {name: line[name] for name in REPORT_METRICS}
        for line in table[table["measured"]].to_dict("records")
    }


def _key_name(column: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    return column if value is True else f"{column}_{value}"


def _table_lines(table: pd.DataFrame) -> dict[str, Any]:
    """The float columns are scores. The others, apart from the counts, name a line."""
    scores = list(table.select_dtypes("floating"))
    keys = [name for name in table if name not in (*scores, *COUNTS)]
    lines = {}
    for line in table.to_dict("records"):
        path = "/".join(_key_name(key, line[key]) for key in keys if line[key] is not False)
        lines[path] = {name: line[name] for name in scores}
    return lines


def _flatten(path: str, scores: Any) -> Iterator[tuple[str, float]]:
    if isinstance(scores, Report):
        scores = _report_lines(scores)
    elif isinstance(scores, pd.DataFrame):
        scores = _table_lines(scores)
    elif hasattr(scores, "_asdict"):
        scores = scores._asdict()
    elif dataclasses.is_dataclass(scores):
        scores = {field.name: getattr(scores, field.name) for field in dataclasses.fields(scores)}

    if isinstance(scores, Mapping):
        for key, inner in scores.items():
            # A `Score`'s value goes under the score's own name, and its floor below that.
            parts = [path] if key == "value" and path else [path, str(key)]
            yield from _flatten("/".join(filter(None, parts)), inner)
    elif scores is not None:
        values = as_array(path or "scores", scores).astype(float)
        if not np.isnan(values).all():
            yield path, float(np.nanmean(values))


def metrics(scores: Any, prefix: str = "") -> dict[str, float]:
    """Flatten scores into the dict that `Trainer` and loggers take.

    Args:
        scores: A `Report`, or the result of any corpus's `score`.
        prefix: Text to put before each name, such as "eval/".

    Returns:
        A float for each name, such as "accuracy" and "accuracy/floor". An array counts as its mean,
            without the NaN of padding. Whatever was not measured is left out.

    Examples:
        >>> test = synthsets.sequences("zoology_mqar", "L64-N4-V8192", "test", rows=50)
        >>> report = synthsets.evaluate(lambda ids: ids, test)
        >>> round(synthsets.metrics(report)["zoology_mqar/L64-N4-V8192/recall/floor"], 2)
        0.29
    """
    return {prefix + name: value for name, value in _flatten("", scores)}
