"""SplitMix64's increment and output function, in plain Python for other modules to compile."""

from typing import Any

GOLDEN = 0x9E3779B97F4A7C15  # the increment: 2**64 divided by the golden ratio


def mix64(word: Any) -> Any:
    """Scramble the bits of an unsigned 64-bit word."""
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB
    return word ^ (word >> 31)
