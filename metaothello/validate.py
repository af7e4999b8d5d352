"""Referees games by the nearest blocker on each ray, sharing no logic with the engine's fills."""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel, leading_zeros, trailing_zeros
from synthsets.metaothello.variants import (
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
LANES = 64
NONE, ONE, FILE_A = u64(0), u64(1), u64(0x0101010101010101)


@inline
def _lowest(bits: Any) -> Any:
    return bits & (NONE - bits)


@inline
def _highest(bits: Any) -> Any:
    return bits & (u64(1 << 63) >> leading_zeros(bits | ONE))


@inline
def _captured_on_rays(rising: Any, falling: Any, mine: Any, theirs: Any, ends_only: bool) -> Any:
    """On each ray, the discs before its first square that is not theirs, if that one is mine."""
    above, below = _lowest(rising & ~theirs) & mine, _highest(falling & ~theirs) & mine
    up, down = rising & (above - u64(above != NONE)), falling & (NONE - below - below)
    return _lowest(up) | _highest(up) | _lowest(down) | _highest(down) if ends_only else up | down


@inline
def _judge(square: Any, mine: Any, theirs: Any, touching: bool, ends_only: bool) -> tuple[Any, Any]:
    """Whether a disc may go on the square, and which discs it captures."""
    column, mirror = square & u64(7), u64(63) - square
    left, right = (FILE_A << column) - FILE_A, ~((FILE_A << column << ONE) - FILE_A)
    east, west = u64(0xFE) << square & right, u64(0x7F << 56) >> mirror & left
    north, south = u64(0x0101010101010100) << square, u64(0x0080808080808080) >> mirror
    north_east = u64(0x8040201008040200) << square & right
    south_west = u64(0x0040201008040201) >> mirror & left
    north_west = u64(0x0002040810204080) << square & left
    south_east = u64(0x0102040810204000) >> mirror & right
    captured = (
        _captured_on_rays(east, west, mine, theirs, ends_only)
        | _captured_on_rays(north, south, mine, theirs, ends_only)
        | _captured_on_rays(north_east, south_west, mine, theirs, ends_only)
        | _captured_on_rays(north_west, south_east, mine, theirs, ends_only)
    )
    rays = east | west | north | south | north_east | south_west | north_west | south_east
    one_step = u64(0x382) << square | u64(0x41C0 << 48) >> mirror  # squares 1, 7, 8 or 9 away
    nearby_files = FILE_A * ((u64(7) << column >> ONE) & u64(255))
    support = rays & one_step & nearby_files & mine if touching else captured
    return (support != NONE) & ((mine | theirs) >> square & ONE == NONE), captured


@kernel
def _has_move(mine: Any, theirs: Any, touching: bool) -> bool:
    empty = ~(mine | theirs)
    while empty and not _judge(trailing_zeros(empty), mine, theirs, touching, False)[0]:
        empty &= empty - ONE
    return bool(empty)


@inline
def _shows(board: Array, at: Any, black: Any, white: Any) -> bool:
    """Whether the eight words from `board[at]`, a byte for each square, hold these discs."""
    wrong = NONE
    for row in range(8):
        word, shift = board[at + u64(row)], u64(8 * row)
        filled, negative = word & FILE_A, word >> u64(7) & FILE_A
        wrong |= word ^ (filled | negative * u64(255))
        # The product gathers the lowest bit of every byte in the top byte.
        wrong |= negative * u64(0x0102040810204080) >> u64(56) ^ (black >> shift & u64(255))
        wrong |= filled * u64(0x0102040810204080) >> u64(56) ^ ((black | white) >> shift & u64(255))
    return bool(wrong == NONE)


@kernel
def _find_fault(
    rules: tuple[Any, Any, int, int], move_of_token: Array, seqs: Array, boards: Array
) -> tuple[int, int, int]:
    """A (game, slot, rule) that is broken. `boards` is empty, or their bytes as flat words."""
    black, white, legality, effect = rules
    touching, ends_only = (
        legality == Legality.TOUCHES_OWN_DISC.value,
        effect == Effect.FLIP_ENDS.value,
    )
    kept = NONE if effect == Effect.REMOVE_RUN.value else ~NONE
    moves, placed = np.empty((SLOTS, LANES), np.uint8), np.empty(LANES, u64)
    for start in range(0, len(seqs), LANES):
        lanes = min(LANES, len(seqs) - start)
        for lane in range(lanes):
            for slot in range(SLOTS):
                token = u64(seqs[u64(start + lane), slot])
                if token - ONE >= u64(VOCABULARY - 1):
                    return start + lane, slot, TOKEN
                moves[slot, lane] = move_of_token[token]
        mine, theirs = np.full(lanes, black), np.full(lanes, white)
        for slot in range(SLOTS):
            for lane in range(lanes):  # free of branches, so that it vectorises
                move = u64(moves[slot, lane])
                legal, captured = _judge(
                    move & u64(63), mine[lane], theirs[lane], touching, ends_only
                )
                placed[lane] = u64(legal & (move != PASS)) << (move & u64(63))
                captured = captured if placed[lane] else NONE
                gained = placed[lane] | (captured & kept)
                mine[lane], theirs[lane] = theirs[lane] & ~captured, mine[lane] | gained
            for lane in range(lanes):
                if placed[lane]:
                    continue
                if moves[slot, lane] != PASS:
                    return start + lane, slot, MOVE
                if _has_move(theirs[lane], mine[lane], touching):
                    return start + lane, slot, NEEDLESS_PASS
                if 0 < slot < SLOTS - 1 and moves[slot - 1, lane] == PASS:
                    return start + lane, slot + 1, OVER
            for lane in range(lanes if len(boards) else 0):
                discs = (mine[lane], theirs[lane]) if slot % 2 else (theirs[lane], mine[lane])
                if not _shows(boards, u64(8 * ((start + lane) * SLOTS + slot)), discs[0], discs[1]):
                    return start + lane, slot, BOARD
    return -1, 0, 0


def check_games(variant: str, seqs: Array, boards: Array | None, row_numbers: Array) -> None:
    """`seqs` is int32 (games, 60), and `boards` int8 (games, 60, 8, 8)."""
    squares = (np.empty(0, np.int8) if boards is None else boards).reshape(-1).view(u64)
    declared = VARIANTS[variant]
    game, slot, rule = _find_fault(declared.rules, declared.move_of_token, seqs, squares)
    if game >= 0:
        where = f"slot {slot} (token {seqs[game, slot]}, {variant})"
        raise InvalidRow(int(row_numbers[game]), f"{where}: {RULES[rule]}")
