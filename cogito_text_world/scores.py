"""Scores a causal model by set, task and length, from one teacher-forced pass over each row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthsets._core.source import fields_named
from synthsets.arrays import Array, Rows, require_columns
from synthsets.cogito_text_world.language import TASKS
from synthsets.cogito_text_world.rows import SCHEMA
from synthsets.containers import as_array, column_names, materialize
from synthsets.kit.passes import ForwardPass, batches_of
from synthsets.kit.scores import MAX_UNANSWERED_SHARE, beats_floor

COPIED_COLUMNS = ["id", "task", "evidence", "ask", "cast", "floor", "depth"]
INPUT_SCHEMA = fields_named(
    SCHEMA, [*COPIED_COLUMNS, "input_ids", "labels", "answer_start", "candidate_ids"]
)
REPORT_COLUMNS = ["id", "task", "length", "evidence", "depth", "floor", "reward", "status"]
GROUP_KEYS = ["set", "task", "length"]
DEPTH_THIRDS = ("early", "middle", "late")

PASS_MARK = 0.75
# To beat the floor, a score must exceed it by 0.1, and by this many standard errors of a guess.
ERRORS_TO_LEARN = 3
ERRORS_FOR_CONTROL = 2


@dataclass(frozen=True)
class Scores:
    """The result of `score`. Printing it shows the table and the reach.

    Attributes:
        table: A line for each set, task and length. `exact` is the share of rows where every token
            of the answer is right. `pick` is the share where the answer's first token is the
            likeliest of the candidates'. `both` is the share that is exact for both of two
            questions about one document. Each has a standard error and a floor. `control` is
            `exact` without the facts, and `early`, `middle` and `late` split `exact` by the
            evidence's depth, each with its own floor. `learned` says that `exact` beats the floor.
            `passed` says that it is at least 0.75, and that the control does not beat the floor.
            If only a control could decide that and there is none, `passed` is `pandas.NA`.
        reach: By set and task, the longest length that passed along with every shorter one, or
            None. A task is left out if its reach depends on a control that was not given.
        rows: The result of each row, except those with `ask="other"`. Give it to
            `synthsets.report`.
    """

    table: pd.DataFrame
    reach: dict[str, dict[str, int | None]]
    rows: pd.DataFrame

    def _asdict(self) -> dict[str, Any]:
        # `synthsets.metrics` builds a line's name from all the columns that are not floats.
        verdicts = dict.fromkeys(("measured", "learned", "passed"), float)
        return {"table": self.table.astype(verdicts), "reach": self.reach}

    def __str__(self) -> str:
        table = self.table.dropna(axis="columns", how="all")
        if table["measured"].all():
            table = table.drop(columns="measured")
        lines = [table.to_string(index=False, float_format="{:.3f}".format)]
        for set_name, reach in self.reach.items():
            tasks = ", ".join(f"{task} {length or 'none'}" for task, length in reach.items())
            lines.append(f"Reach on {set_name}: {tasks or 'unknown'}")
        if self.table["passed"].isna().any():
            lines.append('To decide `passed` and the reach, add the rows with evidence="removed".')
        return "\n".join(lines)


def _pick_scores(outputs: Any, columns: dict[str, Any], lengths: Array) -> Array:
    """Give a row 1 if its answer's first token is the likeliest candidate. A tie shares the 1.

    `outputs` holds the model's output for every token of every answer, one row after another.
    """
    if outputs.ndim == 1:  # The model gave only its top ids, which do not rank the candidates.
        return np.full(len(lengths), np.nan)
    answer_sizes = lengths - columns["answer_start"]
    first_logits = as_array("outputs", outputs[answer_sizes.cumsum() - answer_sizes])
    picks = []
    for row, logits in enumerate(first_logits):
        candidates = columns["candidate_ids"][row]
        answer = columns["labels"][row][columns["answer_start"][row]]
        likeliest = candidates[logits[candidates] == logits[candidates].max()]
        picks.append((likeliest == answer).sum() / max(1, len(likeliest)))
    return np.array(picks)


def _run_model(rows: Rows, run_batch: ForwardPass, batch_size: int) -> pd.DataFrame:
    """Return a line of results for each row."""
    rows = materialize(rows)
    require_columns(column_names(rows), INPUT_SCHEMA.names)
    frames = []
    for columns in batches_of(rows, INPUT_SCHEMA, batch_size):
        lengths, statuses, answers, outputs = run_batch(columns)
        results = {name: columns[name] for name in COPIED_COLUMNS}
        results["reward"] = answers["is_right"].astype(float)  # A row has one answer.
        results["status"] = statuses
        results["length"] = lengths
        results["pick"] = _pick_scores(outputs, columns, lengths)
        frames.append(pd.DataFrame(results))
    return pd.concat(frames, ignore_index=True)


def _mean_and_error(name: str, values: pd.Series) -> dict[str, float]:
    mean = values.mean()
    count = values.count()
    error = (mean * (1 - mean) / count) ** 0.5 if count else np.nan
    return {name: mean, f"{name}_error": error}


def _beats_floor(results: pd.DataFrame, standard_errors: int) -> bool:
    reward, floor = results["reward"].mean(), results["floor"].mean()
    return bool(beats_floor(reward, floor, max(1, len(results)), standard_errors))


def _scores_by_depth(results: pd.DataFrame) -> dict[str, float]:
    """Return `exact` for each third of the depth, and the most that a baseline could get there."""
    thirds = results["depth"] * len(DEPTH_THIRDS) // 1
    scores = {}
    for third, name in enumerate(DEPTH_THIRDS):
        rewards = results["reward"][thirds == third]
        scores[name] = rewards.mean()
        # A baseline can put all its right answers in one third, as by copying the last fact.
        floor = min(1.0, results["floor"].sum() / len(rewards)) if len(rewards) else np.nan
        scores[f"{name}_floor"] = floor
    return scores


def _passed(main: pd.DataFrame, control: pd.DataFrame) -> bool | None:
    """Return whether measured results pass, or None if that depends on a missing control."""
    if main["reward"].mean() < PASS_MARK:
        return False
    if control.empty:
        return None
    return not _beats_floor(control, ERRORS_FOR_CONTROL)


def _summarise(results: pd.DataFrame) -> dict[str, Any]:
    """Return the table's line for the results of one set, task and length."""
    control = results[results["evidence"] == "removed"]
    with_facts = results[results["evidence"] == "present"]
    main = with_facts[with_facts["ask"] == "drawn"].set_index("id")
    paired = with_facts[with_facts["ask"] == "other"].set_index("id")
    both = (main["reward"] * paired["reward"]).dropna()
    cast = main["cast"][both.index]

    measured = bool((main["status"] != "answered").mean() <= MAX_UNANSWERED_SHARE)
    return {
        "rows": len(main),
        "floor": main["floor"].mean(),
        **_mean_and_error("exact", main["reward"]),
        **_mean_and_error("pick", main["pick"]),
        **_mean_and_error("both", both),
        "both_floor": (1 / (cast * (cast - 1))).mean(),
        "control": control["reward"].mean(),
        **_scores_by_depth(main),
        "measured": measured,
        "learned": measured and _beats_floor(main, ERRORS_TO_LEARN),
        "passed": measured and _passed(main, control),
    }


def _reach_by_task(set_lines: pd.DataFrame) -> dict[str, int | None]:
    """Return each task's longest length before the first that failed. Lengths are in order."""
    reach: dict[str, int | None] = {}
    for task, lines in set_lines.groupby("task", sort=False):
        before_failure = lines[lines["passed"].fillna(True).astype(bool).cummin()]
        if before_failure.empty:
            reach[task] = None
        elif before_failure["passed"].notna().all():
            reach[task] = int(before_failure["length"].max())
    return reach


def _report_rows(results: pd.DataFrame, model: str) -> pd.DataFrame:
    """Add the columns that `synthsets.report` needs.

    The report pools the tasks of one config. A length that lacks some task gets a config for each
    of its tasks, or the lengths of one sweep would average over different tasks.
    """
    rows = results.astype({"task": str})
    lacks_a_task = rows.groupby(["set", "length"])["task"].transform("nunique") < len(TASKS)
    prefix = rows["set"] + "-seq"
    suffix = ("-" + rows["task"]).where(lacks_a_task, "")
    return rows[REPORT_COLUMNS].assign(
        model=model,
        corpus="cogito_text_world",
        config=prefix + rows["length"].astype(str) + suffix,
        method="teacher-forced",
    )


def score(
    rows: Rows,
    predict: Callable[[Any], Any],
    *,
    batch_size: int = 64,
    return_tensors: str | None = None,
    model: str = "model",
    check_causal: bool = True,
) -> Scores:
    """Run a causal model over this corpus's own rows, as `synthsets.evaluate` would.

    Args:
        rows: Rows of any sets and lengths, such as a concatenation of views. Add the same rows with
            `ask="other"` to get the score `both`, and with `evidence="removed"` to get `control`.
            A model cannot pass without the control.
        predict: A function from a batch of ids to the logits, or the top id, at each position. The
            score `pick` needs logits.
        batch_size: The number of rows in one call of `predict`.
        return_tensors: "np" gives `predict` a NumPy array, and "pt" a tensor. By default a PyTorch
            module gets a tensor, and a function an array.
        model: The model's name in the result's `rows`.
        check_causal: Whether to refuse a model that reads the answer from its input. Turn it off
            only for an oracle in a test.

    Returns:
        The scores by set, task and length.

    Raises:
        ValueError: If the model is not causal, a row is given twice, or there are only control and
            `ask="other"` rows.

    Examples:
        This model cheats, by reading the next token. Only the control would reveal that.

        >>> import numpy as np
        >>> from synthsets.cogito_text_world import score
        >>> rows = synthsets.view("cogito_text_world", "id-seq256-lookup", "test", rows=20)
        >>> scores = score(rows, lambda ids: np.roll(ids, -1, axis=1), check_causal=False)
        >>> scores.table["exact"].tolist(), scores.table["passed"].tolist()
        ([1.0], [<NA>])
    """
    results = _run_model(rows, ForwardPass(predict, return_tensors, check_causal), batch_size)
    repeated = results["id"][results.duplicated(["id", "evidence", "ask"])]
    if repeated.size:
        raise ValueError(f"{repeated.iloc[0]} is given twice; score one seed and options at a time")
    results["set"] = results["id"].str.partition("/")[0]
    results["task"] = pd.Categorical(results["task"], TASKS)

    table = pd.DataFrame(
        dict(zip(GROUP_KEYS, key, strict=True)) | _summarise(group)
        for key, group in results.groupby(GROUP_KEYS, observed=True)
    ).astype({"passed": "boolean"})
    if not table["rows"].any():
        raise ValueError(
            "there is nothing to measure: give the ordinary rows too, and not only those with "
            'ask="other" or evidence="removed"'
        )
    reach: dict[str, dict[str, int | None]] = {}
    for set_name, set_lines in table[table["rows"] > 0].groupby("set"):
        reach[set_name] = _reach_by_task(set_lines)
    return Scores(table, reach, _report_rows(results[results["ask"] == "drawn"], str(model)))
