"""The time to build whole releases. This takes minutes, and about 9 GB of temporary disk."""

import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any

from rich.filesize import decimal

import synthsets
from benchmarks.measure import Line, duration
from synthsets.zoology_multihop import ZoologyMultihop


def time_build(measure: str, *arguments: Any, **keywords: Any) -> Line:
    with TemporaryDirectory() as out:
        start = time.perf_counter()
        parts = synthsets.build(*arguments, out=out, **keywords)
        elapsed = duration(time.perf_counter() - start)
    rows = sum(part.rows for part in parts)
    size = sum(part.bytes for part in parts)
    return Line(f"{measure}, {rows:,} rows", f"{elapsed}, {decimal(size)}")


def run() -> Iterator[Line]:
    configs = list(ZoologyMultihop.builder_configs)
    yield time_build("all 20 zoology configs as Parquet", "zoology_multihop", configs)
    as_zarr = {"format": "zarr", "splits": "train", "zarr_boards": "none"}
    yield time_build(
        "`train_classic_20M.zarr` with `seqs` alone", "metaothello", "classic", **as_zarr
    )
