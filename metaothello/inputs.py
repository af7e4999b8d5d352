"""Checks the games, boards and variants that users pass to the public functions."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.checks import bounded_list
from synthsets.containers import (
    as_array,
    as_columns,
    as_integers,
    as_sequences,
    column_names,
    materialize,
)
from synthsets.metaothello.variants import (
    BLACK,
    PAD_TOKEN,
    SLOTS,
    WHITE,
    IllegalMove,
    Variant,
    label_of,
    resolve_variant,
)

OneVariant: TypeAlias = str | Variant
# One variant, or one for each row in a list, an array or a column.
RowVariants: TypeAlias = Any


def to_python(values: Any) -> Any:
    """Convert Arrow data, an iterator or a range to Python values. Leave anything else alone."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.to_pylist()
    if isinstance(values, pa.Scalar):
        return values.as_py()
    if isinstance(values, Iterator | range):
        return bounded_list("a list", values)
    return values


def one_or_list(variants: RowVariants) -> list[OneVariant] | OneVariant:
    """Return a single variant as it is, and any container of variants as a list."""
    variants = to_python(variants)
    return variants if isinstance(variants, str) or not np.iterable(variants) else list(variants)


def apply_by_variant(
    function: Callable[[Array, OneVariant], Array], array: Array, variant: RowVariants
) -> Array:
    """Return `function(array, variant)`.

    Given a variant for each row, call the function once on each variant's rows, and put the results
    back in the rows' order.
    """
    variants = one_or_list(variant)
    if not isinstance(variants, list):
        return function(array, variants)
    if array.shape[:1] != (len(variants),):
        raise ValueError(
            f"give one variant, or one for each row, not {len(variants)} for the shape "
            f"{array.shape}"
        )
    # An empty batch still needs one call, which gives the result its shape.
    rows_of_variant: dict[OneVariant, list[int]] = {} if variants else {"classic": []}
    for row, row_variant in enumerate(variants):
        resolve_variant(row_variant)  # Refuse a bad value before it is used as a key.
        rows_of_variant.setdefault(row_variant, []).append(row)

    results = []
    for row_variant, rows in rows_of_variant.items():
        try:
            results.append(function(array[rows], row_variant))
        except IllegalMove as error:
            raise IllegalMove(rows[error.game], error.slot, error.reason) from None
    if len({result.shape[1:] for result in results}) > 1:
        labels = ", ".join(map(label_of, rows_of_variant))
        raise ValueError(f"{labels} differ in their number of tokens")
    grouped_rows = np.concatenate(list(rows_of_variant.values()))
    return np.concatenate(results)[np.argsort(grouped_rows)]


def refuse_where(is_wrong: Array, values: Array, reason: str) -> None:
    """Raise `IllegalMove` for the first wrong value, which replaces `{}` in the reason.

    The last axis counts as the slots.
    """
    if is_wrong.any():
        index = int(is_wrong.argmax())
        game, slot = divmod(index, values.shape[-1] if values.ndim else 1)
        raise IllegalMove(game, slot, reason.format(values.flat[index].item()))


def checked_tokens(tokens: ArrayLike, vocabulary: int) -> Array:
    array = as_integers("tokens", tokens)
    if array.size and (array.min() < 0 or array.max() >= vocabulary):
        is_outside = (array < 0) | (array >= vocabulary)
        refuse_where(is_outside, array, f"token {{}} is outside 0 to {vocabulary - 1}")
    return array


def checked_games(seqs: Any) -> Array:
    """Return tokens of the shape (games, T), given those or any rows with the column `seqs`."""
    seqs = materialize(seqs)
    may_be_rows = np.iterable(seqs) and not isinstance(seqs, pa.Array | pa.ChunkedArray)
    if may_be_rows and "seqs" in column_names(seqs):
        seqs = as_columns(seqs, ["seqs"])["seqs"]
    games = as_sequences("seqs", seqs)
    if isinstance(games, list):  # The games differ in length.
        lengths = [game.size for game in games] or [0]
        odd_game = next((game for game, length in enumerate(lengths) if length != lengths[0]), 0)
        reason = f"it has {lengths[odd_game]} slots and game 0 has {lengths[0]}; pad with 0"
        raise IllegalMove(odd_game, min(lengths[odd_game], lengths[0]), reason)
    if games.ndim != 2:
        raise ValueError(f"seqs must have the shape (games, slots), not {games.shape}")
    if games.shape[1] > SLOTS:
        raise IllegalMove(0, SLOTS, f"a game has at most {SLOTS} slots, not {games.shape[1]}")
    pads_before_a_move = (games[:, :-1] == PAD_TOKEN) & (games[:, 1:] != PAD_TOKEN)
    refuse_where(pads_before_a_move, games[:, :-1], "padding may only follow a game's last move")
    return games


def checked_boards(board: ArrayLike) -> Array:
    squares = as_array("board", board)
    if squares.shape[-2:] != (8, 8):
        raise ValueError(f"a board must have the shape (..., 8, 8), not {squares.shape}")
    invalid = np.argwhere(~np.isin(squares, (BLACK, 0, WHITE)))
    if invalid.size:
        index = tuple(invalid[0].tolist())
        raise ValueError(
            f"a board holds -1, 0 and +1, but the square at {index} holds {squares[index]}"
        )
    return squares
