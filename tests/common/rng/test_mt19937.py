"""The public functions of `mt19937`, used as documented, draw what Python's `random` draws."""

import random

import numpy as np
import pytest

from synthsets.rng import mt19937

SEEDS = [0, 7, 2**64 + 9, 2**128 - 1]


def seeded_state():
    words = np.zeros((4, mt19937.LANES), np.uint32)
    for lane, seed in enumerate(SEEDS):
        words[:, lane] = np.frombuffer(seed.to_bytes(16, "big"), ">u4")
    state = mt19937.workspace()
    mt19937.seed_twisters(state, words.ravel(), len(SEEDS))
    return state


# `random.sample` changes its algorithm between the two populations of each count.
@pytest.mark.parametrize(("population", "count"), [(21, 5), (22, 5), (85, 20), (86, 20)])
def test_sample_matches_python(population, count):
    space = mt19937.sample_workspace(population, count, len(SEEDS))
    picks = np.empty((len(SEEDS), count + 1), np.uint32)
    expected = [random.Random(seed).sample(range(population), count) for seed in SEEDS]
    for _ in range(2):  # the scratch space can be used again
        mt19937.sample(seeded_state(), population, count, space, picks, len(SEEDS))
        assert picks[:, :count].tolist() == expected


def test_shuffle_matches_python():
    size = 700  # more draws than the generator has words of state
    draws = np.empty((len(SEEDS), size), np.uint32)
    mt19937.draw_descending(seeded_state(), size, size - 1, draws, len(SEEDS))
    for lane, seed in enumerate(SEEDS):
        order = np.empty(size, np.uint32)
        mt19937.shuffle(draws, lane, order)
        expected = list(range(size))
        random.Random(seed).shuffle(expected)
        assert order.tolist() == expected


def test_a_sample_larger_than_its_population_is_refused():
    with pytest.raises(ValueError, match="count must be an integer from 0 to 3"):
        mt19937.sample_workspace(3, 5, 1)
