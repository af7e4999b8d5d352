"""The configs' names and options, and the layout of a row that follows from them."""

import math
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

from synthsets.checks import check_choice, check_integer
from synthsets.config import CorpusConfig, SplitDefaults

LARGEST = 2**20  # of L and of V
MOST_OVERLAP = 0.001
_TRAINED = ((128, 8), (256, 16), (256, 32), (256, 64))
_TESTED = ((64, 4), (64, 8), (64, 16), (128, 32), (256, 64), (512, 128), (1024, 256))
SWEEP_TRAIN = {"L64-N4-V8192": 100_000} | {f"L{at}-N{n}-V8192": 20_000 for at, n in _TRAINED}
SWEEP_TEST = {f"L{at}-N{n}-V8192": 1000 for at, n in _TESTED}
LISTED_NAMES = [f"L{at}-N{n}-V8192" for at, n in sorted({*_TRAINED, *_TESTED})]


class Shape(NamedTuple):
    length: int
    pairs: int
    vocabulary: int
    updates: int
    key_tokens: int
    delay: int

    @property
    def width(self) -> int:
        """Of a record, and of a slot."""
        return self.key_tokens + 1

    @property
    def first_slot(self) -> int:
        return self.width * (self.pairs + self.updates) + self.delay

    @property
    def slots(self) -> int:
        return (self.length - self.first_slot) // self.width

    @property
    def pools(self) -> list[range]:
        """Of each token of a record."""
        part = self.vocabulary // self.width
        edges = [1, *range(part, self.width * part, part or 1), self.vocabulary]
        return list(map(range, edges, edges[1:]))

    @property
    def drawn(self) -> list[int]:
        """How many different tokens a row takes from each pool."""
        side = self.pairs if self.key_tokens == 1 else math.isqrt(self.pairs)
        return [*[side] * self.key_tokens, self.pairs]


@lru_cache(1024)
def _shape_of(name: str, updates: int, key_tokens: int, delay: int) -> Shape:
    match = re.fullmatch(r"L(0|[1-9]\d*)-N(0|[1-9]\d*)-V(0|[1-9]\d*)", name, re.ASCII)
    if not match:
        raise ValueError(
            f"unknown config {name!r}; write L<tokens>-N<pairs>-V<vocabulary>, as in L256-N16-V8192"
        )
    length = check_integer("L", int(match[1]), 4, LARGEST)
    pairs = check_integer("N", int(match[2]), 1, LARGEST)
    vocabulary = check_integer("V", int(match[3]), 2 * key_tokens + 2, LARGEST)
    check_integer("updates", updates, 0, pairs)
    shape = Shape(length, pairs, vocabulary, updates, key_tokens, delay)
    if key_tokens == 2 and (updates or math.isqrt(pairs) ** 2 != pairs):
        raise ValueError(
            f"with key_tokens=2, N must be a square and updates 0, not {pairs} and {updates}"
        )
    for pool, count in zip(shape.pools, shape.drawn, strict=True):
        if count > len(pool):
            raise ValueError(
                f"{name} draws {count:,} different tokens from {pool[0]:,} to {pool[-1]:,}, which "
                f"are only {len(pool):,}; raise V"
            )
    if shape.slots < pairs:
        least = shape.first_slot + shape.width * pairs
        raise ValueError(f"{name} has no room for {pairs:,} queries; L must be at least {least:,}")
    return shape


def _log_record_lists(shape: Shape) -> float:
    def orders(pool: int, count: int) -> float:
        return math.lgamma(pool + 1) - math.lgamma(pool - count + 1)

    found = sum(map(orders, map(len, shape.pools), shape.drawn))
    if shape.key_tokens == 2:  # the grid's order counts, and not that of its sides
        found += math.lgamma(shape.pairs + 1) - 2 * math.lgamma(shape.drawn[0] + 1)
    rewrites = shape.updates * math.log(len(shape.pools[-1]) - 1)
    return found + orders(shape.pairs, shape.updates) + rewrites


@dataclass
class ZoologyMqarConfig(CorpusConfig):
    """Named `L<tokens>-N<pairs>-V<vocabulary>`. The card explains the options."""

    power: float = 0.01
    filler: str = "random"
    order: str = "original"
    delay: int = 0
    updates: int = 0
    key_tokens: int = 1

    @property
    def shape(self) -> Shape:
        return _shape_of(self.name, self.updates, self.key_tokens, self.delay)

    def split_defaults(self) -> dict[str, SplitDefaults]:
        return {
            "train": SplitDefaults(100_000, 42),
            "validation": SplitDefaults(3000, 43),
            "test": SplitDefaults(3000, 44),
        }

    def __post_init__(self) -> None:
        power: Any = self.power
        if isinstance(power, bool) or not isinstance(power, Real) or not 0 < float(power) <= 1:
            raise ValueError(f"power must be a number above 0 and at most 1, not {power!r}")
        self.power = float(power)
        check_choice("filler", self.filler, ("random", "zero"))
        check_choice("order", self.order, ("original", "shuffled"))
        self.delay = check_integer("delay", self.delay, 0, LARGEST)
        self.updates = check_integer("updates", self.updates, 0, LARGEST)
        self.key_tokens = check_integer("key_tokens", self.key_tokens, 1, 2)
        shape = self.shape
        super().__post_init__()
        rows = self.rows_of("train") or 0
        overlap = -math.expm1(-rows * math.exp(-_log_record_lists(shape)))
        if overlap > MOST_OVERLAP:
            warnings.warn(
                f"{self.name} has so few lists of records that about {overlap:.1%} of its test "
                f"rows repeat those of one of {rows:,} training rows; raise V or N",
                stacklevel=2,
            )
