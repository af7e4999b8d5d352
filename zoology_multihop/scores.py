"""Scores, each beside what a model that cannot follow a chain would get."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from synthsets.arrays import Array, Rows
from synthsets.containers import as_columns, as_sequences
from synthsets.kit.answers import stack_predictions
from synthsets.kit.padding import IGNORED_LABEL, lengths_of, pad
from synthsets.kit.scores import Score, pooled, weighted_mean


@dataclass(frozen=True)
class Scores:
    """The result of `score`. The first four fields pool all rows, with floors weighted to match.

    A floor is the score of guessing among the terminals, which are the last nodes of the chains.

    Attributes:
        accuracy: The share of queries that were answered correctly.
        exact_match: The share of rows in which every answer is correct.
        by_hop: The accuracy at each hop distance.
        one_hop: The accuracy of a baseline that follows one record and then, unless that reached a
            terminal, guesses.
        table: A row for each `N`, `H` and `hop`, with `rows`, `accuracy`, `floor` and `one_hop`.
        by_config: The same for each `N` and `H`, and also `exact_match` and `exact_floor`.
    """

    accuracy: Score
    exact_match: Score
    by_hop: dict[int, Score]
    one_hop: float = field(compare=False)
    table: pd.DataFrame = field(compare=False, repr=False)
    by_config: pd.DataFrame = field(compare=False, repr=False)

    def __str__(self) -> str:
        is_mixture = len(self.by_config) > 1
        scores = {"accuracy": self.accuracy, "exact match": self.exact_match}
        if not is_mixture:
            scores |= {f"hop {hop}": hop_score for hop, hop_score in self.by_hop.items()}
        lines = [f"{name:<12} {value}" for name, value in scores.items()]
        lines.append(f"one hop and then a guess would have an accuracy of {self.one_hop:.3f}")
        if is_mixture:
            lines.append(self.table.to_string(index=False, float_format="{:.3f}".format))
        return "\n".join(lines)


def _config_scores(correct: Array, hops: int) -> dict[str, Any]:
    """Return the row of `by_config` for answers (rows, N) that share one N and H."""
    rows, edges = correct.shape
    floor = hops / edges
    # The best guess of a whole row gives each terminal to H of the queries, in any order.
    log_exact_floor = edges // hops * math.lgamma(hops + 1) - math.lgamma(edges + 1)
    return {
        "N": edges,
        "H": hops,
        "rows": rows,
        "accuracy": correct.mean(),
        "floor": floor,
        "one_hop": 1 / hops + (1 - 1 / hops) * floor,
        "exact_match": correct.all(axis=1).mean(),
        "exact_floor": math.exp(log_exact_floor),
    }


def _hop_scores(correct: Array, distances: Array, hops: int) -> list[dict[str, Any]]:
    """Return the rows of `table` for answers (rows, N) that share one N and H."""
    rows, edges = correct.shape
    floor = hops / edges
    query_counts = np.bincount(distances.ravel())
    correct_counts = np.bincount(distances[correct], minlength=hops + 1)
    return [
        {
            "N": edges,
            "H": hops,
            "hop": hop,
            "rows": rows,
            "accuracy": correct_counts[hop] / query_counts[hop],
            "floor": floor,
            "one_hop": 1.0 if hop == 1 else floor,
        }
        for hop in np.flatnonzero(query_counts).tolist()
    ]


def _score_tables(
    correct: Array, distances: Array, row_edges: Array
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `table` and `by_config`."""
    # Pack each row's N and H into one integer, to group by both at once.
    row_configs = (row_edges << 32) | distances.max(axis=1)
    hop_scores = []
    config_scores = []
    for config in np.unique(row_configs):
        edges, hops = divmod(int(config), 2**32)
        in_config = row_configs == config
        config_correct = correct[in_config, :edges]
        hop_scores += _hop_scores(config_correct, distances[in_config, :edges], hops)
        config_scores.append(_config_scores(config_correct, hops))
    return pd.DataFrame(hop_scores), pd.DataFrame(config_scores)


def score(rows: Rows, predictions: Any) -> Scores:
    """Score predicted entities against rows of any mixture of N and H.

    Args:
        rows: Rows with the columns `targets` and `hop_distances`, in any container.
        predictions: A token id for each query, of shape (rows, N). Where N differs, give a list of
            rows, or pad with -100 as `pick_answers` does.

    Returns:
        The accuracy overall, by hop distance and by config, each with its floor.

    Raises:
        ValueError: If there are no rows, or the predictions do not line up with the queries.

    Examples:
        >>> from synthsets.zoology_multihop import score
        >>> rows = synthsets.view("zoology_multihop", "N8-H2-V4096", "test")[:10]
        >>> score(rows, rows["targets"]).accuracy
        Score(value=1.0, floor=0.25)
    """
    columns = as_columns(rows, ["targets", "hop_distances"])
    targets = as_sequences("targets", columns["targets"])
    distances = as_sequences("hop_distances", columns["hop_distances"])
    if not len(targets):
        raise ValueError("score takes one or more rows")
    row_edges = lengths_of(targets)
    padded_distances = pad(distances, 0, "hop_distances")
    padded_targets = pad(targets, IGNORED_LABEL, "targets")
    is_query = np.arange(padded_targets.shape[1]) < row_edges[:, None]
    if not row_edges.all() or not np.array_equal(padded_distances > 0, is_query):
        raise ValueError(
            "each row needs one or more targets, each with a hop distance of 1 or more"
        )
    correct = (stack_predictions(predictions, row_edges) == padded_targets) & is_query

    table, by_config = _score_tables(correct, padded_distances, row_edges)
    by_hop = {}
    for hop, group in table.groupby("hop"):
        hop_queries = group["rows"] * group["N"] / group["H"]
        by_hop[int(hop)] = pooled(group, "accuracy", "floor", hop_queries)
    queries = by_config["rows"] * by_config["N"]
    return Scores(
        accuracy=pooled(by_config, "accuracy", "floor", queries),
        exact_match=pooled(by_config, "exact_match", "exact_floor", by_config["rows"]),
        by_hop=by_hop,
        one_hop=weighted_mean(by_config["one_hop"], queries),
        table=table,
        by_config=by_config,
    )
