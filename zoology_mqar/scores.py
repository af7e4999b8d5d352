"""Scores by load and by distance, each beside what a model that reads no key would get."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from synthsets.arrays import Rows
from synthsets.kit.answers import aligned
from synthsets.kit.scores import Score
from synthsets.zoology_mqar.collate import read_queries


@dataclass(frozen=True)
class Scores:
    """What `score` gives. A floor is that of a guess among the row's values.

    `accuracy` is the mean of the rows' accuracies, and `query_accuracy` pools the queries.
    `by_load` is keyed by N, and `by_distance` by the largest power of two not above the distance.
    `in_order` is the `accuracy` of answering the j-th query with the j-th record in force. `table`
    has a line for each N and distance, with queries, accuracy, floor, in_order and last_value.
    """

    accuracy: Score
    query_accuracy: Score
    exact_match: Score
    by_load: dict[int, Score]
    by_distance: dict[int, Score]
    in_order: float
    table: pd.DataFrame = field(compare=False, repr=False)

    def __str__(self) -> str:
        lines = {"accuracy": self.accuracy, "by query": self.query_accuracy}
        lines |= {"exact match": self.exact_match}
        lines |= {f"N{pairs}": value for pairs, value in self.by_load.items()}
        text = [f"{name:<12} {value}" for name, value in lines.items()]
        return "\n".join([*text, f"answering in the records' order would earn {self.in_order:.3f}"])


def _mean(lines: pd.DataFrame) -> Score:
    return Score(float(lines["accuracy"].mean()), float(lines["floor"].mean()))


def _by(lines: pd.DataFrame, key: str) -> dict[int, Score]:
    return {int(value): _mean(part) for value, part in lines.groupby(key)}


def score(rows: Rows, predictions: Any) -> Scores:
    """Score predicted values, (rows, N), against rows of any mixture of configs.

    Where N differs, `predictions` is a list of rows, or is padded with -100, as by `pick_answers`.
    """
    names = ("query_positions", "targets", "distances")
    counts, (positions, targets, distances) = read_queries(rows, *names)
    if distances.min() < 1:
        raise ValueError("each of distances must be 1 or more")
    owners, given = np.repeat(np.arange(len(counts)), counts), aligned(predictions, counts)
    in_force = targets[np.lexsort((positions - distances, owners))]  # in the records' order
    queries = pd.DataFrame(
        {
            "N": counts[owners],
            "distance": 2 ** (np.frexp(distances)[1].astype(int) - 1),
            "accuracy": given[np.arange(given.shape[1]) < counts[:, None]] == targets,
            "floor": 1 / counts[owners],
            "in_order": in_force == targets,
            "last_value": in_force[counts.cumsum() - 1][owners] == targets,
        }
    )
    by_row, cells = queries.groupby(owners).mean(), queries.groupby(["N", "distance"])
    one_order = np.mean([math.exp(-math.lgamma(count + 1)) for count in counts.tolist()])
    return Scores(
        _mean(by_row),
        _mean(queries),
        Score(float((by_row["accuracy"] == 1).mean()), float(one_order)),
        _by(by_row, "N"),
        _by(queries, "distance"),
        float(by_row["in_order"].mean()),
        pd.concat([cells.size().rename("queries"), cells.mean()], axis=1).reset_index(),
    )
