"""Sampling that gives every n the same weight, and a split by n."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset, DatasetDict

from synthsets.arrays import Rows, as_table
from synthsets.checks import check_integer


def _balanced_items(rows: Rows, column: str, count: int, seed: int) -> Iterator[tuple[int, Any]]:
    """Draw n, then one of its rows, then one item of that row's list."""
    stream = random.Random(check_integer("seed", seed, 0))
    table: pa.Table = as_table(rows, ["n", column])
    if check_integer("count", count, 0) and not len(table):
        raise ValueError("there are no rows to sample from")
    ns = table["n"].to_numpy()
    groups = [(n, np.flatnonzero(ns == n).tolist()) for n in np.unique(ns).tolist()]
    for _ in range(count):
        n, members = stream.choice(groups)
        yield n, stream.choice(table[column][stream.choice(members)]).as_py()


def sample_witnesses(rows: Rows, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """From `salem_spencer`: n uniformly, then one of its sets, as `n` and `solution`."""
    items = _balanced_items(rows, "solutions", count, seed)
    return [{"n": n, "solution": solution} for n, solution in items]


def sample_moves(rows: Rows, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """From `gemma4_ssset_repairs`: n, then a trajectory, then a move, with its `n`."""
    return [{"n": n, **move} for n, move in _balanced_items(rows, "moves", count, seed)]


def split_by_n(dataset: Dataset, cutoff: int) -> DatasetDict:
    """`train` holds the rows with n up to `cutoff`, and `test` the rest."""
    small = as_table(dataset, ["n"])["n"].to_numpy() <= check_integer("cutoff", cutoff, 0)
    return DatasetDict(
        train=dataset.select(np.flatnonzero(small)), test=dataset.select(np.flatnonzero(~small))
    )
