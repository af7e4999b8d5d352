"""Seeds that depend on nothing but their parts."""

import hashlib

__all__ = ["derive"]


def derive(*parts: str | int) -> int:
    """A 128-bit seed: the start of the SHA-256 of the parts, joined by NUL bytes."""
    message = "\0".join(map(str, parts)).encode()
    return int.from_bytes(hashlib.sha256(message).digest()[:16], "big")
