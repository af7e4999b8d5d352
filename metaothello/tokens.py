"""Converts tokens to squares and back."""

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.containers import as_array, as_integers, as_sequences
from synthsets.kit.padding import pad
from synthsets.metaothello.inputs import (
    OneVariant,
    RowVariants,
    apply_by_variant,
    checked_tokens,
    refuse_where,
    to_python,
)
from synthsets.metaothello.variants import (
    MOVE_NAMES,
    NO_MOVE,
    PAD_TOKEN,
    PASS,
    label_of,
    resolve_variant,
)


def moves_of(tokens: Array, variant: OneVariant) -> Array:
    """Return the move of each token: a square's number, `PASS` or `NO_MOVE`."""
    resolved = resolve_variant(variant)
    return np.asarray(resolved.move_of_token[checked_tokens(tokens, resolved.vocabulary)])


def _tokens_of(moves: Array, variant: OneVariant) -> Array:
    tokens = np.asarray(resolve_variant(variant).token_of_move[moves])
    has_no_token = (tokens == PAD_TOKEN) & (moves != NO_MOVE)
    if has_no_token.any():
        names = np.array(MOVE_NAMES)[moves]
        refuse_where(has_no_token, names, f"{{}} has no token in {label_of(variant)}")
    return tokens


def to_squares(tokens: ArrayLike, variant: RowVariants) -> Array:
    """Convert tokens to the names of their squares.

    Args:
        tokens: Tokens in any shape.
        variant: A variant's name or a `Variant`, or one of those for each row.

    Returns:
        Strings such as "d3", "pass" and "pad", in the shape of `tokens`.

    Raises:
        IllegalMove: If a token is outside the variant's vocabulary.

    Examples:
        >>> from synthsets import metaothello as othello
        >>> othello.to_squares([20, 65, 0], "classic").tolist()
        ['d3', 'pass', 'pad']
    """
    moves = apply_by_variant(moves_of, as_integers("tokens", tokens), variant)
    return np.asarray(np.array(MOVE_NAMES)[moves])


def to_tokens(squares: ArrayLike, variant: RowVariants) -> Array:
    """Convert the names of squares to tokens. This is the inverse of `to_squares`.

    Args:
        squares: Strings such as "d3", "pass" and "pad", in any shape and any letter case.
        variant: A variant's name or a `Variant`, or one of those for each row.

    Returns:
        The int32 tokens, in the shape of `squares`.

    Raises:
        IllegalMove: If a name is unknown, or has no token in the variant.

    Examples:
        >>> from synthsets import metaothello as othello
        >>> othello.to_tokens([["d3", "c3"]], "classic").tolist()
        [[20, 19]]
    """
    # Go through lists, because a DataFrame's column holds a separate array for each row.
    nested_lists = np.asarray(to_python(squares), dtype=object).tolist()
    names = np.char.lower(np.asarray(nested_lists, dtype=str))
    move_of_name = {name: move for move, name in enumerate(MOVE_NAMES)}
    moves = np.array([move_of_name.get(name, -1) for name in names.flat], int).reshape(names.shape)
    refuse_where(moves < 0, names, "{!r} is not a1 to h8, pass or pad")
    return apply_by_variant(_tokens_of, moves, variant)


def to_square_numbers(tokens: ArrayLike, variant: RowVariants) -> Array:
    """Convert tokens to square numbers, which is how Li et al. store games.

    Args:
        tokens: Tokens in any shape.
        variant: A variant's name or a `Variant`, or one of those for each row.

    Returns:
        An int64 array in the shape of `tokens`. A square is 8 * row + column, a pass is 64, and
            padding is -1.

    Raises:
        IllegalMove: If a token is outside the variant's vocabulary.
    """
    moves = apply_by_variant(moves_of, as_integers("tokens", tokens), variant).astype(np.int64)
    return np.where(moves == NO_MOVE, -1, moves)


def from_square_numbers(numbers: ArrayLike, variant: RowVariants) -> Array:
    """Convert square numbers to tokens. This is the inverse of `to_square_numbers`.

    Args:
        numbers: Squares from 0 to 63, 64 for a pass, and any negative number for padding. Games of
            different lengths are padded to the longest.
        variant: A variant's name or a `Variant`, or one of those for each row.

    Returns:
        The int32 tokens, in the shape of `numbers`.

    Raises:
        IllegalMove: If a number is over 64, or has no token in the variant.

    Examples:
        >>> from synthsets import metaothello as othello
        >>> othello.from_square_numbers([[19, 18, 17], [37, 29]], "othello_gpt").tolist()
        [[20, 19, 18], [34, 28, 0]]
    """
    if np.iterable(numbers):
        games = as_sequences("numbers", numbers)
        squares = pad(games, -1, "numbers") if isinstance(games, list) else games
    else:
        squares = as_integers("numbers", numbers)
    refuse_where(squares > PASS, squares, "{} is not a square from 0 to 63, or 64 for a pass")
    return apply_by_variant(_tokens_of, np.where(squares < 0, NO_MOVE, squares), variant)


def classic_to_iago(tokens: ArrayLike) -> Array:
    """Rewrite Classic's tokens as Iago's.

    Args:
        tokens: Classic's tokens, in any shape.

    Returns:
        The same moves in Iago's tokens, in the same shape.
    """
    return _tokens_of(moves_of(as_integers("tokens", tokens), "classic"), "iago")


def iago_to_classic(tokens: ArrayLike) -> Array:
    """Rewrite Iago's tokens as Classic's.

    Args:
        tokens: Iago's tokens, in any shape.

    Returns:
        The same moves in Classic's tokens, in the same shape.
    """
    return _tokens_of(moves_of(as_integers("tokens", tokens), "iago"), "classic")


def to_board(values: ArrayLike, variant: RowVariants, *, fill: float = 0) -> Array:
    """Lay out values over tokens, such as logits, by square.

    Args:
        values: An array of the shape (..., vocabulary). The values of padding and of the pass are
            dropped.
        variant: A variant's name or a `Variant`, or one of those for each row.
        fill: The value for a square that has no token.

    Returns:
        An array of the shape (..., 8, 8), indexed by row and then column.
    """

    def lay_out(vectors: Array, variant: OneVariant) -> Array:
        resolved = resolve_variant(variant)
        if vectors.shape[-1:] != (resolved.vocabulary,):
            raise ValueError(
                f"values over the tokens of {label_of(variant)} must have the shape "
                f"(..., {resolved.vocabulary}), padding included, not {vectors.shape}"
            )
        token_of_square = resolved.token_of_move[:PASS].reshape(8, 8)
        # A zero of the values' own dtype keeps a boolean mask boolean.
        blank = fill or np.zeros((), vectors.dtype)
        return np.where(token_of_square == PAD_TOKEN, blank, vectors[..., token_of_square])

    return apply_by_variant(lay_out, as_array("values", values), variant)
