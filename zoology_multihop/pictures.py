"""Accuracy by N, H and hop, as a heat map."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from synthsets._core.extras import requires_extra
from synthsets.zoology_multihop.scores import Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LABELLED_HOPS = 16


def plot_grid(scores: Scores, ax: "Axes | None" = None) -> "Figure":
    """Draw `score`'s result: a line for each N and H, and a column for each hop and for all.

    Under each accuracy is what one hop and then a guess earns. Needs the `plot` extra.
    """
    with requires_extra("plot"):
        from matplotlib import pyplot

    if not isinstance(scores, Scores) or scores.table.empty:
        raise ValueError(f"scores must be what zoology_multihop.score gives, not {scores!r:.60}")
    hops, configs = sorted(set(scores.table["hop"])), scores.by_config
    accuracy, one_hop = (
        np.column_stack(
            [scores.table.pivot(index=["N", "H"], columns="hop", values=name), configs[name]]
        )
        for name in ("accuracy", "one_hop")
    )
    if ax is None:
        width = 3.6 + 0.75 * min(len(hops), MOST_LABELLED_HOPS)
        size = max(width, 5.6), 1.5 + 0.55 * len(configs)
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    image = ax.imshow(accuracy, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for line, column in np.argwhere(~np.isnan(accuracy)).tolist():
        if len(hops) <= MOST_LABELLED_HOPS:
            value, baseline = accuracy[line, column], one_hop[line, column]
            colour = "white" if value > 0.6 else "black"
            write = partial(ax.text, column, ha="center", color=colour)
            write(line, f"{value:.2f}", va="bottom")
            write(line + 0.08, f"({baseline:.2f})", va="top", size=8)
    step = -(-len(hops) // MOST_LABELLED_HOPS)
    ax.set_xticks([*range(0, len(hops), step), len(hops)], [*map(str, hops[::step]), "all"])
    names = [f"N{each.N}-H{each.H}\nfloor {each.floor:.3g}" for each in configs.itertuples()]
    ax.set_yticks(range(len(names)), names, size=9)
    ax.axvline(len(hops) - 0.5, color="white", linewidth=4)
    ax.set(xlabel="hops to the answer")
    ax.set_title("accuracy (one hop, then a guess)", size=10)
    figure: Figure = ax.figure.figure
    figure.colorbar(image, ax=ax)
    return figure
