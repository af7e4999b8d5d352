"""Reading users' tokens and variants, and converting tokens to squares and back."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.checks import at_most
from synthsets.containers import (
    as_array,
    as_columns,
    as_integers,
    as_sequences,
    column_names,
    rereadable,
)
from synthsets.kit.padding import pad
from synthsets.metaothello.variants import (
    MOVE_NAMES,
    NO_MOVE,
    PAD_TOKEN,
    PASS,
    SLOTS,
    VOCABULARY,
    IllegalMove,
    Variant,
    label_of,
    variant_named,
)

OneVariant: TypeAlias = str | Variant
# One variant, or one for each row, in a list, an array or a column.
RowVariants: TypeAlias = Any


def _listed(values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.to_pylist()
    if isinstance(values, pa.Scalar):
        return values.as_py()
    return at_most("a list", values) if isinstance(values, Iterator | range) else values


def listed_variants(variants: RowVariants) -> list[OneVariant] | OneVariant:
    variants = _listed(variants)
    return variants if isinstance(variants, str) or not np.iterable(variants) else list(variants)


def by_variant(work: Callable[..., Array], variant: RowVariants, *arrays: Array) -> Array:
    """`work(*arrays, variant)`; or, given a variant for each row, the same for each one's rows."""
    variants = listed_variants(variant)
    if not isinstance(variants, list):
        return work(*arrays, variants)
    if arrays[0].shape[:1] != (len(variants),):
        raise ValueError(
            f"give one variant, or one for each row, not {len(variants)} for the shape "
            f"{arrays[0].shape}"
        )
    rows_of: dict[OneVariant, list[int]] = {} if variants else {"classic": []}
    for row, each in enumerate(variants):
        variant_named(each)
        rows_of.setdefault(each, []).append(row)
    parts = []
    for each, rows in rows_of.items():
        try:
            parts.append(work(*(array[rows] for array in arrays), each))
        except IllegalMove as fault:
            raise IllegalMove(rows[fault.game], fault.slot, fault.reason) from None
    if len({part.shape[1:] for part in parts}) > 1:
        raise ValueError(f"{', '.join(map(label_of, rows_of))} differ in their number of tokens")
    return np.concatenate(parts)[np.argsort(np.concatenate(list(rows_of.values())))]


def _refuse(wrong: Array, values: Array, reason: str) -> None:
    """Name the first wrong value, counting the last axis as slots."""
    if wrong.any():
        at = int(wrong.argmax())
        game, slot = divmod(at, values.shape[-1] if values.ndim else 1)
        raise IllegalMove(game, slot, reason.format(values.flat[at].item()))


def checked_tokens(tokens: ArrayLike, vocabulary: int = VOCABULARY) -> Array:
    array = as_integers("tokens", tokens)
    if array.size and (array.min() < 0 or array.max() >= vocabulary):
        outside = (array < 0) | (array >= vocabulary)
        _refuse(outside, array, f"token {{}} is outside 0 to {vocabulary - 1}")
    return array


def checked_games(seqs: Any) -> Array:
    """Tokens (games, T), from those or from any rows with the column `seqs`."""
    seqs = rereadable(seqs)
    if not isinstance(seqs, pa.Array | pa.ChunkedArray) and np.iterable(seqs):
        seqs = as_columns(seqs, ["seqs"])["seqs"] if "seqs" in column_names(seqs) else seqs
    games = as_sequences("seqs", seqs)
    if isinstance(games, list):
        lengths = [game.size for game in games] or [0]
        number = next((at for at, length in enumerate(lengths) if length != lengths[0]), 0)
        reason = f"it has {lengths[number]} slots and game 0 has {lengths[0]}; pad with 0"
        raise IllegalMove(number, min(lengths[number], lengths[0]), reason)
    if games.ndim != 2:
        raise ValueError(f"seqs must have the shape (games, slots), not {games.shape}")
    if games.shape[1] > SLOTS:
        raise IllegalMove(0, SLOTS, f"a game has at most {SLOTS} slots, not {games.shape[1]}")
    resumed = (games[:, :-1] == PAD_TOKEN) & (games[:, 1:] != PAD_TOKEN)
    _refuse(resumed, games[:, :-1], "padding may only follow a game's last move")
    return games


def moves_of(tokens: Array, variant: OneVariant) -> Array:
    declared = variant_named(variant)
    return np.asarray(declared.move_of_token[checked_tokens(tokens, declared.vocabulary)])


def _tokens_of(moves: Array, variant: OneVariant) -> Array:
    tokens = np.asarray(variant_named(variant).token_of_move[moves])
    unwritten = (tokens == PAD_TOKEN) & (moves != NO_MOVE)
    if unwritten.any():
        _refuse(unwritten, np.array(MOVE_NAMES)[moves], f"{{}} has no token in {label_of(variant)}")
    return tokens


def to_squares(tokens: ArrayLike, variant: RowVariants = "classic") -> Array:
    """Square names such as "d3", or "pass" or "pad", in the shape of `tokens`."""
    moves = by_variant(moves_of, variant, as_integers("tokens", tokens))
    return np.asarray(np.array(MOVE_NAMES)[moves])


def to_tokens(squares: ArrayLike, variant: RowVariants = "classic") -> Array:
    """The inverse of `to_squares`, in any letter case: int32, in the shape of `squares`."""
    given = _listed(squares)
    cells = np.asarray(given, dtype=object).tolist()  # a DataFrame's column holds an array a row
    names = np.char.lower(np.asarray(cells, dtype=str))
    move_of_name = {name: move for move, name in enumerate(MOVE_NAMES)}
    moves = np.array([move_of_name.get(name, -1) for name in names.flat], int).reshape(names.shape)
    _refuse(moves < 0, names, "{!r} is not a1 to h8, pass or pad")
    return by_variant(_tokens_of, variant, moves)


def to_square_numbers(tokens: ArrayLike, variant: RowVariants) -> Array:
    """8 * row + column, 64 for a pass and -1 for padding: int64, in the shape of `tokens`."""
    moves = by_variant(moves_of, variant, as_integers("tokens", tokens)).astype(np.int64)
    return np.where(moves == NO_MOVE, -1, moves)


def from_square_numbers(numbers: ArrayLike, variant: RowVariants) -> Array:
    """The inverse of `to_square_numbers`: int32 tokens, in the shape of `numbers`.

    Any negative number is padding. Games of different lengths are padded to the longest.
    """
    read = as_sequences if np.iterable(numbers) else as_integers
    games = read("numbers", numbers)
    squares = pad(games, -1, "numbers") if isinstance(games, list) else games
    _refuse(squares > PASS, squares, "{} is not a square from 0 to 63, or 64 for a pass")
    return by_variant(_tokens_of, variant, np.where(squares < 0, NO_MOVE, squares))


def classic_to_iago(tokens: ArrayLike) -> Array:
    """The same moves in Iago's tokens, in the same shape."""
    return _tokens_of(moves_of(as_integers("tokens", tokens), "classic"), "iago")


def iago_to_classic(tokens: ArrayLike) -> Array:
    """The same moves in Classic's tokens, in the same shape."""
    return _tokens_of(moves_of(as_integers("tokens", tokens), "iago"), "classic")


def to_board(values: ArrayLike, variant: RowVariants, *, fill: float = 0) -> Array:
    """Lay values over tokens (..., vocabulary) out by square: (..., 8, 8).

    The values of padding and the pass are dropped. A square that has no token gets `fill`.
    """

    def laid_out(vectors: Array, variant: OneVariant) -> Array:
        declared = variant_named(variant)
        if vectors.shape[-1:] != (declared.vocabulary,):
            raise ValueError(
                f"values over the tokens of {label_of(variant)} must have the shape "
                f"(..., {declared.vocabulary}), padding included, not {vectors.shape}"
            )
        tokens = declared.token_of_move[:PASS].reshape(8, 8)
        blank = fill or np.zeros((), vectors.dtype)  # so that a mask stays a mask
        return np.where(tokens == PAD_TOKEN, blank, vectors[..., tokens])

    return by_variant(laid_out, variant, as_array("values", values))
