"""One engine for every variant: kernels that play and replay 64 games side by side.

Callers check users' arrays, and allocate, since a NumPy function in a kernel is slow to compile.
"""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import popcount, trailing_zeros
from synthsets.metaothello import steps
from synthsets.metaothello.lanes import LANES
from synthsets.metaothello.variants import BLACK, PAD_TOKEN, PASS, SLOTS, WHITE, Rules
from synthsets.rng import splitmix

# Where each row of the state begins.
MINE, THEIRS, LEGAL = steps.MINE * LANES, steps.THEIRS * LANES, steps.LEGAL * LANES
PLACED, SQUARE, SKIPPED = steps.PLACED * LANES, steps.SQUARE * LANES, steps.SKIPPED * LANES
KEY, DRAW = steps.KEY * LANES, steps.DRAW * LANES
FAULTLESS, FOLLOWED = steps.FAULTLESS * LANES, steps.FOLLOWED * LANES
GOLDEN, NONE, ONE = u64(splitmix.GOLDEN), u64(0), u64(1)
BYTE_OF_BITS = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(u64)


@inline
def _block(left: int) -> tuple[int, int]:
    """How many lanes hold games, and how many to step, in whole vectors."""
    used = left if left < LANES else LANES
    return used, (used + 7) & (2 * LANES - 8)


@inline
def _find_moves(rules: Rules, state: Array, lanes: int, skipping: Any) -> None:
    """Set LEGAL. If `skipping`, a player with no move first passes, in no slot."""
    while True:
        if rules.touching:
            steps.find_touching(rules, state, lanes)
        else:
            steps.find_flanking(rules, state, lanes)
        stuck = False
        for lane in range(lanes if skipping else 0):
            stuck |= state[LEGAL + lane] == NONE
        if not stuck:
            return
        steps.skip_pass(rules, state, lanes)
        skipping = NONE


@inline
def _place(rules: Rules, state: Array, lanes: int) -> None:
    steps.place(rules, state, lanes)
    if rules.ends_only:
        steps.give_back_middles(rules, state, lanes)


@kernel
def play(
    rules: Rules,
    token_of_move: Array,
    stream: tuple[Any, Any],
    attempt: int,
    games: Array,
    state: Array,
    seqs: Array,
) -> int:
    """Draw the numbered games of a stream, which is two 64-bit words, into `seqs`.

    Returns how many ended early, and writes their rows over the start of `games`.
    """
    ended, passed = 0, token_of_move[PASS]
    for start in range(0, len(games), LANES):
        used, lanes = _block(len(games) - start)
        for lane in range(used):
            state[KEY + lane] = stream[0] + GOLDEN * games[u64(start + lane)]
            state[DRAW + lane], state[SQUARE + lane] = stream[1], attempt
        steps.start_game(rules, state, lanes)
        for slot in range(SLOTS):
            _find_moves(rules, state, lanes, rules.skips_passes)
            steps.draw(rules, state, lanes)
            steps.choose(rules, state, lanes)
            for lane in range(used):
                seqs[u64(start + lane), slot] = token_of_move[state[SQUARE + lane]]
            _place(rules, state, lanes)
        for row in range(u64(start), u64(start + used)):
            # After two passes in a row every slot is a pass. A second one in the last slot is kept.
            if (seqs[row, SLOTS - 3] == passed) & (seqs[row, SLOTS - 2] == passed):
                games[ended] = row
                ended += 1
    return ended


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
        used, lanes = _block(count - start)
        for lane in range(used):
            state[MINE + lane], state[THEIRS + lane] = rules.black, rules.white
            state[SKIPPED + lane], state[FAULTLESS + lane], state[FOLLOWED + lane] = NONE, ONE, NONE
        for slot in range(slots + 1):
            _find_moves(rules, state, lanes, rules.skips_passes)
            for lane in range(used):
                game, white = u64(start + lane), (state[SKIPPED + lane] ^ u64(slot)) & ONE
                options[game, slot] = state[LEGAL + lane]
                turns[game, slot] = WHITE if white else BLACK
                if slot:
                    discs[game, slot - 1, white] = state[MINE + lane]
                    discs[game, slot - 1, ONE - white] = state[THEIRS + lane]
                if slot < slots:
                    state[SQUARE + lane] = moves[game, slot]
            if slot < slots:
                steps.follow(rules, state, lanes)
                _place(rules, state, lanes)
        for lane in range(used):
            first_illegal[start + lane] = state[FOLLOWED + lane]


@kernel
def find_legal_squares(rules: Rules, mine: Array, theirs: Array, state: Array, legal: Array) -> None:
    """Set `legal` to the squares where the mover may place a disc, in any positions."""
    for start in range(0, len(legal), LANES):
        used, lanes = _block(len(legal) - start)
        for lane in range(used):
            state[MINE + lane], state[THEIRS + lane] = mine[start + lane], theirs[start + lane]
        _find_moves(rules, state, lanes, NONE)
        for lane in range(used):
            legal[start + lane] = state[LEGAL + lane]


@kernel
def count_choices(options: Array, counts: Array) -> None:
    """The number of legal moves in bitboards of legal squares (k,). With none, the pass is one."""
    for position in range(len(options)):
        counts[position] = popcount(options[position]) if options[position] else ONE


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
