"""Accuracy by N, H and hop distance, as a heat map."""

import math
from typing import TYPE_CHECKING

import numpy as np

from synthsets._core.extras import requires_extra
from synthsets.arrays import Array
from synthsets.zoology_multihop.scores import Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_LABELLED_HOPS = 16
# Above this accuracy a square is dark, so its text is white.
DARK_ACCURACY = 0.6


def _grid(scores: Scores, name: str) -> Array:
    """Return one score with a row for each N and H, a column for each hop, and one for all hops."""
    by_hop = scores.table.pivot(index=["N", "H"], columns="hop", values=name)
    return np.column_stack([by_hop, scores.by_config[name]])


def _figure_inches(config_count: int, hop_count: int) -> tuple[float, float]:
    width = max(3.6 + 0.75 * min(hop_count, MAX_LABELLED_HOPS), 5.6)
    height = 1.5 + 0.55 * config_count
    return width, height


def _label_squares(ax: "Axes", accuracy: Array, one_hop: Array) -> None:
    for row, column in np.argwhere(~np.isnan(accuracy)).tolist():
        colour = "white" if accuracy[row, column] > DARK_ACCURACY else "black"
        value = f"{accuracy[row, column]:.2f}"
        baseline = f"({one_hop[row, column]:.2f})"
        ax.text(column, row, value, ha="center", va="bottom", color=colour)
        ax.text(column, row + 0.08, baseline, ha="center", va="top", color=colour, size=8)


def plot_grid(scores: Scores, ax: "Axes | None" = None) -> "Figure":
    """Draw accuracy as a heat map, with a row for each N and H and a column for each hop distance.

    The last column pools all hops. Under each accuracy is the baseline `one_hop`. This needs the
    `plot` extra.

    Args:
        scores: The result of `score`.
        ax: The axes to draw on. By default a new figure is made.

    Returns:
        The matplotlib figure.
    """
    with requires_extra("plot"):
        from matplotlib import pyplot

    if not isinstance(scores, Scores):
        raise ValueError(f"scores must be what zoology_multihop.score gives, not {scores!r:.60}")
    hops = sorted(set(scores.table["hop"]))
    configs = scores.by_config
    if ax is None:
        size = _figure_inches(len(configs), len(hops))
        _, ax = pyplot.subplots(figsize=size, layout="constrained")

    accuracy = _grid(scores, "accuracy")
    image = ax.imshow(accuracy, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    if len(hops) <= MAX_LABELLED_HOPS:
        _label_squares(ax, accuracy, _grid(scores, "one_hop"))
    step = math.ceil(len(hops) / MAX_LABELLED_HOPS)
    ax.set_xticks([*range(0, len(hops), step), len(hops)], [*map(str, hops[::step]), "all"])
    names = [f"N{row.N}-H{row.H}\nfloor {row.floor:.3g}" for row in configs.itertuples()]
    ax.set_yticks(range(len(names)), names, size=9)
    ax.axvline(len(hops) - 0.5, color="white", linewidth=4)
    ax.set(xlabel="hops to the answer")
    ax.set_title("accuracy (one hop, then a guess)", size=10)
    figure: Figure = ax.figure.figure  # the top figure, even if `ax` is in a subfigure
    figure.colorbar(image, ax=ax)
    return figure
