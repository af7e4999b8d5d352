"""Decides what a report's picture shows: its panels, and what lies on each one's x axis."""

import re
from collections.abc import Iterator
from numbers import Real
from typing import NamedTuple

import pandas as pd

from synthsets.checks import check_choice
from synthsets.evaluation.lines import Summary, group_codes, varies_within
from synthsets.evaluation.printing import describe

PARAMETER = re.compile(r"(?<![^-_])([A-Za-z]+)(\d+)(?![^-_])")  # N16 in L256-N16-V8192
LENGTH_RANGE = re.compile(r"(?<![^-])L\d+-\d+(?![^-])")  # L3-40 in parity-L3-40
FAMILY = "config"  # In a panel's lines, this column is the name without its parameters.
# Configs get a panel each if they fill this share of a grid. Otherwise they form one curve.
MIN_GRID_SHARE = 0.75


class Panel(NamedTuple):
    title: str
    x: str
    lines: pd.DataFrame  # Its index is that of the summary's lines, or of its pooled lines.
    is_pooled: bool
    marker_keys: list[str]  # These differ between the panel's points, and set their markers.


def is_numeric(column: pd.Series) -> bool:
    values = column.dropna().unique().tolist()
    return bool(values) and all(isinstance(v, Real) and not isinstance(v, bool) for v in values)


def _parameters_of(config: str, task: str) -> dict[str, int]:
    """Read the numbers in a config's name. A range of lengths is none, nor is a task such as S5."""
    matches = PARAMETER.finditer(LENGTH_RANGE.sub("", config))
    return {match[1]: int(match[2]) for match in matches if match[0] != task}


def _with_parameters(lines: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Add a column for each parameter in the configs' names, and return their names too."""
    configs, tasks = lines["config"], lines["task"]
    parameters = pd.DataFrame(map(_parameters_of, configs, tasks), lines.index, dtype=object)
    # A tag keeps its name, and the parameter of that name stays in the config's.
    names = [name for name in parameters if name not in lines]

    def family(config: str, task: str) -> str:
        removed = _parameters_of(config, task).keys() & names
        rest = LENGTH_RANGE.sub("", config)
        rest = PARAMETER.sub(lambda match: "" if match[1] in removed else match[0], rest)
        return "-".join(part for part in rest.split("-") if part)

    lines = lines.join(parameters[names]).assign(
        full_config=configs, **{FAMILY: list(map(family, configs, tasks))}
    )
    return lines, names


def _default_x(lines: pd.DataFrame, row_keys: list[str], run_keys: list[str]) -> str:
    """Choose the number that takes the most values, or else the tasks, configs or models."""
    # Length counts only where it varies on its own, and not as a result of another parameter.
    counts = {"length": lines["length"].groupby(group_codes(lines, row_keys)).nunique().max()}
    for name in [*row_keys, *run_keys]:
        if is_numeric(lines[name]):
            counts[name] = lines[name].nunique()
    most_varied = max(counts, key=counts.__getitem__)
    if counts[most_varied] > 1:
        return most_varied
    return next((name for name in ("task", FAMILY) if lines[name].nunique() > 1), "model")


def _is_sparse(lines: pd.DataFrame, x: str, keys: list[str]) -> bool:
    cells = (group_codes(lines, keys).max() + 1) * (group_codes(lines, [x]).max() + 1)
    return bool(group_codes(lines, [*keys, x]).max() + 1 < MIN_GRID_SHARE * cells)


def _corpus_panels(summary: Summary, corpus: str, x: str | None) -> Iterator[Panel]:
    lines, parameters = _with_parameters(summary.lines[summary.lines["corpus"] == corpus])
    for name in parameters.copy():
        named = lines[lines[name].notna()]
        if named[name].tolist() == named["length"].astype(float).fillna(-1).tolist():
            parameters.remove(name)
            x = "length" if x == name else x
    if x is None or x not in lines or lines[x].isna().all():
        x = _default_x(lines, [FAMILY, *parameters, *summary.option_keys], summary.run_keys)

    is_pooled = x == "length"
    if is_pooled:
        lines, _ = _with_parameters(summary.pooled_lines[summary.pooled_lines["corpus"] == corpus])
    categories = [FAMILY, *summary.option_keys] + ([] if is_pooled else ["task"])
    categories = [name for name in categories if name != x and varies_within(lines, name)]
    numbers = [name for name in parameters if name != x and varies_within(lines, name)]
    # An x that describes the rows, such as N, may fix the length. A tag never does.
    row_x = [] if x in summary.run_keys else [x]
    if x != "length" and varies_within(lines, "length", [*row_x, *categories, *numbers]):
        numbers.append("length")

    for _, group in lines.groupby(group_codes(lines, categories)):
        marker_keys = numbers if row_x and _is_sparse(group, x, numbers) else []
        panel_keys = [] if marker_keys else numbers
        for _, panel in group.groupby(group_codes(group, panel_keys)):
            first, names = panel.iloc[0].copy(), [*categories, *panel_keys]
            if not varies_within(panel, "full_config"):
                first[FAMILY] = first["full_config"]
                names = [FAMILY, *(name for name in names if name not in (FAMILY, *parameters))]
            # A family may be named after its task, which then appears once.
            details = dict.fromkeys(filter(None, describe(first, names)))
            title = f"{corpus}\n{', '.join(details)}".strip()
            yield Panel(title, x, panel, is_pooled, marker_keys)


def panels_of(summary: Summary, x: str | None) -> list[Panel]:
    """Lay out the report. A corpus that lacks the chosen `x` gets its default."""
    if x is not None:
        parameters = _with_parameters(summary.lines)[1]
        keys = [*summary.run_keys, *summary.option_keys, *parameters]
        check_choice("x", x, ["length", "task", *keys])
    corpora = summary.lines["corpus"].unique()
    return [panel for corpus in corpora for panel in _corpus_panels(summary, corpus, x)]
