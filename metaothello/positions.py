"""Labels for games: the boards, the legal moves, whose turn it is, and how the discs changed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.checks import check_choice
from synthsets.containers import as_array
from synthsets.metaothello import engine
from synthsets.metaothello.inputs import (
    OneVariant,
    RowVariants,
    apply_by_variant,
    checked_boards,
    checked_games,
)
from synthsets.metaothello.lanes import new_state
from synthsets.metaothello.tokens import moves_of, to_squares
from synthsets.metaothello.variants import (
    BLACK,
    PAD_TOKEN,
    WHITE,
    IllegalMove,
    label_of,
    resolve_variant,
)

PERSPECTIVES = ("just_moved", "to_move")


class Trace(NamedTuple):
    """What a replay found in games of T slots."""

    discs: Array  # (games, T, 2): Black's and White's bitboards after each slot
    legal: Array  # (games, T + 1): the legal squares before each slot, and after the last
    turns: Array  # (games, T + 1): the player to move at those points
    first_illegal: Array  # (games,): the first illegal slot, or T if there is none


def trace(games: Array, variant: OneVariant) -> Trace:
    """Replay games of tokens. An illegal move is recorded, and does not raise."""
    count, slots = games.shape
    traced = Trace(
        discs=np.empty((count, slots, 2), np.uint64),
        legal=np.empty((count, slots + 1), np.uint64),
        turns=np.empty((count, slots + 1), np.int8),
        first_illegal=np.empty(count, np.int64),
    )
    moves = np.ascontiguousarray(moves_of(games, variant))
    engine.replay(resolve_variant(variant).rules, moves, new_state(), *traced)
    return traced


def _label_games(
    make_labels: Callable[[Array, Trace, OneVariant], Array], seqs: ArrayLike, variant: RowVariants
) -> Array:
    """Check and replay the games, and call `make_labels` on each variant's share of them."""

    def label_one_variant(games: Array, variant: OneVariant) -> Array:
        traced = trace(games, variant)
        illegal_games = np.flatnonzero(traced.first_illegal < games.shape[1])
        if illegal_games.size:
            game = int(illegal_games[0])
            slot = int(traced.first_illegal[game])
            token = games[game, slot]
            move = f"{to_squares(token, variant)} (token {token})"
            raise IllegalMove(game, slot, f"{move} is not legal in {label_of(variant)}")
        return make_labels(games, traced, variant)

    return apply_by_variant(label_one_variant, checked_games(seqs), variant)


def token_masks(legal: Array, variant: OneVariant) -> Array:
    """Convert bitboards of legal squares (...) to boolean masks (..., vocabulary)."""
    resolved = resolve_variant(variant)
    masks = np.zeros((legal.size, resolved.vocabulary), bool)
    engine.expand_legal(legal.ravel(), resolved.token_of_move, masks)
    return masks.reshape(*legal.shape, resolved.vocabulary)


def _boards_of(discs: Array) -> Array:
    """Convert pairs of Black's and White's bitboards (..., 2) to int8 boards (..., 8, 8)."""
    rows = np.empty((discs.size // 2, 8), np.uint64)
    engine.expand_boards(discs.reshape(-1, 2), rows)
    return rows.view(np.int8).reshape(*discs.shape[:-1], 8, 8)


def boards(seqs: ArrayLike, variant: RowVariants) -> Array:
    """Compute the board after each slot. A slot is one position in a game's sequence of tokens.

    Args:
        seqs: Tokens of the shape (games, T) with T up to 60, or rows with the column `seqs`. A game
            may end in padding, which repeats its last board.
        variant: A variant's name or a `Variant`, or one of those for each game.

    Returns:
        An int8 array of the shape (games, T, 8, 8). Black is -1, White is +1, and empty is 0.

    Raises:
        IllegalMove: If a game breaks the variant's rules.

    Examples:
        >>> from synthsets import metaothello as othello
        >>> board = othello.boards(othello.to_tokens([["d3"]], "classic"), "classic")[0, 0]
        >>> board[2:5, 3:5].tolist()
        [[-1, 0], [-1, -1], [-1, 1]]
    """
    return _label_games(lambda games, traced, variant: _boards_of(traced.discs), seqs, variant)


def _players(games: Array, traced: Trace, variant: OneVariant, perspective: str) -> Array:
    # Index by the number of moves so far, so that padding repeats the last real slot.
    moves_made = np.cumsum(games != PAD_TOKEN, axis=1)
    last_mover = np.take_along_axis(traced.turns, moves_made - 1, axis=1)
    just_moved = np.where(moves_made, last_mover, WHITE)
    if perspective == "just_moved":
        return just_moved.astype(np.int8)
    can_move = np.take_along_axis(traced.legal, moves_made, axis=1) != 0
    next_mover = np.take_along_axis(traced.turns, moves_made, axis=1)
    return np.where(can_move, next_mover, -just_moved).astype(np.int8)


def players(seqs: ArrayLike, variant: RowVariants, *, perspective: str) -> Array:
    """Find who has just moved, or who is to move, after each slot.

    Args:
        seqs: Tokens of the shape (games, T), or rows with the column `seqs`.
        variant: A variant's name or a `Variant`, or one of those for each game.
        perspective: "just_moved" or "to_move". The two are the same player where the opponent
            passes and the variant does not write passes.

    Returns:
        An int8 array of the shape (games, T). Black is -1, and White is +1.

    Raises:
        IllegalMove: If a game breaks the variant's rules.
    """
    check_choice("perspective", perspective, PERSPECTIVES)
    return _label_games(partial(_players, perspective=perspective), seqs, variant)


def mine_theirs(seqs: ArrayLike, variant: RowVariants, *, perspective: str) -> Array:
    """Compute the board after each slot, as one of the players sees it.

    Args:
        seqs: Tokens of the shape (games, T), or rows with the column `seqs`.
        variant: A variant's name or a `Variant`, or one of those for each game.
        perspective: Whose discs are "mine": the player who has "just_moved", or who is "to_move".

    Returns:
        An int8 array of the shape (games, T, 8, 8). Mine are +1, theirs are -1, and empty is 0.

    Raises:
        IllegalMove: If a game breaks the variant's rules.

    Examples:
        >>> from synthsets import metaothello as othello
        >>> seqs = synthsets.view("metaothello", "othello_gpt", "test")[:4]["seqs"]
        >>> othello.mine_theirs(seqs, "othello_gpt", perspective="just_moved").shape
        (4, 60, 8, 8)
    """
    check_choice("perspective", perspective, PERSPECTIVES)

    def relative_boards(games: Array, traced: Trace, variant: OneVariant) -> Array:
        player = _players(games, traced, variant, perspective)
        return np.asarray(_boards_of(traced.discs) * player[:, :, None, None])

    return _label_games(relative_boards, seqs, variant)


def _legal_masks(games: Array, traced: Trace, variant: OneVariant, offset: int) -> Array:
    masks = token_masks(traced.legal[:, offset : offset + games.shape[1]], variant)
    masks[games == PAD_TOKEN] = False
    return masks


def legal_moves(seqs: ArrayLike, variant: RowVariants) -> Array:
    """Find the tokens that are legal before each slot.

    Args:
        seqs: Tokens of the shape (games, T), or rows with the column `seqs`.
        variant: A variant's name or a `Variant`, or one of those for each game.

    Returns:
        A boolean array of the shape (games, T, vocabulary). It is all False on padding.

    Raises:
        IllegalMove: If a game breaks the variant's rules.
    """
    return _label_games(partial(_legal_masks, offset=0), seqs, variant)


def legal_moves_after(seqs: ArrayLike, variant: RowVariants) -> Array:
    """Find the tokens that are legal after each slot, which is what a causal model predicts there.

    Args:
        seqs: Tokens of the shape (games, T), or rows with the column `seqs`.
        variant: A variant's name or a `Variant`, or one of those for each game.

    Returns:
        A boolean array of the shape (games, T, vocabulary). It is all False on padding.

    Raises:
        IllegalMove: If a game breaks the variant's rules.

    Examples:
        >>> from synthsets import metaothello as othello
        >>> seqs = othello.to_tokens([["d3"]], "classic")
        >>> mask = othello.legal_moves_after(seqs, "classic")[0, 0]
        >>> othello.to_squares(mask.nonzero()[0], "classic").tolist()
        ['c3', 'e3', 'c5']
    """
    return _label_games(partial(_legal_masks, offset=1), seqs, variant)


def _boards_before_and_after(traced: Trace, variant: OneVariant) -> tuple[Array, Array]:
    rules = resolve_variant(variant).rules
    start = np.tile([rules.black, rules.white], (len(traced.discs), 1, 1))
    states = _boards_of(np.concatenate([start, traced.discs], axis=1))
    return states[:, :-1], states[:, 1:]


def changed_discs(seqs: ArrayLike, variant: RowVariants) -> Array:
    """Find the discs that each move flipped or removed. The disc that it placed does not count.

    Args:
        seqs: Tokens of the shape (games, T), or rows with the column `seqs`.
        variant: A variant's name or a `Variant`, or one of those for each game.

    Returns:
        A boolean array of the shape (games, T, 8, 8).

    Raises:
        IllegalMove: If a game breaks the variant's rules.
    """

    def find_changes(games: Array, traced: Trace, variant: OneVariant) -> Array:
        before, after = _boards_before_and_after(traced, variant)
        return np.asarray((before != after) & (before != 0))

    return _label_games(find_changes, seqs, variant)


def disc_ages(seqs: ArrayLike, variant: RowVariants) -> Array:
    """Count the moves since each disc was placed or flipped, after each slot.

    Args:
        seqs: Tokens of the shape (games, T), or rows with the column `seqs`.
        variant: A variant's name or a `Variant`, or one of those for each game.

    Returns:
        An int8 array of the shape (games, T, 8, 8). It is 0 for a disc that this move placed or
            flipped, and -1 on an empty square. A written pass counts as a move, and the starting
            discs are 1 after slot 0.

    Raises:
        IllegalMove: If a game breaks the variant's rules.
    """

    def count_ages(games: Array, traced: Trace, variant: OneVariant) -> Array:
        before, after = _boards_before_and_after(traced, variant)
        moves_made = np.cumsum(games != PAD_TOKEN, axis=1, dtype=np.int8)[:, :, None, None]
        # The mask keeps the move's number on the squares that changed, and 0 elsewhere.
        last_change = np.maximum.accumulate((before != after) * moves_made, axis=1)
        return np.where(after == 0, np.int8(-1), moves_made - last_change)

    return _label_games(count_ages, seqs, variant)


def _bitboards_of(mask: Array) -> Array:
    """Pack boolean masks (..., 64) into a flat array of bitboards."""
    return np.packbits(mask.reshape(-1), bitorder="little").view(np.uint64)


def legal_moves_on(board: ArrayLike, player: ArrayLike, variant: RowVariants) -> Array:
    """Find the legal tokens on any boards, even ones that no game reaches.

    Args:
        board: Boards of the shape (..., 8, 8). Black is -1, White is +1, and empty is 0.
        player: The player to move, -1 or +1, or an array (...) of them.
        variant: A variant's name or a `Variant`, or one of those for each row.

    Returns:
        A boolean array of the shape (..., vocabulary).
    """
    movers = as_array("player", player)
    if not np.isin(movers, (BLACK, WHITE)).all():
        raise ValueError(f"player must be -1 (Black) or +1 (White), not {player!r:.80}")

    def find_masks(squares: Array, variant: OneVariant) -> Array:
        mine = _bitboards_of(squares == 1)
        theirs = _bitboards_of(squares == -1)
        legal = np.empty_like(mine)
        engine.find_legal_squares(resolve_variant(variant).rules, mine, theirs, new_state(), legal)
        return token_masks(legal.reshape(squares.shape[:-1]), variant)

    relative = checked_boards(board) * movers[..., None, None]  # The mover's discs become +1.
    return apply_by_variant(find_masks, relative.reshape(*relative.shape[:-2], 64), variant)
