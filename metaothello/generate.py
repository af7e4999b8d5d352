"""Game i of a variant's split, from a counter-based stream."""

from functools import lru_cache

import numpy as np

from synthsets.arrays import Array
from synthsets.metaothello import engine
from synthsets.metaothello.lanes import new_state
from synthsets.metaothello.variants import PASS, SLOTS, Variant, variant_named
from synthsets.seeds import derive

TRIAL_GAMES, DRAWS_PER_GAME_ALLOWED = 16_384, 256

Stream = tuple[np.uint64, np.uint64]


@lru_cache(maxsize=256)
def _stream(name: str, split: str, seed: int) -> Stream:
    high, low = divmod(derive("metaothello-v1", name, split, seed), 2**64)
    return np.uint64(high), np.uint64(low)


def _draw(variant: Variant, stream: Stream, attempt: int, games: Array) -> tuple[Array, Array]:
    """The games' tokens, and the rows of those that ended early."""
    seqs, rows = np.empty((len(games), SLOTS), np.int32), games.astype(np.uint64)
    tokens = variant.token_of_move
    ended = engine.play(variant.rules, tokens, stream, attempt, rows, new_state(), seqs)
    return seqs, rows[:ended]


def generate_games(
    variant: str, split: str, seed: int, games: Array, rules: Variant | None = None
) -> Array:
    """int32 (games, 60). The name picks the stream, and the rules too unless they are given."""
    rules, stream = rules or variant_named(variant), _stream(variant, split, seed)
    seqs, pending = _draw(rules, stream, 0, games)
    attempt = 0
    while rules.writes_passes and len(pending):
        attempt += 1
        seqs[pending], again = _draw(rules, stream, attempt, games[pending])
        pending = pending[again]
    return seqs


def require_playable(name: str, variant: Variant) -> None:
    """Refuse rules under which drawing a game again and again might never fill it."""
    seqs, ended = _draw(variant, _stream("trial", "", 0), 0, np.arange(TRIAL_GAMES))
    filled = TRIAL_GAMES - len(ended)
    if (seqs == variant.token_of_move[PASS]).all():
        raise ValueError(f"the variant {name} has no legal move from its start, for either player")
    if variant.writes_passes and filled * DRAWS_PER_GAME_ALLOWED < TRIAL_GAMES:
        raise ValueError(
            f"the variant {name} cannot fill a game: {filled} of {TRIAL_GAMES:,} trial games "
            f"reached slot {SLOTS}, and 1 in {DRAWS_PER_GAME_ALLOWED} must; change its rules, or "
            "keep short games with writes_passes=False"
        )
