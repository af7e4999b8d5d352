"""Referees games one at a time along precomputed rays, sharing no logic with the engine."""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel, leading_zeros
from synthsets.metaothello.variants import (
    NO_MOVE,
    PASS,
    SLOTS,
    VARIANTS,
    VOCABULARY,
    Effect,
    Legality,
)
from synthsets.validation import InvalidRow

RULES = (
    "a token must be from 1 to 65, with no padding",
    "the move is not legal",
    "a pass is legal only when no other move is",
    "play must stop after two passes in a row",
    "board_state must be the board after the slot",
)
TOKEN, MOVE, NEEDLESS_PASS, OVER, BOARD = range(len(RULES))
RISING = ((0, 1), (1, -1), (1, 0), (1, 1))
NONE, ONE = u64(0), u64(1)


def _rays(reach: int) -> Array:
    """For each square, the squares within `reach` in four rising and four falling directions."""
    rays = np.zeros((64, 8), u64)
    for square, direction in np.ndindex(rays.shape):
        sign, (down, across) = (1 if direction < 4 else -1), RISING[direction % 4]
        for distance in range(sign, sign * (reach + 1), sign):
            row, column = square // 8 + down * distance, square % 8 + across * distance
            if 0 <= row < 8 and 0 <= column < 8:
                rays[square, direction] |= u64(1 << (8 * row + column))
    return rays


RAYS = _rays(7)
NEIGHBOURS = np.bitwise_or.reduce(_rays(1), axis=1)


@inline
def _lowest(bits: Any) -> Any:
    return bits & (NONE - bits)


@inline
def _highest(bits: Any) -> Any:
    return bits & (u64(1 << 63) >> leading_zeros(bits | ONE))


@inline
def _captured(square: Any, mine: Any, theirs: Any, ends_only: bool) -> Any:
    captured = NONE
    for direction in range(4):
        rising, falling = RAYS[square, direction], RAYS[square, direction + 4]
        above, below = _lowest(rising & ~theirs) & mine, _highest(falling & ~theirs) & mine
        up = rising & (above - u64(above != NONE))
        down = falling & (NONE - below - below)
        if ends_only:
            up, down = _lowest(up) | _highest(up), _lowest(down) | _highest(down)
        captured |= up | down
    return captured


@inline
def _allowed(square: Any, mine: Any, theirs: Any, captured: Any, legality: int) -> bool:
    touching = legality == Legality.TOUCHES_OWN_DISC.value
    support = NEIGHBOURS[square] & mine if touching else captured
    return bool(support != NONE and not (mine | theirs) >> square & ONE)


@kernel
def _find_fault(
    rules: tuple[Any, Any, int, int], move_of_token: Array, seqs: Array, boards: Array
) -> tuple[int, int, int]:
    """The first (game, slot, rule) broken. `boards` is (games, 60, 64), or empty."""
    black, white, legality, effect = rules
    for game in range(len(seqs)):
        mine, theirs, passes = black, white, 0
        for slot in range(SLOTS):
            token = u64(seqs[game, slot])
            move = u64(move_of_token[token]) if token < u64(VOCABULARY) else u64(NO_MOVE)
            if move == NO_MOVE:
                return game, slot, TOKEN
            if passes == 2:
                return game, slot, OVER
            if move == PASS:
                passes += 1
                for square in range(64):
                    at = u64(square)
                    if not (mine | theirs) >> at & ONE and _allowed(
                        at, mine, theirs, _captured(at, mine, theirs, False), legality
                    ):
                        return game, slot, NEEDLESS_PASS
            else:
                passes = 0
                captured = _captured(move, mine, theirs, effect == Effect.FLIP_ENDS.value)
                if not _allowed(move, mine, theirs, captured, legality):
                    return game, slot, MOVE
                theirs &= ~captured
                mine |= (ONE << move) | (NONE if effect == Effect.REMOVE_RUN.value else captured)
            if len(boards):
                plus, minus = (mine, theirs) if slot % 2 else (theirs, mine)
                wrong = NONE
                for square in range(64):
                    disc = (plus >> u64(square) & ONE) - (minus >> u64(square) & ONE)
                    wrong |= disc ^ u64(np.int64(boards[game, slot, square]))
                if wrong:
                    return game, slot, BOARD
            mine, theirs = theirs, mine
    return -1, 0, 0


def check_games(variant: str, seqs: Array, boards: Array | None, row_numbers: Array) -> None:
    """`seqs` is int32 (games, 60), and `boards` int8 (games, 60, 8, 8)."""
    squares = (np.empty(0, np.int8) if boards is None else boards).reshape(-1, SLOTS, 64)
    declared = VARIANTS[variant]
    game, slot, rule = _find_fault(declared.rules, declared.move_of_token, seqs, squares)
    if game >= 0:
        where = f"slot {slot} (token {seqs[game, slot]}, {variant})"
        raise InvalidRow(int(row_numbers[game]), f"{where}: {RULES[rule]}")
