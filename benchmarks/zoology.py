"""Multi-hop recall against plain Python, and the cost of each way to load it."""

from collections.abc import Iterator
from functools import partial

import datasets
from reference_impl import zoology as reference

import synthsets
from benchmarks.measure import (
    Line,
    best_times_interleaved,
    duration,
    in_new_process,
    memory_growth,
    seconds,
    seconds_in_new_folder,
    speedup,
)
from synthsets.zoology_multihop import ZoologyMultihop

CORPUS = "zoology_multihop"
TRAIN_ROWS = 1_000_000
OUR_ROWS = 100_000
PEER_ROWS = 5000
READ_A_STREAM = """
stream = synthsets.load("zoology_multihop", split="train", streaming=True, rows=ROWS)
for batch in stream.with_format("arrow").iter(1000):
    pass
"""
TIME_THE_FIRST_ROW = """
import importlib.util, synthsets.zoology_multihop
if importlib.util.find_spec("torch"):
    import torch  # Otherwise `datasets` imports it on opening a stream, which would be timed.
start = time.perf_counter()
next(iter({stream}))
print(time.perf_counter() - start)
"""


def reference_rows(edges: int, hops: int) -> Iterator[dict[str, object]]:
    for index in range(PEER_ROWS):
        yield reference.make_row(edges, hops, vocabulary=4096, split="train", seed=42, index=index)


def compare_with_python(edges: int, hops: int) -> Iterator[Line]:
    config = f"N{edges}-H{hops}-V4096"
    peer_rows = partial(reference_rows, edges, hops)
    ours = seconds(lambda: synthsets.generate(CORPUS, config, "train", range(OUR_ROWS))) / OUR_ROWS
    peer = seconds(lambda: sum(1 for _ in peer_rows())) / PEER_ROWS
    yield speedup(f"`generate` {config}, per row", ours, "plain Python", peer)

    features = datasets.Features.from_arrow_schema(ZoologyMultihop.recipe(config).schema)
    ours = seconds_in_new_folder(
        lambda cache: synthsets.load(CORPUS, config, split="train", num_proc=2, cache_dir=cache)
    )
    peer = seconds_in_new_folder(
        lambda cache: datasets.Dataset.from_generator(peer_rows, features, cache)
    )
    measure = f"`load(num_proc=2)` {config} train, per row"
    yield speedup(measure, ours / TRAIN_ROWS, "`from_generator`", peer / PEER_ROWS)


def run() -> Iterator[Line]:
    yield from compare_with_python(edges=32, hops=4)
    yield from compare_with_python(edges=8, hops=1)
    yield from compare_with_python(edges=128, hops=8)

    view = synthsets.view(CORPUS, None, "train")
    first, last = best_times_interleaved(
        lambda: seconds(lambda: view[0]), lambda: seconds(lambda: view[999_999]), repeats=300
    )
    yield speedup("`view[999_999]`", last, "`view[0]`", first)

    folder = synthsets.path(CORPUS)
    elapsed = seconds_in_new_folder(lambda cache: datasets.load_dataset(folder, cache_dir=cache), 2)
    yield Line("cached `datasets.load_dataset`, N32-H4, all splits", duration(elapsed))

    for function, source in (("synthsets.load", CORPUS), ("datasets.load_dataset", folder)):
        stream = f"{function}({source!r}, split='train', streaming=True)"
        code = TIME_THE_FIRST_ROW.format(stream=stream)
        elapsed = min(float(in_new_process(code)[0]) for _ in range(3))
        yield Line(f"first streamed row after imports, `{function}`", duration(elapsed))
    yield memory_growth("peak memory, streaming 10 million rows", READ_A_STREAM, 1_000_000)
