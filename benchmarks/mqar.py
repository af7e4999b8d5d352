"""MQAR against a NumPy loop."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.measure import Line, generate_all, in_turn, seconds, speedup
from synthsets import zoology_mqar

SAMPLE, ROWS = 2000, 50_000


def numpy_rows(length: int, pairs: int, size: int = 8192) -> None:
    """With the original's draws: three calls of the legacy `choice` for each row."""
    random, slots = np.random.RandomState(0), length // 2 - pairs
    keys, values = np.arange(1, size // 2), np.arange(size // 2, size)
    chances = np.arange(1, slots + 1) ** -0.99
    chances /= chances.sum()
    ids, labels = random.randint(size, size=(SAMPLE, length)), np.full((SAMPLE, length), -100)
    for row, answers in zip(ids, labels, strict=True):
        row[: 2 * pairs : 2] = asked = random.choice(keys, pairs, replace=False)
        row[1 : 2 * pairs : 2] = given = random.choice(values, pairs, replace=False)
        places = 2 * (pairs + random.choice(slots, pairs, replace=False, p=chances))
        row[places], answers[places] = asked, given


def against_numpy(length: int, pairs: int) -> Line:
    builder = zoology_mqar.ZoologyMqar.recipe(f"L{length}-N{pairs}-V8192")
    ours, peer = in_turn(
        lambda: seconds(partial(generate_all, builder, "train", range(ROWS)), 1) / ROWS,
        lambda: seconds(partial(numpy_rows, length, pairs), 1) / SAMPLE,
        repeats=5,
    )
    return speedup(f"MQAR L{length}-N{pairs}, per row", ours, "a NumPy loop", peer)


def run() -> Iterator[Line]:
    yield against_numpy(256, 16)
    yield against_numpy(1024, 256)
