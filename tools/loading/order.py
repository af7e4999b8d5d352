"""Which item stands where: slices and shuffles, composed without memory."""

import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from synthsets.arrays import Array
from synthsets.checks import check_indices, check_integer
from synthsets.seeds import derive


@lru_cache(maxsize=64)
def _round_keys(seed: int, epoch: int) -> Array:
    return np.array([derive("shuffle", seed, epoch, turn) >> 64 for turn in range(6)], np.uint64)


@dataclass(frozen=True)
class Shuffle:
    """A seeded permutation of `range(count)` that takes no memory: a Feistel network."""

    count: int
    seed: int
    epoch: int

    def __len__(self) -> int:
        return self.count

    def __call__(self, positions: Array) -> Array:
        from synthsets.rng.feistel import permute  # only a shuffle needs Numba

        return permute(positions, self.count, _round_keys(self.seed, self.epoch))


class Ordered:
    """A sequence that slices, shuffles and shards by changing only its `order`."""

    order: tuple[range | Shuffle, ...]  # each maps positions to those of the one before it

    def __len__(self) -> int:
        return len(self.order[-1])

    def _in_order(self, order: tuple[range | Shuffle, ...]) -> Self:
        other = copy.copy(self)
        other.order = order
        return other

    def _sliced(self, part: slice) -> Self:
        earlier, last = self.order, self.order[-1]
        if isinstance(last, range):  # slices compose, so an order never grows by slicing
            earlier, kept = earlier[:-1], last[part]
        else:
            kept = range(len(self))[part]
        if len(kept) < 2:  # its step may be past 64 bits
            kept = range(kept[0], kept[0] + 1) if kept else range(0)
        return self._in_order((*earlier, kept))

    def _checked(self, indices: Any, within: str) -> Array:
        """Positions from indices, of which a negative one counts from the end."""
        return check_indices(indices, len(self), within, from_end=True)

    def _position(self, index: Any, within: str) -> int:
        """Of one index, which spares a plain integer the checks of an array."""
        plain = type(index) is int and 0 <= index < len(self)
        return index if plain else int(self._checked([index], within)[0])

    def _origins(self, positions: Array) -> Array:
        for step in reversed(self.order):
            if not isinstance(step, range):
                positions = step(positions)
            elif step.start or step.step != 1:
                positions = step.start + step.step * positions
        return positions

    def shuffle(self, seed: int, epoch: int = 0) -> Self:
        """Every item once, in an order that only `seed` and `epoch` decide."""
        seed, epoch = check_integer("seed", seed, 0), check_integer("epoch", epoch, 0)
        return self._in_order((*self.order, Shuffle(len(self), seed, epoch)))

    def shard(self, num_shards: int, index: int) -> Self:
        """Every `num_shards`-th item from `index`: one rank's share."""
        num_shards = check_integer("num_shards", num_shards, 1)
        start = check_integer("index", index, 0, num_shards - 1)
        return self._sliced(slice(start, None, num_shards))
