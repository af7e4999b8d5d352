import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import interleave as twin

from synthsets.rng import feistel, interleave, mt19937
from synthsets.rng.pcg64 import Streams

KEYS, TREE = np.arange(6, dtype=np.uint64), interleave.plan_tree([2, 3], 0)


@given(
    entropy=st.lists(st.integers(0, 2**32 - 1), min_size=5, max_size=5),
    last=st.integers(0, 2**63 - 1),
    bound=st.one_of(st.integers(1, 300), st.integers(2**31, 2**32), st.just(2**32)),
    size=st.integers(1, 300),
)
def test_the_streams_are_numpys(entropy, last, bound, size):
    streams, rng = (
        Streams.seeded(np.array([[*entropy, last]])),
        np.random.default_rng([*entropy, last]),
    )
    assert streams.integers(bound, size)[0].tolist() == rng.integers(0, bound, size).tolist()
    assert streams.permutation(size)[0].tolist() == rng.permutation(size).tolist()
    assert streams.choice(300, size)[0].tolist() == rng.choice(300, size, replace=False).tolist()


@given(
    counts=st.lists(st.integers(1, 10**15) | st.integers(1, 30), min_size=2, max_size=9),
    seed=st.integers(0, 2**70),
    data=st.data(),
)
def test_the_kernel_equals_its_plain_twin(counts, seed, data):
    positions = [0, sum(counts) - 1, data.draw(st.integers(0, sum(counts) - 1))]
    found = interleave.locate(interleave.plan_tree(counts, seed), np.array(positions))
    assert list(zip(*found, strict=True)) == [twin.locate(counts, seed, at) for at in positions]


def test_the_largest_choice_is_numpys():
    streams, rng = Streams.seeded([[1, 2, 3, 4, 5, 6]]), np.random.default_rng([1, 2, 3, 4, 5, 6])
    assert streams.choice(10_000, 900)[0].tolist() == rng.choice(10_000, 900, False).tolist()
    assert streams.integers(5, 0).shape == (1, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.choice(3, 5), "size must be an integer from 0 to 3, not 5"),
        (lambda s: s.choice(10_001, 5), "population must be an integer from 1 to 10,000"),
        (lambda s: s.integers(2**40, 3), "bound must be an integer from 1 to 4,294,967,296"),
        (lambda s: s.integers(0, 3), "bound must be"),
        (lambda s: s.integers(2.5, 3), "bound must be"),
        (lambda s: s.permutation(-1), "size must be"),
        (lambda s: s.permutation(2**33), "size must be"),
        (lambda s: Streams(s.states[:, :4]), "states must be"),
        (lambda _: Streams.seeded([[1, 2, 3]]), "entropies must be"),
        (lambda _: Streams.seeded([[2**32, 0, 0, 0, 0, 0]]), "entropies must be"),
        (lambda _: Streams.seeded([[0, 0, 0, 0, 0, -1]]), "entropies must be"),
        (lambda _: Streams.seeded(np.full((1, 6), 0.5)), "entropies must be"),
        (lambda _: feistel.permute(np.array([7]), 7, KEYS), "position"),
        (lambda _: feistel.permute(np.array([-1]), 7, KEYS), "position"),
        (lambda _: feistel.permute(np.array([1]), 7, KEYS[:2]), "six uint64"),
        (lambda _: interleave.locate(TREE, np.array([5])), "position"),
        (lambda _: interleave.locate(TREE[:0], np.array([0])), "position"),
        (lambda _: interleave.plan_tree([2, -1], 0), "counts must"),
        (lambda _: interleave.plan_tree([0, 0], 0), "counts must"),
        (lambda _: mt19937.sample_workspace(3, 5, 1), "count must be an integer from 0 to 3"),
    ],
)
def test_what_cannot_be_drawn_exactly_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(Streams.seeded(np.zeros((1, 6), int)))
