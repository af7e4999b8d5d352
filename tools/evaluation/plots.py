"""Draws a report: panels of scores, and below a length sweep, a grid of depth by length."""

import io
import math
from os import PathLike
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from natsort import natsorted

from synthsets._core.extras import requires_extra
from synthsets._core.files import write_atomically
from synthsets.arrays import Array
from synthsets.evaluation.lines import Summary, group_codes, varies_within
from synthsets.evaluation.panels import Panel, is_numeric, panels_of
from synthsets.evaluation.printing import describe, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIGNATURE = "A synthsets report"
FORMATS = (".png", ".svg", ".pdf")
MARKERS = "osD^vP*<>hp"
DEPTH_BANDS = 4
MAX_COLUMNS = 4
MAX_GRIDS = 4  # A panel with more curves than this gets no grids.
MAX_TICKS = 12
MIN_LOG_RATIO = 4  # An axis is logarithmic if its largest value is this many times its smallest.
GUIDE_COLOR = "dimgrey"


def checked_target(path: str | PathLike[str]) -> Path:
    """Refuse a picture that could not be saved. A long run calls this before it starts."""
    with requires_extra("plot"):
        import matplotlib  # noqa: F401

    target = Path(path).expanduser()
    if target.suffix.lower() not in FORMATS:
        raise ValueError(
            f"a picture's name must end in one of {', '.join(FORMATS)}, and {target} does not"
        )
    if not target.parent.is_dir():
        raise ValueError(f"there is no folder {target.parent} for the picture")
    if target.exists() and target.stat().st_size and SIGNATURE.encode() not in target.read_bytes():
        raise ValueError(f"{target} holds something other than a report's picture; name another")
    return target


def save(figure: "Figure", target: Path) -> None:
    content = io.BytesIO()
    file_format = target.suffix[1:].lower()
    figure.savefig(content, format=file_format, dpi=130, metadata={"Title": SIGNATURE})
    write_atomically(target, content.getvalue())


def _label(text: str, width: int = 40) -> str:
    """Wrap text, and keep matplotlib from reading dollar signs as mathematics."""
    lines = (fill(printable(line), width) for line in text.split("\n"))
    return "\n".join(lines).replace("$", r"\$")


def _short_model_names(models: pd.Series) -> dict[str, str]:
    """Drop the organization, unless it alone tells two models apart."""
    names = {model: model.rstrip("/").rpartition("/")[2] for model in models.unique()}
    return names if len(set(names.values())) == len(names) else {model: model for model in names}


def _curve_names(panel: Panel, summary: Summary) -> pd.Series:
    """Name each line's run by its model, and by whatever else differs between that model's runs."""
    keys = [key for key in summary.run_keys if key not in ("model", panel.x)]
    keys = [key for key in keys if varies_within(summary.lines, key, ["model"])]
    short_names = _short_model_names(summary.lines["model"])
    lines = panel.lines.assign(model=panel.lines["model"].map(short_names))
    names = [", ".join(describe(line, ["model", *keys])) for line in lines.to_dict("records")]
    return pd.Series(names, lines.index)


def _colors(count: int) -> list[Any]:
    from matplotlib import colormaps

    if count > 20:
        return list(colormaps["turbo"](np.linspace(0.05, 0.95, count)))
    # The even colors of tab20 are matplotlib's usual ten, and the odd ones are lighter.
    return [colormaps["tab20"](index) for index in [*range(0, 20, 2), *range(1, 20, 2)][:count]]


def _set_x_axis(ax: "Axes", panel: Panel) -> tuple[pd.Series, float]:
    """Return each line's position on the x axis, and the smallest gap between two positions."""
    values = panel.lines[panel.x].astype(object)
    if panel.x == "model":
        values = values.map(_short_model_names(values))
    ticks = natsorted(values.dropna().unique().tolist())
    if is_numeric(values):
        is_log = ticks[0] > 0 and ticks[-1] >= MIN_LOG_RATIO * ticks[0]
        positions = np.log2(np.array(ticks, float)) if is_log else np.array(ticks, float)
    else:
        positions = np.arange(len(ticks), dtype=float)
    span = float(np.ptp(positions)) or 1.0
    gap = float(np.diff(positions).min(initial=span))

    labels = [_label(printable(tick), 24) for tick in ticks]
    shown = list(range(len(ticks)))
    if is_numeric(values):  # Leave out a number that would overlap the one before it.
        shown = [0]
        for index in range(1, len(ticks)):
            if positions[index] - positions[shown[-1]] >= span / MAX_TICKS:
                shown.append(index)
    is_crowded = len(shown) * max(map(len, labels)) > 36
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor", "size": 8}
    ax.set_xticks(positions[shown], [labels[i] for i in shown], **(slant if is_crowded else {}))
    margin = max(0.06 * span, 0.3 * gap)
    ax.set_xlim(positions.min() - margin, positions.max() + margin)
    ax.set_xlabel("length, in tokens" if panel.x == "length" else _label(panel.x))
    return values.map(dict(zip(ticks, positions, strict=True))).astype(float), gap


class _Painter:
    """Draws panels in which each run keeps its color, and collects the legend's entries."""

    def __init__(self, summary: Summary, panels: list[Panel]) -> None:
        self.summary = summary
        names = dict.fromkeys(name for panel in panels for name in _curve_names(panel, summary))
        self.colors = dict(zip(names, _colors(len(names)), strict=True))
        self.markers: dict[str, str] = {}
        self.run_legend: dict[str, dict[str, Any]] = {}
        self.guide_legend: dict[str, dict[str, Any]] = {}

    def _add_guide(self, name: str, **style: Any) -> None:
        self.guide_legend[name] = {"color": GUIDE_COLOR, "linestyle": "none"} | style

    def _point_markers(self, panel: Panel, lines: pd.DataFrame, default: str) -> Array:
        if not panel.marker_keys:
            return np.full(len(lines), default)
        names = [", ".join(describe(line, panel.marker_keys)) for line in lines.to_dict("records")]
        for name in natsorted(set(names)):
            self.markers.setdefault(name, MARKERS[len(self.markers) % len(MARKERS)])
            self._add_guide(name, marker=self.markers[name])
        return np.array([self.markers[name] for name in names])

    def _draw_run(self, ax: "Axes", panel: Panel, name: str, lines: pd.DataFrame) -> None:
        color = self.colors[name]
        marker = MARKERS[list(self.colors).index(name) % len(MARKERS)]
        # Where the models are on the x axis, a legend of them would only repeat it.
        if panel.x != "model" or len(self.colors) > self.summary.lines["model"].nunique():
            self.run_legend[name] = {"color": color, "marker": "" if panel.marker_keys else marker}
        # A run without a value for x, such as a baseline that has no width, is a level line.
        for score in lines["score"][lines["position"].isna() & lines["measured"]]:
            ax.axhline(score, color=color, linewidth=1.2)
        lines = lines.dropna(subset="position").sort_values("position")
        measured = lines[lines["measured"]]
        if is_numeric(panel.lines[panel.x]):
            curve = lines["score"].where(lines["measured"]).groupby(lines["position"]).mean()
            ax.plot(curve.index, curve.to_numpy(), color=color)
        ax.vlines(measured["position"], measured["low"], measured["high"], color=color, alpha=0.6)
        for shape, points in measured.groupby(self._point_markers(panel, measured, marker)):
            ax.plot(points["position"], points["score"], shape, color=color, markersize=5)

        unmeasured = lines[~lines["measured"] & (lines["rows"] > 0)]
        if len(unmeasured):
            ax.plot(unmeasured["position"], unmeasured["score"], "o", color=color, mfc="none")
            self._add_guide("not measured", marker="o", mfc="none")
        if lines["control"].notna().any():
            ax.plot(lines["position"], lines["control"], "x", color=color)
            self._add_guide("control", marker="x")

    def draw_scores(self, ax: "Axes", panel: Panel) -> None:
        positions, gap = _set_x_axis(ax, panel)
        floors = panel.lines["floor"].groupby(positions).mean()
        if is_numeric(panel.lines[panel.x]) and len(floors) > 1:
            ax.plot(floors.index, floors.to_numpy(), "--", color=GUIDE_COLOR, linewidth=1)
        else:
            ends = floors.index - 0.28 * gap, floors.index + 0.28 * gap
            ax.hlines(floors.to_numpy(), *ends, color=GUIDE_COLOR, linestyle="--", linewidth=1)
        self._add_guide("floor", linestyle="--", linewidth=1)

        # Runs stand side by side, so that their intervals do not hide each other.
        names = _curve_names(panel, self.summary)
        neighbors = (
            group_codes(panel.lines, ["model"]) if panel.x == "model" else np.zeros(len(names))
        )
        ranks = names.groupby(neighbors).transform(lambda group: pd.factorize(group)[0]).astype(int)
        last_rank = ranks.groupby(neighbors).transform("max")
        step = gap * np.minimum(0.06, 0.4 / last_rank.clip(lower=1))
        lines = panel.lines.assign(position=positions + step * (ranks - last_rank / 2))
        for name, run_lines in lines.groupby(names, sort=False):
            self._draw_run(ax, panel, name, run_lines)
        ax.set(ylabel="score", ylim=(-0.04, 1.04))
        ax.set_title(_label(panel.title), fontsize=10)

    def draw_legend(self, figure: "Figure") -> None:
        from matplotlib.lines import Line2D

        entries = [*self.run_legend.items(), *self.guide_legend.items()]
        labels = [_label(name) for name, _ in entries]
        longest = max(len(line) for label in labels for line in label.split("\n"))
        width, height = figure.get_size_inches()
        columns = min(len(labels), max(1, int(width / (0.8 + 0.075 * longest))))
        handles = [Line2D([], [], **style) for _, style in entries]
        legend = figure.legend(
            handles, ["-"] * len(labels), loc="outside lower center", ncols=columns, frameon=False
        )
        # Set afterwards, because matplotlib may hide a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, size=9)
        text_lines = sum(label.count("\n") + 1 for label in labels)
        figure.set_size_inches(width, height + 0.22 * math.ceil(text_lines / columns))


def _grids(panel: Panel, summary: Summary, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return each run's mean rewards by depth and length, or by task and length."""
    names = _curve_names(panel, summary)
    is_sweep = panel.is_pooled and not panel.marker_keys and panel.lines["length"].nunique() > 1
    if not is_sweep or names.nunique() > MAX_GRIDS:
        return {}
    rows = rows.assign(line=summary.pooled_line_of_result)
    rows = rows[rows["line"].isin(panel.lines.index) & (rows["evidence"] == "present")]
    if rows["depth"].notna().all() and rows["task"].nunique() <= DEPTH_BANDS:
        bands = np.minimum(rows["depth"] * DEPTH_BANDS, DEPTH_BANDS - 1).astype(int).rename("depth")
        index = pd.RangeIndex(DEPTH_BANDS, name="depth")
    elif rows["task"].nunique() > 1:
        bands, index = rows["task"], pd.Index(natsorted(rows["task"].unique()), name="task")
    else:
        return {}
    means = rows["reward"].groupby([bands, rows["line"]]).mean().unstack().reindex(index)
    grids = {}
    for name, lines in panel.lines.groupby(names, sort=False):
        lines = lines.sort_values("length")
        grid = means.reindex(columns=lines.index[lines["measured"]]).reindex(columns=lines.index)
        grids[name] = grid.set_axis(lines["length"].tolist(), axis="columns")
    return grids


def _draw_grid(ax: "Axes", name: str, grid: pd.DataFrame) -> None:
    values = grid.to_numpy(float)
    ax.imshow(values, vmin=0, vmax=1, cmap="Blues", aspect="auto")
    size = 9 if grid.shape[1] <= 6 else 6
    for (row, column), value in np.ndenumerate(values):
        text = "-" if np.isnan(value) else f"{value:.2f}"
        color = "white" if value > 0.6 else "black"
        ax.text(column, row, text, ha="center", va="center", color=color, fontsize=size)
    if grid.index.name == "depth":
        edges = np.arange(DEPTH_BANDS + 1)
        ax.set_yticks(edges - 0.5, [f"{edge / DEPTH_BANDS:g}" for edge in edges])
        ax.set_ylabel("depth")
    else:
        ax.set_yticks(range(len(grid)), [_label(task) for task in grid.index], fontsize=8)
    ax.set_xticks(range(grid.shape[1]), list(map(str, grid.columns)), fontsize=size)
    ax.set_xlabel("length, in tokens")
    ax.set_title(_label(name), fontsize=10)


def draw(summary: Summary, rows: pd.DataFrame, x: str | None) -> "Figure":
    with requires_extra("plot"):
        from matplotlib import pyplot

    panels = panels_of(summary, x)
    grids = [_grids(panel, summary, rows) for panel in panels]
    panel_rows = math.ceil(len(panels) / MAX_COLUMNS)
    columns = math.ceil(len(panels) / panel_rows)
    # Each row of panels is followed by as many rows of grids as its panels need. Sizes are inches.
    # Length sweeps have few and short labels, so they stay legible in smaller panels.
    are_sweeps = all(panel.is_pooled for panel in panels)
    width, height = (3.2, 3.2) if are_sweeps and columns > 2 else (4.0, 3.8)
    heights: list[float] = []
    top_rows = []
    for start in range(0, len(panels), columns):
        top_rows.append(len(heights))
        heights += [height, *[1.9] * max(map(len, grids[start : start + columns]))]
    size = (max(width * columns, 7), sum(heights) + 0.4)
    figure = pyplot.figure(figsize=size, layout="constrained")
    cells = figure.add_gridspec(len(heights), columns, height_ratios=heights)

    painter = _Painter(summary, panels)
    for index, panel in enumerate(panels):
        top, column = top_rows[index // columns], index % columns
        painter.draw_scores(figure.add_subplot(cells[top, column]), panel)
        for row, (name, grid) in enumerate(grids[index].items(), start=top + 1):
            _draw_grid(figure.add_subplot(cells[row, column]), name, grid)
    painter.draw_legend(figure)
    return figure
