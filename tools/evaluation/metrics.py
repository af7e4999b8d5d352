"""Any corpus's scores as the flat dict of floats that `Trainer` and loggers take."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from synthsets.containers import as_array


def _table_items(table: pd.DataFrame) -> Iterator[tuple[str, Any]]:
    """Its float columns are scores, and the others, but for the counts, name a line."""
    scores = list(table.select_dtypes("floating"))
    keys = [name for name in table if name not in (*scores, "rows", "queries")]
    for line in table.to_dict("records"):
        words = (
            value
            if isinstance(value := line[key], str)
            else key
            if value is True
            else f"{key}_{value}"
            for key in keys
            if line[key] is not False
        )
        yield "/".join(words), {name: line[name] for name in scores}


def _flattened(path: str, scores: Any) -> Iterator[tuple[str, float]]:
    if isinstance(scores, pd.DataFrame):
        scores = dict(_table_items(scores))
    elif hasattr(scores, "_asdict"):
        scores = scores._asdict()
    elif dataclasses.is_dataclass(scores):
        scores = {field.name: getattr(scores, field.name) for field in dataclasses.fields(scores)}
    if isinstance(scores, Mapping):
        for key, inner in scores.items():
            words = [path] if key == "value" and path else [path, str(key)]
            yield from _flattened("/".join(filter(None, words)), inner)
    elif scores is not None:
        values = as_array(path or "scores", scores).astype(float)
        if not np.isnan(values).all():
            yield path, float(np.nanmean(values))


def metrics(scores: Any, prefix: str = "") -> dict[str, float]:
    """What any corpus's `score` returns, as {name: float}, with names such as `accuracy/floor`.

    An array counts as its mean, less the NaN of padding. What was not measured is left out.
    """
    return {prefix + name: value for name, value in _flattened("", scores)}
