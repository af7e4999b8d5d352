"""Plotting the probes' scores against length."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from synthsets._core.extras import requires_extra
from synthsets.arrays import Rows, require_columns
from synthsets.checks import check_choice
from synthsets.containers import as_table, column_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PANEL_COLUMNS = 4
# In inches.
PANEL_WIDTH = 3.6
PANEL_HEIGHT = 2.9
LEGEND_HEIGHT = 0.6
MIN_FIGURE_WIDTH = 5


class FloorLine(NamedTuple):
    label: str
    style: Any


BLIND = FloorLine("blind floor", "--")
BAG = FloorLine("bag floor", ":")
NO_LINKS = FloorLine("no links floor", "-.")
# For each metric, the columns that hold its floors.
FLOOR_LINES = {
    "exact_match": {"floor": FloorLine("guessing floor", "--")},
    "token_accuracy": {"blind_accuracy": BLIND, "bag_accuracy": BAG, "no_links_accuracy": NO_LINKS},
    "recovered_bits": {"blind_bits": BLIND, "bag_bits": BAG, "no_links_bits": NO_LINKS},
}


def _line_names(scores: pd.DataFrame) -> list[str]:
    """Name each row's line by its variant, and by whatever else sets some of the rows apart."""
    parts = [scores["variant"]]
    if "strict" in scores and scores["strict"].nunique() > 1:
        parts.append(scores["strict"].map({True: "strict", False: "default"}))
    if "evidence" in scores and set(scores["evidence"]) != {"present"}:
        parts.append("evidence " + scores["evidence"])
    return [", ".join(row) for row in zip(*parts, strict=True)]


def _length_label(length: int) -> str:
    return f"{length // 1024}k" if length % 1024 == 0 else str(length)


def _draw_panel(ax: Any, scores: pd.DataFrame, metric: str, colours: dict[str, str]) -> None:
    for name, line in scores.groupby("line"):
        lengths = line["seq_len"]
        if lengths.duplicated().any():
            raise ValueError("scores must hold one row for each task, length and variant")
        colour = colours[name]
        ax.plot(
            lengths, line[metric], marker="o", color=colour, label=name, clip_on=False, zorder=3
        )
        for column, floor in FLOOR_LINES[metric].items():
            if column in line and line[column].notna().any():
                ax.plot(
                    lengths,
                    line[column],
                    color=colour,
                    label=f"_{column}",  # the underscore keeps it out of automatic legends
                    linestyle=floor.style,
                    linewidth=1,
                    marker="_" if len(line) == 1 else None,  # one point makes no line
                )
    ticks = sorted(set(scores["seq_len"]))
    ax.set(xscale="log", xlabel="tokens")
    ax.set_xticks(ticks, [_length_label(length) for length in ticks])
    ax.minorticks_off()


def _legend_handles(figure: "Figure", metric: str, colours: dict[str, str]) -> list[Any]:
    """Return an entry for each colour, and a grey one for each kind of floor that was drawn."""
    from matplotlib.lines import Line2D

    handles = [
        Line2D([], [], marker="o", color=colour, label=name) for name, colour in colours.items()
    ]
    drawn_labels = {line.get_label() for ax in figure.axes for line in ax.lines}
    for column, floor in FLOOR_LINES[metric].items():
        if f"_{column}" in drawn_labels:
            handles.append(
                Line2D([], [], color="grey", linestyle=floor.style, linewidth=1, label=floor.label)
            )
    return handles


def plot_lengths(scores: Rows, metric: str = "exact_match") -> "Figure":
    """Plot scores against length, for one probe or several. This needs the `plot` extra.

    Args:
        scores: The result of `score`, with one row for each task, length and variant.
        metric: "exact_match", "token_accuracy" or "recovered_bits".

    Returns:
        A matplotlib figure with a panel for each task. Each combination of variant, `strict` and
            `evidence` has a line, and its floors are thin lines in the same colour.

    Raises:
        ValueError: If the scores lack the metric, or hold two rows for one point.
    """
    with requires_extra("plot"):
        from matplotlib import pyplot

    check_choice("metric", metric, FLOOR_LINES)
    require_columns(column_names(scores), ["task", "seq_len", "variant", "control", metric])
    table = as_table(scores, column_names(scores)).to_pandas().sort_values("seq_len")
    if table[metric].isna().all():
        needed = "log_probs" if metric == "recovered_bits" else "predicted_ids"
        raise ValueError(f"the scores hold no {metric}; give `score` the {needed}")
    has_several_probes = "family" in table and table["family"].nunique() > 1
    title_prefix = table["family"] + ": " if has_several_probes else ""
    table = table.assign(line=_line_names(table), title_prefix=title_prefix)
    colours = {name: f"C{index}" for index, name in enumerate(sorted(set(table["line"])))}

    tasks = table.groupby(["title_prefix", "control", "task"])
    panel_columns = min(len(tasks), MAX_PANEL_COLUMNS)
    panel_rows = math.ceil(len(tasks) / panel_columns)
    width = max(PANEL_WIDTH * panel_columns, MIN_FIGURE_WIDTH)
    height = PANEL_HEIGHT * panel_rows + LEGEND_HEIGHT
    figure, panels = pyplot.subplots(
        panel_rows,
        panel_columns,
        figsize=(width, height),
        # The probes' answers are worth very different numbers of bits.
        sharey=not (metric == "recovered_bits" and has_several_probes),
        squeeze=False,
        layout="constrained",
    )
    for ax, ((prefix, is_control, task), task_scores) in zip(panels.flat, tasks, strict=False):
        _draw_panel(ax, task_scores, metric, colours)
        ax.set_title(f"{prefix}{task} (control)" if is_control else f"{prefix}{task}")
    for ax in panels.flat[len(tasks) :]:
        ax.remove()
    for ax in figure.axes:
        ax.set_ylim(0, ax.get_ylim()[1], auto=None)
    for ax in panels[:, 0]:
        ax.set_ylabel(metric.replace("_", " "))
    figure.legend(
        handles=_legend_handles(figure, metric, colours),
        loc="outside lower center",
        ncols=panel_columns + 2,
        frameon=False,
    )
    return figure
