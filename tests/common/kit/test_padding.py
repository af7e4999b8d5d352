"""Padding rows of different lengths into one array."""

import numpy as np

from synthsets.kit.padding import pad


def test_padding_goes_on_the_right_as_int64():
    padded = pad([np.array([1, 2], np.int8), np.array([3], np.int8)], -100)
    assert padded.tolist() == [[1, 2], [3, -100]]
    assert padded.dtype == np.int64
