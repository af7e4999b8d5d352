"""Boards, legal moves and other labels of token sequences, shape (games, T) with T up to 60.

Each function takes a variant's name or a `Variant`, or one of those for each game.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.checks import check_choice
from synthsets.containers import as_array
from synthsets.metaothello import engine
from synthsets.metaothello.lanes import new_state
from synthsets.metaothello.tokens import (
    OneVariant,
    RowVariants,
    by_variant,
    checked_games,
    moves_of,
    to_squares,
)
from synthsets.metaothello.variants import (
    BLACK,
    PAD_TOKEN,
    WHITE,
    IllegalMove,
    label_of,
    variant_named,
)


class Trace(NamedTuple):
    """Games of T slots, as `engine.replay` followed them."""

    discs: Array  # (n, T, 2): Black's and White's bitboards after each slot
    options: Array  # (n, T + 1): the legal squares before each slot, and after the last
    turns: Array  # (n, T + 1): whose those are
    first_illegal: Array  # (n,): a slot, or T


def trace(games: Array, variant: OneVariant) -> Trace:
    count, slots = games.shape
    traced = Trace(
        np.empty((count, slots, 2), np.uint64),
        np.empty((count, slots + 1), np.uint64),
        np.empty((count, slots + 1), np.int8),
        np.empty(count, np.int64),
    )
    moves = np.ascontiguousarray(moves_of(games, variant))
    engine.replay(variant_named(variant).rules, moves, new_state(), *traced)
    return traced


def _labels(
    label: Callable[[Array, Trace, OneVariant], Array], seqs: ArrayLike, variant: RowVariants
) -> Array:
    """`label` of games that have been checked and traced, a variant at a time."""

    def labelled(games: Array, variant: OneVariant) -> Array:
        traced = trace(games, variant)
        broken = np.flatnonzero(traced.first_illegal < games.shape[1])
        if broken.size:
            game, slot = int(broken[0]), int(traced.first_illegal[broken[0]])
            token = games[game, slot]
            move = f"{to_squares(token, variant)} (token {token})"
            raise IllegalMove(game, slot, f"{move} is not legal in {label_of(variant)}")
        return label(games, traced, variant)

    return by_variant(labelled, variant, checked_games(seqs))


def token_masks(options: Array, variant: OneVariant) -> Array:
    declared = variant_named(variant)
    masks = np.zeros((options.size, declared.vocabulary), bool)
    engine.expand_legal(options.ravel(), declared.token_of_move, masks)
    return masks.reshape(*options.shape, declared.vocabulary)


def squares_of(discs: Array) -> Array:
    """Pairs of Black's and White's bitboards (..., 2) as int8 boards (..., 8, 8)."""
    rows = np.empty((discs.size // 2, 8), np.uint64)
    engine.expand_boards(discs.reshape(-1, 2), rows)
    return rows.view(np.int8).reshape(*discs.shape[:-1], 8, 8)


def boards(seqs: ArrayLike, variant: RowVariants) -> Array:
    """The board after each slot: int8 (games, T, 8, 8), Black -1 and White +1."""
    return _labels(lambda _, traced, __: squares_of(traced.discs), seqs, variant)


def _players(games: Array, traced: Trace, variant: OneVariant, perspective: str) -> Array:
    played = np.cumsum(games != PAD_TOKEN, axis=1)
    just_moved = np.where(played, np.take_along_axis(traced.turns, played - 1, 1), WHITE)
    if perspective == "just_moved":
        return just_moved.astype(np.int8)
    can_move = np.take_along_axis(traced.options, played, 1) != 0
    to_move = np.where(can_move, np.take_along_axis(traced.turns, played, 1), -just_moved)
    return to_move.astype(np.int8)


def players(seqs: ArrayLike, variant: RowVariants, *, perspective: str) -> Array:
    """After each slot, who has "just_moved" or is "to_move": int8 (games, T), Black -1, White +1.

    The two are the same player where the other's pass is not written.
    """
    check_choice("perspective", perspective, ("just_moved", "to_move"))
    return _labels(partial(_players, perspective=perspective), seqs, variant)


def mine_theirs(seqs: ArrayLike, variant: RowVariants, *, perspective: str) -> Array:
    """`boards` (games, T, 8, 8) with +1 for the player who has "just_moved", or is "to_move"."""
    check_choice("perspective", perspective, ("just_moved", "to_move"))

    def relative(games: Array, traced: Trace, variant: OneVariant) -> Array:
        mine = _players(games, traced, variant, perspective)
        return np.asarray(squares_of(traced.discs) * mine[:, :, None, None])

    return _labels(relative, seqs, variant)


def _legal(games: Array, traced: Trace, variant: OneVariant, ahead: int) -> Array:
    masks = token_masks(traced.options[:, ahead : ahead + games.shape[1]], variant)
    masks[games == PAD_TOKEN] = False
    return masks


def legal_moves(seqs: ArrayLike, variant: RowVariants) -> Array:
    """Which of the variant's tokens are legal before each slot: bool (games, T, vocabulary)."""
    return _labels(partial(_legal, ahead=0), seqs, variant)


def legal_moves_after(seqs: ArrayLike, variant: RowVariants) -> Array:
    """Which tokens are legal after each slot: bool (games, T, vocabulary), none on padding."""
    return _labels(partial(_legal, ahead=1), seqs, variant)


def _before_and_after(traced: Trace, variant: OneVariant) -> tuple[Array, Array]:
    rules = variant_named(variant).rules
    start = np.tile([rules.black, rules.white], (len(traced.discs), 1, 1))
    states = squares_of(np.concatenate([start, traced.discs], axis=1))
    return states[:, :-1], states[:, 1:]


def changed_discs(seqs: ArrayLike, variant: RowVariants) -> Array:
    """The discs that each move flipped or removed, not the one placed: bool (games, T, 8, 8)."""

    def changed(games: Array, traced: Trace, variant: OneVariant) -> Array:
        before, after = _before_and_after(traced, variant)
        return np.asarray((before != after) & (before != 0))

    return _labels(changed, seqs, variant)


def disc_ages(seqs: ArrayLike, variant: RowVariants) -> Array:
    """After each slot, the moves since each disc was placed or flipped: int8 (games, T, 8, 8).

    It is 0 for a disc that this move placed or flipped, and -1 on an empty square. A written pass
    counts as a move, and the starting discs are 1 after slot 0.
    """

    def ages(games: Array, traced: Trace, variant: OneVariant) -> Array:
        before, after = _before_and_after(traced, variant)
        now = np.cumsum(games != PAD_TOKEN, axis=1, dtype=np.int8)[:, :, None, None]
        last_change = np.maximum.accumulate((before != after) * now, axis=1)
        return np.where(after == 0, np.int8(-1), now - last_change)

    return _labels(ages, seqs, variant)


def checked_boards(board: ArrayLike) -> Array:
    squares = as_array("board", board)
    if squares.shape[-2:] != (8, 8):
        raise ValueError(f"a board must have the shape (..., 8, 8), not {squares.shape}")
    strange = np.argwhere(~np.isin(squares, (BLACK, 0, WHITE)))
    if strange.size:
        at = tuple(strange[0].tolist())
        raise ValueError(f"a board holds -1, 0 and +1, but the square at {at} holds {squares[at]}")
    return squares


def legal_moves_on(board: ArrayLike, player: ArrayLike, variant: RowVariants) -> Array:
    """The legal tokens, bool (..., vocabulary), on any boards (..., 8, 8).

    `player` is Black (-1) or White (+1), or an array (...) of them.
    """
    sides = as_array("player", player)
    if not np.isin(sides, (BLACK, WHITE)).all():
        raise ValueError(f"player must be -1 (Black) or +1 (White), not {player!r:.80}")

    def masks(relative: Array, variant: OneVariant) -> Array:
        mine, theirs = (
            np.packbits(relative.reshape(-1) == side, bitorder="little").view(np.uint64)
            for side in (1, -1)
        )
        options = np.empty_like(mine)
        rules = variant_named(variant).rules
        engine.find_legal_squares(rules, mine, theirs, new_state(), options)
        return token_masks(options.reshape(relative.shape[:-1]), variant)

    relative = checked_boards(board) * sides[..., None, None]
    return by_variant(masks, variant, relative.reshape(*relative.shape[:-2], 64))
