"""The kernels that play and replay games of any variant, 64 games side by side.

The callers check users' arrays. They also allocate the outputs, because a NumPy function inside a
kernel is slow to compile. Indices are cast to `u64`, which spares Numba's test for negative ones.
"""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import popcount, trailing_zeros
from synthsets.metaothello import steps
from synthsets.metaothello.lanes import AVX512_WIDTH, LANES
from synthsets.metaothello.variants import BLACK, PAD_TOKEN, PASS, SLOTS, WHITE, Rules
from synthsets.rng import splitmix

# Where each field starts in the state. `steps` describes the fields.
MINE = steps.MINE * LANES
THEIRS = steps.THEIRS * LANES
LEGAL = steps.LEGAL * LANES
SQUARE = steps.SQUARE * LANES
RNG_STATE = steps.RNG_STATE * LANES
RANDOM = steps.RANDOM * LANES
SKIPPED = steps.SKIPPED * LANES
ALL_LEGAL = steps.ALL_LEGAL * LANES
LEGAL_SLOTS = steps.LEGAL_SLOTS * LANES

GOLDEN = u64(splitmix.GOLDEN)
ZERO = u64(0)
ONE = u64(1)
FULL_BYTE = u64(0xFF)
# For each pattern of eight bits, the word that has a byte of 0 or 1 for each bit.
BYTES_OF_BITS = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(u64)


@inline
def _lane_counts(games_left: int) -> tuple[int, int]:
    """Return how many lanes hold games, and that number rounded up to whole vectors."""
    used = games_left if games_left < LANES else LANES
    # The mask rounds down to a multiple of the width, and tells LLVM that the result is small.
    return used, (used + (AVX512_WIDTH - 1)) & (2 * LANES - AVX512_WIDTH)


@inline
def _find_moves(rules: Rules, state: Array, lanes: int, skip_passes: Any) -> None:
    """Set LEGAL. With `skip_passes`, a player who has no move first passes, in no slot."""
    # This runs at most twice. It is a loop so that the large steps are compiled only once.
    while True:
        if rules.touching:
            steps.find_touching(rules, state, lanes)
        else:
            steps.find_flanking(rules, state, lanes)
        any_must_pass = False
        for lane in range(lanes if skip_passes else 0):
            any_must_pass |= state[LEGAL + lane] == ZERO
        if not any_must_pass:
            return
        steps.skip_pass(rules, state, lanes)
        skip_passes = ZERO


@inline
def _make_move(rules: Rules, state: Array, lanes: int) -> None:
    steps.place_disc(rules, state, lanes)
    if rules.ends_only:
        steps.unflip_middles(rules, state, lanes)


@kernel
def play(
    rules: Rules,
    token_of_move: Array,
    stream_key: tuple[Any, Any],
    attempt: int,
    games: Array,
    state: Array,
    seqs: Array,
) -> int:
    """Play the random games whose numbers are in `games`, and write their tokens to `seqs`.

    Return how many of them ended early. Their rows overwrite the start of `games`.
    """
    short_games = 0
    pass_token = token_of_move[PASS]
    for start in range(0, len(games), LANES):
        used, lanes = _lane_counts(len(games) - start)
        for lane in range(used):
            state[RNG_STATE + lane] = stream_key[0] + GOLDEN * games[u64(start + lane)]
            state[RANDOM + lane] = stream_key[1]
            state[SQUARE + lane] = attempt
        steps.start_game(rules, state, lanes)
        for slot in range(SLOTS):
            _find_moves(rules, state, lanes, rules.skips_passes)
            steps.draw_random(rules, state, lanes)
            steps.choose_move(rules, state, lanes)
            for lane in range(used):
                seqs[u64(start + lane), slot] = token_of_move[state[SQUARE + lane]]
            _make_move(rules, state, lanes)
        for row in range(u64(start), u64(start + used)):
            # After two passes in a row every slot is a pass, so two slots near the end tell. A game
            # whose second pass falls in the last slot is full, and is kept.
            if (seqs[row, SLOTS - 3] == pass_token) & (seqs[row, SLOTS - 2] == pass_token):
                games[short_games] = row
                short_games += 1
    return short_games


@kernel
def replay(
    rules: Rules,
    moves: Array,
    state: Array,
    discs: Array,
    legal: Array,
    turns: Array,
    first_illegal: Array,
) -> None:
    """Replay `moves`, of the shape (games, slots), and fill the four arrays of a `Trace`."""
    count, slots = moves.shape
    for start in range(0, count, LANES):
        used, lanes = _lane_counts(count - start)
        for lane in range(used):
            state[MINE + lane] = rules.black
            state[THEIRS + lane] = rules.white
            state[SKIPPED + lane] = ZERO
            state[ALL_LEGAL + lane] = ONE
            state[LEGAL_SLOTS + lane] = ZERO
        for slot in range(slots + 1):
            _find_moves(rules, state, lanes, rules.skips_passes)
            for lane in range(used):
                game = u64(start + lane)
                mover = (state[SKIPPED + lane] ^ u64(slot)) & ONE  # 0 is Black, and 1 is White.
                legal[game, slot] = state[LEGAL + lane]
                turns[game, slot] = WHITE if mover else BLACK
                if slot:
                    discs[game, slot - 1, mover] = state[MINE + lane]
                    discs[game, slot - 1, ONE - mover] = state[THEIRS + lane]
                if slot < slots:
                    state[SQUARE + lane] = moves[game, slot]
            if slot < slots:
                steps.check_move(rules, state, lanes)
                _make_move(rules, state, lanes)
        for lane in range(used):
            first_illegal[start + lane] = state[LEGAL_SLOTS + lane]


@kernel
def find_legal_squares(
    rules: Rules, mine: Array, theirs: Array, state: Array, legal: Array
) -> None:
    """Set `legal` to the squares where the mover may place a disc, in any positions."""
    for start in range(0, len(legal), LANES):
        used, lanes = _lane_counts(len(legal) - start)
        for lane in range(used):
            state[MINE + lane] = mine[start + lane]
            state[THEIRS + lane] = theirs[start + lane]
        _find_moves(rules, state, lanes, ZERO)
        for lane in range(used):
            legal[start + lane] = state[LEGAL + lane]


@kernel
def count_legal_moves(legal: Array, counts: Array) -> None:
    """Count the squares in each bitboard. An empty one counts 1, for the pass."""
    for position in range(len(legal)):
        counts[position] = popcount(legal[position]) if legal[position] else ONE


@kernel
def expand_boards(discs: Array, rows: Array) -> None:
    """Write pairs of Black's and White's bitboards (k, 2) as boards (k, 8).

    Each word of `rows` is a row of the board: eight int8 squares, where Black's -1 is a full byte.
    """
    for board in range(len(discs)):
        black = discs[board, 0]
        white = discs[board, 1]
        for row in range(8):
            shift = u64(8 * row)
            minus_ones = BYTES_OF_BITS[(black >> shift) & FULL_BYTE] * FULL_BYTE
            rows[board, row] = minus_ones | BYTES_OF_BITS[(white >> shift) & FULL_BYTE]


@kernel
def expand_legal(legal: Array, token_of_move: Array, masks: Array) -> None:
    """Mark the squares of each bitboard in a mask over tokens. An empty one marks the pass."""
    for position in range(len(legal)):
        squares = legal[position]
        while True:
            # An empty bitboard has 64 trailing zeros, which is PASS.
            masks[position, u64(token_of_move[trailing_zeros(squares)])] = True
            squares &= squares - ONE
            if not squares:
                break
        # Where passes are not written, the pass was marked as padding.
        masks[position, PAD_TOKEN] = False
