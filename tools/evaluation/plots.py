"""A report's picture: a column for each corpus, with its scores above a grid for each model."""

import io
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from synthsets._core.extras import requires_extra
from synthsets._core.files import write_atomically
from synthsets.evaluation.length_sweeps import sweep_of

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


def _draw_scores(ax: "Axes", lines: pd.DataFrame, models: list[str], across: str) -> None:
    """Against length, or against what `tick` names. A hollow point was not measured."""
    ticks = sorted(set(lines["tick"])) if across == "length" else [*dict.fromkeys(lines["tick"])]
    places = np.log2(ticks) if across == "length" else np.arange(len(ticks), dtype=float)
    place, apart = dict(zip(ticks, places, strict=True)), (np.ptp(places) or 1) / 40
    floors = lines.groupby("tick", sort=False)["floor"].mean().reindex(ticks)
    joined = "-" * (across != "task")
    ax.plot(places, floors, "_" + 2 * joined, color="grey", markersize=14, label="floor")
    for model, own in lines.groupby("model"):
        number = models.index(model)
        x = own["tick"].map(place).to_numpy(float) + apart * (number - (len(models) - 1) / 2)
        style: dict[str, Any] = {"color": f"C{number}", "clip_on": False}
        score, measured = own["score"].to_numpy(), own["measured"].to_numpy()
        errors = [score - own["low"], own["high"] - score]
        shown = np.where(measured, score, np.nan)
        label = _short(model, models)
        ax.errorbar(x, shown, errors, fmt="o" + joined, capsize=3, label=label, **style)
        if not measured[~np.isnan(score)].all():
            ax.plot(x[~measured], score[~measured], "o", mfc="none", label="not measured", **style)
        if own["control"].notna().any():
            ax.plot(x, own["control"], "x", label=f"{label}, control", **style)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor", "size": 8}
    ax.set_xticks(places, list(map(str, ticks)), **{} if across == "length" else slant)
    ax.set(xlabel="length, in tokens" if across == "length" else across, ylim=(0, 1))
    ax.set_xlim(places.min() - 4 * apart, places.max() + 4 * apart)


def _draw_grid(ax: "Axes", rows: pd.DataFrame, lines: pd.DataFrame) -> None:
    """Length by depth; or by task, where there are more tasks than bands, or no depths."""
    if rows["depth"].isna().any() or rows["task"].nunique() > BANDS:
        grid = rows.groupby(["task", "length"])["reward"].mean().unstack()
        ax.set_yticks(range(len(grid)), list(grid.index), fontsize=8)
    else:
        bands = np.minimum(rows["depth"] * BANDS, BANDS - 1).astype(int)
        grid = rows.groupby([bands, "length"])["reward"].mean().unstack().reindex(range(BANDS))
        ax.set_yticks(np.arange(BANDS + 1) - 0.5, [f"{at / BANDS:g}" for at in range(BANDS + 1)])
        ax.set_ylabel("depth")
    grid[list(set(lines[~lines["measured"]]["length"]) & set(grid))] = np.nan
    ax.imshow(grid.to_numpy(float), vmin=0, vmax=1, cmap="Blues", aspect="auto")
    for (row, column), value in np.ndenumerate(grid.to_numpy(float)):
        text, colour = "-" if np.isnan(value) else f"{value:.2f}", "w" if value > 0.6 else "k"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
    ax.set_xticks(range(grid.shape[1]), list(map(str, grid.columns)))
    ax.set_xlabel("length, in tokens")


class _Panel(NamedTuple):
    title: str
    across: str
    lines: pd.DataFrame  # with `tick`, each one's place on the horizontal axis
    rows: pd.DataFrame  # of the grids below it


def _panels(table: pd.DataFrame, by_length: pd.DataFrame, rows: pd.DataFrame) -> Iterator[_Panel]:
    """One for each ladder. A corpus's configs of one length each, run alike, share one."""
    keys = ["corpus", "setup"]
    climbs = table.groupby(keys)["length"].transform("nunique") > 1
    for key, lines in by_length.merge(table[climbs][keys].drop_duplicates()).groupby(keys):
        own = rows[(rows[keys] == list(key)).all(axis=1) & (rows["evidence"] == "present")]
        telling = own["depth"].notna().any() or own["task"].nunique() > 1
        lines = lines.assign(tick=lines["length"]).sort_values("length")
        yield _Panel("\n".join(key), "length", lines, own[: len(own) * telling])
    flat = table[~climbs]
    ways = [
        " ".join(word for word in setup.split() if word not in (config, sweep_of(config, length)))
        for setup, config, length in flat[["setup", "config", "length"]].to_numpy()
    ]
    for (corpus, way), lines in flat.assign(way=ways).groupby(["corpus", "way"]):
        named = [name for name in ("config", "task") if lines[name].nunique() > 1] or ["task"]
        title = " ".join([way, *([] if "config" in named else lines["config"].unique())])
        lines = lines.assign(tick=lines[named].agg(" ".join, axis=1))
        yield _Panel(f"{corpus}\n{title}", named[-1], lines, rows[:0])


def draw(table: pd.DataFrame, by_length: pd.DataFrame, rows: pd.DataFrame) -> "Figure":
    with requires_extra("plot"):
        from matplotlib import pyplot

    models, panels = sorted(set(table["model"])), list(_panels(table, by_length, rows))
    with_grids = sorted({model for panel in panels for model in panel.rows["model"]})
    columns = min(len(panels), MOST_COLUMNS)
    slanted = any(panel.across != "length" for panel in panels)
    heights, blocks = [3 + 0.6 * slanted, *[1.9] * len(with_grids)], -(-len(panels) // columns)
    figure, axes = pyplot.subplots(
        blocks * len(heights),
        columns,
        figsize=(max(3.7 * columns, 6), blocks * sum(heights) + 0.7),
        height_ratios=heights * blocks,
        squeeze=False,
        layout="constrained",
    )
    for at, (title, across, lines, own) in enumerate(panels):
        top, *below = axes[at // columns * len(heights) :, at % columns][: len(heights)]
        _draw_scores(top, lines, models, across)
        top.set_ylabel("score")
        top.set_title("\n".join(fill(line, 40) for line in title.splitlines()).strip(), fontsize=10)
        for ax, model in zip(below, with_grids, strict=True):
            if len(its := own[own["model"] == model]):
                _draw_grid(ax, its, lines[lines["model"] == model])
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
