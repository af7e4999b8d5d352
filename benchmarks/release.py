"""Whole releases. These take minutes and about 9 GB of temporary disk."""

import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any

from rich.filesize import decimal

import synthsets
from benchmarks.measure import Line, duration
from synthsets.zoology_multihop import ZoologyMultihop


def built(measure: str, *arguments: Any, **keywords: Any) -> Line:
    with TemporaryDirectory() as out:
        start = time.perf_counter()
        parts = synthsets.build(*arguments, out=out, **keywords)
        taken = duration(time.perf_counter() - start)
    rows, size = sum(part.rows for part in parts), sum(part.bytes for part in parts)
    return Line(f"{measure}, {rows:,} rows", f"{taken}, {decimal(size)}")


def run() -> Iterator[Line]:
    configs = list(ZoologyMultihop.builder_configs)
    yield built("all 20 zoology configs as Parquet", "zoology_multihop", configs)
    store = {"format": "zarr", "splits": "train", "zarr_boards": "none"}
    yield built("`train_classic_20M.zarr` with `seqs` alone", "metaothello", "classic", **store)
