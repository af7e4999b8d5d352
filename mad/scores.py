"""`score`: a model's accuracy on the rows of one config, as MAD counts it and in two other ways."""

from typing import Any, NamedTuple

import numpy as np

from synthsets.arrays import Array, Rows
from synthsets.kit import IGNORED_LABEL, Score
from synthsets.mad.baselines import run_baseline
from synthsets.mad.reading import read_predictions, read_rows

BATCH_SIZE = 128  # the benchmark's, on which its accuracy depends


class Scores(NamedTuple):
    """The result of `score`. Each figure is a `Score`, which has a `value` and a `floor`.

    Attributes:
        mad_accuracy: The benchmark's figure, which is a mean over classes. In each batch of 128
            rows, every id that is a target or a prediction scores the share of its targets that
            are right, or 0 if it is never a target. The ids are averaged, and then the batches.
        token_accuracy: The share of all the targets that are right.
        answer_accuracy: The share of a row's answers in which every token is right, averaged over
            the rows. This is what `synthsets.evaluate` reports.
    """

    mad_accuracy: Score
    token_accuracy: Score
    answer_accuracy: Score

    def __str__(self) -> str:
        return "\n".join(f"{name:<16} {value}" for name, value in self._asdict().items())


def _mean_over_classes(predicted: Array, targets: Array) -> float:
    classes = np.union1d(predicted, targets)
    class_of_target = classes.searchsorted(targets)
    totals = np.bincount(class_of_target, minlength=len(classes))
    right = np.bincount(class_of_target, predicted == targets, minlength=len(classes))
    return float(np.mean(right / np.maximum(totals, 1)))


def _mad_accuracy(predicted: Array, targets: Array, row_of_target: Array) -> float:
    batch_starts = np.flatnonzero(np.diff(row_of_target // BATCH_SIZE)) + 1
    batches = zip(np.split(predicted, batch_starts), np.split(targets, batch_starts), strict=True)
    return float(np.mean([_mean_over_classes(*batch) for batch in batches]))


def _answer_accuracy(is_right: Array, is_label: Array) -> float:
    """An answer is an unbroken run of labels. `is_right` has an item for each label."""
    rows, positions = np.nonzero(is_label)
    starts = np.flatnonzero(~is_label[rows, positions - 1])
    is_answer_right = np.logical_and.reduceat(is_right, starts)
    return float(np.mean(np.bincount(rows[starts], is_answer_right) / np.bincount(rows[starts])))


def score(rows: Rows, predictions: Any) -> Scores:
    """Score a model's predictions on the rows of one config.

    For a figure that compares with published ones, give the whole `test` split in order.

    Args:
        rows: Rows with the columns `input_ids` and `targets`, or rows of `synthsets.sequences`, in
            any container.
        predictions: The model's outputs for those `input_ids`, not shifted: ids of the same shape,
            or an array or tensor of logits with one more axis. The result of
            `synthsets.kit.pick_answers` works too.

    Returns:
        MAD's accuracy, and the accuracy over tokens and over whole answers, each with its floor.

    Raises:
        ValueError: If the rows mix configs or label every next token, or if the predictions do not
            line up with them.

    Examples:
        >>> from synthsets.mad import score
        >>> rows = synthsets.view("mad", "fuzzy-L128-V16", "test")
        >>> print(score(rows, rows["targets"]))
        mad_accuracy     1.000 (floor 0.543)
        token_accuracy   1.000 (floor 0.542)
        answer_accuracy  1.000 (floor 0.212)
    """
    task, vocab_size, ids, labels = read_rows(rows)
    is_label = labels != IGNORED_LABEL
    targets = labels[is_label]
    predicted = read_predictions(predictions, is_label[:, 1:])

    # Where the baseline has no guess, it gives the lowest answer token, which adds no class.
    guesses = np.full_like(ids, targets.min())
    row_floors = run_baseline(task, vocab_size, ids, labels, guesses)
    guessed = guesses[is_label]

    row_of_target, _ = np.nonzero(is_label)
    is_right = predicted == targets
    return Scores(
        mad_accuracy=Score(
            _mad_accuracy(predicted, targets, row_of_target),
            _mad_accuracy(guessed, targets, row_of_target),
        ),
        token_accuracy=Score(float(is_right.mean()), float(np.mean(guessed == targets))),
        answer_accuracy=Score(_answer_accuracy(is_right, is_label), float(row_floors.mean())),
    )
