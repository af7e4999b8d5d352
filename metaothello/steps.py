"""The steps that make up one move of any variant, as branch-free arithmetic on bitboards.

Each step is written for one game, and `each_lane` runs it on many. "Up" and "above" mean toward
higher bits, which is east and south on the board.
"""

from synthsets.metaothello.lanes import FIELD_COUNT, Lane, Word, each_lane
from synthsets.metaothello.variants import NO_MOVE, PASS, Rules
from synthsets.rng.splitmix import GOLDEN, mix64

# The fields of a lane.
MINE = 0  # the discs of the player to move
THEIRS = 1  # the opponent's discs
LEGAL = 2  # the legal squares
PLACED = 3  # the bit of the disc to place, or 0 for a pass
SQUARE = 4  # the same move as a number
RNG_STATE = 5
RANDOM = 6  # 32 random bits that choose the move
SKIPPED = 7  # all ones after an odd number of passes that took no slot
ALL_LEGAL = 8  # 1 until a replay meets an illegal move
LEGAL_SLOTS = 9  # the number of slots before that move
RUNS = tuple(range(10, FIELD_COUNT))  # the discs that the move flanked, on each of the four lines

STRIDES = (1, 7, 8, 9)  # from a square to the next, on each of the four lines through it
SQUARE_MASK = 63
FLIP_ROW = 56  # XOR with this gives a square's number on the upside-down board
NOT_COLUMN_A = 0xFEFEFEFEFEFEFEFE
NOT_COLUMN_H = 0x7F7F7F7F7F7F7F7F
# A disc that is flanked along a row or a diagonal is never in column a or h. Masking those columns
# stops a run from wrapping around the edge.
INNER_COLUMNS = NOT_COLUMN_A & NOT_COLUMN_H


def _fill_up(source: Word, discs: Word, stride: int) -> Word:
    """Return the unbroken runs of `discs` that start one stride above `source`."""
    pairs = discs & (discs << stride)
    run = discs & (source << stride)
    run |= discs & (run << stride)
    # A run has at most six discs, so two steps of two discs complete it.
    run |= pairs & (run << 2 * stride)
    return run | (pairs & (run << 2 * stride))


def _fill_down(source: Word, discs: Word, stride: int) -> Word:
    """Return the unbroken runs of `discs` that start one stride below `source`."""
    pairs = (discs & (discs << stride)) >> stride
    run = discs & (source >> stride)
    run |= discs & (run >> stride)
    run |= pairs & (run >> 2 * stride)
    return run | (pairs & (run >> 2 * stride))


@each_lane
def find_flanking(rules: Rules, lane: Lane) -> None:
    """Set LEGAL to the empty squares from which a disc would flank a run."""
    mine = lane[MINE]
    theirs = lane[THEIRS]
    inner = theirs & INNER_COLUMNS
    lane[LEGAL] = ~(mine | theirs) & (
        ((_fill_down(mine, inner, 1) >> 1) & rules.e)
        | ((_fill_down(mine, inner, 7) >> 7) & rules.sw)
        | ((_fill_down(mine, theirs, 8) >> 8) & rules.s)
        | ((_fill_down(mine, inner, 9) >> 9) & rules.se)
        | ((inner + (inner & (mine << 1))) & rules.w)  # The sum's carry lands just past the run.
        | ((_fill_up(mine, inner, 7) << 7) & rules.ne)
        | ((_fill_up(mine, theirs, 8) << 8) & rules.n)
        | ((_fill_up(mine, inner, 9) << 9) & rules.nw)
    )


@each_lane
def find_touching(rules: Rules, lane: Lane) -> None:
    """Set LEGAL to the empty squares that touch one of the mover's discs."""
    mine = lane[MINE]
    widened = mine | ((mine << 1) & NOT_COLUMN_A) | ((mine >> 1) & NOT_COLUMN_H)
    lane[LEGAL] = (widened | (widened << 8) | (widened >> 8)) & ~(mine | lane[THEIRS])


@each_lane
def skip_pass(rules: Rules, lane: Lane) -> None:
    """Where no move is legal, give the turn to the opponent and invert SKIPPED."""
    skips_passes: Word = rules.skips_passes
    passing = skips_passes.only_if(lane[LEGAL], "==", 0)
    swap = (lane[MINE] ^ lane[THEIRS]) & passing
    lane[MINE] ^= swap
    lane[THEIRS] ^= swap
    lane[SKIPPED] ^= passing


@each_lane
def start_game(rules: Rules, lane: Lane) -> None:
    """Seed the game, and set up its board.

    The seed arrives in three fields. RNG_STATE holds the game's position in its stream, RANDOM the
    second word of the stream's key, and SQUARE the number of the attempt.
    """
    lane[RNG_STATE] = mix64((mix64(lane[RNG_STATE]) ^ lane[RANDOM]) + lane[SQUARE] * GOLDEN)
    lane[MINE] = rules.black
    lane[THEIRS] = rules.white


@each_lane
def draw_random(rules: Rules, lane: Lane) -> None:
    lane[RNG_STATE] += GOLDEN
    lane[RANDOM] = mix64(lane[RNG_STATE]) >> 32


def _count_bits(bits: Word, start: Word, width: int) -> Word:
    """Count the set bits among `width` bits from `start`, where `width` is a power of two.

    `start` must be a multiple of `width`.
    """
    if bits.has_vector_popcount:
        return ((bits >> start) & ((1 << width) - 1)).popcount()
    # `sums[n]` holds the count of each group of n bits. Every call emits the same sums, and LLVM
    # computes them once.
    sums = {1: bits}
    sums[2] = bits - ((bits >> 1) & 0x5555555555555555)
    sums[4] = (sums[2] & 0x3333333333333333) + ((sums[2] >> 2) & 0x3333333333333333)
    sums[8] = (sums[4] + (sums[4] >> 4)) & 0x0F0F0F0F0F0F0F0F
    for half in (8, 16, 32):
        sums[2 * half] = sums[half] + (sums[half] >> half)
    return (sums[width] >> start) & (2 * width - 1)


def _choose_by_binary_search(rules: Rules, lane: Lane) -> None:
    """Set PLACED and SQUARE to the legal square that RANDOM picks, or to a pass."""
    legal = lane[LEGAL]
    zero = legal & 0  # A constant must be a word before it can take `only_if`.
    square = zero
    rank = ((lane[RANDOM] & 0xFFFFFFFF) * _count_bits(legal, zero, 64)) >> 32
    for width in (32, 16, 8, 4, 2, 1):
        in_lower_half = _count_bits(legal, square, width)
        square |= (zero | width).only_if(rank, ">=", in_lower_half)
        rank -= in_lower_half.only_if(rank, ">=", in_lower_half)
    lane[PLACED] = legal & (1 << square)
    # With no legal square the search ends at 63, and one more is PASS.
    lane[SQUARE] = square + (zero | 1).only_if(legal, "==", 0)


def _choose_by_pdep(rules: Rules, lane: Lane) -> None:
    rank = (lane[RANDOM] * lane[LEGAL].popcount()) >> 32
    lane[PLACED] = (1 << rank).pdep(lane[LEGAL])
    lane[SQUARE] = lane[PLACED].trailing_zeros()


choose_move = each_lane(_choose_by_binary_search, with_pdep=_choose_by_pdep)


@each_lane
def check_move(rules: Rules, lane: Lane) -> None:
    """Set PLACED for the move in SQUARE if it is legal, and update ALL_LEGAL and LEGAL_SLOTS."""
    move = lane[SQUARE]
    legal = lane[LEGAL]
    all_legal = lane[ALL_LEGAL]
    lane[PLACED] = (legal & (1 << (move & SQUARE_MASK))).only_if(move, "<", PASS)
    lane[ALL_LEGAL] = (
        all_legal.only_if(lane[PLACED])
        | all_legal.only_if(move, "==", PASS).only_if(legal, "==", 0)
        | all_legal.only_if(move, "==", NO_MOVE)
    )
    lane[LEGAL_SLOTS] += lane[ALL_LEGAL]


def _flanked_above(square: Word, stride: int, allowed: Word, mine: Word, theirs: Word) -> Word:
    """Return the run of `theirs` that starts one stride above the square, if `mine` ends it."""
    ray = (allowed & sum(1 << distance * stride for distance in range(1, 8))) << square
    theirs_on_ray = ray & (theirs if stride == 8 else theirs & INNER_COLUMNS)
    # The subtraction starts to borrow at the ray's first square that is not theirs.
    past_run = theirs_on_ray - ray
    return (theirs_on_ray & ~past_run).only_if(past_run & ray & mine)


@each_lane
def place_disc(rules: Rules, lane: Lane) -> None:
    """Play the move in PLACED and SQUARE, set RUNS, and give the turn to the opponent."""
    mine = lane[MINE]
    theirs = lane[THEIRS]
    placed = lane[PLACED]
    square = lane[SQUARE] & SQUARE_MASK
    inner = theirs & INNER_COLUMNS
    run_ends = mine.only_if(placed)  # A pass flanks nothing.

    west = _fill_down(placed & rules.w, inner, 1)
    # The sum's carry clears the run to the east, and lands just past it.
    carried = inner + ((placed << 1) & rules.e)
    runs = [west.only_if((west >> 1) & mine) | (inner & ~carried).only_if(carried & mine)]

    # A borrow only travels up, so the northward rays are followed on the upside-down board, where
    # the two diagonals swap their strides.
    flipped_ends = run_ends.upside_down()
    flipped_theirs = theirs.upside_down()
    lines = [(7, 9, rules.sw, rules.ne), (8, 8, rules.s, rules.n), (9, 7, rules.se, rules.nw)]
    for stride, flipped_stride, southward, northward in lines:
        north = _flanked_above(
            square ^ FLIP_ROW, flipped_stride, northward, flipped_ends, flipped_theirs
        ).upside_down()
        south = _flanked_above(square, stride, southward, run_ends, theirs)
        runs.append(north | south)

    flanked = runs[0] | runs[1] | runs[2] | runs[3]
    lane[MINE] = theirs ^ flanked
    lane[THEIRS] = mine | placed | (flanked & rules.keeps_flanked)
    lane[RUNS[0] :] = runs


@each_lane
def unflip_middles(rules: Rules, lane: Lane) -> None:
    """After `place_disc`, flip back all but the two ends of each run."""
    for field, stride in zip(RUNS, STRIDES, strict=True):
        run = lane[field]
        middles = run & (run << stride) & (run >> stride)
        lane[MINE] ^= middles
        lane[THEIRS] ^= middles
