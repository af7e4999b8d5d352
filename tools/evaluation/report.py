"""Scores by model, corpus, config, task and length, each with its interval, floor and control."""

import json
from collections.abc import Hashable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from natsort import natsort_keygen
from tabulate import tabulate

from synthsets._core.files import write_atomically
from synthsets.evaluation import plots
from synthsets.evaluation.length_sweeps import effective_length_of
from synthsets.kit.passes import TEACHER_FORCED
from synthsets.kit.scores import MAX_UNANSWERED_SHARE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LINE = ["model", "corpus", "config", "task", "length", "setup"]
FAULTS = ["unreadable", "cut_off"]
# Of a row of results. `setup` holds whatever else two rows must share to be pooled.
COLUMNS = [*LINE, "evidence", "id", "depth", "floor", "reward", "status"]
SHOWN = [*LINE[:5], "rows", "score", "low", "high", "floor", "control", *FAULTS]
Z = 1.959964
NO_LENGTH = "none (the shortest is not measured, or not clearly above its floor)"
REMEDIES = {
    "cut_off": "give the reply more room, with max_gen_toks or max_tokens, and longer lengths",
    "unreadable": "rank the choices, with the group synthsets_choice, or add shots",
}
DIVERGED = "Not measured: for over a fifth of the rows, the model's logits held NaN."


def _lines(rows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    def groups(evidence: str) -> Any:
        return rows[rows["evidence"] == evidence].groupby(list(keys), dropna=False)

    means = {name: (name, "mean") for name in ("floor", *FAULTS)}
    lines = groups("present").agg(
        rows=("reward", "size"), score=("reward", "mean"), error=("reward", "sem"), **means
    )
    controls = groups("removed").agg(control=("reward", "mean"), control_rows=("reward", "size"))
    lines = lines.reset_index().merge(controls.reset_index(), "outer", on=list(keys))
    counts = ["rows", "control_rows"]
    lines[counts] = lines[counts].fillna(0).astype(int)
    # Wilson's interval, which keeps a width at 0 and at 1, and errs wide for partial credit.
    score, count = lines["score"], lines["rows"].where(lines["rows"] > 0)
    reach = Z * np.sqrt(score * (1 - score) / count + (Z / count / 2) ** 2)
    for name, sign in (("low", -1), ("high", 1)):
        lines[name] = ((score + Z**2 / count / 2 + sign * reach) / (1 + Z**2 / count)).clip(0, 1)
    lines["low"], lines["high"] = np.minimum(lines["low"], score), np.maximum(lines["high"], score)
    lines["measured"] = (count > 0) & (lines[FAULTS].sum(axis=1) <= MAX_UNANSWERED_SHARE + 1e-9)
    order = [*(key for key in keys if key not in ("config", "length")), "length"]
    if lines["setup"].str.startswith(TEACHER_FORCED).all():  # configs in order of size
        order = [key for key in ("model", "corpus", "task", "config", *order) if key in keys]
    return lines.sort_values(
        [*dict.fromkeys(order)],
        key=lambda column: column.astype(object).map(natsort_keygen(str)),
        ignore_index=True,
    )


def _as_text(lines: pd.DataFrame, names: Sequence[str]) -> str:
    def cell(value: Any) -> str:
        return "-" if pd.isna(value) else f"{value:.3f}" if isinstance(value, float) else str(value)

    marks = np.where(lines["measured"] | (lines["rows"] == 0), "", "not measured")
    cells = lines[list(names)].astype(object).map(cell).assign(mark=marks).to_numpy()
    sides = ["left" if name in LINE and name != "length" else "right" for name in names]
    return tabulate(cells, [*names, ""], "plain", disable_numparse=True, colalign=[*sides, "left"])


class Report:
    """What `synthsets.report` and `synthsets.evaluate` give. It prints as its table.

    `table` has a line for each model, corpus, config, task and length, and `by_length` the same
    with the tasks pooled. Their `setup` keeps apart runs that differ in more than length: in
    method, config, options, version or shots. `rows` holds the results that they were made from.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows[COLUMNS].astype({"length": "Int64", "depth": float, "reward": float})
        scored = self.rows.assign(**{name: self.rows["status"] == name for name in FAULTS})
        # Epochs and repeated runs are further tries at one row, and not further rows.
        tries = scored.groupby([*LINE, "evidence", "id"], dropna=False)
        self._distinct = tries[["depth", "floor", "reward", *FAULTS]].mean().reset_index()
        self._ladders = _lines(self._distinct, [key for key in LINE if key != "task"])
        shown = [*SHOWN, "measured", "control_rows", "setup"]
        self.table = _lines(self._distinct, LINE)[shown]
        self.by_length = self._ladders[[name for name in shown if name != "task"]]

    def _named_ladders(self) -> Iterator[tuple[tuple[str, ...], pd.DataFrame]]:
        several = self.table["model"].nunique() > 1
        for (model, corpus), runs in self._ladders.groupby(["model", "corpus"]):
            for setup, ladder in runs.groupby("setup"):
                key = (*[model] * several, corpus, *[setup] * (runs["setup"].nunique() > 1))
                yield key, ladder

    @property
    def effective_length(self) -> dict[Hashable, int | None]:
        """The longest length up to which a score keeps 85% of its first margin over the floor.

        None unless that margin is three standard errors. A key is a corpus, or for several models
        a model and a corpus; one that was run in several ways has the setup too.
        """
        return {
            key if key[1:] else key[0]: effective_length_of(ladder)
            for key, ladder in self._named_ladders()
        }

    def _telling_columns(self) -> list[str]:
        table = self.table
        setups = table.groupby(["model", "corpus", "config"])["setup"].nunique()
        if table["setup"].str.startswith(TEACHER_FORCED).all():  # there is no reply to misread
            silent = [*FAULTS, *["control"] * int(table["control"].isna().all())]
        else:
            silent = ["config"] * int(table.groupby("corpus")["setup"].nunique().max() == 1)
        return [name for name in SHOWN if name not in silent] + ["setup"] * int(setups.max() > 1)

    def __repr__(self) -> str:
        names = self._telling_columns()
        parts = [_as_text(self.table, names)]
        if len(self.by_length) < len(self.table):
            pooled = _as_text(self.by_length, [name for name in names if name != "task"])
            parts.append(f"With each corpus's tasks pooled:\n{pooled}")
        unmeasured = self.table[~self.table["measured"] & (self.table["rows"] > 0)]
        forced = unmeasured["setup"].str.startswith(TEACHER_FORCED)
        parts += [DIVERGED] * int(forced.any()) + [
            f"Not measured: over a fifth of the replies gave no answer, at least half being "
            f"{fault.replace('_', ' ')}. To measure them, {REMEDIES[fault]}."
            for fault in sorted(set(unmeasured[~forced][FAULTS].idxmax(axis=1)))
        ]
        lengths = [
            f"  {', '.join(key)}: {effective_length_of(ladder) or NO_LENGTH}"
            for key, ladder in self._named_ladders()
            if ladder["length"].nunique() > 1
        ]
        return "\n\n".join([*parts, *["\n".join(["Effective length:", *lengths])] * bool(lengths)])

    def to_json(self) -> str:
        """An object with the lines of `table` and `by_length`, and `effective_length` as a list."""
        tables = {
            name: json.loads(getattr(self, name).to_json(orient="records"))
            for name in ("table", "by_length")
        }
        keys = ["model", "corpus", "setup"]
        lengths = [
            dict(zip(keys, key, strict=True)) | {"length": effective_length_of(ladder)}
            for key, ladder in self._ladders.groupby(keys)
        ]
        return json.dumps(tables | {"effective_length": lengths}, indent=1)

    def save(self, path: str | PathLike[str]) -> None:
        """Write `rows` as a small CSV file that `report` reads. It replaces only such a file."""
        target, header = Path(path).expanduser(), ",".join(COLUMNS).encode()
        if target.suffix != ".csv":
            raise ValueError(f"results are saved as a .csv file, not as {target}")
        if target.exists() and target.stat().st_size and header not in target.read_bytes()[:200]:
            raise ValueError(f"{target} holds something other than saved results; name another")
        text = self.rows.round({"depth": 3, "floor": 6}).to_csv(index=False, lineterminator="\n")
        write_atomically(target, text.encode())

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Scores with intervals, floor and control: against length, or else config and task.

        It needs the `plot` extra. A `path` (.png, .svg or .pdf) replaces only such a picture.
        """
        target = None if path is None else plots.checked_target(path)
        figure = plots.draw(self.table, self.by_length, self._distinct)
        if target:
            plots.save(figure, target)
        return figure
