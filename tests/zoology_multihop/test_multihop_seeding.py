"""The vectorised hashing and seeding that the generator uses, on inputs that rows rarely reach."""

import random

import numpy as np

from synthsets.rng import mt19937, sha256
from synthsets.rng.lanes import LANES
from synthsets.seeds import derive

STATE_WORDS = 624


def as_lanes(numbers):
    """Lay 128-bit numbers out as the kernels take them: four rows of words, high word first."""
    seeds = np.zeros((4, LANES), np.uint32)
    for lane, number in enumerate(numbers):
        seeds[:, lane] = np.frombuffer(number.to_bytes(16), ">u4")
    return seeds.ravel()


def test_seeds_with_leading_zero_words_seed_as_in_cpython():
    # One row in four billion has such a seed, so no sample of rows would reach this.
    numbers = [0, 5, 2**32, 2**64 + 9, 2**96 - 1, 2**96, 2**128 - 1]
    state = mt19937.workspace()
    mt19937.seed_twisters(state, as_lanes(numbers), len(numbers))
    for lane, number in enumerate(numbers):
        _, expected, _ = random.Random(number).getstate()
        assert tuple(state[lane::LANES][:STATE_WORDS]) == expected[:STATE_WORDS]


def test_the_vectorised_hash_equals_hashlib_at_every_length():
    numbers = [0, 9, 10**9, 10**18 - 1, 10**36, 2**128 - 1]
    workspace = sha256.workspace()
    suffix = np.frombuffer(b"\0end", np.uint8)
    for length in range(76):
        seeds = as_lanes(numbers)
        prefix = np.frombuffer(b"p" * length + b"\0", np.uint8)
        sha256.write_messages(workspace, prefix, seeds, len(numbers))
        sha256.derive_seeds(workspace, suffix, seeds, len(numbers))
        expected = as_lanes([derive("p" * length, number, "end") for number in numbers])
        assert seeds.tolist() == expected.tolist()
