"""Scores by load and by distance, each beside what a model that reads no key would get."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from synthsets.arrays import Array, Rows
from synthsets.kit.answers import stack_predictions
from synthsets.kit.scores import Score
from synthsets.zoology_mqar.collate import read_queries


@dataclass(frozen=True)
class Scores:
    """The result of `score`. A floor is the score of guessing among the row's values.

    Attributes:
        accuracy: The mean of the rows' accuracies, which is what the papers report.
        query_accuracy: The share of all queries that were answered correctly.
        exact_match: The share of rows in which every answer is correct.
        by_load: The accuracy for each N, the number of key-value pairs.
        by_distance: The accuracy by the distance from a value to its query, rounded down to a power
            of two.
        in_order: The `accuracy` of a baseline that reads no key, and answers the j-th query with
            the j-th value that has not been replaced by an update.
        table: A row for each `N` and `distance`, with `queries`, `accuracy`, `floor`, `in_order`
            and `last_value`, which is the accuracy of always giving the last record's value.
    """

    accuracy: Score
    query_accuracy: Score
    exact_match: Score
    by_load: dict[int, Score]
    by_distance: dict[int, Score]
    in_order: float
    table: pd.DataFrame = field(compare=False, repr=False)

    def __str__(self) -> str:
        scores = {
            "accuracy": self.accuracy,
            "by query": self.query_accuracy,
            "exact match": self.exact_match,
        }
        scores |= {f"N{pairs}": value for pairs, value in self.by_load.items()}
        lines = [f"{name:<12} {value}" for name, value in scores.items()]
        lines.append(f"answering in the records' order would earn {self.in_order:.3f}")
        return "\n".join(lines)


def _mean_score(frame: pd.DataFrame) -> Score:
    return Score(float(frame["accuracy"].mean()), float(frame["floor"].mean()))


def _scores_by(frame: pd.DataFrame, column: str) -> dict[int, Score]:
    return {int(value): _mean_score(group) for value, group in frame.groupby(column)}


def _round_down_to_power_of_two(numbers: Array) -> Array:
    _, exponents = np.frexp(numbers)
    return np.asarray(2 ** (exponents.astype(int) - 1))


def score(rows: Rows, predictions: Any) -> Scores:
    """Score predicted values against rows of any mixture of configs.

    Args:
        rows: Rows with the columns `query_positions`, `targets` and `distances`, in any container.
        predictions: A token id for each query, of shape (rows, N). Where N differs, give a list of
            rows, or pad with -100 as `pick_answers` does.

    Returns:
        The accuracy overall, by N and by distance, each with its floor.

    Raises:
        ValueError: If there are no rows, or the predictions do not line up with the queries.

    Examples:
        >>> from synthsets.zoology_mqar import score
        >>> rows = synthsets.view("zoology_mqar", "L64-N4-V8192", "test")[:10]
        >>> score(rows, rows["targets"]).accuracy
        Score(value=1.0, floor=0.25)
    """
    counts, columns = read_queries(rows, "query_positions", "targets", "distances")
    positions, targets, distances = columns
    if distances.min() < 1:
        raise ValueError("each of distances must be 1 or more")
    row_of_query = np.repeat(np.arange(len(counts)), counts)
    padded_predictions = stack_predictions(predictions, counts)
    is_query = np.arange(padded_predictions.shape[1]) < counts[:, None]
    value_positions = positions - distances
    values_in_record_order = targets[np.lexsort((value_positions, row_of_query))]
    last_values = values_in_record_order[counts.cumsum() - 1]
    queries = pd.DataFrame(
        {
            "N": counts[row_of_query],
            "distance": _round_down_to_power_of_two(distances),
            "accuracy": padded_predictions[is_query] == targets,
            "floor": 1 / counts[row_of_query],
            "in_order": values_in_record_order == targets,
            "last_value": last_values[row_of_query] == targets,
        }
    )

    by_row = queries.groupby(row_of_query).mean()
    # A guess of a whole row picks one of the N! orders of its values.
    exact_floor = np.mean([math.exp(-math.lgamma(count + 1)) for count in counts.tolist()])
    groups = queries.groupby(["N", "distance"])
    return Scores(
        accuracy=_mean_score(by_row),
        query_accuracy=_mean_score(queries),
        exact_match=Score(float((by_row["accuracy"] == 1).mean()), float(exact_floor)),
        by_load=_scores_by(by_row, "N"),
        by_distance=_scores_by(queries, "distance"),
        in_order=float(by_row["in_order"].mean()),
        table=pd.concat([groups.size().rename("queries"), groups.mean()], axis=1).reset_index(),
    )
