"""The legal moves as a script would guess them, from a board on which no disc ever changes."""

from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.metaothello import engine
from synthsets.metaothello.lanes import new_state
from synthsets.metaothello.variants import BLACK, NO_MOVE, PASS, Legality, Variant

TOUCHING = Variant(legality=Legality.TOUCHES_OWN_DISC)
BIT_OF_MOVE = np.array([(move < PASS) << move for move in range(NO_MOVE + 1)], np.uint64)


class Guesses(NamedTuple):
    """Bitboards (games, slots), each for the position before its slot."""

    by_the_rule: Array
    empty: Array
    beside_a_disc: Array
    beside_the_opponent: Array


def _options(variant: Variant, mine: Array, theirs: Array) -> Array:
    options = np.empty(mine.size, np.uint64)
    engine.moves_on(variant.rules, mine.ravel(), theirs.ravel(), new_state(), options)
    return options.reshape(mine.shape)


def guessed_options(moves: Array, turns: Array, variant: Variant) -> Guesses:
    """`turns` holds the player of each of the (games, slots) `moves`."""
    black, white = (np.full(moves.shape, side) for side in variant.rules[:2])
    by_black = turns == BLACK
    for slot, placed in enumerate(BIT_OF_MOVE[moves].T[:-1]):
        for side, own in ((black, by_black[:, slot]), (white, ~by_black[:, slot])):
            side[:, slot + 1] = np.where(own, side[:, slot] | placed, side[:, slot] & ~placed)
    mine, theirs = np.where(by_black, black, white), np.where(by_black, white, black)
    return Guesses(
        _options(variant, mine, theirs),
        ~(mine | theirs),
        _options(TOUCHING, mine | theirs, np.zeros_like(mine)),
        _options(TOUCHING, theirs, mine),
    )
