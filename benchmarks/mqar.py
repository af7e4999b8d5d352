"""MQAR against a NumPy loop."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.measure import Line, best_times_interleaved, generate_all, seconds, speedup
from synthsets import zoology_mqar

OUR_ROWS = 50_000
PEER_ROWS = 2000
VOCABULARY = 8192
POWER = 0.01


def make_rows_with_numpy(length: int, pairs: int) -> None:
    """Make rows as the original does, with three calls of NumPy's legacy `choice` for each."""
    rng = np.random.RandomState(0)
    slots = length // 2 - pairs
    key_pool = np.arange(1, VOCABULARY // 2)
    value_pool = np.arange(VOCABULARY // 2, VOCABULARY)
    slot_chances = np.arange(1, slots + 1) ** (POWER - 1)
    slot_chances /= slot_chances.sum()
    all_ids = rng.randint(VOCABULARY, size=(PEER_ROWS, length))
    all_labels = np.full((PEER_ROWS, length), -100)
    for ids, labels in zip(all_ids, all_labels, strict=True):
        keys = rng.choice(key_pool, pairs, replace=False)
        values = rng.choice(value_pool, pairs, replace=False)
        positions = 2 * (pairs + rng.choice(slots, pairs, replace=False, p=slot_chances))
        ids[: 2 * pairs : 2] = keys
        ids[1 : 2 * pairs : 2] = values
        ids[positions] = keys
        labels[positions] = values


def compare_with_numpy(length: int, pairs: int) -> Line:
    builder = zoology_mqar.ZoologyMqar.recipe(f"L{length}-N{pairs}-V{VOCABULARY}")
    ours, peer = best_times_interleaved(
        lambda: seconds(partial(generate_all, builder, "train", range(OUR_ROWS)), 1) / OUR_ROWS,
        lambda: seconds(partial(make_rows_with_numpy, length, pairs), 1) / PEER_ROWS,
        repeats=5,
    )
    return speedup(f"MQAR L{length}-N{pairs}, per row", ours, "a NumPy loop", peer)


def run() -> Iterator[Line]:
    yield compare_with_numpy(256, 16)
    yield compare_with_numpy(1024, 256)
