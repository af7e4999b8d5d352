"""Scoring a row by ranking its choices, for a model that gives their log-probabilities."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from synthsets.arrays import Row
from synthsets.evaluation.grading import Grade


def continuations(choices: Sequence[str]) -> list[str]:
    """Return the text whose log-probability is taken, for each choice.

    If one choice begins another, as 19 does 1971, the shorter could never be the less likely. A
    full stop then ends them all.
    """
    one_begins_another = any(later.startswith(first) for first, later in pairwise(sorted(choices)))
    ending = "." if one_begins_another else ""
    return [f"{choice}{ending}" for choice in choices]


def is_tied(log_likelihoods: Sequence[float]) -> bool:
    """Return whether the model gave all of several choices the same likelihood."""
    return len(log_likelihoods) > 1 and len(set(log_likelihoods)) == 1


def grade_ranking(log_likelihoods: Sequence[float], row: Row) -> Grade:
    """Grade the likeliest choice. If all are equally likely, the model has chosen none."""
    if np.isnan(log_likelihoods).any():
        raise ValueError(f"the model gave NaN for {row['id']}; try a wider dtype")
    if is_tied(log_likelihoods):
        return Grade(0.0, "tied", None)
    chosen = row["choices"][int(np.argmax(log_likelihoods))]
    return Grade(float(chosen == row["answer"]), "answered", chosen)
