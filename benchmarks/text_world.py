import random
from collections.abc import Iterator

import synthsets
from benchmarks.measure import Line, duration, in_turn, memory_growth, seconds, slowdown, speedup
from synthsets.cogito_text_world import vocabulary

CORPUS = "cogito_text_world"
ONE_ROW = f"synthsets.view({CORPUS!r}, f'id-seq{{ROWS}}', 'test')[3]"


def plain_rows(count: int) -> None:
    ids = range(len(vocabulary()))
    for _ in range(count):
        [random.choice(ids) for _ in range(4096)]


def per_row(view: synthsets.View, count: int, size: int = 64) -> float:
    return seconds(lambda: [0 for _ in view[:count].batch(size)], 1) / count


def run() -> Iterator[Line]:
    view = synthsets.view(CORPUS, "train-seq4096", "train").shuffle(0)
    ids, whole, peer = in_turn(
        lambda: per_row(view.select_columns("input_ids"), 6400),
        lambda: per_row(view, 1280),
        lambda: seconds(lambda: plain_rows(100), 1) / 100,
        repeats=5,
    )
    plain = "a `random.choice` for each token"
    yield speedup("`train-seq4096`, shuffled batches of 64: ids, per row", ids, plain, peer)
    yield speedup("all its columns", whole, "the same", peer)
    table = view[:640].to_table()
    checked = seconds(lambda: view.builder.validate(table)) / len(table)
    yield Line("validating one of those rows", duration(checked))
    long, short = (synthsets.view(CORPUS, f"id-seq{at}", "test") for at in (2**20, 2**16))
    ours, peer = in_turn(
        lambda: per_row(long, 7, 1), lambda: 16 * per_row(short, 112, 1), repeats=5
    )
    yield slowdown("a row of 1,048,576 tokens", ours, "16 of 65,536", peer)
    yield memory_growth("peak memory, with a row of 1,048,570", ONE_ROW, 104_857)
