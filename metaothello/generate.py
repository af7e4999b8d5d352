"""Game i of a variant's split, from a counter-based stream."""

import numpy as np

from synthsets.arrays import Array
from synthsets.metaothello import engine
from synthsets.metaothello.variants import VARIANTS
from synthsets.seeds import derive


def generate_games(variant: str, split: str, seed: int, games: Array) -> Array:
    stream = np.array(divmod(derive("metaothello-v1", variant, split, seed), 2**64), np.uint64)
    return engine.play(VARIANTS[variant].rules, VARIANTS[variant].token_of_move, stream, games)
