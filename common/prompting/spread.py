"""Choosing several questions about one context."""

from synthsets.seeds import derive, random_order


def spread_choice(available: int, count: int, seed: int) -> list[int]:
    """Choose up to `count` evenly spaced numbers below `available`, and shuffle them.

    Every number is equally likely in every place of the result. So a fact's position in the text
    says nothing about whether it is asked, and any part of the result is a fair sample.
    """
    count = min(count, available)
    offset = derive("offset", seed) % available
    return [(step * available + offset) // count for step in random_order(count, "asked", seed)]
