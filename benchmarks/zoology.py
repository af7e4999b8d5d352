from collections.abc import Iterator
from functools import partial

import datasets
from reference_impl import zoology as plain

import synthsets
from benchmarks.measure import (
    Line,
    duration,
    in_new_process,
    in_turn,
    memory_growth,
    seconds,
    seconds_in_new_folder,
    speedup,
)
from synthsets.zoology_multihop import ZoologyMultihop

CORPUS, SAMPLE = "zoology_multihop", 5000
STREAM = """
stream = synthsets.load("zoology_multihop", split="train", streaming=True, rows=ROWS)
for batch in stream.with_format("arrow").iter(1000): pass
"""
FIRST_ROW = """
import importlib.util, synthsets.zoology_multihop
if importlib.util.find_spec("torch"): import torch  # or `datasets` does, on opening a stream
start = time.perf_counter()
next(iter({}))
print(time.perf_counter() - start)
"""


def plain_rows(edges: int, hops: int) -> Iterator[dict[str, object]]:
    for index in range(SAMPLE):
        yield plain.row(edges, hops, 4096, "train", 42, index)


def compare(edges: int, hops: int) -> Iterator[Line]:
    config, rows = f"N{edges}-H{hops}-V4096", partial(plain_rows, edges, hops)
    ours = seconds(lambda: synthsets.generate(CORPUS, config, "train", range(100_000))) / 100_000
    peer = seconds(lambda: sum(1 for _ in rows())) / SAMPLE
    yield speedup(f"`generate` {config}, per row", ours, "plain Python", peer)

    features = datasets.Features.from_arrow_schema(ZoologyMultihop.recipe(config).schema)
    ours = seconds_in_new_folder(
        lambda cache: synthsets.load(CORPUS, config, split="train", num_proc=2, cache_dir=cache)
    )
    peer = seconds_in_new_folder(
        lambda cache: datasets.Dataset.from_generator(rows, features, cache)
    )
    measure = f"`load(num_proc=2)` {config} train, per row"
    yield speedup(measure, ours / 1_000_000, "`from_generator`", peer / SAMPLE)


def run() -> Iterator[Line]:
    yield from compare(32, 4)
    yield from compare(8, 1)
    yield from compare(128, 8)
    view = synthsets.view(CORPUS, None, "train")
    first, last = in_turn(
        lambda: seconds(lambda: view[0]), lambda: seconds(lambda: view[999_999]), repeats=300
    )
    yield speedup("`view[999_999]`", last, "`view[0]`", first)
    folder = synthsets.path(CORPUS)
    stock = seconds_in_new_folder(lambda cache: datasets.load_dataset(folder, cache_dir=cache), 2)
    yield Line("stock cached `load_dataset`, N32-H4, all splits", duration(stock))
    for route, stream in (
        ("`synthsets.load`", f"synthsets.load({CORPUS!r}, split='train', streaming=True)"),
        (
            "stock `load_dataset`",
            f"datasets.load_dataset({folder!r}, split='train', streaming=True)",
        ),
    ):
        wait = min(float(in_new_process(FIRST_ROW.format(stream))[0]) for _ in range(3))
        yield Line(f"first streamed row after imports, {route}", duration(wait))
    yield memory_growth("peak memory, streaming 10 million rows", STREAM, 1_000_000)
