"""The benchmark's 66 settings, and `mad_score`, which turns a run on each into one figure."""

from functools import cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from synthsets.arrays import Rows
from synthsets.checks import check_choice, check_integer
from synthsets.containers import as_columns, column_names, materialize
from synthsets.kit import Score
from synthsets.mad.config import MEMORIZE_TRAIN_ROWS, TEST_ROWS, TRAIN_ROWS, MadConfig
from synthsets.mad.generate import generate_rows
from synthsets.mad.scores import Scores, score
from synthsets.mad.tasks import BASE_CONFIGS, parse_name

# A setting differs from its task's base config in one number: one of these, or the training rows.
VARIATIONS: dict[str, dict[str, tuple[int, ...]]] = {
    "recall": {"V": (32, 64, 128), "L": (256, 512, 1024)},
    "noisy": {"V": (48, 80, 144), "L": (256, 512, 1024), "P": (40, 60, 80)},
    "fuzzy": {"V": (32, 64, 128), "L": (256, 512, 1024)},
    "copy": {"V": (32, 64, 128), "L": (512, 1024), "C": (32, 64, 96)},
    "compress": {"V": (32, 64, 128), "L": (64, 128, 256)},
    "memorize": {"V": (512, 1024, 2048, 4096, 8192)},
}
FEWER_TRAIN_ROWS = (6400, 3200, 1600, 800)
MAX_SETTINGS_NAMED = 3


def _settings_of(task: str) -> list[tuple[str, int]]:
    base_config = BASE_CONFIGS[task]
    configs = [base_config]
    for letter, numbers in VARIATIONS[task].items():
        (part,) = (part for part in base_config.split("-") if part.startswith(letter))
        configs += [base_config.replace(part, f"{letter}{number}") for number in numbers]
    if task == "memorize":
        return [(config, MEMORIZE_TRAIN_ROWS) for config in configs]
    settings = [(config, TRAIN_ROWS) for config in configs]
    return settings + [(base_config, rows) for rows in FEWER_TRAIN_ROWS]


SWEEP = tuple(setting for task in BASE_CONFIGS for setting in _settings_of(task))
"""The benchmark's 66 settings. Each is a config, and how many of its first rows to train on."""


class SweepScores(NamedTuple):
    """The result of `mad_score`. Each figure is a `Score`, which has a `value` and a `floor`.

    Attributes:
        overall: The MAD score, which is the mean of the six tasks.
        by_task: Each task's mean over its settings.
        table: A line for each setting, with its `task`, `config`, `train_rows`, number of `runs`,
            best `score` and `floor`.
    """

    overall: Score
    by_task: dict[str, Score]
    table: pd.DataFrame

    def __str__(self) -> str:
        lines = self.by_task | {"overall": self.overall}
        return "\n".join(f"{name:<9} {value}" for name, value in lines.items())


@cache
def _perfect_scores(config: str) -> Scores:
    """Score the right answers to a config's test rows, for the floors beside them."""
    ids, labels = generate_rows(MadConfig(name=config), "test", np.arange(TEST_ROWS))
    return score({"input_ids": ids, "labels": labels}, labels[:, 1:])


def _as_list(column: Any) -> list[Any]:
    """Return a column's items as Python values."""
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column)


def _check_accuracy(metric: str, accuracy: Any) -> float:
    value: Any = accuracy.value if isinstance(accuracy, Score) else accuracy
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{metric} must be a number from 0 to 1, not {value!r}")
    return float(value)


def _read_runs(results: Rows, metric: str) -> dict[tuple[str, int], list[float]]:
    """Return the accuracy of each run of each setting."""
    results = materialize(results)
    for name in {"model", "seed"}.intersection(column_names(results)):
        if len(set(_as_list(as_columns(results, [name])[name]))) > 1:
            raise ValueError(
                f"the results have more than one {name}, and the best run of each setting would "
                f"mix them; call mad_score once for each {name}"
            )
    columns = as_columns(results, ("config", "train_rows", metric))
    runs: dict[tuple[str, int], list[float]] = {setting: [] for setting in SWEEP}
    for config, rows, accuracy in zip(*map(_as_list, columns.values()), strict=True):
        setting = (str(config), check_integer("train_rows", rows, 1))
        if setting not in runs:
            raise ValueError(f"{setting} is not a setting of SWEEP; leave its runs out")
        runs[setting].append(_check_accuracy(metric, accuracy))
    return runs


def mad_score(results: Rows, metric: str = "mad_accuracy") -> SweepScores:
    """Take the best run of each setting, and average over each task and then over the tasks.

    Args:
        results: One model's runs, as a list of dicts, a DataFrame or any other container of rows.
            A run has its setting's `config` and `train_rows`, and its test accuracy under the name
            of `metric`, as a number from 0 to 1 or a `Score`.
        metric: "mad_accuracy", which the benchmark uses, "token_accuracy" or "answer_accuracy".

    Returns:
        The score overall, by task and by setting. The floors are those of the default test rows.

    Raises:
        ValueError: If a setting of `SWEEP` has no run, a run is not in `SWEEP`, or the results have
            a column `model` or `seed` with more than one value.

    Examples:
        >>> from synthsets.mad import SWEEP, mad_score
        >>> runs = [{"config": config, "train_rows": n, "mad_accuracy": 0.9} for config, n in SWEEP]
        >>> print(mad_score(runs).by_task["fuzzy"])
        0.900 (floor 0.507)
    """
    check_choice("metric", metric, Scores._fields)
    runs = _read_runs(results, metric)
    missing = [setting for setting in SWEEP if not runs[setting]]
    if missing:
        examples = ", ".join(map(str, missing[:MAX_SETTINGS_NAMED]))
        raise ValueError(
            f"{len(missing)} of the {len(SWEEP)} settings have no run, such as {examples}; the MAD "
            "score needs them all"
        )

    table = pd.DataFrame(SWEEP, columns=["config", "train_rows"])
    table.insert(0, "task", [parse_name(config).name for config in table["config"]])
    table["runs"] = [len(runs[setting]) for setting in SWEEP]
    table["score"] = [max(runs[setting]) for setting in SWEEP]
    table["floor"] = [getattr(_perfect_scores(config), metric).floor for config in table["config"]]
    means = table.groupby("task", sort=False)[["score", "floor"]].mean()
    by_task = {task: Score(value, floor) for task, value, floor in means.itertuples()}
    return SweepScores(Score(*means.mean().tolist()), by_task, table)
