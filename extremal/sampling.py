"""Sampling that gives every n the same weight, and a split by n."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset, DatasetDict

from synthsets.arrays import Rows
from synthsets.checks import check_integer
from synthsets.containers import as_integers, as_table, column_names, rereadable


def _balanced(
    rows: Rows, columns: list[str], count: int, seed: int
) -> Iterator[tuple[dict[str, pa.Scalar], random.Random]]:
    """Draw n, then one of its rows. Each comes with the stream, for a draw within the row."""
    stream = random.Random(check_integer("seed", seed, 0))
    table = as_table(rows, ["n", *columns])
    if check_integer("count", count, 0) and not len(table):
        raise ValueError("there are no rows to sample from")
    ns = as_integers("n", table["n"])
    groups = [np.flatnonzero(ns == n).tolist() for n in np.unique(ns)]
    for _ in range(count):
        at = stream.choice(stream.choice(groups))
        yield {name: table[name][at] for name in table.column_names}, stream


def sample_witnesses(rows: Rows, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """From `salem_spencer`: `count` dicts of `n`, drawn uniformly, and one `solution` of it."""
    return [
        {"n": row["n"].as_py(), "solution": stream.choice(row["solutions"]).as_py()}
        for row, stream in _balanced(rows, ["solutions"], count, seed)
    ]


def sample_moves(rows: Rows, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """From `gemma4_ssset_repairs`: `count` moves with their `n`. Draws n, trajectory, move."""
    return [
        {"n": row["n"].as_py(), **stream.choice(row["moves"]).as_py()}
        for row, stream in _balanced(rows, ["moves"], count, seed)
    ]


def sample_roots(rows: Rows, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """From `gemma4_ssset_roots`: `count` dicts that a `Game` starts from: n, then a root."""
    rows = rereadable(rows)
    turns = ["turns"] * ("turns" in column_names(rows))
    drawn = _balanced(rows, ["state", "optimal_size", *turns], count, seed)
    return [{name: cell.as_py() for name, cell in row.items()} for row, _ in drawn]


def split_by_n(dataset: Rows, cutoff: int) -> DatasetDict:
    """`train` holds the rows with n up to `cutoff`, and `test` the rest, each as a `Dataset`."""
    if not isinstance(dataset, Dataset):
        rows = rereadable(dataset)
        dataset = Dataset(as_table(rows, column_names(rows) or ["n"]))
    small = as_integers("n", as_table(dataset, ["n"])["n"]) <= check_integer("cutoff", cutoff, 0)
    return DatasetDict(
        train=dataset.select(np.flatnonzero(small)), test=dataset.select(np.flatnonzero(~small))
    )
