"""A score with its floor, and tables of them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

# A score counts as not measured when more than this share of its rows gave no answer.
MAX_UNANSWERED_SHARE = 0.2
MIN_MARGIN = 0.1
ROUNDING_SLACK = 1e-9


class Score(NamedTuple):
    """A score beside its floor. Both run from 0 to 1.

    Attributes:
        value: The model's score.
        floor: The score of a baseline that guesses, and does not do the task.
    """

    value: float
    floor: float

    def __str__(self) -> str:
        return f"{self.value:.3f} (floor {self.floor:.3g})"


def weighted_mean(column: pd.Series, weights: pd.Series) -> float:
    return math.fsum(column * (weights / weights.sum()))


def pooled(table: pd.DataFrame, value: str, floor: str, weights: pd.Series) -> Score:
    """Average the columns named `value` and `floor` into one score, with the same weights."""
    return Score(weighted_mean(table[value], weights), weighted_mean(table[floor], weights))


def means_by(rows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Group by `keys`. Return each group's size, as `rows`, and the mean of every other column."""
    groups = rows.groupby(list(keys), dropna=False)
    table = groups.mean()
    table.insert(0, "rows", groups.size())
    return table.reset_index()


def beats_floor(score: Any, floor: Any, rows: Any, errors: int = 3) -> Any:
    """Tell whether a score is above its floor by 0.1, and by so many errors of a guesser."""
    margin = np.maximum(MIN_MARGIN, errors * (floor * (1 - floor) / rows) ** 0.5)
    return score - floor >= margin - ROUNDING_SLACK
