"""The memory layout that lets `sha256` and `mt19937` work on many rows at once, with SIMD.

Each step of a hash or a seeding needs the one before, so one row alone cannot be vectorised. We run
up to `LANES` rows side by side instead, and call each row's slot a lane.

Word w of lane l is at `w * LANES + l` in a flat array. These fixed offsets show the compiler that
nothing overlaps. A loop over lanes vectorises only if it has no branches and no calls, and if its
indices cannot be negative. That is why the kernels cast so many indices to `u64`.
"""

from synthsets.jit import inline

LANES = 128
"""The number of generators that run side by side."""
_VECTOR_LANES = 32


@inline
def vector_lanes(active: int) -> int:
    """Round 1 to `LANES` active lanes up to whole vectors, which run faster than a scalar tail."""
    # The mask tells the compiler that the result is at most `LANES`.
    return (((active - 1) & (LANES - 1)) | (_VECTOR_LANES - 1)) + 1
