"""A map-style dataset with no storage."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np

from synthsets import sizes
from synthsets.arrays import Array, numpy_rows
from synthsets.builder import CorpusBuilder
from synthsets.checks import check_indices, check_integer
from synthsets.registry import builder_class
from synthsets.seeds import derive


@dataclass(frozen=True)
class Shuffle:
    """A seeded permutation of `range(count)` that takes no memory: a Feistel network."""

    count: int
    seed: int
    epoch: int

    def __len__(self) -> int:
        return self.count

    def __call__(self, positions: Array) -> Array:
        half = max(4, ((self.count - 1).bit_length() + 1) // 2)
        keys = [derive("shuffle", self.seed, self.epoch, turn) >> 64 for turn in range(6)]
        values = positions.astype(np.uint64)
        pending = np.arange(len(values))
        # The network permutes a power of two; repeating it on the overshoot permutes the range.
        while pending.size:
            left, right = values[pending] >> half, values[pending] & (2**half - 1)
            for key in keys:
                mixed = (right ^ key) * 0xBF58476D1CE4E5B9
                mixed = (mixed ^ (mixed >> 29)) * 0x94D049BB133111EB
                left, right = right, left ^ (mixed >> (64 - half))
            values[pending] = (left << half) | right
            pending = pending[values[pending] >= self.count]
        return values.astype(np.int64)


@dataclass(frozen=True, repr=False)
class View:
    """Rows made when they are read. Slicing, `shuffle` and `shard` give further views."""

    builder: CorpusBuilder
    split: str
    order: tuple[range | Shuffle, ...]  # each maps positions to those of the one before it

    def __len__(self) -> int:
        return len(self.order[-1])

    def __repr__(self) -> str:
        source = f"{self.builder.NAME}, {self.builder.config.name}, {self.split}"
        return f"View({source}, {len(self):,} rows)"

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> "View": ...
    def __getitem__(self, index: int | slice) -> "dict[str, Any] | View":
        if isinstance(index, slice):
            return replace(self, order=(*self.order, range(len(self))[index]))
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        count = len(self)
        wrapped = [at + count if -count <= at < 0 else at for at in map(operator.index, indices)]
        positions = check_indices(wrapped, count, "the view")
        for step in reversed(self.order):
            if isinstance(step, range):
                positions = step.start + step.step * positions
            else:
                positions = step(positions)
        return numpy_rows(self.builder.table(self.split, positions))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        batch_rows = sizes.rows_within(sizes.BATCH_BYTES, self.builder.row_bytes())
        for batch in sizes.pieces(range(len(self)), min(batch_rows, 1024)):
            yield from self.__getitems__(batch)

    def shuffle(self, seed: int, epoch: int = 0) -> "View":
        """Every row once, in an order that only `seed` and `epoch` decide."""
        seed, epoch = check_integer("seed", seed, 0), check_integer("epoch", epoch, 0)
        return replace(self, order=(*self.order, Shuffle(len(self), seed, epoch)))

    def shard(self, num_shards: int, index: int) -> "View":
        """Every `num_shards`-th row from `index`: one rank's share."""
        check_integer("num_shards", num_shards, 1)
        return self[check_integer("index", index, 0, num_shards - 1) :: num_shards]


def view(corpus: str, config: str | None, split: str, **options: Any) -> View:
    """A picklable map-style dataset that stores nothing. Rows hold NumPy values."""
    builder = builder_class(corpus).recipe(config, **options)
    split = builder.config.split_named(split)
    builder.fingerprint(split)  # reads any tokenizer or file now, not in a DataLoader's worker
    return View(builder, split, (range(builder.num_rows(split)),))
