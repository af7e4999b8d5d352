"""Sampling that gives every n the same weight, and a split by n."""

import random
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset, DatasetDict

from synthsets.arrays import Array, Rows
from synthsets.checks import check_integer
from synthsets.containers import as_integers, as_table, column_names, materialize
from synthsets.extremal.solver import r3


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
        One dict for each draw, with `n`, `state` and `optimal_size`. It also has `turns` and
            `floor` if the rows have them.

    Examples:
        >>> from synthsets.extremal import sample_roots
        >>> roots = synthsets.view("extremal", "gemma4_ssset_roots", "train", max_n=9)
        >>> sample_roots(roots, 1)
        [{'n': 8, 'state': [2, 4, 5], 'optimal_size': 4}]
    """
    rows = materialize(rows)
    columns = ["state", "optimal_size"]
    columns += [name for name in ("turns", "floor") if name in column_names(rows)]
    return [
        {name: value.as_py() for name, value in row.items()}
        for row in _draw_rows(rows, columns, count, _seeded_rng(seed))
    ]


def _refuse_shared_optimal_sets(ns: Array, cutoff: int) -> None:
    """Raise `ValueError` if a set that is optimal up to `cutoff` is also optimal beyond it."""
    if not (ns <= cutoff).any() or not (ns > cutoff).any():
        return
    size = r3(int(ns[ns <= cutoff].max()))
    if r3(int(ns[ns > cutoff].min())) > size:
        return
    safe_cutoffs = [n for n, next_n in pairwise(np.unique(ns).tolist()) if r3(next_n) > r3(n)]
    nearest = [n for n in safe_cutoffs if n < cutoff][-1:]
    nearest += [n for n in safe_cutoffs if n > cutoff][:1]
    listed = " or ".join(map(str, nearest))
    remedy = f"use cutoff={listed}" if nearest else "give a wider range of n"
    raise ValueError(
        f"cutoff={cutoff} would leak answers into the test split: the optimal size is {size} on "
        f"both sides of it, so a set that is memorised in training is also optimal there; {remedy}"
    )


def split_by_n(dataset: Rows, cutoff: int) -> DatasetDict:
    """Split rows into those of small n and those of large n.

    Args:
        dataset: Rows of any config.
        cutoff: The largest n to train on. The optimal size must rise after it, as after 29 or 50.

    Returns:
        The splits `train`, with the rows whose n is at most `cutoff`, and `test`, with the rest.

    Raises:
        ValueError: If a set could be optimal in both splits. The message names the nearest cutoffs
            that avoid this.
    """
    if not isinstance(dataset, Dataset):
        rows = materialize(dataset)
        dataset = Dataset(as_table(rows, column_names(rows) or ["n"]))
    ns = as_integers("n", as_table(dataset, ["n"])["n"])
    cutoff = check_integer("cutoff", cutoff, 0)
    _refuse_shared_optimal_sets(ns, cutoff)
    is_train = ns <= cutoff
    return DatasetDict(
        train=dataset.select(np.flatnonzero(is_train)),
        test=dataset.select(np.flatnonzero(~is_train)),
    )
