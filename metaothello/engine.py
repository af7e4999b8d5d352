"""One bitboard engine for every variant, stepping 64 games side by side.

A position is two 64-bit words, the mover's discs and the opponent's. The loops over games
("lanes") hold no branches, so they vectorise.
Callers check users' arrays, and allocate: a NumPy function in a kernel is slow to compile.
"""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel, trailing_zeros
from synthsets.metaothello.bits import ALL, NONE, ONE, pick, upside_down
from synthsets.metaothello.variants import BLACK, NO_MOVE, PAD_TOKEN, PASS, SLOTS, WHITE, Rules

LANES = 64
# The rows of the lanes' state. In one array, the compiler can see that they do not overlap.
STATE_WORDS = 12 * LANES
MINE, THEIRS, LEGAL, PLACED, SQUARE, KEY, DRAW, SKIPPED = range(0, 8 * LANES, LANES)
RUN_1, RUN_7, RUN_8, RUN_9 = range(8 * LANES, STATE_WORDS, LANES)  # flanked discs, by line
NOT_FILE_A, NOT_FILE_H = u64(0xFEFEFEFEFEFEFEFE), u64(0x7F7F7F7F7F7F7F7F)
# A flanked disc on a row or diagonal is never on an edge file, so masking these stops wrapping.
INNER_FILES = NOT_FILE_A & NOT_FILE_H
# The squares 1 to 7 steps above square 0.
RAY_7, RAY_8, RAY_9 = (u64(sum(1 << n * step for n in range(1, 8))) for step in (7, 8, 9))
GOLDEN = u64(0x9E3779B97F4A7C15)
BYTE_OF_BITS = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(u64)


def new_state() -> Array:
    words = np.zeros(STATE_WORDS + 7, u64)
    return words[-words.ctypes.data // 8 % 8 :]  # so that no vector straddles two cache lines


@inline
def _at_most_lanes(count: int) -> int:
    return count if count < LANES else LANES


@inline
def _whole_vectors(lanes: int) -> int:
    """Rounded up so that the compiler sees it, and emits no scalar tail for any loop."""
    return (lanes + 7) & (2 * LANES - 8)


@inline
def _fill_up(source: Any, discs: Any, step: Any) -> Any:
    """The unbroken runs of `discs` that start one step above `source`."""
    pairs, run = discs & (discs << step), discs & (source << step)
    run |= discs & (run << step)
    run |= pairs & (run << (step + step))
    return run | pairs & (run << (step + step))


@inline
def _fill_down(source: Any, discs: Any, step: Any) -> Any:
    pairs, run = (discs & (discs << step)) >> step, discs & (source >> step)
    run |= discs & (run >> step)
    run |= pairs & (run >> (step + step))
    return run | pairs & (run >> (step + step))


@inline
def _find_moves(rules: Rules, state: Array, lanes: int) -> None:
    """Set LEGAL to the squares where the mover may place a disc."""
    if rules.touching:
        for lane in range(lanes):
            own = state[MINE + lane]
            beside = own | ((own << ONE) & NOT_FILE_A) | ((own >> ONE) & NOT_FILE_H)
            around = beside | (beside << u64(8)) | (beside >> u64(8))
            state[LEGAL + lane] = around & ~(own | state[THEIRS + lane])
        return
    for lane in range(lanes):
        own, other = state[MINE + lane], state[THEIRS + lane]
        inner = other & INNER_FILES
        state[LEGAL + lane] = ~(own | other) & (
            _fill_down(own, inner, ONE) >> ONE & rules.e
            | _fill_down(own, inner, u64(7)) >> u64(7) & rules.sw
            | _fill_down(own, other, u64(8)) >> u64(8) & rules.s
            | _fill_down(own, inner, u64(9)) >> u64(9) & rules.se
            | (inner + (inner & own << ONE)) & rules.w  # a carry crosses the run
            | _fill_up(own, inner, u64(7)) << u64(7) & rules.ne
            | _fill_up(own, other, u64(8)) << u64(8) & rules.n
            | _fill_up(own, inner, u64(9)) << u64(9) & rules.nw
        )


@inline
def _find_turns(rules: Rules, state: Array, lanes: int) -> None:
    """`_find_moves`, after any pass that is not written. Each such pass inverts SKIPPED."""
    skipping = rules.skips_passes != NONE
    while True:
        _find_moves(rules, state, lanes)
        stuck = NONE
        for lane in range(lanes if skipping else 0):
            passing = NONE if state[LEGAL + lane] else ALL
            swap = (state[MINE + lane] ^ state[THEIRS + lane]) & passing
            state[MINE + lane] ^= swap
            state[THEIRS + lane] ^= swap
            state[SKIPPED + lane] ^= passing
            stuck |= passing
        if not stuck:
            return
        skipping = False


@inline
def _flanked(ray: Any, mine: Any, discs: Any) -> Any:
    """The run of `discs` at the foot of a rising ray, if one of mine ends it."""
    crossed = ray & discs
    beyond = crossed - ray  # the borrow starts at the ray's first square that is not in `discs`
    return crossed & ~beyond if beyond & ray & mine else NONE


@inline
def _place(rules: Rules, state: Array, lanes: int) -> None:
    """Play the bit PLACED (none is a pass), whose number is SQUARE, and hand the turn over."""
    for lane in range(lanes):
        own, other, placed = state[MINE + lane], state[THEIRS + lane], state[PLACED + lane]
        ends, inner = own if placed else NONE, other & INNER_FILES
        at = state[SQUARE + lane] & u64(63)
        west = _fill_down(placed & rules.w, inner, ONE)
        run_1 = west if west >> ONE & own else NONE
        carried = inner + (placed << ONE & rules.e)
        run_1 |= inner & ~carried if carried & own else NONE
        run_7 = _flanked((RAY_7 & rules.sw) << at, ends, inner)
        run_8 = _flanked((RAY_8 & rules.s) << at, ends, other)
        run_9 = _flanked((RAY_9 & rules.se) << at, ends, inner)
        # A borrow only rises, so the three northward rays are followed on the mirrored board.
        ends, mirrored, at = upside_down(ends), upside_down(other), at ^ u64(56)
        inner = mirrored & INNER_FILES
        run_7 |= upside_down(_flanked((RAY_9 & rules.ne) << at, ends, inner))
        run_8 |= upside_down(_flanked((RAY_8 & rules.n) << at, ends, mirrored))
        run_9 |= upside_down(_flanked((RAY_7 & rules.nw) << at, ends, inner))
        state[RUN_1 + lane], state[RUN_7 + lane] = run_1, run_7
        state[RUN_8 + lane], state[RUN_9 + lane] = run_8, run_9
        taken = run_1 | run_7 | run_8 | run_9
        state[MINE + lane], state[THEIRS + lane] = other ^ taken, own | placed | taken & rules.kept
    for lane in range(lanes if rules.ends_only else 0):
        run_1, run_7 = state[RUN_1 + lane], state[RUN_7 + lane]
        run_8, run_9 = state[RUN_8 + lane], state[RUN_9 + lane]
        middles = (
            run_1 << ONE & run_1 >> ONE
            | run_7 << u64(7) & run_7 >> u64(7)
            | run_8 << u64(8) & run_8 >> u64(8)
            | run_9 << u64(9) & run_9 >> u64(9)
        ) & ~state[PLACED + lane]
        state[MINE + lane] ^= middles
        state[THEIRS + lane] ^= middles


@inline
def _mix(word: Any) -> Any:
    """SplitMix64's finaliser."""
    word = (word ^ (word >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u64(27))) * u64(0x94D049BB133111EB)
    return word ^ (word >> u64(31))


@kernel
def play(
    rules: Rules,
    token_of_move: Array,
    stream: tuple[Any, Any],
    attempt: int,
    games: Array,
    state: Array,
    moves: Array,
    seqs: Array,
    ended: Array,
) -> int:
    """Draw the numbered games of a stream into `seqs`, with `moves` (60 * LANES,) as scratch.

    Returns how many ended early, with two passes before the last slot; `ended` lists their rows.
    """
    count = 0
    for start in range(0, len(games), LANES):
        used = _at_most_lanes(len(games) - start)
        lanes = _whole_vectors(used)
        for lane in range(used):
            game = _mix(stream[0] + GOLDEN * u64(games[start + lane]))
            state[KEY + lane] = _mix((game ^ stream[1]) + GOLDEN * u64(attempt))
            state[MINE + lane], state[THEIRS + lane] = rules.black, rules.white
        for slot in range(SLOTS):
            _find_turns(rules, state, lanes)
            for lane in range(lanes):  # apart from the next, since short loops overlap better
                state[DRAW + lane] = _mix(state[KEY + lane] + GOLDEN * u64(slot + 1)) >> u64(32)
            for lane in range(lanes):
                placed, square = pick(state[LEGAL + lane], state[DRAW + lane])
                state[PLACED + lane], state[SQUARE + lane] = placed, square
                moves[slot * LANES + lane] = square  # 64, a pass, if nothing is placed
            _place(rules, state, lanes)
        for lane in range(used):
            for slot in range(SLOTS):
                seqs[u64(start + lane), slot] = token_of_move[moves[slot * LANES + lane]]
            # After two passes in a row, every later slot is a pass too.
            if moves[(SLOTS - 3) * LANES + lane] & moves[(SLOTS - 2) * LANES + lane] == PASS:
                ended[count] = start + lane
                count += 1
    return count


@kernel
def replay(
    rules: Rules,
    moves: Array,
    state: Array,
    discs: Array,
    options: Array,
    turns: Array,
    first_illegal: Array,
) -> None:
    """Follow games of T moves, and fill the arrays of a `Trace`."""
    count, slots = moves.shape
    for start in range(0, count, LANES):
        used = _at_most_lanes(count - start)
        lanes = _whole_vectors(used)
        for lane in range(used):
            state[MINE + lane], state[THEIRS + lane] = rules.black, rules.white
            state[SKIPPED + lane], first_illegal[start + lane] = NONE, slots
        for slot in range(slots + 1):
            _find_turns(rules, state, lanes)
            for lane in range(used):
                game, legal = u64(start + lane), state[LEGAL + lane]
                white = (state[SKIPPED + lane] ^ u64(slot)) & ONE
                options[game, slot], turns[game, slot] = legal, WHITE if white else BLACK
                if slot:
                    discs[game, slot - 1, white] = state[MINE + lane]
                    discs[game, slot - 1, ONE - white] = state[THEIRS + lane]
                move = moves[game, slot] if slot < slots else np.uint8(NO_MOVE)
                placed = legal & (ONE << u64(move) if move < PASS else NONE)
                state[PLACED + lane], state[SQUARE + lane] = placed, move
                illegal = not placed and move != NO_MOVE and (move != PASS or legal != NONE)
                if illegal and slot < first_illegal[game]:
                    first_illegal[game] = slot
            _place(rules, state, lanes)


@kernel
def moves_on(rules: Rules, mine: Array, theirs: Array, state: Array, legal: Array) -> None:
    """Set `legal` to the squares where the mover may place a disc, in any positions."""
    for start in range(0, len(legal), LANES):
        used = _at_most_lanes(len(legal) - start)
        for lane in range(used):
            state[MINE + lane], state[THEIRS + lane] = mine[start + lane], theirs[start + lane]
        _find_moves(rules, state, _whole_vectors(used))
        for lane in range(used):
            legal[start + lane] = state[LEGAL + lane]


@kernel
def expand_boards(discs: Array, rows: Array) -> None:
    """Write pairs of Black's and White's bitboards (k, 2) as 8 words (k, 8) of int8 squares."""
    for board in range(len(discs)):
        black, white = discs[board, 0], discs[board, 1]
        for row in range(8):
            shift = u64(8 * row)
            minus_ones = BYTE_OF_BITS[(black >> shift) & u64(255)] * u64(255)
            rows[board, row] = minus_ones | BYTE_OF_BITS[(white >> shift) & u64(255)]


@kernel
def expand_legal(options: Array, token_of_move: Array, masks: Array) -> None:
    """Mark bitboards of legal squares (k,) in masks over tokens. With none, mark the pass."""
    for position in range(len(options)):
        squares = options[position]
        while True:
            masks[position, u64(token_of_move[trailing_zeros(squares)])] = True
            squares &= squares - ONE
            if not squares:
                break
        masks[position, PAD_TOKEN] = False  # the token of a move that is never written
