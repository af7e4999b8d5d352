"""Sampling that gives every n the same weight, and a split by n."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset, DatasetDict

from synthsets.arrays import Rows
from synthsets.checks import check_integer
from synthsets.containers import as_integers, as_table, column_names, materialize


def _seeded_rng(seed: int) -> random.Random:
    return random.Random(check_integer("seed", seed, 0))


def _draw_rows(
    rows: Rows, columns: list[str], count: int, rng: random.Random
) -> Iterator[dict[str, pa.Scalar]]:
    """Yield `count` rows. For each, draw n and then one of that n's rows."""
    table = as_table(rows, ["n", *columns])
    if check_integer("count", count, 0) and not len(table):
        raise ValueError("there are no rows to sample from")
    ns = as_integers("n", table["n"])
    indices_by_n = [np.flatnonzero(ns == n).tolist() for n in np.unique(ns)]
    for _ in range(count):
        index = rng.choice(rng.choice(indices_by_n))
        yield {name: table[name][index] for name in table.column_names}


def sample_witnesses(rows: Rows, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Sample witnesses, which are optimal sets. Each draw takes n uniformly, and then a set.

    Args:
        rows: Rows of the config `salem_spencer`.
        count: The number of draws, which are made with replacement.
        seed: The seed of the draws.

    Returns:
        One dict for each draw, with `n` and the set `solution`.
    """
    rng = _seeded_rng(seed)
    return [
        {"n": row["n"].as_py(), "solution": rng.choice(row["solutions"]).as_py()}
        for row in _draw_rows(rows, ["solutions"], count, rng)
    ]


def sample_moves(rows: Rows, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Sample an expert's moves. Each draw takes n uniformly, then a trajectory, and then a move.

    Args:
        rows: Rows of the config `gemma4_ssset_repairs`.
        count: The number of draws, which are made with replacement.
        seed: The seed of the draws.

    Returns:
        One dict for each draw, with `n`, `messages`, `action`, `value`, `state` and `remaining`.
    """
    rng = _seeded_rng(seed)
    return [
        {"n": row["n"].as_py(), **rng.choice(row["moves"]).as_py()}
        for row in _draw_rows(rows, ["moves"], count, rng)
    ]


def sample_roots(rows: Rows, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Sample roots, which a `Game` starts from. Each draw takes n uniformly, and then a root.

    Args:
        rows: Rows of the config `gemma4_ssset_roots`.
        count: The number of draws, which are made with replacement.
        seed: The seed of the draws.

    Returns:
        One dict for each draw, with `n`, `state`, `optimal_size`, and `turns` if the rows have it.

    Examples:
        >>> from synthsets.extremal import sample_roots
        >>> roots = synthsets.view("extremal", "gemma4_ssset_roots", "train", max_n=9)
        >>> sample_roots(roots, 1)
        [{'n': 8, 'state': [2, 4, 5], 'optimal_size': 4}]
    """
    rows = materialize(rows)
    columns = ["state", "optimal_size"]
    if "turns" in column_names(rows):
        columns.append("turns")
    return [
        {name: value.as_py() for name, value in row.items()}
        for row in _draw_rows(rows, columns, count, _seeded_rng(seed))
    ]


def split_by_n(dataset: Rows, cutoff: int) -> DatasetDict:
    """Split rows into those of small n and those of large n.

    Args:
        dataset: Rows of any config.
        cutoff: The largest n to train on.

    Returns:
        The splits `train`, with the rows whose n is at most `cutoff`, and `test`, with the rest.
    """
    if not isinstance(dataset, Dataset):
        rows = materialize(dataset)
        dataset = Dataset(as_table(rows, column_names(rows) or ["n"]))
    ns = as_integers("n", as_table(dataset, ["n"])["n"])
    is_train = ns <= check_integer("cutoff", cutoff, 0)
    return DatasetDict(
        train=dataset.select(np.flatnonzero(is_train)),
        test=dataset.select(np.flatnonzero(~is_train)),
    )
