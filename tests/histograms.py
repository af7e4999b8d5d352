"""The test of whether our rows and an original generator's have one distribution."""

import math

import numpy as np

MIN_BIN_COUNT = 20
MAX_Z_SCORE = 5


def z_score(ours, theirs):
    """Return the chi-squared of two histograms, in Wilson and Hilferty's normal approximation."""
    counts = np.zeros((2, max(len(ours), len(theirs))))
    counts[0, : len(ours)] = ours
    counts[1, : len(theirs)] = theirs
    # Merge the rare bins into one, and drop that if it is empty.
    is_rare = counts.sum(axis=0) < MIN_BIN_COUNT
    counts = np.c_[counts[:, ~is_rare], counts[:, is_rare].sum(axis=1)]
    ours, theirs = counts[:, counts.any(axis=0)]
    degrees = len(ours) - 1
    if degrees == 0:
        return 0
    chi_squared = ((ours - theirs) ** 2 / (ours + theirs)).sum()
    variance = 2 / (9 * degrees)
    return ((chi_squared / degrees) ** (1 / 3) - 1 + variance) / math.sqrt(variance)
