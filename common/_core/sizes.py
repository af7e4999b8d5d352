"""Cutting rows into batches and shards by their bytes, and checking that they fit."""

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

BATCH_BYTES, LARGEST_BATCH_BYTES = 8_000_000, 32_000_000
STREAM_SHARD_BYTES = 32_000_000
# Workers and ranks take whole shards, and nearly every count of them divides 96.
SHARD_MULTIPLE = 96


class Run(NamedTuple):
    """Consecutive rows of about one size."""

    rows: int
    row_bytes: int


def _overlaps(runs: Sequence[Run], rows: range) -> Iterator[tuple[range, int]]:
    start = 0
    for run in runs:
        yield range(max(start, rows.start), min(start + run.rows, rows.stop)), run.row_bytes
        start += run.rows


def total_bytes(runs: Sequence[Run], rows: range) -> int:
    return sum(len(overlap) * row_bytes for overlap, row_bytes in _overlaps(runs, rows))


def rows_within(limit: int, row_bytes: int) -> int:
    return max(1, limit // row_bytes)


def validation_bytes(row_bytes: int) -> int:
    """Long rows go in larger batches, as a validator's fixed cost for a batch holds the GIL."""
    return min(max(BATCH_BYTES, 2048 * row_bytes), LARGEST_BATCH_BYTES)


def pieces(rows: range, size: int) -> Iterator[range]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def cut(runs: Sequence[Run], rows: range, limit: int) -> Iterator[range]:
    """Cover `rows` with ranges of at most `limit` bytes, or of one row."""
    for overlap, row_bytes in _overlaps(runs, rows):
        yield from pieces(overlap, rows_within(limit, row_bytes))


def batches_of(runs: Sequence[Run], indices: Array) -> list[Array]:
    """Split indices in any order into batches of about `BATCH_BYTES`."""
    rows, row_bytes = np.array(runs).T
    ends = np.cumsum(row_bytes[np.searchsorted(np.cumsum(rows), indices, side="right")])
    return np.split(indices, np.flatnonzero(np.diff(ends // BATCH_BYTES)) + 1)


def stream_shard_count(rows: int, row_bytes: int) -> int:
    if rows * row_bytes <= STREAM_SHARD_BYTES:
        return 1
    multiples = math.ceil(rows * row_bytes / (SHARD_MULTIPLE * STREAM_SHARD_BYTES))
    # `datasets` holds the shards in a list, so past 3 TB they grow instead of multiplying.
    return min(rows, SHARD_MULTIPLE * min(multiples, 1024))


def even_share(rows: range, index: int, count: int) -> range:
    return rows[len(rows) * index // count : len(rows) * (index + 1) // count]


def shares(rows: range, count: int) -> list[range]:
    """The longer ones come first, so that ranks, which take every n-th, get equal rows."""
    each, longer = divmod(len(rows), count)
    starts = [index * each + min(index, longer) for index in range(count + 1)]
    return [rows[start:stop] for start, stop in pairwise(starts)]


def stream_shards(rows: range, row_bytes: int) -> list[range]:
    """For our own streams. Unlike the files behind a URL, a small split has many shards too."""
    least = min(len(rows), SHARD_MULTIPLE)
    return shares(rows, max(least, stream_shard_count(len(rows), row_bytes)))


def require_space(folder: Path, needed: int) -> None:
    folder = folder.absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise OSError(
            errno.ENOSPC,
            f"this needs about {decimal(needed)} in {folder}, which has {decimal(free)} free; "
            "ask for fewer rows, choose another folder, or stream",
        )
