"""One bitboard engine for every variant, stepping 64 games side by side.

A position is two 64-bit words, the mover's discs and the opponent's. The loops over games
("lanes") hold no branches, so they vectorise. Callers check users' arrays first.
"""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel, popcount, trailing_zeros
from synthsets.metaothello.variants import NO_MOVE, PASS, SLOTS, Effect, Legality

Rules = tuple[np.uint64, np.uint64, int, int]
LANES = 64
NOT_FILE_A, NOT_FILE_H = u64(0xFEFEFEFEFEFEFEFE), u64(0x7F7F7F7F7F7F7F7F)
# A flanked disc on a row or diagonal is never on an edge file, so masking these stops wrapping.
INNER_FILES = NOT_FILE_A & NOT_FILE_H
GOLDEN = u64(0x9E3779B97F4A7C15)
NONE, ONE = u64(0), u64(1)
BYTE_OF_BITS = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(u64)


@inline
def _runs(source: Any, discs: Any, step: Any) -> tuple[Any, Any]:
    """The unbroken runs of `discs` that start beside `source`, going up and going down."""
    pairs = discs & (discs << step)
    up, down = discs & (source << step), discs & (source >> step)
    up, down = up | (discs & (up << step)), down | (discs & (down >> step))
    for _ in range(2):
        up |= pairs & (up << (step + step))
        down |= (pairs >> step) & (down >> (step + step))
    return up, down


@inline
def _flanking_on_line(mine: Any, discs: Any, step: Any) -> Any:
    up, down = _runs(mine, discs, step)
    return (up << step) | (down >> step)


@inline
def _flanked_on_line(move: Any, mine: Any, discs: Any, step: Any, ends_only: bool) -> Any:
    up, down = _runs(move, discs, step)
    run = (up if (up << step) & mine else NONE) | (down if (down >> step) & mine else NONE)
    return run & ~((run << step) & (run >> step)) if ends_only else run


@inline
def _flanked(move: Any, mine: Any, theirs: Any, ends_only: bool) -> Any:
    inner = theirs & INNER_FILES
    return (
        _flanked_on_line(move, mine, inner, u64(1), ends_only)
        | _flanked_on_line(move, mine, inner, u64(7), ends_only)
        | _flanked_on_line(move, mine, theirs, u64(8), ends_only)
        | _flanked_on_line(move, mine, inner, u64(9), ends_only)
    )


@kernel
def find_moves(legality: int, mine: Array, theirs: Array, legal: Array) -> None:
    """Set `legal` to the squares where the mover may place a disc."""
    if legality == Legality.TOUCHES_OWN_DISC.value:
        for lane in range(len(legal)):
            own = mine[lane]
            beside = own | ((own << ONE) & NOT_FILE_A) | ((own >> ONE) & NOT_FILE_H)
            around = beside | (beside << u64(8)) | (beside >> u64(8))
            legal[lane] = around & ~(own | theirs[lane])
    else:
        for lane in range(len(legal)):
            own, other = mine[lane], theirs[lane]
            legal[lane] = ~(own | other) & (
                _flanking_on_line(own, other & INNER_FILES, u64(1))
                | _flanking_on_line(own, other & INNER_FILES, u64(7))
                | _flanking_on_line(own, other, u64(8))
                | _flanking_on_line(own, other & INNER_FILES, u64(9))
            )


@kernel
def _place(effect: int, mine: Array, theirs: Array, placed: Array) -> None:
    """Play one bit per lane (none is a pass), and hand the turn over."""
    if effect == Effect.FLIP_ENDS.value:
        for lane in range(len(placed)):
            taken = _flanked(placed[lane], mine[lane], theirs[lane], True)
            mine[lane], theirs[lane] = theirs[lane] ^ taken, mine[lane] | placed[lane] | taken
    else:
        kept = NONE if effect == Effect.REMOVE_RUN.value else ~NONE
        for lane in range(len(placed)):
            taken = _flanked(placed[lane], mine[lane], theirs[lane], False)
            gained = placed[lane] | (taken & kept)
            mine[lane], theirs[lane] = theirs[lane] ^ taken, mine[lane] | gained


@inline
def _mix(word: Any) -> Any:
    """SplitMix64's finaliser."""
    word = (word ^ (word >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u64(27))) * u64(0x94D049BB133111EB)
    return word ^ (word >> u64(31))


@inline
def _nth_bit(bits: Any, rank: Any) -> Any:
    """The set bit with `rank` others below it, by halving; 0 if there are no bits."""
    position = NONE
    for level in range(5, -1, -1):
        width = ONE << u64(level)
        below = popcount((bits >> position) & ((ONE << width) - ONE))
        position += width if rank >= below else NONE
        rank -= below if rank >= below else NONE
    return bits & (ONE << position)


@kernel
def _play_lanes(rules: Rules, keys: Array, moves: Array, ended_early: Array) -> None:
    black, white, legality, effect = rules
    lanes = len(keys)
    mine, theirs = np.full(lanes, black), np.full(lanes, white)
    legal, placed = np.empty(lanes, u64), np.ones(lanes, u64)
    ended_early[:] = NONE
    for slot in range(SLOTS):
        find_moves(legality, mine, theirs, legal)
        counter, more_slots = GOLDEN * u64(slot + 1), u64(slot < SLOTS - 1)
        for lane in range(lanes):
            ended_early[lane] |= u64((legal[lane] | placed[lane]) == NONE) & more_slots
            draw = _mix(keys[lane] + counter) >> u64(32)
            placed[lane] = _nth_bit(legal[lane], (draw * popcount(legal[lane])) >> u64(32))
            moves[slot, lane] = trailing_zeros(placed[lane])  # 64, a pass, if nothing is placed
        _place(effect, mine, theirs, placed)


@kernel
def play(rules: Rules, token_of_move: Array, stream: Array, games: Array) -> Array:
    """The tokens of the numbered games of a stream, which is two 64-bit words."""
    seqs = np.empty((len(games), SLOTS), np.int32)
    keys, ended_early = np.empty(LANES, u64), np.empty(LANES, u64)
    moves = np.empty((SLOTS, LANES), np.uint8)
    pending, attempt = np.arange(len(games)), NONE
    while len(pending):
        redrawn = 0
        for start in range(0, len(pending), LANES):
            lanes = min(LANES, len(pending) - start)
            for lane in range(lanes):
                game = _mix(stream[0] + GOLDEN * u64(games[pending[start + lane]]))
                keys[lane] = _mix((game ^ stream[1]) + GOLDEN * attempt)
            _play_lanes(rules, keys[:lanes], moves, ended_early)
            for lane in range(lanes):
                row = pending[start + lane]
                for slot in range(SLOTS):
                    seqs[u64(row), slot] = token_of_move[moves[slot, lane]]
                if ended_early[lane]:
                    pending[redrawn] = row
                    redrawn += 1
        pending, attempt = pending[:redrawn], attempt + ONE
    return seqs


@kernel
def replay(rules: Rules, moves: Array) -> tuple[Array, Array, Array]:
    """Follow games of T moves.

    Returns Black's and White's discs after each slot (n, T, 2), the legal squares before each
    slot and after the last (n, T + 1), and each game's first illegal slot, or T.
    """
    black, white, legality, effect = rules
    count, slots = moves.shape
    discs, options = np.empty((count, slots, 2), u64), np.empty((count, slots + 1), u64)
    first_illegal = np.full(count, slots)
    for start in range(0, count, LANES):
        lanes = min(LANES, count - start)
        mine, theirs = np.full(lanes, black), np.full(lanes, white)
        legal, placed = np.empty(lanes, u64), np.empty(lanes, u64)
        for slot in range(slots):
            find_moves(legality, mine, theirs, legal)
            for lane in range(lanes):
                game = u64(start + lane)
                move, options[game, slot] = moves[game, slot], legal[lane]
                placed[lane] = legal[lane] & (ONE << u64(move) if move < PASS else NONE)
                if not placed[lane] and move != NO_MOVE and (move != PASS or legal[lane]):
                    first_illegal[game] = min(first_illegal[game], slot)
            _place(effect, mine, theirs, placed)
            mover = u64(slot % 2)
            for lane in range(lanes):
                game = u64(start + lane)
                discs[game, slot, mover], discs[game, slot, ONE - mover] = theirs[lane], mine[lane]
        find_moves(legality, mine, theirs, legal)
        options[start : start + lanes, slots] = legal
    return discs, options, first_illegal


@kernel
def expand_boards(discs: Array) -> Array:
    """Pairs of Black's and White's bitboards (k, 2) as int8 squares (k, 64)."""
    rows = np.empty((len(discs), 8), u64)
    for board in range(len(discs)):
        black, white = discs[board, 0], discs[board, 1]
        for row in range(8):
            shift = u64(8 * row)
            minus_ones = BYTE_OF_BITS[(black >> shift) & u64(255)] * u64(255)
            rows[board, row] = minus_ones | BYTE_OF_BITS[(white >> shift) & u64(255)]
    return rows.view(np.int8)


@kernel
def expand_legal(options: Array, token_of_move: Array) -> Array:
    """Bitboards of legal squares (k,) as masks over tokens (k, 66). With none, only the pass."""
    masks = np.zeros((len(options), len(token_of_move)), np.bool_)
    for position in range(len(options)):
        squares = options[position]
        while True:
            masks[position, u64(token_of_move[trailing_zeros(squares)])] = True
            squares &= squares - ONE
            if not squares:
                break
    return masks
