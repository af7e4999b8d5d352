"""Scores, each beside what a model that cannot follow a chain would get."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from synthsets.arrays import Array, Rows
from synthsets.containers import as_columns, as_sequences
from synthsets.kit.answers import aligned
from synthsets.kit.padding import IGNORED_LABEL, lengths_of, pad
from synthsets.kit.scores import Score, pooled, weighted_mean


@dataclass(frozen=True)
class Scores:
    """What `score` gives. The first four pool all the rows, with floors weighted to match.

    `one_hop` is the accuracy of following one record and then, unless that reached a terminal,
    guessing. `table` has a line for each N, H and hop, with rows, accuracy, floor and one_hop.
    `by_config` has a line for each N and H, and also exact_match and exact_floor.
    """

    accuracy: Score
    exact_match: Score
    by_hop: dict[int, Score]
    one_hop: float = field(default=math.nan, compare=False)
    table: pd.DataFrame = field(default_factory=pd.DataFrame, compare=False, repr=False)
    by_config: pd.DataFrame = field(default_factory=pd.DataFrame, compare=False, repr=False)

    def __str__(self) -> str:
        lines = {"accuracy": self.accuracy, "exact match": self.exact_match}
        mixed = len(self.by_config) > 1
        lines |= {f"hop {hop}": hop_score for hop, hop_score in self.by_hop.items() if not mixed}
        text = [f"{name:<12} {value}" for name, value in lines.items()]
        if not math.isnan(self.one_hop):
            text.append(f"one hop and then a guess would have an accuracy of {self.one_hop:.3f}")
        if mixed:
            text.append(self.table.to_string(index=False, float_format="{:.3f}".format))
        return "\n".join(text)


def _lines(correct: Array, hop_of: Array) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """For the rows (rows, N) of one N and H: their line of `by_config`, and those of `table`."""
    (rows, edges), hops = correct.shape, int(hop_of.max())
    shape, floor = {"N": edges, "H": hops}, hops / edges
    whole = {
        "rows": rows,
        "accuracy": correct.mean(),
        "floor": floor,
        "one_hop": 1 / hops + (1 - 1 / hops) * floor,
        "exact_match": correct.all(axis=1).mean(),
        # The best blind guess of a whole row gives each terminal to H of the queries.
        "exact_floor": math.exp(edges // hops * math.lgamma(hops + 1) - math.lgamma(edges + 1)),
    }
    queries, hits = np.bincount(hop_of.ravel()), np.bincount(hop_of[correct], minlength=hops + 1)
    by_hop = [
        shape
        | {"hop": hop, "rows": rows, "accuracy": hits[hop] / queries[hop]}
        | {"floor": floor, "one_hop": 1.0 if hop == 1 else floor}
        for hop in np.flatnonzero(queries).tolist()
    ]
    return shape | whole, by_hop


def score(rows: Rows, predictions: Any) -> Scores:
    """Score predicted entities, (rows, N), against rows of any mixture of N and H.

    Where N differs, `predictions` is a list of rows, or is padded with -100, as by `pick_answers`.
    """
    columns = as_columns(rows, ["targets", "hop_distances"])
    targets, distances = (as_sequences(name, column) for name, column in columns.items())
    if not len(targets):
        raise ValueError("score takes one or more rows")
    counts, hop_of = lengths_of(targets), pad(distances, 0, "hop_distances")
    answers = pad(targets, IGNORED_LABEL, "targets")
    asked = np.arange(answers.shape[1]) < counts[:, None]
    if not counts.all() or not np.array_equal(hop_of > 0, asked):
        raise ValueError(
            "each row needs one or more targets, each with a hop distance of 1 or more"
        )
    correct = (aligned(predictions, counts) == answers) & asked

    shapes, wholes, hop_lines = counts << 32 | hop_of.max(axis=1), [], []
    for shape in np.unique(shapes):
        own, edges = shapes == shape, shape >> 32
        whole, lines = _lines(correct[own, :edges], hop_of[own, :edges])
        wholes.append(whole)
        hop_lines += lines
    table, configs = pd.DataFrame(hop_lines), pd.DataFrame(wholes)
    queries = configs["rows"] * configs["N"]
    exact = pooled(configs, "exact_match", "exact_floor", configs["rows"])
    by_hop = {
        int(hop): pooled(part, "accuracy", "floor", part["rows"] * part["N"] / part["H"])
        for hop, part in table.groupby("hop")
    }
    one_hop = weighted_mean(configs["one_hop"], queries)
    accuracy = pooled(configs, "accuracy", "floor", queries)
    return Scores(accuracy, exact, by_hop, one_hop, table, configs)
