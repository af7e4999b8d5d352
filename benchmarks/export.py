from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow.parquet as pq
from rich.filesize import decimal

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
from synthsets.export.build import SHARD_BYTES

BUILD = """
import tempfile
with tempfile.TemporaryDirectory() as out:
    synthsets.build("zoology_multihop", out=out, splits="train", rows=ROWS)
"""


def compare(
    corpus: str, config: str, rows: int | None, shard_bytes: int = SHARD_BYTES
) -> Iterator[Line]:
    builder = builder_class(corpus).recipe(config, rows=rows)

    def write_directly(folder: str) -> None:
        with pq.ParquetWriter(f"{folder}/rows.parquet", builder.schema) as writer:
            for table in builder.batches("train", range(builder.num_rows("train"))):
                writer.write_table(table)

    def build(workers: int, out: str) -> None:
        settings: dict[str, Any] = {"workers": workers, "max_shard_bytes": shard_bytes}
        synthsets.build(corpus, config, out=out, splits="train", rows=rows, **settings)

    ways = (partial(build, 1), partial(build, 2), write_directly)
    one, two, peer = in_turn(*(partial(seconds_in_new_folder, way, 1) for way in ways), repeats=3)
    shards = "" if shard_bytes == SHARD_BYTES else f", in shards of {decimal(shard_bytes)}"
    measure = f"Parquet of {corpus} `{config}`, {builder.num_rows('train'):,} rows{shards}"
    yield slowdown(measure, one, "generating + `pyarrow`", peer, "≤ 1.5")
    yield speedup("the same on two workers", two, "one worker", one, "≥ 1.7")


def run() -> Iterator[Line]:
    yield from compare("zoology_multihop", "N32-H4-V4096", 1_000_000)
    yield from compare("metaothello", "classic", 3_000_000)
    yield from compare("cogito_probe_arith", "default", None)
    yield from compare("extremal", "gemma4_ssset_roots", None)
    # A worker takes whole shards, and at the default size these rows fill only one.
    yield from compare("extremal", "gemma4_ssset_roots", None, 2_000_000)
    yield memory_growth("peak memory, building 5 million rows", BUILD, 500_000, "1, < 1.5 GB")
