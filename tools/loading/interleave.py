"""A seeded interleaving of sequences, in which any position is found without those before it.

The sequences are the leaves of a binary tree. Each node divides its positions between its two
sides, of which the smaller is called the minor side. It cuts them into periods that are just long
enough to expect one minor position. Each period's quota of minor positions is rounded at random,
and they are evenly spaced from a random phase.

So every position has exactly the same chances, which keeps each strided shard in proportion, and a
node's running count is never more than 3 from its expected value.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.rng.splitmix import GOLDEN, mix64
from synthsets.seeds import derive

# The columns of the array of nodes.
TOTAL = 0  # the number of positions on both sides
MINOR = 1  # the number of positions on the minor side
PERIOD = 2  # the length of a period
EXCESS = 3  # a period's expected quota minus 1, in units of 2**-64
KEY = 4  # the seed of the node's random draws
# A side is the number of a node, or else the count of nodes plus the number of a sequence.
MAJOR_SIDE = 5
MINOR_SIDE = 6
COLUMNS = 7

HALF_BITS = u64(32)
LOW_HALF = u64(0xFFFFFFFF)


def plan_tree(counts: Sequence[int], seed: int) -> Array:
    """Return the nodes that interleave sequences of these lengths. The root is the last node."""
    if not any(counts) or min(counts) < 0:
        raise ValueError(f"counts must not be negative, nor all 0, as {counts!r:.80} are")
    non_empty = [number for number, count in enumerate(counts) if count]
    node_count = len(non_empty) - 1
    nodes: list[list[int]] = []

    def add_subtree(members: list[int]) -> tuple[int, int]:
        """Add the nodes that join these sequences. Return their total length, and their side."""
        if len(members) == 1:
            return counts[members[0]], node_count + members[0]
        middle = len(members) // 2
        halves = [add_subtree(members[:middle]), add_subtree(members[middle:])]
        (minor, minor_side), (major, major_side) = sorted(halves, key=itemgetter(0))
        total = minor + major
        key = derive("interleave", seed, *members) >> 64
        period = -(-total // minor)  # rounded up
        excess = ((period * minor - total) << 64) // total
        nodes.append([total, minor, period, excess, key, major_side, minor_side])
        return total, len(nodes) - 1

    add_subtree(non_empty)
    return np.array(nodes, u64).reshape(-1, COLUMNS)


_mixed = inline(mix64)


@inline
def _draw(key: Any, counter: Any) -> Any:
    """Return a random word. Period p rounds its quota with counter 2p, and its phase is 2p + 1."""
    return _mixed(key + counter * u64(GOLDEN))


@inline
def _minors_before(period: Any, excess: Any, key: Any) -> Any:
    """Return `period * (1 + excess / 2**64)`, rounded at random so that its mean is exact."""
    # Build the upper 64 bits of `period * excess` from 32-bit halves.
    period_high, period_low = period >> HALF_BITS, period & LOW_HALF
    excess_high, excess_low = excess >> HALF_BITS, excess & LOW_HALF
    middle = period_high * excess_low + (period_low * excess_low >> HALF_BITS)
    carry = (period_low * excess_high + (middle & LOW_HALF)) >> HALF_BITS
    whole = period_high * excess_high + (middle >> HALF_BITS) + carry
    # The lower 64 bits are the fraction. Round up if adding a random word to them overflows.
    return period + whole + u64(period * excess > ~_draw(key, period + period))


@kernel
def _locate(nodes: Array, positions: Array, sequences: Array) -> None:
    """Fill `sequences`, and replace each position by its index in its sequence."""
    one = u64(1)
    for index in range(len(positions)):
        position = positions[index]
        node = u64(len(nodes) - 1)
        if not len(nodes) or position >= nodes[node, TOTAL]:
            raise ValueError("each position must lie within the sequences that the nodes join")
        while node < u64(len(nodes)):
            total = nodes[node, TOTAL]
            length = nodes[node, PERIOD]
            excess = nodes[node, EXCESS]
            key = nodes[node, KEY]
            last_period = total // length - one
            period = min(position // length, last_period)
            offset = position - period * length
            minors_before = _minors_before(period, excess, key)
            quota = _minors_before(period + one, excess, key) - minors_before
            if period == last_period:  # it takes the remainder, so that the totals are exact
                quota = nodes[node, MINOR] - minors_before
                length = total - period * length
            # The phase grows by `quota` at each position. Where it passes a multiple of `length`,
            # the position goes to the minor side.
            phase = offset * quota + _draw(key, period + period + one) % length
            minors_before += phase // length
            if phase % length + quota >= length:
                position = minors_before
                node = nodes[node, MINOR_SIDE]
            else:
                position = position - minors_before
                node = nodes[node, MAJOR_SIDE]
        positions[index] = position
        sequences[index] = node - u64(len(nodes))


def locate(nodes: Array, positions: Array) -> tuple[Array, Array]:
    """Return each position's sequence, and its index in that sequence. `nodes` cannot be empty."""
    indices = positions.astype(u64)
    sequences = np.empty(len(positions), u64)
    _locate(nodes, indices, sequences)
    return sequences.view(np.int64), indices.view(np.int64)
