"""MAD against plain Python, its cost as L and V grow, and its batches against stored rows."""

import random
from collections.abc import Callable, Iterator
from functools import partial

import torch
from reference_impl import mad as reference_impl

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
from synthsets.mad import Mad
from synthsets.mad.tasks import BASE_CONFIGS

OUR_TOKENS = 2**22
PEER_ROWS = 500
REPEATS = 7


class PythonDraws(random.Random):
    """Gives the reference implementation Python's own generator, which is faster than its own."""

    below = random.Random.randrange
    distinct = random.Random.sample

    def two(self, first_count: int, second_count: int) -> tuple[int, int]:
        return self.randrange(first_count), self.randrange(second_count)

    def many(self, count: int, size: int) -> list[int]:
        return self.choices(range(count), k=size)


DRAWS = PythonDraws(0)
PLAIN_PYTHON = {
    "recall": partial(reference_impl.recall, DRAWS, 128, 16, False),
    "noisy": partial(reference_impl.recall, DRAWS, 128, 32, False, 20, 16),
    "fuzzy": partial(reference_impl.fuzzy, DRAWS, 128, 16, False, False),
    "copy": partial(reference_impl.copy, DRAWS, 256, 16, 16),
    "compress": partial(reference_impl.compress, DRAWS, 32, 16),
    "memorize": partial(reference_impl.memorize, DRAWS, 32, 256, reference_impl.memorize_map(256)),
}


def our_timer(config: str) -> Callable[[], float]:
    """Return a timer that makes test rows as Arrow tables, and gives the time for one row."""
    builder = Mad.recipe(config, rows={"test": OUR_TOKENS})
    rows = range(OUR_TOKENS // builder.config.task.length)
    return lambda: seconds(partial(generate_all, builder, "test", rows), 1) / len(rows)


def compare_with_python(task: str) -> Line:
    def make_rows() -> None:
        for _ in range(PEER_ROWS):
            PLAIN_PYTHON[task]()

    ours, peer = best_times_interleaved(
        our_timer(BASE_CONFIGS[task]), lambda: seconds(make_rows, 1) / PEER_ROWS, repeats=REPEATS
    )
    return speedup(f"`{BASE_CONFIGS[task]}`, per row", ours, "plain Python", peer)


def growth(task: str) -> Iterator[Line]:
    """Compare the time for a token at the largest L, and at the largest V, with that at L1024."""
    _, _, vocabulary, *ending = BASE_CONFIGS[task].split("-")
    usual, longest, widest = (
        "-".join([task, *sizes, *ending])
        for sizes in (("L1024", vocabulary), ("L1048576", vocabulary), ("L1024", "V1048576"))
    )
    times = best_times_interleaved(*map(our_timer, (usual, longest, widest)), repeats=REPEATS)
    yield slowdown(f"`{longest}`, per 1,024 tokens", times[1] / 1024, f"`{usual}`", times[0])
    yield slowdown(f"`{widest}`, per row", times[2], f"`{usual}`", times[0])


def run() -> Iterator[Line]:
    for task in BASE_CONFIGS:
        yield compare_with_python(task)
    for task in BASE_CONFIGS:
        yield from growth(task)
    torch.set_num_threads(1)
    for task, config in BASE_CONFIGS.items():
        if task == "compress":  # which has no sequences
            yield from batches.compare(
                f"`{config}`", synthsets.view("mad", config, rows=10**6), None, sizes=[64]
            )
        else:
            sequences = synthsets.sequences("mad", config, "train", rows=10**6)
            yield from batches.compare(f"`{config}`", sequences, Collator("pt"), sizes=[64])
