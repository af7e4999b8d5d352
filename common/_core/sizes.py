"""Splitting rows into batches and shards by their size in bytes, and checking for disk space."""

import errno
import math
import shutil
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.filesize import decimal

from synthsets.arrays import Array

BATCH_BYTES = 8_000_000
MAX_BATCH_BYTES = 32_000_000
VALIDATION_BATCH_ROWS = 2048
STREAM_SHARD_BYTES = 32_000_000
# Workers and ranks take whole shards, and nearly every count of them divides 96.
SHARD_MULTIPLE = 96
# `datasets` keeps a list of all shards, so past 3 TB the shards get larger and not more numerous.
MAX_SHARDS = 1024 * SHARD_MULTIPLE


class SizeRun(NamedTuple):
    """A number of consecutive rows that each take about `row_bytes` bytes."""

    rows: int
    row_bytes: int


def _overlaps(runs: Sequence[SizeRun], rows: range) -> Iterator[tuple[range, int]]:
    """Yield the part of `rows` that lies in each run, with the size of a row there."""
    start = 0
    for run in runs:
        yield range(max(start, rows.start), min(start + run.rows, rows.stop)), run.row_bytes
        start += run.rows


def total_bytes(runs: Sequence[SizeRun], rows: range) -> int:
    return sum(len(overlap) * row_bytes for overlap, row_bytes in _overlaps(runs, rows))


def rows_within(limit: int, row_bytes: int) -> int:
    """Return how many rows fit in `limit` bytes, and at least one."""
    return max(1, limit // row_bytes)


def validation_bytes(row_bytes: int) -> int:
    """Return the size of a batch to validate, which is larger for long rows.

    A validator holds the GIL for a fixed time per batch, so a batch needs enough rows.
    """
    return min(max(BATCH_BYTES, VALIDATION_BATCH_ROWS * row_bytes), MAX_BATCH_BYTES)


def split_by_rows(rows: range, size: int) -> Iterator[range]:
    """Split `rows` into consecutive ranges of `size` rows. The last may be shorter."""
    return (rows[start : start + size] for start in range(0, len(rows), size))


def split_by_bytes(runs: Sequence[SizeRun], rows: range, limit: int) -> Iterator[range]:
    """Split `rows` into ranges of at most `limit` bytes. A larger row gets a range of its own."""
    for overlap, row_bytes in _overlaps(runs, rows):
        yield from split_by_rows(overlap, rows_within(limit, row_bytes))


def batches_of(runs: Sequence[SizeRun], indices: Array) -> list[Array]:
    """Split indices, which may be in any order, into batches of about `BATCH_BYTES`."""
    run_rows, run_row_bytes = np.array(runs).T
    run_numbers = np.searchsorted(np.cumsum(run_rows), indices, side="right")
    batch_numbers = np.cumsum(run_row_bytes[run_numbers]) // BATCH_BYTES
    return np.split(indices, np.flatnonzero(np.diff(batch_numbers)) + 1)


def shard_count(rows: int, row_bytes: int) -> int:
    """Return how many shards keep each under 32 MB: one, or else a multiple of 96."""
    if rows * row_bytes <= STREAM_SHARD_BYTES:
        return 1
    multiples = math.ceil(rows * row_bytes / (SHARD_MULTIPLE * STREAM_SHARD_BYTES))
    return min(rows, SHARD_MULTIPLE * multiples, MAX_SHARDS)


def stream_shard_count(rows: int, row_bytes: int) -> int:
    """Return how many shards a stream has. Even a small one has many, for its workers and ranks."""
    return max(min(rows, SHARD_MULTIPLE), shard_count(rows, row_bytes))


def split_evenly(rows: range, count: int) -> list[range]:
    """Split `rows` into `count` nearly equal ranges.

    The longer ones come first, so that ranks, which take every n-th, get equal numbers of rows.
    """
    size, remainder = divmod(len(rows), count)
    starts = [index * size + min(index, remainder) for index in range(count + 1)]
    return [rows[start:stop] for start, stop in pairwise(starts)]


def stream_shards(rows: range, row_bytes: int) -> list[range]:
    """Split `rows` for an `IterableDataset`, or for the files behind a `synthsets://` URL."""
    return split_evenly(rows, stream_shard_count(len(rows), row_bytes))


def require_space(folder: Path, needed: int) -> None:
    """Raise `OSError` unless `needed` bytes are free in `folder`, which need not exist yet."""
    folder = folder.absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise OSError(
            errno.ENOSPC,
            f"this needs about {decimal(needed)} in {folder}, which has {decimal(free)} free; "
            "ask for fewer rows, choose another folder, or stream",
        )
