"""The order of a view's rows or batches: a chain of slices and shuffles that takes no memory."""

import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from synthsets.arrays import Array
from synthsets.checks import check_indices, check_integer
from synthsets.seeds import derive

FEISTEL_ROUNDS = 6


@lru_cache(maxsize=64)
def _round_keys(seed: int, epoch: int) -> Array:
    # `derive` gives 128 bits, and a key is the top 64 of them.
    keys = [derive("shuffle", seed, epoch, number) >> 64 for number in range(FEISTEL_ROUNDS)]
    return np.array(keys, np.uint64)


@dataclass(frozen=True)
class Shuffle:
    """A seeded permutation of `range(count)`. It is a Feistel network, so it takes no memory.

    Its `repr` is part of a view's fingerprint, so renaming it or a field invalidates caches.
    """

    count: int
    seed: int
    epoch: int

    def __len__(self) -> int:
        return self.count

    def __call__(self, positions: Array) -> Array:
        # Imported here, so that a view that is never shuffled does not have to load Numba.
        from synthsets.loading.feistel import permute

        return permute(positions, self.count, _round_keys(self.seed, self.epoch))


class Ordered:
    """A sequence that slices, shuffles and shards by changing only its `order`."""

    # Each step maps its own positions to positions in the step before it.
    order: tuple[range | Shuffle, ...]

    def __len__(self) -> int:
        return len(self.order[-1])

    @property
    def _is_shuffled(self) -> bool:
        return any(isinstance(step, Shuffle) for step in self.order)

    def _with_order(self, order: tuple[range | Shuffle, ...]) -> Self:
        reordered = copy.copy(self)
        reordered.order = order
        return reordered

    def _sliced(self, part: slice) -> Self:
        last_step = self.order[-1]
        if isinstance(last_step, range):
            # A slice of a slice is one slice, so repeated slicing does not lengthen the chain.
            earlier_steps = self.order[:-1]
            kept = last_step[part]
        else:
            earlier_steps = self.order
            kept = range(len(self))[part]
        if len(kept) < 2:
            # The stride of so short a range means nothing, and might not fit in 64 bits.
            kept = range(kept[0], kept[0] + 1) if kept else range(0)
        return self._with_order((*earlier_steps, kept))

    def _check_indices(self, indices: Any, name: str) -> Array:
        """Return the indices as positions from the start. An error calls this sequence `name`."""
        return check_indices(indices, len(self), name, from_end=True)

    def _check_index(self, index: Any, name: str) -> int:
        # Checking an array is slow, and a plain integer in range does not need it.
        if type(index) is int and 0 <= index < len(self):
            return index
        return int(self._check_indices([index], name)[0])

    def _original_indices(self, positions: Array) -> Array:
        """Return where the items at these positions were before any slice or shuffle."""
        for step in reversed(self.order):
            if not isinstance(step, range):
                positions = step(positions)
            elif step.start or step.step != 1:
                positions = step.start + step.step * positions
        return positions

    def shuffle(self, seed: int, epoch: int = 0) -> Self:
        """Put the items in a random order. This is a full permutation, and takes no memory.

        Args:
            seed: A non-negative integer. The same seed and epoch always give the same order.
            epoch: The number of the pass over the data. Each epoch has its own order.

        Returns:
            A shuffled copy, which holds every item once.

        Examples:
            >>> rows = synthsets.view("zoology_multihop", "N8-H2-V4096", "test")[:5]
            >>> sorted(rows.shuffle(seed=0)["sample_id"].tolist())
            [0, 1, 2, 3, 4]
        """
        seed = check_integer("seed", seed, 0)
        epoch = check_integer("epoch", epoch, 0)
        return self._with_order((*self.order, Shuffle(len(self), seed, epoch)))

    def shard(self, num_shards: int, index: int) -> Self:
        """Take one rank's share of the items. Shares differ in length by one at most.

        Args:
            num_shards: The number of shares, such as the world size.
            index: Which share to take, from 0 to `num_shards - 1`.

        Returns:
            A copy that holds every `num_shards`-th item, starting at `index`.

        Examples:
            >>> rows = synthsets.view("zoology_multihop", "N8-H2-V4096", "test")[:10]
            >>> rows.shard(4, 1)["sample_id"].tolist()
            [1, 5, 9]
        """
        num_shards = check_integer("num_shards", num_shards, 1)
        start = check_integer("index", index, 0, num_shards - 1)
        return self._sliced(slice(start, None, num_shards))
