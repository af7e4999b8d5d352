"""`Streams` draws exactly what NumPy draws, and refuses what it could not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthsets.rng.pcg64 import Streams


@given(
    first_five=st.lists(st.integers(0, 2**32 - 1), min_size=5, max_size=5),
    last=st.integers(0, 2**63 - 1),
    bound=st.one_of(st.integers(1, 300), st.integers(2**31, 2**32), st.just(2**32)),
    size=st.integers(1, 300),
)
def test_every_method_matches_numpy(first_five, last, bound, size):
    entropy = [*first_five, last]
    streams = Streams.seeded(np.array([entropy]))
    rng = np.random.default_rng(entropy)
    assert streams.integers(bound, size)[0].tolist() == rng.integers(0, bound, size).tolist()
    assert streams.permutation(size)[0].tolist() == rng.permutation(size).tolist()
    assert streams.choice(300, size)[0].tolist() == rng.choice(300, size, replace=False).tolist()


def test_a_choice_from_the_largest_population_matches_numpy():
    entropy = [1, 2, 3, 4, 5, 6]
    expected = np.random.default_rng(entropy).choice(10_000, 900, replace=False)
    assert Streams.seeded([entropy]).choice(10_000, 900)[0].tolist() == expected.tolist()


def test_a_size_of_zero_gives_empty_rows():
    assert Streams.seeded([[1, 2, 3, 4, 5, 6]]).integers(5, 0).shape == (1, 0)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("choice", (3, 5), "size must be an integer from 0 to 3, not 5"),
        ("choice", (10_001, 5), "population must be an integer from 1 to 10,000"),
        ("integers", (2**40, 3), "bound must be an integer from 1 to 4,294,967,296"),
        ("integers", (0, 3), "bound must be"),
        ("integers", (2.5, 3), "bound must be"),
        ("permutation", (-1,), "size must be"),
        ("permutation", (2**33,), "size must be"),
    ],
)
def test_a_draw_outside_the_limits_is_refused(method, arguments, message):
    streams = Streams.seeded(np.zeros((1, 6), int))
    with pytest.raises(ValueError, match=message):
        getattr(streams, method)(*arguments)


@pytest.mark.parametrize(
    "entropies",
    [[[1, 2, 3]], [[2**32, 0, 0, 0, 0, 0]], [[0, 0, 0, 0, 0, -1]], np.full((1, 6), 0.5)],
    ids=["too few", "too large", "negative", "floats"],
)
def test_bad_entropies_are_refused(entropies):
    with pytest.raises(ValueError, match="entropies must be"):
        Streams.seeded(entropies)


def test_states_of_the_wrong_shape_are_refused():
    with pytest.raises(ValueError, match="states must be"):
        Streams(np.zeros((1, 4), np.uint64))
