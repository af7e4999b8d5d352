"""Scores by load and by distance, each beside what a model that reads no key would get."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from synthsets.arrays import Array, Rows
from synthsets.kit.answers import stack_predictions
from synthsets.kit.scores import Score, pooled
from synthsets.zoology_mqar.collate import read_queries
from synthsets.zoology_mqar.floors import commonest_shares, guess_ranks, ranks_of


@dataclass(frozen=True)
class Scores:
    """The result of `score`.

    A floor is what the best baseline earns on the same rows without reading a query's key. It is at
    least that of a guess among the row's values, and more if a query's place hints at its value.

    Attributes:
        accuracy: The mean of the rows' accuracies, which is what the papers report.
        query_accuracy: The share of all queries that were answered correctly.
        exact_match: The share of rows in which every answer is correct.
        by_load: The accuracy for each N, the number of key-value pairs.
        by_distance: The accuracy by the distance from a value to its query, rounded down to a power
            of two. Each floor is that of a baseline that aims at this distance alone.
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


def _count_updates(value_positions: Array, row_starts: Array, counts: Array) -> Array:
    """Return each row's number of updates, from where its records end."""
    last_positions = np.maximum.reduceat(value_positions, row_starts)
    # Only with keys of two tokens does the first value stand at an even position. They have none.
    has_long_keys = np.minimum.reduceat(value_positions, row_starts) % 2 == 0
    return np.where(has_long_keys, 0, (last_positions + 1) // 2 - counts).clip(0)


class _Group:
    """Rows with one N and one number of updates, and their baselines. Each array is (rows, N)."""

    def __init__(self, positions: Array, targets: Array, distances: Array, updates: int) -> None:
        self.targets = targets
        self.pairs = targets.shape[1]
        self.positions = positions
        self.bins = _round_down_to_power_of_two(distances)
        value_positions = positions - distances
        by_rank = value_positions.argsort(axis=1)
        self.ranked_positions = np.take_along_axis(value_positions, by_rank, axis=1)
        self.ranked_values = np.take_along_axis(targets, by_rank, axis=1)
        self.guessed_ranks = guess_ranks(ranks_of(value_positions), updates)
        self.in_order = self.ranked_values == targets
        self.commonest_shares = commonest_shares(targets)

    def _is_right(self, ranks: Array) -> Array:
        return np.asarray(np.take_along_axis(self.ranked_values, ranks, axis=1) == self.targets)

    def _count_values_up_to(self, positions: Array) -> Array:
        """Count the values of each row that stand at or before each of its `positions`."""
        # Lay the rows end to end, so that one search serves them all.
        row_numbers = np.arange(len(positions))[:, None]
        offsets = row_numbers * (int(self.positions.max()) + 1)
        all_positions = (self.ranked_positions + offsets).ravel()
        found = all_positions.searchsorted(positions.clip(0) + offsets, "right")
        return np.asarray(found - row_numbers * self.pairs)

    def row_scores(self, is_correct: Array) -> pd.DataFrame:
        order_floor = max(self._is_right(self.guessed_ranks).mean(), self.in_order.mean())
        # A guess of a whole row picks one of the N! orders of its values. Their own is likeliest.
        exact_floor = max(math.exp(-math.lgamma(self.pairs + 1)), self.in_order.all(axis=1).mean())
        return pd.DataFrame(
            {
                "N": self.pairs,
                "accuracy": is_correct.mean(axis=1),
                "floor": np.maximum(order_floor, self.commonest_shares),
                "exact_match": is_correct.all(axis=1),
                "exact_floor": exact_floor,
                "in_order": self.in_order.mean(axis=1),
            }
        )

    def query_scores(self, is_correct: Array) -> pd.DataFrame:
        """Return a line for each query, with the floor of all the queries at about its distance."""
        # A baseline that aims at one bin of distances considers only the values that lie in it.
        first_ranks = self._count_values_up_to(self.positions - 2 * self.bins)
        last_ranks = self._count_values_up_to(self.positions - self.bins) - 1
        baselines = {
            "guess": 1 / (last_ranks - first_ranks + 1),
            "order_rule": self._is_right(self.guessed_ranks.clip(first_ranks, last_ranks)),
            "commonest": self.commonest_shares.repeat(self.pairs),
            "in_order": self.in_order,
            "last_value": self.ranked_values[:, -1:] == self.targets,
        }
        earned = pd.DataFrame({name: values.ravel() for name, values in baselines.items()})
        bins = self.bins.ravel()
        floor_by_bin = earned.groupby(bins).mean().max(axis=1)
        return pd.DataFrame(
            {
                "N": self.pairs,
                "distance": bins,
                "accuracy": is_correct.ravel(),
                "floor": floor_by_bin.loc[bins].to_numpy(),
                "in_order": earned["in_order"],
                "last_value": earned["last_value"],
            }
        )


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
        >>> rows = synthsets.view("zoology_mqar", "L64-N4-V8192", "test")
        >>> print(score(rows, rows["targets"]).accuracy)
        1.000 (floor 0.281)
    """
    counts, columns = read_queries(rows, "query_positions", "targets", "distances")
    positions, targets, distances = columns
    if distances.min() < 1:
        raise ValueError("each of distances must be 1 or more")
    if (distances >= positions).any():
        raise ValueError("each of distances must be less than its query's position")
    predicted = stack_predictions(predictions, counts)
    row_starts = counts.cumsum() - counts
    updates = _count_updates(positions - distances, row_starts, counts)
    query_frames = []
    row_frames = []
    for pairs, update_count in np.unique(np.column_stack([counts, updates]), axis=0).tolist():
        in_group = (counts == pairs) & (updates == update_count)
        indices = row_starts[in_group, None] + np.arange(pairs)
        group = _Group(positions[indices], targets[indices], distances[indices], update_count)
        is_correct = predicted[in_group, :pairs] == group.targets
        query_frames.append(group.query_scores(is_correct))
        row_frames.append(group.row_scores(is_correct))

    by_row = pd.concat(row_frames)
    queries = pd.concat(query_frames)
    groups = queries.groupby(["N", "distance"])
    return Scores(
        accuracy=_mean_score(by_row),
        query_accuracy=pooled(by_row, "accuracy", "floor", by_row["N"]),
        exact_match=Score(float(by_row["exact_match"].mean()), float(by_row["exact_floor"].mean())),
        by_load=_scores_by(by_row, "N"),
        by_distance=_scores_by(queries, "distance"),
        in_order=float(by_row["in_order"].mean()),
        table=pd.concat([groups.size().rename("queries"), groups.mean()], axis=1).reset_index(),
    )
