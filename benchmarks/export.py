from collections.abc import Iterator
from functools import partial

import pyarrow.parquet as pq

import synthsets
from benchmarks.measure import (
    Line,
    in_turn,
    memory_growth,
    seconds_in_new_folder,
    slowdown,
    speedup,
)
from synthsets._core.registry import builder_class

BUILD = """
import tempfile
with tempfile.TemporaryDirectory() as out:
    synthsets.build("zoology_multihop", out=out, splits="train", rows=ROWS)
"""


def compare(corpus: str, config: str, rows: int | None) -> Iterator[Line]:
    builder = builder_class(corpus).recipe(config, rows=rows)

    def write_directly(folder: str) -> None:
        with pq.ParquetWriter(f"{folder}/rows.parquet", builder.schema) as writer:
            for table in builder.batches("train", range(builder.num_rows("train"))):
                writer.write_table(table)

    def build(workers: int, out: str) -> None:
        synthsets.build(corpus, config, out=out, splits="train", rows=rows, workers=workers)

    ways = (partial(build, 1), partial(build, 2), write_directly)
    one, two, peer = in_turn(*(partial(seconds_in_new_folder, way, 1) for way in ways), repeats=3)
    measure = f"Parquet of {corpus} `{config}`, {builder.num_rows('train'):,} rows"
    yield slowdown(measure, one, "generating + `pyarrow`", peer)
    yield speedup("the same on two workers", two, "one worker", one)


def run() -> Iterator[Line]:
    yield from compare("zoology_multihop", "N32-H4-V4096", 1_000_000)
    yield from compare("metaothello", "classic", 3_000_000)
    yield from compare("cogito_probe_arith", "default", None)
    yield memory_growth("peak memory, building 5 million rows", BUILD, 500_000)
