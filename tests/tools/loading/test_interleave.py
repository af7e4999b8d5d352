"""The interleaving kernel matches its reference implementation, and refuses bad input."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import interleave as reference

from synthsets.loading import interleave


@given(
    counts=st.lists(st.integers(1, 10**15) | st.integers(1, 30), min_size=2, max_size=9),
    seed=st.integers(0, 2**70),
    data=st.data(),
)
def test_the_kernel_matches_the_reference_implementation(counts, seed, data):
    last = sum(counts) - 1
    positions = [0, last, data.draw(st.integers(0, last))]
    sequences, indices = interleave.locate(interleave.plan_tree(counts, seed), np.array(positions))
    expected = [reference.locate(counts, seed, position) for position in positions]
    assert list(zip(sequences, indices, strict=True)) == expected


def test_a_position_outside_the_sequences_is_refused():
    nodes = interleave.plan_tree([2, 3], 0)
    with pytest.raises(ValueError, match="position"):
        interleave.locate(nodes, np.array([5]))
    with pytest.raises(ValueError, match="position"):
        interleave.locate(nodes[:0], np.array([0]))


@pytest.mark.parametrize("counts", [[2, -1], [0, 0]])
def test_counts_that_are_negative_or_all_zero_are_refused(counts):
    with pytest.raises(ValueError, match="counts must"):
        interleave.plan_tree(counts, 0)
