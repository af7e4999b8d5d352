"""Generates any game of a split from its number, with a counter-based random stream."""

from functools import lru_cache

import numpy as np

from synthsets.arrays import Array
from synthsets.metaothello import engine
from synthsets.metaothello.lanes import new_state
from synthsets.metaothello.variants import PASS, SLOTS, Variant
from synthsets.seeds import derive

TRIAL_GAMES = 16_384
# A variant is refused if a full game takes more attempts than this on average.
MAX_MEAN_ATTEMPTS = 256

StreamKey = tuple[np.uint64, np.uint64]


@lru_cache(maxsize=256)
def _stream_key(name: str, split: str, seed: int) -> StreamKey:
    high, low = divmod(derive("metaothello-v1", name, split, seed), 2**64)
    return np.uint64(high), np.uint64(low)


def _play(variant: Variant, key: StreamKey, attempt: int, games: Array) -> tuple[Array, Array]:
    """Return the games' tokens, and the rows of the games that ended early."""
    seqs = np.empty((len(games), SLOTS), np.int32)
    buffer = games.astype(np.uint64)  # The kernel reads the numbers here, and writes the rows.
    short_games = engine.play(
        variant.rules, variant.token_of_move, key, attempt, buffer, new_state(), seqs
    )
    return seqs, buffer[:short_games]


def generate_games(name: str, variant: Variant, split: str, seed: int, games: Array) -> Array:
    """Return the numbered games as int32 tokens (games, 60). The name picks the random stream."""
    key = _stream_key(name, split, seed)
    attempt = 0
    seqs, short_rows = _play(variant, key, attempt, games)
    while variant.writes_passes and len(short_rows):
        attempt += 1
        retried, still_short = _play(variant, key, attempt, games[short_rows])
        seqs[short_rows] = retried
        short_rows = short_rows[still_short]
    return seqs


def require_playable(name: str, variant: Variant) -> None:
    """Refuse rules under which `generate_games` might retry a short game without end."""
    seqs, short_rows = _play(variant, _stream_key("trial", "", 0), 0, np.arange(TRIAL_GAMES))
    full_games = TRIAL_GAMES - len(short_rows)
    if (seqs == variant.token_of_move[PASS]).all():
        raise ValueError(f"the variant {name} has no legal move from its start, for either player")
    if variant.writes_passes and full_games * MAX_MEAN_ATTEMPTS < TRIAL_GAMES:
        raise ValueError(
            f"the variant {name} cannot fill a game: {full_games} of {TRIAL_GAMES:,} trial games "
            f"reached slot {SLOTS}, and 1 in {MAX_MEAN_ATTEMPTS} must; change its rules, or "
            "keep short games with writes_passes=False"
        )
