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
    duration,
    generate_all,
    in_turn,
    memory_growth,
    seconds,
    speedup,
)
from synthsets._core.sizes import pieces
from synthsets.arrays import dense
from synthsets.metaothello import VARIANTS, MetaOthello, legal_moves

GAMES = 1_000_000
READ_STORE = """
import xarray
seqs = xarray.open_zarr("synthsets://metaothello/train_classic_20M.zarr", chunks=None).seqs
for start in range(0, ROWS, 100_000): seqs[start : start + 100_000].to_numpy()
"""


def pgx_seconds_per_game() -> float:
    """Random play, compiled whole and batched, at the best of three batch sizes, on one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # JAX's threads inherit this
    import jax
    import pgx

    env = pgx.make("othello")

    def step(state: Any, key: Any) -> tuple[Any, Any]:
        action = jax.random.categorical(key, jax.numpy.log(state.legal_action_mask))
        return env.step(state, action), action

    @jax.jit
    @jax.vmap
    def play(key: Any) -> Any:
        return jax.lax.scan(step, env.init(key), jax.random.split(key, 60))[1]

    def per_game(batch: int) -> float:
        keys = jax.random.split(jax.random.key(0), batch)
        return seconds(lambda: play(keys).block_until_ready(), 4) / batch

    best = min(map(per_game, (64, 512, 4096)))
    os.sched_setaffinity(0, cores)
    return best


def seconds_per_game(config: str, games: int, threads: int = 1) -> float:
    work = partial(generate_all, MetaOthello.recipe(config), "train")
    with ThreadPoolExecutor(threads) as pool:
        return seconds(lambda: list(pool.map(work, pieces(range(games), games // 10))), 5) / games


def run() -> Iterator[Line]:
    pgx = pgx_seconds_per_game()
    for variant in (*VARIANTS, "othello_gpt"):
        ours = seconds_per_game(variant, GAMES)
        yield speedup(f"`{variant}`, per game", ours, "pgx (Classic)", pgx)
    one, two = in_turn(*(partial(seconds_per_game, "classic", GAMES, n) for n in (1, 2)), repeats=4)
    yield speedup("`classic` on two threads, per game", two, "one thread", one)
    ours = seconds_per_game("classic-boards", 100_000)
    yield speedup("`classic-boards`, per game", ours, "pgx, moves alone", pgx)
    seqs = dense(synthsets.generate("metaothello", "classic", "train", range(5000))["seqs"], 60)
    ours = seconds(lambda: legal_moves(seqs, "classic")) / len(seqs)
    yield speedup("`legal_moves`, per game", ours, "pgx, moves alone", pgx)

    store = xarray.open_zarr("synthsets://metaothello/train_classic_20M.zarr", chunks=None)
    store.isel(game=0).load()
    games = [*random.Random(0).sample(range(20_000_000), 49), 19_999_999]
    slowest = max(seconds(store.isel(game=game).load, 1) for game in games)
    yield Line("one virtual game with boards, slowest of 50", duration(slowest))
    yield memory_growth("peak memory, reading 20 million virtual games", READ_STORE, 2_000_000)
