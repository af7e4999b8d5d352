"""A model's next-move probabilities against the truth, position by position."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.containers import as_array
from synthsets.metaothello.positions import boards
from synthsets.metaothello.tokens import OneVariant, RowVariants, by_variant, checked_games
from synthsets.metaothello.variants import (
    PASS,
    VOCABULARY,
    VOCABULARY_WITHOUT_PASSES,
    variant_named,
)

ZERO_COUNTS_AS = 1e-10


class _Unpacked(NamedTuple):
    top1_legal: Array
    legal_probability: Array
    alpha: Array


class Scores(_Unpacked):
    """Three arrays of the shape (games, T), which are NaN where no move follows.

    `floor` holds the same three for a guess of any token, and `empty_square_floor` for one of any
    empty square, if `score` was given the games. `_asdict` adds them, as in `alpha_floor`.
    """

    floor: "Scores | None" = None
    empty_square_floor: "Scores | None" = None

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | {
            f"{name}_{kind}": values
            for kind in ("floor", "empty_square_floor")
            for name, values in zip(self._fields, getattr(self, kind) or (), strict=False)
        }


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


def _scores(expected: Array, predicted: Array) -> Scores:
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


def _even_guess(expected: Array, allowed: Array) -> Scores:
    """Its top move is drawn at random, and so is legal as often as any of its moves."""
    _, legal, alpha = _scores(expected, allowed / allowed.sum(axis=-1, keepdims=True).clip(1))
    return Scores(legal, legal, alpha)


def _empty_squares(games: Array, variant: OneVariant) -> Array:
    """As tokens, after each slot: bool (games, T, vocabulary)."""
    moves = variant_named(variant).move_of_token
    empty = boards(games, variant).reshape(*games.shape, PASS) == 0
    return np.asarray(empty[..., moves % PASS] & (moves < PASS))


def score(
    *, truth: ArrayLike, model: ArrayLike, seqs: Any = None, variant: RowVariants = None
) -> Scores:
    """`truth` is `next_move_distribution`'s (games, T, vocabulary), and `model` a softmax like it.

    Alpha is 1 - KL(truth || model) / KL(truth || uniform): 1 for the truth, 0 for a uniform guess.
    The games' `seqs` (games, T) and their `variant` add the floor of any empty square.
    """
    expected, predicted = _checked("truth", truth, (0, 1)), _checked("model", model, (1,))
    if expected.shape != predicted.shape:
        raise ValueError(f"truth has the shape {expected.shape}, but model {predicted.shape}")
    if (seqs is None) != (variant is None):
        raise ValueError("the floor of any empty square needs both seqs and variant")
    scores = _scores(expected, predicted)
    scores.floor = _even_guess(expected, np.ones_like(expected))
    if seqs is not None:
        empty = by_variant(_empty_squares, variant, checked_games(seqs))
        if empty.shape != expected.shape:
            raise ValueError(
                f"truth has the shape {expected.shape}, but seqs and variant give {empty.shape}"
            )
        scores.empty_square_floor = _even_guess(expected, empty)
    return scores
