"""Hashing and seeding are serial chains, so `sha256` and `mt19937` run many side by side.

Each chain has a lane. Word w of lane l is at `w * LANES + l` of a flat array, where fixed offsets
show the compiler that nothing overlaps. A loop over lanes vectorises only while it stays free of
branches and calls, and its indices cannot be negative.
"""

from synthsets.jit import inline

LANES = 128


@inline
def vector_lanes(active: int) -> int:
    """Whole vectors that cover the 1 to `LANES` in use. Spare lanes cost less than scalar ones."""
    return (((active - 1) & (LANES - 1)) | 31) + 1
