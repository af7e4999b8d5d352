"""A model's next-move probabilities against the truth, position by position."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.containers import as_array
from synthsets.metaothello.variants import VOCABULARY, VOCABULARY_WITHOUT_PASSES

ZERO_COUNTS_AS = 1e-10


class Scores(NamedTuple):
    """Each has the shape (games, T), and is NaN where no move follows."""

    top1_legal: Array
    legal_probability: Array
    alpha: Array


def _checked(name: str, values: ArrayLike, sums: tuple[int, ...]) -> Array:
    array = np.asarray(as_array(name, values), np.float64)
    if array.shape[-1:] not in ((VOCABULARY,), (VOCABULARY_WITHOUT_PASSES,)):
        raise ValueError(
            f"{name} must have the shape (..., {VOCABULARY}), or (..., "
            f"{VOCABULARY_WITHOUT_PASSES}) for othello_gpt, not {array.shape}"
        )
    # Loose enough for a softmax in bfloat16.
    normalised = np.isclose(array.sum(axis=-1)[..., None], sums, atol=0.02).any(axis=-1)
    broken = np.argwhere(np.atleast_1d(~normalised | (array < 0).any(axis=-1)))
    if broken.size:
        raise ValueError(
            f"{name} must hold probabilities that sum to 1, not logits or a mask; "
            f"see (game, slot) {tuple(broken[0].tolist())}"
        )
    return array


def score(*, truth: ArrayLike, model: ArrayLike) -> Scores:
    """`truth` is `next_move_distribution`'s (games, T, vocabulary), and `model` a softmax like it.

    Alpha is 1 - KL(truth || model) / KL(truth || uniform): 1 for the truth, 0 for a uniform guess.
    """
    expected, predicted = _checked("truth", truth, (0, 1)), _checked("model", model, (1,))
    if expected.shape != predicted.shape:
        raise ValueError(f"truth has the shape {expected.shape}, but model {predicted.shape}")
    legal = expected > 0
    padding = np.where(legal.any(axis=-1), 0, np.nan)
    negative_entropy = (expected * np.log(np.where(legal, expected, 1))).sum(axis=-1)
    log_predicted = np.log(np.where(predicted == 0, ZERO_COUNTS_AS, predicted))
    divergence = negative_entropy - (expected * log_predicted).sum(axis=-1)
    return Scores(
        np.take_along_axis(legal, predicted.argmax(axis=-1)[..., None], -1)[..., 0] + padding,
        (predicted * legal).sum(axis=-1) + padding,
        1 - divergence / (negative_entropy + np.log(expected.shape[-1])) + padding,
    )
