"""Scores against length."""

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from synthsets._core.extras import requires_extra
from synthsets.arrays import Rows, require_columns
from synthsets.checks import check_choice
from synthsets.containers import as_table, column_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS_ACROSS = 4
READERS = {"blind": "--", "bag": ":", "no_links": "-."}
# For each metric, its floors' columns, with their names and dashes.
FLOORS: dict[str, dict[str, tuple[str, Any]]] = {
    "exact_match": {"floor": ("guessing floor", "--")},
    **{
        metric: {
            f"{reader}_{suffix}": (f"{reader.replace('_', ' ')} floor", dashes)
            for reader, dashes in READERS.items()
        }
        for metric, suffix in (("token_accuracy", "accuracy"), ("recovered_bits", "bits"))
    },
}


def _line_names(scores: pd.DataFrame) -> list[str]:
    """The variant, and whatever else sets some of these rows apart."""
    parts = [scores["variant"]]
    if "strict" in scores and scores["strict"].nunique() > 1:
        parts.append(scores["strict"].map({True: "strict", False: "default"}))
    if "evidence" in scores and set(scores["evidence"]) != {"present"}:
        parts.append("evidence " + scores["evidence"])
    return [", ".join(row) for row in zip(*parts, strict=True)]


def _draw_panel(ax: Any, rows: pd.DataFrame, metric: str, colours: dict[str, str]) -> None:
    for name, line in rows.groupby("line"):
        if line["seq_len"].duplicated().any():
            raise ValueError("scores must hold one row for each task, length and variant")
        at, colour = line["seq_len"], colours[name]
        ax.plot(at, line[metric], marker="o", color=colour, label=name, clip_on=False, zorder=3)
        for column, (_, dashes) in FLOORS[metric].items():
            if column in line and line[column].notna().any():
                marker = "_" if len(line) == 1 else None
                style = {"linestyle": dashes, "linewidth": 1, "marker": marker}
                ax.plot(at, line[column], color=colour, label=f"_{column}", **style)
    lengths = sorted(set(rows["seq_len"]))
    ax.set(xscale="log", xlabel="tokens")
    ax.set_xticks(lengths, [f"{n // 1024}k" if n % 1024 == 0 else str(n) for n in lengths])
    ax.minorticks_off()


def plot_lengths(scores: Rows, metric: str = "exact_match") -> "Figure":
    """Plot `score`'s result, for one probe or several. Needs the `plot` extra.

    Each task has a panel. Each variant, strictness and evidence has a line, with its floors thin
    and in the same colour.
    """
    with requires_extra("plot"):
        from matplotlib import pyplot
        from matplotlib.lines import Line2D

    check_choice("metric", metric, FLOORS)
    require_columns(column_names(scores), ["task", "seq_len", "variant", "control", metric])
    frame = as_table(scores, column_names(scores)).to_pandas().sort_values("seq_len")
    if frame[metric].isna().all():
        needed = "log_probs" if metric == "recovered_bits" else "predicted_ids"
        raise ValueError(f"the scores hold no {metric}; give `score` the {needed}")
    several = "family" in frame and frame["family"].nunique() > 1
    frame = frame.assign(line=_line_names(frame), probe=frame["family"] + ": " if several else "")
    colours = {name: f"C{at}" for at, name in enumerate(sorted(set(frame["line"])))}
    tasks = frame.groupby(["probe", "control", "task"])
    across = min(len(tasks), PANELS_ACROSS)
    down = math.ceil(len(tasks) / across)
    figure, panels = pyplot.subplots(
        down,
        across,
        figsize=(max(3.6 * across, 5), 2.9 * down + 0.6),
        sharey=metric != "recovered_bits" or not several,
        squeeze=False,
        layout="constrained",
    )
    for ax, ((probe, control, task), rows) in zip(panels.flat, tasks, strict=False):
        _draw_panel(ax, rows, metric, colours)
        ax.set_title(probe + task + " (control)" * bool(control))
    for ax in panels.flat[len(tasks) :]:
        ax.remove()
    for ax in figure.axes:
        ax.set_ylim(0, ax.get_ylim()[1], auto=None)
    for ax in panels[:, 0]:
        ax.set_ylabel(metric.replace("_", " "))
    drawn = {line.get_label() for ax in figure.axes for line in ax.lines}
    keys = [Line2D([], [], marker="o", color=colours[name], label=name) for name in colours]
    keys += [
        Line2D([], [], color="grey", linestyle=dashes, linewidth=1, label=name)
        for column, (name, dashes) in FLOORS[metric].items()
        if f"_{column}" in drawn
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=across + 2, frameon=False)
    return figure
