"""One slot of every variant's game, on bitboards: the mover's discs and the opponent's."""

from synthsets.metaothello.lanes import ROWS, Lane, Word, each_lane
from synthsets.metaothello.variants import NO_MOVE, PASS, Rules
from synthsets.rng.splitmix import GOLDEN, mixed

# A lane's words. The last four are the discs that the move flanked, on each line through it.
MINE, THEIRS, LEGAL, PLACED, SQUARE, KEY, DRAW, SKIPPED, FAULTLESS, FOLLOWED, *RUNS = range(ROWS)
STEPS = (1, 7, 8, 9)  # from a square to the next on each line
NOT_FILE_A, NOT_FILE_H = 0xFEFEFEFEFEFEFEFE, 0x7F7F7F7F7F7F7F7F
# A flanked disc on a row or diagonal is never on an edge file, so masking these stops wrapping.
INNER_FILES = NOT_FILE_A & NOT_FILE_H


def _fill_up(source: Word, discs: Word, step: int) -> Word:
    """The unbroken runs of `discs` that start one step above `source`."""
    pairs, run = discs & discs << step, discs & source << step
    run |= discs & run << step
    run |= pairs & run << 2 * step
    return run | pairs & run << 2 * step


def _fill_down(source: Word, discs: Word, step: int) -> Word:
    pairs, run = (discs & discs << step) >> step, discs & source >> step
    run |= discs & run >> step
    run |= pairs & run >> 2 * step
    return run | pairs & run >> 2 * step


@each_lane
def find_flanking(rules: Rules, lane: Lane) -> None:
    own, other = lane[MINE], lane[THEIRS]
    inner = other & INNER_FILES
    lane[LEGAL] = ~(own | other) & (
        _fill_down(own, inner, 1) >> 1 & rules.e
        | _fill_down(own, inner, 7) >> 7 & rules.sw
        | _fill_down(own, other, 8) >> 8 & rules.s
        | _fill_down(own, inner, 9) >> 9 & rules.se
        | (inner + (inner & own << 1)) & rules.w  # a carry crosses the run
        | _fill_up(own, inner, 7) << 7 & rules.ne
        | _fill_up(own, other, 8) << 8 & rules.n
        | _fill_up(own, inner, 9) << 9 & rules.nw
    )


@each_lane
def find_touching(rules: Rules, lane: Lane) -> None:
    own = lane[MINE]
    beside = own | own << 1 & NOT_FILE_A | own >> 1 & NOT_FILE_H
    lane[LEGAL] = (beside | beside << 8 | beside >> 8) & ~(own | lane[THEIRS])


@each_lane
def skip_pass(rules: Rules, lane: Lane) -> None:
    """Hand the turn over where no move is legal, and invert SKIPPED."""
    skips: Word = rules.skips_passes
    passing = skips.provided(lane[LEGAL], "==", 0)
    swap = (lane[MINE] ^ lane[THEIRS]) & passing
    lane[MINE] ^= swap
    lane[THEIRS] ^= swap
    lane[SKIPPED] ^= passing


@each_lane
def start_game(rules: Rules, lane: Lane) -> None:
    """KEY comes in as the game's place in its stream, DRAW and SQUARE as the rest of its seed."""
    lane[KEY] = mixed((mixed(lane[KEY]) ^ lane[DRAW]) + lane[SQUARE] * GOLDEN)
    lane[MINE], lane[THEIRS] = rules.black, rules.white


@each_lane
def draw(rules: Rules, lane: Lane) -> None:
    lane[KEY] += GOLDEN
    lane[DRAW] = mixed(lane[KEY]) >> 32


def _count(bits: Word, start: Word, width: int) -> Word:
    """The set bits among `width`, a power of two that divides `start`."""
    if bits.has_vector_popcount:
        return (bits >> start & (1 << width) - 1).popcount()
    # Sums over every 2, 4, ... 64 bits. They are the same in every call, and are computed once.
    sums = {1: bits, 2: bits - (bits >> 1 & 0x5555555555555555)}
    sums[4] = (sums[2] & 0x3333333333333333) + (sums[2] >> 2 & 0x3333333333333333)
    sums[8] = (sums[4] + (sums[4] >> 4)) & 0x0F0F0F0F0F0F0F0F
    for half in (8, 16, 32):
        sums[2 * half] = sums[half] + (sums[half] >> half)
    return sums[width] >> start & 2 * width - 1


def _choose_by_halving(rules: Rules, lane: Lane) -> None:
    """Set PLACED to the legal bit that DRAW picks, and SQUARE to its number; or to 0 and 64."""
    legal = lane[LEGAL]
    square = zero = legal & 0
    rank = (lane[DRAW] & 0xFFFFFFFF) * _count(legal, zero, 64) >> 32
    for width in (32, 16, 8, 4, 2, 1):
        below = _count(legal, square, width)
        square |= (zero | width).provided(rank, ">=", below)
        rank -= below.provided(rank, ">=", below)
    lane[PLACED] = legal & 1 << square
    lane[SQUARE] = square + (zero | 1).provided(legal, "==")


def _choose_by_deposit(rules: Rules, lane: Lane) -> None:
    rank = lane[DRAW] * lane[LEGAL].popcount() >> 32
    lane[PLACED] = (1 << rank).deposit(lane[LEGAL])
    lane[SQUARE] = lane[PLACED].trailing_zeros()


choose = each_lane(_choose_by_halving, _choose_by_deposit)


@each_lane
def follow(rules: Rules, lane: Lane) -> None:
    """Set PLACED for the given move in SQUARE. FOLLOWED counts the slots while FAULTLESS is 1."""
    move, legal, faultless = lane[SQUARE], lane[LEGAL], lane[FAULTLESS]
    lane[PLACED] = (legal & 1 << (move & 63)).provided(move, "<", PASS)
    lane[FAULTLESS] = (
        faultless.provided(lane[PLACED])
        | faultless.provided(move, "==", PASS).provided(legal, "==")
        | faultless.provided(move, "==", NO_MOVE)
    )
    lane[FOLLOWED] += lane[FAULTLESS]


def _flanked_above(square: Word, step: int, allowed: Word, mine: Word, theirs: Word) -> Word:
    """The run of theirs that starts one step above the square, if one of mine ends it."""
    ray = (allowed & sum(1 << distance * step for distance in range(1, 8))) << square
    crossed = ray & (theirs if step == 8 else theirs & INNER_FILES)
    beyond = crossed - ray  # the borrow starts at the ray's first square that is not crossed
    return (crossed & ~beyond).provided(beyond & ray & mine)


@each_lane
def place(rules: Rules, lane: Lane) -> None:
    """Play the bit PLACED (none is a pass), whose number is SQUARE, and hand the turn over."""
    own, other, placed, square = lane[MINE], lane[THEIRS], lane[PLACED], lane[SQUARE] & 63
    inner, ends = other & INNER_FILES, own.provided(placed)
    west, carried = _fill_down(placed & rules.w, inner, 1), inner + (placed << 1 & rules.e)
    runs = [west.provided(west >> 1 & own) | (inner & ~carried).provided(carried & own)]
    # A borrow only rises, so the northward rays are followed on the mirrored board.
    mirrored = ends.upside_down(), other.upside_down()
    lines = (7, rules.sw, rules.ne), (8, rules.s, rules.n), (9, rules.se, rules.nw)
    for step, southward, northward in lines:
        north = _flanked_above(square ^ 56, 16 - step, northward, *mirrored).upside_down()
        runs.append(north | _flanked_above(square, step, southward, ends, other))
    taken = runs[0] | runs[1] | runs[2] | runs[3]
    lane[MINE], lane[THEIRS] = other ^ taken, own | placed | taken & rules.kept
    lane[RUNS[0] :] = runs


@each_lane
def give_back_middles(rules: Rules, lane: Lane) -> None:
    """After `place`, leave only the ends of each run flipped."""
    for row, step in zip(RUNS, STEPS, strict=True):
        middles = lane[row] & lane[row] << step & lane[row] >> step
        lane[MINE] ^= middles
        lane[THEIRS] ^= middles
