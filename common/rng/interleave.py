"""A seeded interleaving of sequences, in which any position is found without those before it.

A binary tree halves the sequences. A node deals its `total` positions to its two sides, of which
the smaller gets `minor`, in periods just long enough to hold one of those. A period's quota is
rounded at random, and its picks are spread from a random phase. So each position has exactly the
same chances, which keeps every strided shard in proportion, and the count never drifts past 3.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.jit import inline, kernel
from synthsets.rng.splitmix import GOLDEN, mixed
from synthsets.seeds import derive

# A node's row. A side that is one sequence holds that sequence's number plus the count of nodes.
TOTAL, MINOR, PERIOD, EXCESS, KEY, MAJOR_SIDE, MINOR_SIDE = range(7)
HALF, LOW = u64(32), u64(0xFFFFFFFF)


def plan_tree(counts: Sequence[int], seed: int) -> Array:
    """The nodes that interleave sequences of these lengths. The root is the last."""
    if not any(counts) or min(counts) < 0:
        raise ValueError(f"counts must not be negative, nor all 0, as {counts!r:.80} are")
    present = [number for number, count in enumerate(counts) if count]
    nodes: list[list[int]] = []

    def side(members: list[int]) -> tuple[int, int]:
        if len(members) == 1:
            return counts[members[0]], len(present) - 1 + members[0]
        middle = len(members) // 2
        (minor, minor_side), (major, major_side) = sorted(
            [side(members[:middle]), side(members[middle:])], key=itemgetter(0)
        )
        total, key = minor + major, derive("interleave", seed, *members) >> 64
        period = -(-total // minor)
        excess = ((period * minor - total) << 64) // total  # a period's share, less 1
        nodes.append([total, minor, period, excess, key, major_side, minor_side])
        return total, len(nodes) - 1

    side(present)
    return np.array(nodes, u64).reshape(-1, 7)


_mixed = inline(mixed)


@inline
def _draw(key: Any, counter: Any) -> Any:
    return _mixed(key + counter * u64(GOLDEN))


@inline
def _minors_before(period: Any, excess: Any, key: Any) -> Any:
    """`period * (1 + excess / 2**64)`, rounded up or down at random so that its mean is exact."""
    a, b, c, d = period >> HALF, period & LOW, excess >> HALF, excess & LOW
    middle = a * d + (b * d >> HALF)
    whole = a * c + (middle >> HALF) + ((b * c + (middle & LOW)) >> HALF)
    return period + whole + u64(period * excess > ~_draw(key, period + period))


@kernel
def _locate(nodes: Array, positions: Array, owners: Array) -> None:
    one = u64(1)
    for at in range(len(positions)):
        position, node = positions[at], u64(len(nodes) - 1)
        if not len(nodes) or position >= nodes[node, TOTAL]:
            raise ValueError("each position must lie within the sequences that the nodes join")
        while node < u64(len(nodes)):
            total, length = nodes[node, TOTAL], nodes[node, PERIOD]
            excess, key = nodes[node, EXCESS], nodes[node, KEY]
            last = total // length - one
            period = min(position // length, last)
            offset, before = position - period * length, _minors_before(period, excess, key)
            quota = _minors_before(period + one, excess, key) - before
            if period == last:  # it takes the remainder, so that the totals are exact
                quota, length = nodes[node, MINOR] - before, total - period * length
            phase = offset * quota + _draw(key, period + period + one) % length
            before += phase // length
            if phase % length + quota >= length:
                position, node = before, nodes[node, MINOR_SIDE]
            else:
                position, node = position - before, nodes[node, MAJOR_SIDE]
        positions[at], owners[at] = position, node - u64(len(nodes))


def locate(nodes: Array, positions: Array) -> tuple[Array, Array]:
    """Each position's sequence, and its place in that sequence. There is at least one node."""
    places, owners = positions.astype(u64), np.empty(len(positions), u64)
    _locate(nodes, places, owners)
    return owners.view(np.int64), places.view(np.int64)
