"""A score with its floor, and tables of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

# A score counts as not measured when more than this share of its rows gave no answer.
MAX_UNANSWERED_SHARE = 0.2


class Score(NamedTuple):
    """A share from 0 to 1, and the share that a guess can expect."""

    value: float
    floor: float

    def __str__(self) -> str:
        return f"{self.value:.3f} (floor {self.floor:.3g})"


def weighted_mean(column: pd.Series, weights: pd.Series) -> float:
    return math.fsum(column * (weights / weights.sum()))


def pooled(lines: pd.DataFrame, value: str, floor: str, weights: pd.Series) -> Score:
    """One score for several lines of a table, with their floors weighted to match."""
    return Score(weighted_mean(lines[value], weights), weighted_mean(lines[floor], weights))


def means_by(rows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """A line for each group: its keys, its count of `rows`, and every other column's mean."""
    groups = rows.groupby(list(keys), dropna=False)
    table = groups.mean()
    table.insert(0, "rows", groups.size())
    return table.reset_index()
