"""Scores a model's next-move probabilities against the true ones, at each position."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.containers import as_array
from synthsets.metaothello.inputs import OneVariant, RowVariants, apply_by_variant, checked_games
from synthsets.metaothello.positions import boards
from synthsets.metaothello.variants import (
    PASS,
    VOCABULARY,
    VOCABULARY_WITHOUT_PASSES,
    resolve_variant,
)

ZERO_COUNTS_AS = 1e-10
SUM_TOLERANCE = 0.02  # This is loose enough for a softmax in bfloat16.


# A base class, so that `Scores` unpacks into these three and can still have other attributes.
class _ScoreArrays(NamedTuple):
    top1_legal: Array
    legal_probability: Array
    alpha: Array


class Scores(_ScoreArrays):
    """The result of `score`. It unpacks into its first three attributes.

    Each of those is an array of the shape (games, T), which is NaN where no move follows.
    `synthsets.metrics` averages them, and names their floors as in `alpha_floor`.

    Attributes:
        top1_legal: 1 where the model's likeliest token is legal, and 0 where it is not.
        legal_probability: The probability that the model puts on legal tokens.
        alpha: 1 - KL(truth || model) / KL(truth || uniform). The truth scores 1, and a uniform
            guess scores 0.
        floor: The same three scores for a uniform guess among all tokens.
        empty_square_floor: The same for a uniform guess among the empty squares. It is None unless
            `score` was given the games.
    """

    floor: "Scores | None" = None
    empty_square_floor: "Scores | None" = None

    def _asdict(self) -> dict[str, Any]:
        arrays = super()._asdict()
        floors = {"floor": self.floor, "empty_square_floor": self.empty_square_floor}
        for suffix, floor in floors.items():
            if floor is not None:
                for name, values in zip(self._fields, floor, strict=True):
                    arrays[f"{name}_{suffix}"] = values
        return arrays


def _checked_probabilities(name: str, values: ArrayLike, allowed_sums: tuple[int, ...]) -> Array:
    array = np.asarray(as_array(name, values), np.float64)
    if array.shape[-1:] not in ((VOCABULARY,), (VOCABULARY_WITHOUT_PASSES,)):
        raise ValueError(
            f"{name} must have the shape (..., {VOCABULARY}), or (..., "
            f"{VOCABULARY_WITHOUT_PASSES}) for othello_gpt, not {array.shape}"
        )
    sums = array.sum(axis=-1, keepdims=True)
    is_normalised = np.isclose(sums, allowed_sums, atol=SUM_TOLERANCE).any(axis=-1)
    invalid = np.argwhere(np.atleast_1d(~is_normalised | (array < 0).any(axis=-1)))
    if invalid.size:
        raise ValueError(
            f"{name} must hold probabilities that sum to 1, not logits or a mask; "
            f"see (game, slot) {tuple(invalid[0].tolist())}"
        )
    return array


def _compare(truth: Array, model: Array) -> Scores:
    is_legal = truth > 0
    top1_legal = np.take_along_axis(is_legal, model.argmax(axis=-1)[..., None], axis=-1)[..., 0]
    legal_probability = (model * is_legal).sum(axis=-1)

    negative_entropy = (truth * np.log(np.where(is_legal, truth, 1))).sum(axis=-1)
    log_model = np.log(np.where(model == 0, ZERO_COUNTS_AS, model))
    model_divergence = negative_entropy - (truth * log_model).sum(axis=-1)
    uniform_divergence = negative_entropy + np.log(truth.shape[-1])
    alpha = 1 - model_divergence / uniform_divergence

    nan_if_no_move = np.where(is_legal.any(axis=-1), 0, np.nan)
    return Scores(
        top1_legal + nan_if_no_move, legal_probability + nan_if_no_move, alpha + nan_if_no_move
    )


def _score_uniform_guess(truth: Array, allowed: Array) -> Scores:
    guess = allowed / allowed.sum(axis=-1, keepdims=True).clip(min=1)
    _, legal_probability, alpha = _compare(truth, guess)
    # The guess breaks its tie at random, so its top token is legal as often as any of its tokens.
    return Scores(legal_probability, legal_probability, alpha)


def _empty_square_masks(games: Array, variant: OneVariant) -> Array:
    """Return a mask (games, T, vocabulary) of the tokens of the empty squares after each slot."""
    moves = resolve_variant(variant).move_of_token
    is_square = moves < PASS
    is_empty = boards(games, variant).reshape(*games.shape, 64) == 0
    return np.asarray(is_empty[..., np.where(is_square, moves, 0)] & is_square)


def score(
    *, truth: ArrayLike, model: ArrayLike, seqs: Any = None, variant: RowVariants = None
) -> Scores:
    """Score a model's next-move probabilities against the true ones.

    Args:
        truth: The result of `next_move_distribution`, of the shape (games, T, vocabulary).
        model: The model's probabilities (not its logits), in the same shape.
        seqs: The games' tokens, of the shape (games, T). With `variant`, they add the floor of a
            guess among the empty squares.
        variant: A variant's name or a `Variant`, or one of those for each game.

    Returns:
        Three scores for each position, with their floors.

    Raises:
        ValueError: If the shapes differ, or an array does not hold probabilities.

    Examples:
        >>> from synthsets import metaothello as othello
        >>> seqs = othello.to_tokens([["d3"]], "classic")
        >>> truth = othello.next_move_distribution(seqs, "classic")
        >>> scores = othello.score(truth=truth, model=truth)
        >>> scores.top1_legal.tolist(), scores.floor.top1_legal.round(3).tolist()
        ([[1.0]], [[0.045]])
    """
    expected = _checked_probabilities("truth", truth, allowed_sums=(0, 1))
    predicted = _checked_probabilities("model", model, allowed_sums=(1,))
    if expected.shape != predicted.shape:
        raise ValueError(f"truth has the shape {expected.shape}, but model {predicted.shape}")
    if (seqs is None) != (variant is None):
        raise ValueError("the floor of any empty square needs both seqs and variant")
    scores = _compare(expected, predicted)
    scores.floor = _score_uniform_guess(expected, np.ones_like(expected))
    if seqs is not None:
        empty = apply_by_variant(_empty_square_masks, checked_games(seqs), variant)
        if empty.shape != expected.shape:
            raise ValueError(
                f"truth has the shape {expected.shape}, but seqs and variant give {empty.shape}"
            )
        scores.empty_square_floor = _score_uniform_guess(expected, empty)
    return scores
