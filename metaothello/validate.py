"""Checks games move by move. It shares no logic with the engine.

The engine floods whole bitboards to find every legal square at once. This takes one square, and
looks for the nearest square on each ray from it that does not hold one of the opponent's discs.
"""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import leading_zeros, trailing_zeros
from synthsets.metaothello.variants import NO_MOVE, PASS, SLOTS, Rules, Variant
from synthsets.validation import InvalidRow

BAD_TOKEN, BAD_PADDING, ILLEGAL_MOVE, NEEDLESS_PASS, PAST_THE_END, WRONG_BOARD = range(6)
MESSAGES = {
    BAD_TOKEN: "a token must be from 0 to {last_token}",
    BAD_PADDING: "padding may only follow the end of a game whose passes are not written",
    ILLEGAL_MOVE: "the move is not legal",
    NEEDLESS_PASS: "a pass is legal only when no other move is",
    PAST_THE_END: "play must stop after two passes in a row",
    WRONG_BOARD: "board_state must be the board after the slot",
}
LANES = 64  # the number of games that are checked side by side

ZERO = u64(0)
ONE = u64(1)
FULL_BYTE = u64(0xFF)
LAST_SQUARE = u64(63)
COLUMN_A = u64(0x0101010101010101)  # This is also the lowest bit of every byte.
# Multiplying by this gathers the lowest bit of every byte in the top byte.
GATHER_LOW_BITS = u64(0x0102040810204080)

# The rays toward higher squares, as seen from a1. A left shift moves them to another square.
EAST = u64(0xFE)
SOUTH = u64(0x0101010101010100)
SOUTH_EAST = u64(0x8040201008040200)
SOUTH_WEST = u64(0x0002040810204080)
# The rays toward lower squares, as seen from h8. A right shift moves them to another square.
WEST = u64(0x7F << 56)
NORTH = u64(0x0080808080808080)
NORTH_WEST = u64(0x0040201008040201)
NORTH_EAST = u64(0x0102040810204000)
# The squares whose numbers are 1, 7, 8 or 9 above that of a1, and as far below that of h8.
ONE_STEP_HIGHER = u64(0x382)
ONE_STEP_LOWER = u64(0x41C0 << 48)


@inline
def _lowest_bit(bits: Any) -> Any:
    return bits & (ZERO - bits)


@inline
def _highest_bit(bits: Any) -> Any:
    return bits & (u64(1 << 63) >> leading_zeros(bits | ONE))


@inline
def _captured_on_line(rising: Any, falling: Any, mine: Any, theirs: Any, ends_only: bool) -> Any:
    """Return the discs that a move captures on two opposite rays.

    They are the discs before the ray's first square that is not theirs, if that square is mine.
    """
    rising_end = _lowest_bit(rising & ~theirs) & mine
    falling_end = _highest_bit(falling & ~theirs) & mine
    # These masks hold the bits below and above the end, and none if there is no end.
    rising_run = rising & (rising_end - u64(rising_end != ZERO))
    falling_run = falling & (ZERO - falling_end - falling_end)
    if ends_only:
        rising_ends = _lowest_bit(rising_run) | _highest_bit(rising_run)
        return rising_ends | _lowest_bit(falling_run) | _highest_bit(falling_run)
    return rising_run | falling_run


@inline
def _judge_square(square: Any, mine: Any, theirs: Any, rules: Rules) -> tuple[Any, Any]:
    """Return whether a disc may go on the square, and the discs that it would capture."""
    column = square & u64(7)
    from_h8 = LAST_SQUARE - square
    # The columns on each side of the square. They stop a ray from wrapping around the edge.
    left = (COLUMN_A << column) - COLUMN_A
    right = ~((COLUMN_A << column << ONE) - COLUMN_A)
    east = (EAST << square) & right
    west = (WEST >> from_h8) & left
    south = SOUTH << square
    north = NORTH >> from_h8
    south_east = (SOUTH_EAST << square) & right
    north_west = (NORTH_WEST >> from_h8) & left
    south_west = (SOUTH_WEST << square) & left
    north_east = (NORTH_EAST >> from_h8) & right

    ends_only = rules.ends_only != ZERO
    captured = (
        _captured_on_line(east & rules.e, west & rules.w, mine, theirs, ends_only)
        | _captured_on_line(south & rules.s, north & rules.n, mine, theirs, ends_only)
        | _captured_on_line(south_east & rules.se, north_west & rules.nw, mine, theirs, ends_only)
        | _captured_on_line(south_west & rules.sw, north_east & rules.ne, mine, theirs, ends_only)
    )

    rays = east | west | north | south | north_east | south_west | north_west | south_east
    one_step = (ONE_STEP_HIGHER << square) | (ONE_STEP_LOWER >> from_h8)
    nearby_columns = COLUMN_A * ((u64(0b111) << column >> ONE) & FULL_BYTE)
    touched = rays & one_step & nearby_columns & mine
    required = touched if rules.touching else captured
    is_empty = (((mine | theirs) >> square) & ONE) == ZERO
    return (required != ZERO) & is_empty, captured


@kernel
def _has_move(mine: Any, theirs: Any, rules: Rules) -> bool:
    untried = ~(mine | theirs)
    while untried and not _judge_square(trailing_zeros(untried), mine, theirs, rules)[0]:
        untried &= untried - ONE
    return bool(untried)


@inline
def _board_matches(boards: Array, start: Any, black: Any, white: Any) -> bool:
    """Return whether the eight words from `start`, with a byte for each square, hold the discs."""
    mismatch = ZERO
    for row in range(8):
        word = boards[start + u64(row)]
        shift = u64(8 * row)
        filled = word & COLUMN_A
        negative = (word >> u64(7)) & COLUMN_A
        # Every byte must be 0, 1 or -1.
        mismatch |= word ^ (filled | (negative * FULL_BYTE))
        black_in_row = (negative * GATHER_LOW_BITS) >> u64(56)
        mismatch |= black_in_row ^ ((black >> shift) & FULL_BYTE)
        discs_in_row = (filled * GATHER_LOW_BITS) >> u64(56)
        mismatch |= discs_in_row ^ (((black | white) >> shift) & FULL_BYTE)
    return bool(mismatch == ZERO)


@inline
def _apply_move(move: Any, mine: Any, theirs: Any, rules: Rules) -> tuple[Any, Any, Any]:
    """Return the bit of the placed disc, and then the mover's and the opponent's discs.

    A pass, padding or an illegal move places no disc, and changes nothing.
    """
    square = move & LAST_SQUARE
    is_legal, captured = _judge_square(square, mine, theirs, rules)
    placed = u64(is_legal & (move < u64(PASS))) << square
    captured = captured if placed else ZERO
    return placed, mine | placed | (captured & rules.keeps_flanked), theirs & ~captured


@kernel
def _find_fault(
    rules: Rules, move_of_token: Array, seqs: Array, boards: Array, moves: Array, words: Array
) -> tuple[int, int, int]:
    """Return the game, the slot and the code of a fault. The game is -1 if there is none.

    `boards` holds the boards' bytes as flat words, or is empty. `moves` (60, LANES) and `words`
    (4, LANES) are scratch space.
    """
    to_move = words[0]  # the discs of the player whose turn it is
    waiting = words[1]  # the other player's discs
    placed = words[2]
    skipped_passes = words[3]
    for start in range(0, len(seqs), LANES):
        lanes = len(seqs) - start if len(seqs) - start < LANES else LANES
        for lane in range(lanes):
            to_move[lane] = rules.black
            waiting[lane] = rules.white
            skipped_passes[lane] = ZERO
            for slot in range(SLOTS):
                token = u64(seqs[u64(start + lane), slot])
                if token >= u64(len(move_of_token)):
                    return start + lane, slot, BAD_TOKEN
                moves[slot, lane] = move_of_token[token]

        for slot in range(SLOTS):
            # Play the ordinary moves, and swap the players. With no branch, this loop vectorises.
            for lane in range(lanes):
                move = u64(moves[slot, lane])
                placed[lane], waiting[lane], to_move[lane] = _apply_move(
                    move, to_move[lane], waiting[lane], rules
                )

            # Look closer where no disc was placed. The slot's own player is `waiting` by now.
            for lane in range(lanes):
                if placed[lane]:
                    continue
                move = u64(moves[slot, lane])
                had_to_pass = not _has_move(waiting[lane], to_move[lane], rules)
                if move == u64(NO_MOVE):
                    is_over = had_to_pass and not _has_move(to_move[lane], waiting[lane], rules)
                    if not (rules.skips_passes and is_over):
                        return start + lane, slot, BAD_PADDING
                elif move == u64(PASS):
                    if not had_to_pass:
                        return start + lane, slot, NEEDLESS_PASS
                    if 0 < slot < SLOTS - 1 and moves[slot - 1, lane] == PASS:
                        return start + lane, slot + 1, PAST_THE_END
                else:
                    # The move may be the other player's, after a pass that is not written.
                    placed_by_other, waiting[lane], to_move[lane] = _apply_move(
                        move, to_move[lane], waiting[lane], rules
                    )
                    skipped_passes[lane] += ONE
                    if not (rules.skips_passes and had_to_pass and placed_by_other):
                        return start + lane, slot, ILLEGAL_MOVE

            for lane in range(lanes if len(boards) else 0):
                black = waiting[lane]
                white = to_move[lane]
                if (skipped_passes[lane] + u64(slot)) & ONE:  # White has just moved.
                    black, white = white, black
                board_start = u64(8 * ((start + lane) * SLOTS + slot))
                if not _board_matches(boards, board_start, black, white):
                    return start + lane, slot, WRONG_BOARD
    return -1, 0, 0


def check_games(
    name: str, variant: Variant, seqs: Array, boards: Array | None, row_numbers: Array
) -> None:
    """Raise `InvalidRow` for a game that breaks the variant's rules, or has a wrong board.

    `seqs` is int32 (games, 60), and `boards` is int8 (games, 60, 8, 8).
    """
    if boards is None:
        boards = np.empty(0, np.int8)
    # Arrow's buffers are read-only. Make all input so, or Numba would compile the kernel twice.
    board_words = boards.reshape(-1).view(u64)
    board_words.flags.writeable = False
    seqs = np.ascontiguousarray(seqs).view()
    seqs.flags.writeable = False

    moves = np.empty((SLOTS, LANES), np.uint8)
    words = np.empty((4, LANES), u64)
    game, slot, fault = _find_fault(
        variant.rules, variant.move_of_token, seqs, board_words, moves, words
    )
    if game >= 0:
        where = f"slot {slot} (token {seqs[game, slot]}, {name})"
        message = MESSAGES[fault].format(last_token=variant.vocabulary - 1)
        raise InvalidRow(int(row_numbers[game]), f"{where}: {message}")
