"""Seeds that depend on nothing but their parts."""

import hashlib

import numpy as np
from numpy.typing import NDArray

__all__ = ["derive"]


def derive(*parts: str | int) -> int:
    """A 128-bit seed: the start of the SHA-256 of the parts, joined by NUL bytes."""
    message = "\0".join(map(str, parts)).encode()
    return int.from_bytes(hashlib.sha256(message).digest()[:16], "big")


def draws(count: int, *parts: str | int) -> NDArray[np.uint32]:
    """Random numbers that no library's release can change. A longer run starts with a shorter."""
    return np.frombuffer(hashlib.shake_256(str(derive(*parts)).encode()).digest(4 * count), "<u4")


def order_of(count: int, *parts: str | int) -> list[int]:
    """0 to `count` - 1, shuffled."""
    return list(draws(count, *parts).argsort(kind="stable").tolist())
