"""The state-tracking tasks against plain Python, at length, and through a DataLoader."""

import random
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

import synthsets
from benchmarks import batches
from benchmarks.measure import (
    Line,
    best_times_interleaved,
    generate_all,
    seconds,
    slowdown,
    speedup,
)
from synthsets.kit import Collator
from synthsets.state_tracking import StateTracking

# The peer is the tests' reference implementation, with Python's own random numbers.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from reference_impl.state_tracking import draw_row

OUR_ROWS = 50_000
PEER_ROWS = 500
TOKENS = 2**23
CONFIGS = [
    *(
        f"{task}-L{span}"
        for task in ("parity", "arithmetic", "brackets")
        for span in ("3-40", "40-256")
    ),
    "S3-L128",
    "S5-L128",
    "A4xZ5-L20",
]
# Each task's config for a given length, and its greatest length.
LIMITS = {
    "parity-L{0}-{0}": 2**20,
    "arithmetic-L{0}-{0}": 2**20,
    "brackets-L{0}-{0}": 4096,
    "S5-L{0}": 2**20,
}


def our_seconds_per_row(config: str, rows: int) -> float:
    builder = StateTracking.recipe(config)
    return seconds(partial(generate_all, builder, "train", range(rows)), 1) / rows


def compare_with_python(config: str) -> Line:
    below = random.Random(0).randrange

    def make_rows() -> None:
        for _ in range(PEER_ROWS):
            draw_row(config, below, below)

    ours, peer = best_times_interleaved(
        partial(our_seconds_per_row, config, OUR_ROWS),
        lambda: seconds(make_rows, 1) / PEER_ROWS,
        repeats=9,
    )
    return speedup(f"`{config}`, per row", ours, "plain Python", peer)


def compare_lengths(template: str, longest: int) -> Line:
    def seconds_per_1000_tokens(length: int) -> float:
        return 1000 * our_seconds_per_row(template.format(length), TOKENS // length) / length

    timers = [partial(seconds_per_1000_tokens, length) for length in (longest, 256)]
    long, short = best_times_interleaved(*timers, repeats=5)
    return slowdown(f"`{template.format(longest)}`, per 1,000 tokens", long, "at L256", short)


def run() -> Iterator[Line]:
    yield from map(compare_with_python, CONFIGS)
    yield from map(compare_lengths, LIMITS, LIMITS.values())
    torch.set_num_threads(1)
    for config in ("S5-L128", "parity-L3-40", "arithmetic-L3-40", "brackets-L3-40"):
        sequences = synthsets.sequences("state_tracking", config, "train")
        yield from batches.compare(f"`{config}`", sequences, Collator("pt"), sizes=[64])
