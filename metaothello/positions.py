"""Boards and legal moves of token sequences, shape (games, T) with T up to 60."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.checks import check_choice
from synthsets.metaothello import engine
from synthsets.metaothello.variants import (
    BLACK,
    PAD_TOKEN,
    SLOTS,
    VOCABULARY,
    WHITE,
    IllegalMove,
    checked_tokens,
    to_squares,
    variant_named,
)


class Trace(NamedTuple):
    """What `engine.replay` returns."""

    discs: Array
    options: Array
    first_illegal: Array


def checked_games(seqs: Any) -> Array:
    if isinstance(seqs, pa.Array | pa.ChunkedArray):  # a column of `synthsets.generate`'s table
        seqs = list(seqs.to_numpy(zero_copy_only=False))
    if isinstance(seqs, list | tuple) and all(hasattr(game, "__len__") for game in seqs):
        for number, game in enumerate(seqs):
            if len(game) != len(seqs[0]):
                reason = f"it has {len(game)} slots and game 0 has {len(seqs[0])}; pad with 0"
                raise IllegalMove(number, min(len(game), len(seqs[0])), reason)
    games = np.asarray(seqs)
    if games.ndim != 2:
        raise ValueError(f"seqs must have the shape (games, slots), not {games.shape}")
    if games.shape[1] > SLOTS:
        raise IllegalMove(0, SLOTS, f"a game has at most {SLOTS} slots, not {games.shape[1]}")
    games = checked_tokens(games)
    resumed = (games[:, :-1] == PAD_TOKEN) & (games[:, 1:] != PAD_TOKEN)
    if resumed.any():
        game, slot = np.argwhere(resumed)[0].tolist()
        raise IllegalMove(game, slot, "padding may only follow a game's last move")
    return games


def trace(games: Array, variant: str) -> Trace:
    rules = variant_named(variant)
    return Trace(*engine.replay(rules.rules, np.ascontiguousarray(rules.move_of_token[games])))


def _legal_trace(games: Array, variant: str) -> Trace:
    traced = trace(games, variant)
    broken = np.flatnonzero(traced.first_illegal < games.shape[1])
    if broken.size:
        game, slot = int(broken[0]), int(traced.first_illegal[broken[0]])
        token = games[game, slot]
        move = f"{to_squares(token, variant)} (token {token})"
        raise IllegalMove(game, slot, f"{move} is not legal in {variant}")
    return traced


def token_masks(options: Array, variant: str) -> Array:
    masks = engine.expand_legal(options.ravel(), variant_named(variant).token_of_move)
    return masks.reshape(*options.shape, VOCABULARY)


def boards(seqs: ArrayLike, variant: str) -> Array:
    """The board after each slot: int8 (games, T, 8, 8), Black -1 and White +1."""
    games = checked_games(seqs)
    discs = _legal_trace(games, variant).discs
    return engine.expand_boards(discs.reshape(-1, 2)).reshape(*games.shape, 8, 8)


def mine_theirs(seqs: ArrayLike, variant: str, *, perspective: str) -> Array:
    """`boards` with +1 for the player who has "just_moved", or for the one "to_move"."""
    check_choice("perspective", perspective, ("just_moved", "to_move"))
    games = checked_games(seqs)
    slots_played = np.cumsum(games != PAD_TOKEN, axis=1)
    just_moved = np.where(slots_played % 2, BLACK, WHITE).astype(np.int8)
    mine = just_moved if perspective == "just_moved" else -just_moved
    return np.asarray(boards(games, variant) * mine[:, :, None, None])


def legal_moves(seqs: ArrayLike, variant: str) -> Array:
    """Which of the variant's tokens are legal before each slot: bool (games, T, 66)."""
    games = checked_games(seqs)
    masks = token_masks(_legal_trace(games, variant).options[:, :-1], variant)
    masks[games == PAD_TOKEN] = False
    return masks


def checked_boards(board: ArrayLike) -> Array:
    squares = np.asarray(board)
    if squares.shape[-2:] != (8, 8):
        raise ValueError(f"a board must have the shape (..., 8, 8), not {squares.shape}")
    strange = np.argwhere(~np.isin(squares, (BLACK, 0, WHITE)))
    if strange.size:
        at = tuple(strange[0].tolist())
        raise ValueError(f"a board holds -1, 0 and +1, but the square at {at} holds {squares[at]}")
    return squares


def legal_moves_on(board: ArrayLike, player: ArrayLike, variant: str) -> Array:
    """The legal tokens, bool (..., 66), on any boards (..., 8, 8) for Black (-1) or White (+1)."""
    legality = int(variant_named(variant).legality)
    if not np.isin(player, (BLACK, WHITE)).all():
        raise ValueError(f"player must be -1 (Black) or +1 (White), not {player!r}")
    relative = checked_boards(board) * np.asarray(player)[..., None, None]
    mine, theirs = (
        np.packbits(relative.reshape(-1) == side, bitorder="little").view(np.uint64)
        for side in (1, -1)
    )
    options = np.empty_like(mine)
    engine.find_moves(legality, mine, theirs, options)
    return token_masks(options.reshape(relative.shape[:-2]), variant)
