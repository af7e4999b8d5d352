"""Baselines that guess the legal moves from a board on which no disc is ever flipped or removed."""

from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.metaothello import engine
from synthsets.metaothello.lanes import new_state
from synthsets.metaothello.variants import BLACK, PASS, Legality, Variant

TOUCHING = Variant(legality=Legality.TOUCHES_OWN_DISC)
# The bitboard of each move. The last two are a pass and padding, which place no disc.
BIT_OF_MOVE = np.array([*(1 << square for square in range(PASS)), 0, 0], np.uint64)


class Guesses(NamedTuple):
    """Each baseline's guess before each slot, as bitboards of the shape (games, slots)."""

    by_the_rule: Array
    empty: Array
    beside_a_disc: Array
    beside_the_opponent: Array


def _legal_squares(variant: Variant, mine: Array, theirs: Array) -> Array:
    legal = np.empty(mine.size, np.uint64)
    engine.find_legal_squares(variant.rules, mine.ravel(), theirs.ravel(), new_state(), legal)
    return legal.reshape(mine.shape)


def _unflipped_discs(start: np.uint64, placed: Array, is_own_move: Array) -> Array:
    """Return one player's discs before each slot. A square belongs to whoever played it last."""
    discs = np.full(placed.shape, start)
    for slot in range(placed.shape[1] - 1):
        gained = discs[:, slot] | placed[:, slot]
        lost = discs[:, slot] & ~placed[:, slot]
        discs[:, slot + 1] = np.where(is_own_move[:, slot], gained, lost)
    return discs


def guess_legal_squares(moves: Array, turns: Array, variant: Variant) -> Guesses:
    """Run every baseline. `moves` has the shape (games, slots), and `turns` says who made each."""
    placed = BIT_OF_MOVE[moves]
    black_to_move = turns == BLACK
    black = _unflipped_discs(variant.rules.black, placed, black_to_move)
    white = _unflipped_discs(variant.rules.white, placed, ~black_to_move)
    mine = np.where(black_to_move, black, white)
    theirs = np.where(black_to_move, white, black)
    return Guesses(
        by_the_rule=_legal_squares(variant, mine, theirs),
        empty=~(mine | theirs),
        beside_a_disc=_legal_squares(TOUCHING, mine | theirs, np.zeros_like(mine)),
        beside_the_opponent=_legal_squares(TOUCHING, theirs, mine),
    )
