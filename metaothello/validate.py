"""Referees games square by square, by the nearest blocker on each ray, apart from the engine."""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import leading_zeros, trailing_zeros
from synthsets.metaothello.variants import (
    NO_MOVE,
    PASS,
    SLOTS,
    Rules,
    Variant,
    variant_named,
)
from synthsets.validation import InvalidRow

RULES = (
    "a token must be from 0 to {last}",
    "padding may only follow the end of a game whose passes are not written",
    "the move is not legal",
    "a pass is legal only when no other move is",
    "play must stop after two passes in a row",
    "board_state must be the board after the slot",
)
TOKEN, PADDING, MOVE, NEEDLESS_PASS, OVER, BOARD = range(len(RULES))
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
def _judge(square: Any, mine: Any, theirs: Any, rules: Rules) -> tuple[Any, Any]:
    """Whether a disc may go on the square, and which discs it captures."""
    column, mirror = square & u64(7), u64(63) - square
    left, right = (FILE_A << column) - FILE_A, ~((FILE_A << column << ONE) - FILE_A)
    east, west = u64(0xFE) << square & right, u64(0x7F << 56) >> mirror & left
    south, north = u64(0x0101010101010100) << square, u64(0x0080808080808080) >> mirror
    south_east = u64(0x8040201008040200) << square & right
    north_west = u64(0x0040201008040201) >> mirror & left
    south_west = u64(0x0002040810204080) << square & left
    north_east = u64(0x0102040810204000) >> mirror & right
    ends = rules.ends_only != NONE
    captured = (
        _captured_on_rays(east & rules.e, west & rules.w, mine, theirs, ends)
        | _captured_on_rays(south & rules.s, north & rules.n, mine, theirs, ends)
        | _captured_on_rays(south_east & rules.se, north_west & rules.nw, mine, theirs, ends)
        | _captured_on_rays(south_west & rules.sw, north_east & rules.ne, mine, theirs, ends)
    )
    rays = east | west | north | south | north_east | south_west | north_west | south_east
    one_step = u64(0x382) << square | u64(0x41C0 << 48) >> mirror  # squares 1, 7, 8 or 9 away
    nearby_files = FILE_A * ((u64(7) << column >> ONE) & u64(255))
    support = rays & one_step & nearby_files & mine if rules.touching else captured
    return (support != NONE) & ((mine | theirs) >> square & ONE == NONE), captured


@kernel
def _has_move(mine: Any, theirs: Any, rules: Rules) -> bool:
    empty = ~(mine | theirs)
    while empty and not _judge(trailing_zeros(empty), mine, theirs, rules)[0]:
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


@inline
def _after(move: Any, mine: Any, theirs: Any, rules: Rules) -> tuple[Any, Any, Any]:
    """The placed disc (none unless the move places one legally), and both sides' discs."""
    legal, captured = _judge(move & u64(63), mine, theirs, rules)
    placed = u64(legal & (move < u64(PASS))) << (move & u64(63))
    captured = captured if placed else NONE
    return placed, mine | placed | (captured & rules.kept), theirs & ~captured


@kernel
def _find_fault(
    rules: Rules, move_of_token: Array, seqs: Array, boards: Array, moves: Array, words: Array
) -> tuple[int, int, int]:
    """A (game, slot, rule) that is broken. `boards` is empty, or their bytes as flat words.

    `moves` (60, LANES) and `words` (4, LANES) are scratch.
    """
    mine, theirs, placed, skips = words[0], words[1], words[2], words[3]
    for start in range(0, len(seqs), LANES):
        lanes = len(seqs) - start if len(seqs) - start < LANES else LANES
        for lane in range(lanes):
            mine[lane], theirs[lane], skips[lane] = rules.black, rules.white, NONE
            for slot in range(SLOTS):
                token = u64(seqs[u64(start + lane), slot])
                if token >= u64(len(move_of_token)):
                    return start + lane, slot, TOKEN
                moves[slot, lane] = move_of_token[token]
        for slot in range(SLOTS):
            for lane in range(lanes):  # free of branches, so that it vectorises
                move = u64(moves[slot, lane])
                placed[lane], theirs[lane], mine[lane] = _after(
                    move, mine[lane], theirs[lane], rules
                )
            for lane in range(lanes):
                if placed[lane]:
                    continue
                move, stuck = u64(moves[slot, lane]), not _has_move(theirs[lane], mine[lane], rules)
                if move == u64(NO_MOVE):
                    over = stuck and not _has_move(mine[lane], theirs[lane], rules)
                    if not (rules.skips_passes and over):
                        return start + lane, slot, PADDING
                elif move == u64(PASS):
                    if not stuck:
                        return start + lane, slot, NEEDLESS_PASS
                    if 0 < slot < SLOTS - 1 and moves[slot - 1, lane] == PASS:
                        return start + lane, slot + 1, OVER
                else:  # unless the other player made it, after a pass that is not written
                    made, theirs[lane], mine[lane] = _after(move, mine[lane], theirs[lane], rules)
                    skips[lane] += ONE
                    if not (rules.skips_passes and stuck and made):
                        return start + lane, slot, MOVE
            for lane in range(lanes if len(boards) else 0):
                black, white = theirs[lane], mine[lane]
                if (skips[lane] + u64(slot)) & ONE:
                    black, white = white, black
                if not _shows(boards, u64(8 * ((start + lane) * SLOTS + slot)), black, white):
                    return start + lane, slot, BOARD
    return -1, 0, 0


def check_games(
    variant: str,
    seqs: Array,
    boards: Array | None,
    row_numbers: Array,
    rules: Variant | None = None,
) -> None:
    """`seqs` is int32 (games, 60), and `boards` int8 (games, 60, 8, 8)."""
    rules = rules or variant_named(variant)
    squares = (np.empty(0, np.int8) if boards is None else boards).reshape(-1).view(u64)
    # Read-only, as Arrow's buffers are, since Numba would compile the kernel again for each kind.
    seqs = np.ascontiguousarray(seqs).view()
    seqs.flags.writeable = squares.flags.writeable = False
    scratch = np.empty((SLOTS, LANES), np.uint8), np.empty((4, LANES), u64)
    game, slot, rule = _find_fault(rules.rules, rules.move_of_token, seqs, squares, *scratch)
    if game >= 0:
        where = f"slot {slot} (token {seqs[game, slot]}, {variant})"
        broken = RULES[rule].format(last=rules.vocabulary - 1)
        raise InvalidRow(int(row_numbers[game]), f"{where}: {broken}")
