"""Times Othello's games against pgx, and reads from a virtual Zarr store."""

import os
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import xarray

import synthsets
from benchmarks.measure import (
    Line,
    best_times_interleaved,
    duration,
    generate_all,
    memory_growth,
    seconds,
    speedup,
)
from synthsets._core.sizes import split_by_rows
from synthsets.arrays import dense
from synthsets.metaothello import SLOTS, VARIANTS, MetaOthello, legal_moves

GAMES = 1_000_000
STORE_URL = "synthsets://metaothello/train_classic_20M.zarr"
STORE_GAMES = 20_000_000
READ_STORE = f"""
import xarray
seqs = xarray.open_zarr({STORE_URL!r}, chunks=None).seqs
for start in range(0, ROWS, 100_000):
    seqs[start : start + 100_000].to_numpy()
"""


def pgx_seconds_per_game() -> float:
    """Time pgx's random play on one core, compiled and batched, at the best of three sizes."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # JAX's threads inherit this.
    import jax
    import pgx

    env = pgx.make("othello")

    def step(state: Any, key: Any) -> tuple[Any, Any]:
        action = jax.random.categorical(key, jax.numpy.log(state.legal_action_mask))
        return env.step(state, action), action

    @jax.jit
    @jax.vmap
    def play(key: Any) -> Any:
        _, actions = jax.lax.scan(step, env.init(key), jax.random.split(key, SLOTS))
        return actions

    def per_game(batch: int) -> float:
        keys = jax.random.split(jax.random.key(0), batch)
        return seconds(lambda: play(keys).block_until_ready(), 4) / batch

    best = min(map(per_game, (64, 512, 4096)))
    os.sched_setaffinity(0, cores)
    return best


def seconds_per_game(config: str, games: int, threads: int = 1) -> float:
    generate = partial(generate_all, MetaOthello.recipe(config), "train")
    with ThreadPoolExecutor(threads) as pool:

        def generate_in_ten_parts() -> None:
            list(pool.map(generate, split_by_rows(range(games), games // 10)))

        return seconds(generate_in_ten_parts, 5) / games


def run() -> Iterator[Line]:
    pgx = pgx_seconds_per_game()
    for variant in (*VARIANTS, "othello_gpt"):
        ours = seconds_per_game(variant, GAMES)
        yield speedup(f"`{variant}`, per game", ours, "pgx (Classic)", pgx)

    one_thread, two_threads = best_times_interleaved(
        lambda: seconds_per_game("classic", GAMES, threads=1),
        lambda: seconds_per_game("classic", GAMES, threads=2),
        repeats=4,
    )
    yield speedup("`classic` on two threads, per game", two_threads, "one thread", one_thread)

    ours = seconds_per_game("classic-boards", 100_000)
    yield speedup("`classic-boards`, per game", ours, "pgx, moves alone", pgx)
    seqs = dense(synthsets.generate("metaothello", "classic", "train", range(5000))["seqs"], SLOTS)
    ours = seconds(lambda: legal_moves(seqs, "classic")) / len(seqs)
    yield speedup("`legal_moves`, per game", ours, "pgx, moves alone", pgx)

    store = xarray.open_zarr(STORE_URL, chunks=None)
    store.isel(game=0).load()  # Warm up.
    games = [*random.Random(0).sample(range(STORE_GAMES), 49), STORE_GAMES - 1]
    slowest = max(seconds(store.isel(game=game).load, 1) for game in games)
    yield Line("one virtual game with boards, slowest of 50", duration(slowest))
    measure = "peak memory, reading 20 million virtual games"
    yield memory_growth(measure, READ_STORE, STORE_GAMES // 10)
