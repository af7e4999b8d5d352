"""Scores, each beside what guessing among the terminals would get."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Rows, dense, flatten
from synthsets.containers import as_table


class Score(NamedTuple):
    value: float
    floor: float

    def __str__(self) -> str:
        return f"{self.value:.3f} (floor {self.floor:.3g})"


@dataclass(frozen=True)
class Scores:
    accuracy: Score
    exact_match: Score
    by_hop: dict[int, Score]

    def __str__(self) -> str:
        lines = {"accuracy": self.accuracy, "exact match": self.exact_match}
        lines |= {f"hop {hop}": hop_score for hop, hop_score in self.by_hop.items()}
        return "\n".join(f"{name:<12} {value}" for name, value in lines.items())


def score(rows: Rows, predictions: ArrayLike) -> Scores:
    """Score predicted entities, shape (rows, N), against rows of one config."""
    table = as_table(rows, ["targets", "hop_distances"])
    offsets = flatten(table["targets"])[1] if len(table) else np.zeros(1)
    widths = np.unique(np.diff(offsets)).tolist()
    if len(widths) != 1:
        raise ValueError(f"score takes one or more rows of a single N; these have N in {widths}")
    edges = widths[0]
    targets, distances = dense(table["targets"], edges), dense(table["hop_distances"], edges)
    predicted = np.asarray(predictions)
    if predicted.shape != targets.shape:
        raise ValueError(f"predictions must have the shape {targets.shape}, not {predicted.shape}")
    hops = int(distances.max())
    if distances.max(axis=1).min() != hops:
        raise ValueError("score takes rows of a single H, since the floors depend on it")

    correct, floor = predicted == targets, hops / edges
    # The best blind guess of a whole row gives each terminal to H of the queries.
    row_floor = math.exp(edges // hops * math.lgamma(hops + 1) - math.lgamma(edges + 1))
    return Scores(
        Score(float(correct.mean()), floor),
        Score(float(correct.all(axis=1).mean()), row_floor),
        {hop: Score(float(correct[distances == hop].mean()), floor) for hop in range(1, hops + 1)},
    )
