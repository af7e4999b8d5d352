"""The permutation refuses input on which its kernel could hang or read out of bounds."""

import numpy as np
import pytest

from synthsets.loading import feistel

KEYS = np.arange(6, dtype=np.uint64)


@pytest.mark.parametrize("position", [7, -1])
def test_a_position_outside_the_range_is_refused(position):
    with pytest.raises(ValueError, match="position"):
        feistel.permute(np.array([position]), 7, KEYS)


def test_too_few_keys_are_refused():
    with pytest.raises(ValueError, match="six uint64"):
        feistel.permute(np.array([1]), 7, KEYS[:2])
