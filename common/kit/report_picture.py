"""A report's picture: a column for each corpus, with its scores above each model's depths."""

import io
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from synthsets._core.extras import needing
from synthsets._core.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIGNATURE = "A synthsets report"
FORMATS = (".png", ".svg", ".pdf")
BANDS = 4  # of depth
MOST_COLUMNS = 4


def checked_target(path: str | PathLike[str]) -> Path:
    target = Path(path).expanduser()
    if target.suffix.lower() not in FORMATS:
        raise ValueError(f"a picture's name must end in {', '.join(FORMATS)}, not be {target}")
    if not target.parent.is_dir():
        raise ValueError(f"there is no folder {target.parent} for the picture")
    if target.exists() and target.stat().st_size and SIGNATURE.encode() not in target.read_bytes():
        raise ValueError(f"{target} holds something other than a report's picture; name another")
    return target


def save(figure: "Figure", target: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=target.suffix[1:].lower(), metadata={"Title": SIGNATURE})
    write_atomically(target, content.getvalue())


def _short(model: str, models: list[str]) -> str:
    """Without the organisation, unless that alone tells two models apart."""
    names = [each.rstrip("/").rpartition("/")[2] for each in models]
    return names[models.index(model)] if len(set(names)) == len(names) else model


def _draw_scores(ax: "Axes", lines: pd.DataFrame, models: list[str]) -> None:
    """Against length, or against task where there is none. A hollow point was not measured."""
    across = "length" if lines["length"].notna().all() else "task"
    ticks = sorted(set(lines[across])) if across == "length" else [*dict.fromkeys(lines[across])]
    places = np.log2(ticks) if across == "length" else np.arange(len(ticks), dtype=float)
    place, apart = dict(zip(ticks, places, strict=True)), (np.ptp(places) or 1) / 40
    floors = lines.groupby(across, sort=False)["floor"].mean().reindex(ticks)
    ax.plot(places, floors, "_--", color="grey", markersize=14, label="floor")
    for model, own in lines.groupby("model"):
        number = models.index(model)
        x = own[across].map(place).to_numpy(float) + apart * (number - (len(models) - 1) / 2)
        style: dict[str, Any] = {"color": f"C{number}", "clip_on": False}
        score, measured = own["score"].to_numpy(), own["measured"].to_numpy()
        errors = [score - own["low"], own["high"] - score]
        form = "o-" if across == "length" else "o"
        shown = np.where(measured, score, np.nan)
        ax.errorbar(x, shown, errors, fmt=form, capsize=3, label=_short(model, models), **style)
        if not measured[~np.isnan(score)].all():
            ax.plot(x[~measured], score[~measured], "o", mfc="none", label="not measured", **style)
        if own["control"].notna().any():
            ax.plot(x, own["control"], "x", label=f"{_short(model, models)}, control", **style)
    ax.set_xticks(places, list(map(str, ticks)))
    ax.set(xlabel="length, in tokens" if across == "length" else "task", ylim=(0, 1))
    ax.set_xlim(places.min() - 4 * apart, places.max() + 4 * apart)


def _draw_depths(ax: "Axes", rows: pd.DataFrame, lines: pd.DataFrame) -> None:
    bands = np.minimum(rows["depth"] * BANDS, BANDS - 1).astype(int)
    grid = rows.groupby([bands, "length"])["reward"].mean().unstack().reindex(range(BANDS))
    grid[list(set(lines[~lines["measured"]]["length"]) & set(grid))] = np.nan
    ax.imshow(grid.to_numpy(float), vmin=0, vmax=1, cmap="Blues", aspect="auto")
    for (row, column), value in np.ndenumerate(grid.to_numpy(float)):
        text, colour = "-" if np.isnan(value) else f"{value:.2f}", "w" if value > 0.6 else "k"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
    ax.set_xticks(range(grid.shape[1]), list(map(str, grid.columns)))
    ax.set_yticks(np.arange(BANDS + 1) - 0.5, [f"{at / BANDS:g}" for at in range(BANDS + 1)])
    ax.set(xlabel="length, in tokens", ylabel="depth")


def draw(table: pd.DataFrame, by_length: pd.DataFrame, rows: pd.DataFrame) -> "Figure":
    with needing("plot"):
        from matplotlib import pyplot

    models = sorted(set(table["model"]))
    deep = rows[rows["evidence"] == "present"].dropna(subset=["depth", "length"])
    with_grids = sorted(set(deep["model"]))
    panels = list(by_length.groupby(["corpus", "setup"]))
    columns, heights = min(len(panels), MOST_COLUMNS), [3.0, *[1.9] * len(with_grids)]
    blocks = -(-len(panels) // columns)
    figure, axes = pyplot.subplots(
        blocks * len(heights),
        columns,
        figsize=(max(3.7 * columns, 6), blocks * sum(heights) + 0.7),
        height_ratios=heights * blocks,
        squeeze=False,
        layout="constrained",
    )
    for at, ((corpus, setup), lines) in enumerate(panels):
        top, *below = axes[at // columns * len(heights) :, at % columns][: len(heights)]
        own = (table["corpus"] == corpus) & (table["setup"] == setup)
        _draw_scores(top, lines if lines["length"].notna().all() else table[own], models)
        top.set_ylabel("score")
        top.set_title(f"{corpus}\n{setup}".strip(), fontsize=10)
        for ax, model in zip(below, with_grids, strict=True):
            its = deep[(deep[["model", "corpus", "setup"]] == [model, corpus, setup]).all(axis=1)]
            if len(its):
                _draw_depths(ax, its, lines[lines["model"] == model])
                ax.set_title(_short(model, models), fontsize=10)
    legend: dict[str, Any] = {}
    for ax in axes.flat:
        handles, labels = ax.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
        ax.set_visible(ax.has_data())
    labels = sorted(legend, key=lambda label: (label in ("floor", "not measured"), label))
    handles = [legend[label] for label in labels]
    figure.legend(
        handles, labels, loc="outside lower center", ncols=min(columns + 1, 3), frameon=False
    )
    return figure
