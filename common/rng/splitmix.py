"""SplitMix64's constant and finaliser, in plain Python for kernels and vector loops to compile."""

from typing import Any

GOLDEN = 0x9E3779B97F4A7C15


def mixed(word: Any) -> Any:
    """Of an unsigned 64-bit word."""
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9
    word = (word ^ word >> 27) * 0x94D049BB133111EB
    return word ^ word >> 31
