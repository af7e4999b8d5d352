"""`score`: the figures that the papers report, each beside its floor."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from synthsets.arrays import Array, Rows
from synthsets.containers import as_sequences
from synthsets.kit import Score, stack_predictions
from synthsets.state_tracking.config import StateTrackingConfig
from synthsets.state_tracking.floors import expression_floors, state_floors, word_floor
from synthsets.state_tracking.groups import alphabet_of
from synthsets.state_tracking.recognize import TokenRows, config_of


def _listing(scores: dict[str, Score]) -> str:
    width = max(map(len, scores))
    return "\n".join(f"{name:<{width}}  {value}" for name, value in scores.items())


@dataclass(frozen=True)
class ExpressionScores:
    """The result of `score` on parity, arithmetic or brackets.

    A floor is what the best constant answer earns on rows of the same lengths.

    Attributes:
        accuracy: The share of the rows that were answered correctly.
        scaled_accuracy: (accuracy - c) / (1 - c), as the papers have it, where c is 1/2 for parity
            and 1/modulus otherwise. Its floor is above 0 if an expression can multiply.
        by_length: The accuracy by the number of tokens with the answer, rounded up to a power of
            two.
    """

    accuracy: Score
    scaled_accuracy: Score
    by_length: dict[int, Score]

    def __str__(self) -> str:
        scores = {"accuracy": self.accuracy, "scaled accuracy": self.scaled_accuracy}
        scores |= {f"up to {length} tokens": value for length, value in self.by_length.items()}
        return _listing(scores)


@dataclass(frozen=True)
class GroupScores:
    """The result of `score` on a group. Positions count from 1.

    A floor is what a baseline earns that remembers only the latest element.

    Attributes:
        token_accuracy: The share of all the targets that were predicted correctly.
        sequence_accuracy: The share of the rows in which every target is correct.
        by_position: For each position, the share of the rows that are correct there.
        by_prefix: For each position, the share of the rows that are correct there and at every
            earlier position. This is the curve in the DeltaProduct paper.
    """

    token_accuracy: Score
    sequence_accuracy: Score
    by_position: dict[int, Score] = field(repr=False)
    by_prefix: dict[int, Score] = field(repr=False)

    def __str__(self) -> str:
        scores = {"token accuracy": self.token_accuracy}
        scores["sequence accuracy"] = self.sequence_accuracy
        for position, value in self.by_prefix.items():
            if position.bit_count() == 1:  # a power of two
                scores[f"correct up to step {position}"] = value
        return _listing(scores)


def _mean_score(is_right: Array, floors: Array) -> Score:
    return Score(float(is_right.mean()), float(floors.mean()))


def _scores_by(keys: Array, is_right: Array, floors: Array) -> dict[int, Score]:
    means = pd.DataFrame({"value": is_right, "floor": floors}).groupby(keys).mean()
    return {key: Score(value, floor) for key, value, floor in means.itertuples()}


def _score_expressions(
    config: StateTrackingConfig, lengths: Array, is_right: Array
) -> ExpressionScores:
    floors = expression_floors(config.task, config.modulus, config.multiply, lengths)
    accuracy = _mean_score(is_right, floors)
    chance = 1 / 2 if config.task == "parity" else 1 / config.modulus
    scaled_value = (accuracy.value - chance) / (1 - chance)
    # A mean of equal floors can be a rounding error away from each of them.
    is_chance = math.isclose(accuracy.floor, chance)
    scaled_floor = 0.0 if is_chance else (accuracy.floor - chance) / (1 - chance)
    bins = 2 ** np.ceil(np.log2(lengths + 1)).astype(int)
    return ExpressionScores(
        accuracy=accuracy,
        scaled_accuracy=Score(scaled_value, scaled_floor),
        by_length=_scores_by(bins, is_right, floors),
    )


def _score_words(config: StateTrackingConfig, counts: Array, is_right: Array) -> GroupScores:
    """`is_right` has the shape (rows, positions), and is False past the end of a row."""
    positions = np.arange(1, counts.max() + 1)
    elements = positions // config.spacing  # how many of them the target at a position multiplies
    position_floors = state_floors(config.task, config.moved, elements)
    prefix_floors = np.asarray(word_floor(len(alphabet_of(config.task, config.moved)), elements))
    is_right_so_far = np.logical_and.accumulate(is_right, axis=1)
    rows_at_position = (positions <= counts[:, None]).sum(axis=0)

    def by_position(results: Array, floors: Array) -> dict[int, Score]:
        values = results.sum(axis=0) / rows_at_position
        scores = map(Score, values.tolist(), floors.tolist())
        return dict(zip(positions.tolist(), scores, strict=True))

    token_floor = np.average(position_floors, weights=rows_at_position)
    is_wholly_right = is_right_so_far[np.arange(len(counts)), counts - 1]
    return GroupScores(
        token_accuracy=Score(float(is_right.sum() / counts.sum()), float(token_floor)),
        sequence_accuracy=_mean_score(is_wholly_right, prefix_floors[counts - 1]),
        by_position=by_position(is_right, position_floors),
        by_prefix=by_position(is_right_so_far, prefix_floors),
    )


def score(rows: Rows, predictions: Any, **options: Any) -> ExpressionScores | GroupScores:
    """Score predicted ids against the rows of one task or group, of any mixture of lengths.

    Args:
        rows: Rows with the columns `input_ids` and `targets`, in any container.
        predictions: An id for each target, of the shape (rows, targets). Where the rows of a group
            differ in length, give a list of rows, or pad with -100 as `pick_answers` does. With one
            target in a row, a flat array will do too.
        **options: The options with which the rows were made, if any, since the floors depend on
            them.

    Returns:
        `ExpressionScores` for parity, arithmetic and brackets, or `GroupScores` for a group.

    Raises:
        ValueError: If there are no rows, if they mix tasks, if their tokens contradict the options,
            or if the predictions do not line up with the targets.

    Examples:
        >>> from synthsets.state_tracking import score
        >>> rows = synthsets.view("state_tracking", "brackets-L40-256", "test")
        >>> print(score(rows, [0] * len(rows)).scaled_accuracy)  # always answering 0
        0.129 (floor 0.132)
    """
    tokens = TokenRows.read(rows)
    config = config_of(tokens, options)
    counts = tokens.target_counts
    predictions = as_sequences("predictions", predictions)
    if isinstance(predictions, np.ndarray) and predictions.ndim == 1 and counts.max() == 1:
        predictions = predictions[:, None]
    predicted = stack_predictions(predictions, counts)
    is_target = np.arange(predicted.shape[1]) < counts[:, None]
    is_right = np.zeros(predicted.shape, bool)
    is_right[is_target] = predicted[is_target] == tokens.targets
    if config.is_group:
        return _score_words(config, counts, is_right)
    return _score_expressions(config, tokens.lengths, is_right[:, 0])
