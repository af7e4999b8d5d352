"""Times `synthsets.build` against writing Parquet directly, and measures its peak memory."""

from collections.abc import Iterator
from functools import partial

import pyarrow.parquet as pq

import synthsets
from benchmarks.measure import (
    Line,
    best_times_interleaved,
    memory_growth,
    seconds_in_new_folder,
    slowdown,
    speedup,
)
from synthsets._core.registry import builder_class

BUILD_CODE = """
import tempfile
with tempfile.TemporaryDirectory() as out:
    synthsets.build("zoology_multihop", out=out, splits="train", rows=ROWS)
"""


def time_parquet_build(corpus: str, config: str, rows: int | None) -> Iterator[Line]:
    builder = builder_class(corpus).recipe(config, rows=rows)

    def write_directly(folder: str) -> None:
        with pq.ParquetWriter(f"{folder}/rows.parquet", builder.schema) as writer:
            for table in builder.batches("train", range(builder.num_rows("train"))):
                writer.write_table(table)

    def build(workers: int, out: str) -> None:
        synthsets.build(corpus, config, out=out, splits="train", rows=rows, workers=workers)

    writers = (partial(build, 1), partial(build, 2), write_directly)
    timers = [partial(seconds_in_new_folder, writer, 1) for writer in writers]
    one_worker, two_workers, direct = best_times_interleaved(*timers, repeats=3)
    label = f"Parquet of {corpus} `{config}`, {builder.num_rows('train'):,} rows"
    yield slowdown(label, one_worker, "generating + `pyarrow`", direct)
    yield speedup("the same on two workers", two_workers, "one worker", one_worker)


def run() -> Iterator[Line]:
    yield from time_parquet_build("zoology_multihop", "N32-H4-V4096", 1_000_000)
    yield from time_parquet_build("metaothello", "classic", 3_000_000)
    yield from time_parquet_build("cogito_probe_arith", "default", None)
    yield memory_growth("peak memory, building 5 million rows", BUILD_CODE, 500_000)
