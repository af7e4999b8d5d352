"""Roots: the game's starting sets, each one element short of optimal.

For each n, `source_k` is the largest k whose optimal size is one less than that of n. The roots of
n are the optimal sets of k, at every shift that fits within 1..n.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy import uint64 as u64

from synthsets.arrays import Array, list_offsets
from synthsets.extremal.config import FIRST_GAME_N
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import popcount

# A set's bit mask has the number x in bit x & 63 of word x >> 6. Three words cover 1..150.
WORDS = 3


@kernel
def _set_bits(sets: Array, masks: Array) -> None:
    for row in range(len(sets)):
        for column in range(sets.shape[1]):
            number = sets[row, column]
            masks[row, number >> 6] |= u64(1) << u64(number & 63)


def _bit_masks(sets: Array) -> Array:
    masks = np.zeros((len(sets), WORDS), u64)
    _set_bits(sets, masks)
    return masks


@kernel
def _find_nearest(states: Array, candidates: Array, nearest: Array, removals: Array) -> None:
    for row in range(len(states)):
        best_candidate = 0
        min_removals = 64 * WORDS
        for candidate in range(len(candidates)):
            count: Any = 0
            for word in range(WORDS):
                count += np.int64(popcount(states[row, word] & ~candidates[candidate, word]))
            if count < min_removals:
                best_candidate = candidate
                min_removals = count
        nearest[row] = best_candidate
        removals[row] = min_removals


def nearest_sets(states: Array, candidates: Array) -> tuple[Array, Array]:
    """Return, for each state, the first candidate that needs the fewest removals, and how many."""
    nearest, removals = np.empty((2, len(states)), np.int32)
    _find_nearest(_bit_masks(states), _bit_masks(candidates), nearest, removals)
    return nearest, removals


@inline
def _block(blocked: Array, row: int, number: Any, n: int) -> None:
    if 1 <= number <= n:
        blocked[row, number >> 6] |= u64(1) << u64(number & 63)


@kernel
def _mark_growable(states: Array, n: int, blocked: Array, can_grow: Array) -> None:
    """Fill `can_grow`. `blocked` must start as the states' bit masks."""
    for row in range(len(states)):
        for later in range(states.shape[1]):
            for earlier in range(later):
                low = np.int64(states[row, earlier])
                high = np.int64(states[row, later])
                # With no whole midpoint, block `low` again, which changes nothing.
                middle = (low + high) >> 1 if (low + high) & 1 == 0 else low
                _block(blocked, row, 2 * low - high, n)
                _block(blocked, row, middle, n)
                _block(blocked, row, 2 * high - low, n)
        count = popcount(blocked[row, 0]) + popcount(blocked[row, 1]) + popcount(blocked[row, 2])
        can_grow[row] = count < n


def _can_grow(states: Array, n: int) -> Array:
    can_grow = np.empty(len(states), bool)
    _mark_growable(states, n, _bit_masks(states), can_grow)
    return can_grow


class Roots:
    """All roots, in order of n, witness and shift. Each is computed from its index when needed."""

    def __init__(self, witnesses: list[Array]) -> None:
        self.optimal_sets = dict(enumerate(witnesses, start=1))
        sizes = [sets.shape[1] for sets in witnesses]
        # The list counts from 0, so the index of the first n of this size is the n just before it.
        self.source_k = {n: sizes.index(sizes[n - 1]) for n in range(FIRST_GAME_N, len(sizes) + 1)}
        self.counts = {n: len(self.optimal_sets[k]) * (n - k + 1) for n, k in self.source_k.items()}
        self._starts = np.cumsum([0, *self.counts.values()])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def locate(self, indices: Array) -> tuple[Array, Array]:
        """Return each root's n, and its index among the roots of that n."""
        groups = np.searchsorted(self._starts, indices, side="right") - 1
        return groups + FIRST_GAME_N, indices - self._starts[groups]

    def states(self, n: int, root_indices: Any) -> Array:
        """Return the sets of some roots of one n. A single index gives a single set."""
        source_k = self.source_k[n]
        witness, shift = np.divmod(root_indices, n - source_k + 1)
        return np.asarray(self.optimal_sets[source_k][witness] + shift[..., None], np.int32)

    def columns(self, indices: Array) -> dict[str, Any]:
        """Return the columns of the roots config."""
        ns, root_indices = self.locate(indices)
        sizes = np.empty(len(ns), np.int32)
        source_ks = np.empty(len(ns), np.int32)
        removals = np.empty(len(ns), np.int32)
        has_add = np.empty(len(ns), bool)
        padded_states = np.zeros((len(ns), self.optimal_sets[ns.max()].shape[1]), np.int32)
        for n in np.unique(ns).tolist():
            rows = np.flatnonzero(ns == n)
            states = self.states(n, root_indices[rows])
            sizes[rows] = states.shape[1]
            source_ks[rows] = self.source_k[n]
            padded_states[rows, : states.shape[1]] = states
            has_add[rows] = _can_grow(states, n)
            _, removals[rows] = nearest_sets(states, self.optimal_sets[n])
        # Supplied witnesses may lack the optimal set that an open root grows into.
        removals[has_add] = 0
        members = padded_states[padded_states > 0]
        return {
            "n": ns,
            "state": pa.ListArray.from_arrays(list_offsets(sizes), members),
            "optimal_size": sizes + 1,
            "seed_size": sizes,
            "len": sizes,
            # Look the names up by the mask, to avoid a Python string for each row.
            "cls": pa.array(["jammed", "open"]).take(has_add.view(np.uint8)),
            "required_removals": removals,
            "remaining_gap": np.ones_like(sizes),
            "shift": root_indices % (ns - source_ks + 1),
            "source_k": source_ks,
            "has_add": has_add,
        }
