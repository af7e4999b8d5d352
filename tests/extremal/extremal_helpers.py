"""A helper that the tests of this corpus share."""

import synthsets
from synthsets.extremal.config import EXCLUSIONS


def load(config, split=None, **options):
    """Load a split of a config, by default its first."""
    if split is None:
        split = "reference" if config == EXCLUSIONS else "train"
    return synthsets.load("extremal", config, split=split, **options)
