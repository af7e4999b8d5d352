"""The samplers that balance n, and the split by n."""

from collections import Counter

import pytest
from extremal_helpers import load

from synthsets import extremal
from synthsets.extremal import Game
from synthsets.extremal.config import REPAIRS, ROOTS, WITNESSES


def counts_by_n(rows):
    return list(Counter(row["n"] for row in rows).values())


def test_sampled_witnesses_are_optimal_and_balanced_over_n():
    samples = extremal.sample_witnesses(load(WITNESSES, "train[48:51]"), 3000, seed=1)
    assert counts_by_n(samples) == pytest.approx([1000] * 3, abs=90)
    for sample in samples[:9]:
        assert len(extremal.check_set(sample["solution"], sample["n"])) == extremal.r3(sample["n"])


def test_the_seed_decides_the_samples_and_the_count_does_not():
    witnesses = load(WITNESSES, "train[48:51]")
    samples = extremal.sample_witnesses(witnesses, 9, seed=1)
    assert samples == extremal.sample_witnesses(witnesses, 3000, seed=1)[:9]
    assert samples != extremal.sample_witnesses(witnesses, 9, seed=2)


def test_sampled_moves_are_balanced_over_n():
    repairs = load(REPAIRS, max_n=12)
    n_count = len(set(repairs["n"]))
    moves = extremal.sample_moves(repairs, 2000)
    assert counts_by_n(moves) == pytest.approx([2000 / n_count] * n_count, rel=0.2)


def test_sampled_roots_are_balanced_over_n_and_start_games():
    roots = extremal.sample_roots(load(ROOTS, max_n=9), 1000)
    assert counts_by_n(roots) == pytest.approx([200] * 5, abs=45)
    assert all(len(Game(root).state) == root["optimal_size"] - 1 for root in roots)


def test_split_by_n_puts_the_cutoff_in_train():
    splits = extremal.split_by_n(load(WITNESSES, max_n=10), 8)
    ns = {name: list(split["n"]) for name, split in splits.items()}
    assert ns == {"train": [1, 2, 3, 4, 5, 6, 7, 8], "test": [9, 10]}


def test_split_by_n_refuses_exactly_the_cutoffs_that_share_an_optimal_set():
    rows = load(WITNESSES, max_n=14)
    sets_of = {row["n"]: set(map(tuple, row["solutions"])) for row in rows}
    for cutoff in range(1, 14):
        if sets_of[cutoff] & sets_of[cutoff + 1]:
            with pytest.raises(ValueError, match="would leak answers"):
                extremal.split_by_n(rows, cutoff)
        else:
            assert len(extremal.split_by_n(rows, cutoff)["train"]) == cutoff
    with pytest.raises(ValueError, match="use cutoff=4 or 8"):
        extremal.split_by_n(rows, 6)
    with pytest.raises(ValueError, match="give a wider range of n"):
        extremal.split_by_n(rows.select([4, 7]), 6)
