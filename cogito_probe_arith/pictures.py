"""Accuracy against length."""

from typing import TYPE_CHECKING

import pandas as pd

from synthsets.arrays import require_columns
from synthsets.checks import check_choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_lengths(scores: pd.DataFrame, metric: str = "exact_match") -> "Figure":
    """Plot `score`'s result: a panel per task and a line per variant. Needs the `plot` extra."""
    from matplotlib import pyplot

    check_choice("metric", metric, ("exact_match", "token_accuracy", "recovered_bits"))
    require_columns(list(scores), ["task", "seq_len", "variant"])
    tasks = scores.groupby(["control", "task"])
    figure, panels = pyplot.subplots(
        ncols=len(tasks), figsize=(3.6 * len(tasks), 3.2), sharey=True, squeeze=False
    )
    lengths = sorted(set(scores["seq_len"]))
    labels = [f"{length // 1024}k" if length % 1024 == 0 else str(length) for length in lengths]
    for ax, ((control, task), rows) in zip(panels[0], tasks, strict=True):
        for variant, line in rows.groupby("variant"):
            ax.plot(line["seq_len"], line[metric], marker="o", label=variant, clip_on=False)
        if metric == "exact_match":
            floors = rows.groupby("seq_len")["floor"].mean()
            ax.plot(floors.index, floors, "--", color="grey", label="guessing floor")
        ax.set(title=task + " (control)" * control, xscale="log", xlabel="tokens")
        ax.set_xticks(lengths, labels)
        ax.minorticks_off()
    panels[0, 0].set(ylabel=metric.replace("_", " "), ylim=(0, None))
    panels[0, 0].legend()
    figure.set_layout_engine("constrained")
    return figure
