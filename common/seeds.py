"""Seeds and random numbers that are the same on every machine and in every release."""

import hashlib

import numpy as np
from numpy.typing import NDArray

__all__ = ["derive"]


def derive(*parts: str | int) -> int:
    """Hash some values into a seed. Unlike `seed + index`, nearby values give unrelated seeds.

    Args:
        *parts: The values, such as a corpus's name, a split, a seed and a row's index.

    Returns:
        The first 128 bits of the SHA-256 of the parts, written as text and joined by NUL bytes.

    Examples:
        >>> from synthsets.seeds import derive
        >>> derive("sums-v1", "train", 0, 17) % 1000
        18
    """
    message = "\0".join(map(str, parts)).encode()
    return int.from_bytes(hashlib.sha256(message).digest()[:16], "big")


def random_integers(count: int, *parts: str | int) -> NDArray[np.uint32]:
    """Return `count` random words, seeded by `parts`. A larger count only appends to them."""
    return np.frombuffer(hashlib.shake_256(str(derive(*parts)).encode()).digest(4 * count), "<u4")


def random_order(count: int, *parts: str | int) -> list[int]:
    """Return a random permutation of `range(count)`, seeded by `parts`."""
    return list(random_integers(count, *parts).argsort(kind="stable").tolist())
