"""Starting states one element short of optimal: a frontier witness at every shift."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy import uint64 as u64

from synthsets.arrays import Array, list_offsets
from synthsets.extremal.config import FIRST_GAME_N
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import popcount

WORDS = 3  # enough bits for 1..150


@kernel
def _set_bits(sets: Array, masks: Array) -> None:
    for row in range(len(sets)):
        for at in range(sets.shape[1]):
            masks[row, sets[row, at] >> 6] |= u64(1) << u64(sets[row, at] & 63)


def _masks(sets: Array) -> Array:
    masks = np.zeros((len(sets), WORDS), u64)
    _set_bits(sets, masks)
    return masks


@kernel
def _find_nearest(own: Array, others: Array, nearest: Array, removals: Array) -> None:
    for row in range(len(own)):
        first, fewest = 0, 64 * WORDS
        for candidate in range(len(others)):
            extra: Any = 0
            for word in range(WORDS):
                extra += np.int64(popcount(own[row, word] & ~others[candidate, word]))
            if extra < fewest:
                first, fewest = candidate, extra
        nearest[row], removals[row] = first, fewest


def nearest_sets(states: Array, candidates: Array) -> tuple[Array, Array]:
    """For each state, the first candidate that needs the fewest removals, and how many."""
    nearest, removals = np.empty((2, len(states)), np.int32)
    _find_nearest(_masks(states), _masks(candidates), nearest, removals)
    return nearest, removals


@inline
def _take(taken: Array, row: int, number: Any, n: int) -> None:
    if 1 <= number <= n:
        taken[row, number >> 6] |= u64(1) << u64(number & 63)


@kernel
def _find_room(states: Array, n: int, taken: Array, can_grow: Array) -> None:
    for row in range(len(states)):
        for at in range(states.shape[1]):
            for earlier in range(at):
                low, high = np.int64(states[row, earlier]), np.int64(states[row, at])
                middle = (low + high) >> 1 if (low + high) & 1 == 0 else low
                _take(taken, row, 2 * low - high, n)
                _take(taken, row, middle, n)
                _take(taken, row, 2 * high - low, n)
        can_grow[row] = (
            popcount(taken[row, 0]) + popcount(taken[row, 1]) + popcount(taken[row, 2]) < n
        )


def _can_grow(states: Array, n: int) -> Array:
    can_grow = np.empty(len(states), bool)
    _find_room(states, n, _masks(states), can_grow)
    return can_grow


class Roots:
    """All roots, in order of n, witness and shift. They are made by index, never held."""

    def __init__(self, witnesses: list[Array]) -> None:
        self.optimal = dict(enumerate(witnesses, start=1))
        sizes = [sets.shape[1] for sets in witnesses]
        # The largest k whose optimum is one less stands just before the first n with this one.
        self.source_k = {n: sizes.index(sizes[n - 1]) for n in range(FIRST_GAME_N, len(sizes) + 1)}
        self.counts = {n: len(self.optimal[k]) * (n - k + 1) for n, k in self.source_k.items()}
        self._starts = np.cumsum([0, *self.counts.values()])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def locate(self, indices: Array) -> tuple[Array, Array]:
        """Each root's n, and its index within that n."""
        place = np.searchsorted(self._starts, indices, side="right") - 1
        return place + FIRST_GAME_N, indices - self._starts[place]

    def states(self, n: int, root_indices: Any) -> Array:
        witness, shift = np.divmod(root_indices, n - self.source_k[n] + 1)
        return np.asarray(self.optimal[self.source_k[n]][witness] + shift[..., None], np.int32)

    def columns(self, indices: Array) -> dict[str, Any]:
        ns, root_indices = self.locate(indices)
        sizes, source_ks, removals = (np.empty(len(ns), np.int32) for _ in range(3))
        has_add = np.empty(len(ns), bool)
        padded = np.zeros((len(ns), self.optimal[ns.max()].shape[1]), np.int32)
        for n in np.unique(ns).tolist():
            rows = np.flatnonzero(ns == n)
            states = self.states(n, root_indices[rows])
            sizes[rows], source_ks[rows] = states.shape[1], self.source_k[n]
            padded[rows, : states.shape[1]], has_add[rows] = states, _can_grow(states, n)
            removals[rows] = nearest_sets(states, self.optimal[n])[1]
        return {
            "n": ns,
            "state": pa.ListArray.from_arrays(list_offsets(sizes), padded[padded > 0]),
            "optimal_size": sizes + 1,
            "seed_size": sizes,
            "len": sizes,
            "cls": pa.array(["jammed", "open"]).take(has_add.view(np.uint8)),
            "required_removals": removals
            * ~has_add,  # a supplied file may lack the set it grows to
            "remaining_gap": np.ones_like(sizes),
            "shift": root_indices % (ns - source_ks + 1),
            "source_k": source_ks,
            "has_add": has_add,
        }
