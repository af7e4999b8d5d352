"""Times the text world's rows against plain Python, and at a million tokens."""

import random
from collections.abc import Iterator

import synthsets
from benchmarks.measure import (
    Line,
    best_times_interleaved,
    duration,
    memory_growth,
    seconds,
    slowdown,
    speedup,
)
from synthsets.cogito_text_world import vocabulary

CORPUS = "cogito_text_world"
# `memory_growth` sets ROWS, which here is the length of the one row.
MAKE_ONE_ROW = f"synthsets.view({CORPUS!r}, f'id-seq{{ROWS}}', 'test')[3]"


def plain_python_seconds_per_row(rows: int) -> float:
    def make_rows() -> None:
        ids = range(len(vocabulary()))
        for _ in range(rows):
            [random.choice(ids) for _ in range(4096)]

    return seconds(make_rows, 1) / rows


def seconds_per_row(view: synthsets.View, rows: int, batch_size: int = 64) -> float:
    def read_batches() -> None:
        for _ in view[:rows].batch(batch_size):
            pass

    return seconds(read_batches, 1) / rows


def run() -> Iterator[Line]:
    view = synthsets.view(CORPUS, "train-seq4096", "train").shuffle(0)
    ids_only, all_columns, plain_python = best_times_interleaved(
        lambda: seconds_per_row(view.select_columns("input_ids"), 6400),
        lambda: seconds_per_row(view, 1280),
        lambda: plain_python_seconds_per_row(100),
        repeats=5,
    )
    yield speedup(
        "`train-seq4096`, shuffled batches of 64: ids, per row",
        ids_only,
        "a `random.choice` for each token",
        plain_python,
    )
    yield speedup("all its columns", all_columns, "the same", plain_python)

    table = view[:640].to_table()
    validating = seconds(lambda: view.source.builder.validate(table)) / len(table)
    yield Line("validating one of those rows", duration(validating))

    long_rows = synthsets.view(CORPUS, f"id-seq{2**20}", "test")
    short_rows = synthsets.view(CORPUS, f"id-seq{2**16}", "test")
    one_long, sixteen_short = best_times_interleaved(
        lambda: seconds_per_row(long_rows, 7, batch_size=1),
        lambda: 16 * seconds_per_row(short_rows, 16 * 7, batch_size=1),
        repeats=5,
    )
    yield slowdown("a row of 1,048,576 tokens", one_long, "16 of 65,536", sixteen_short)
    yield memory_growth("peak memory, with a row of 1,048,570", MAKE_ONE_ROW, 104_857)
