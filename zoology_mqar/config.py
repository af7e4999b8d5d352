"""The configs' names and options, and the layout of a row that follows from them."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

from synthsets.checks import check_choice, check_integer
from synthsets.config import CorpusConfig, SplitDefaults, parse_config_name

MIN_LENGTH = 4  # one record and one query
MAX_SIZE = 2**20  # of L, N and V

# The sweep of the Based paper: the number of rows to take from each config.
SWEEP_TRAIN = {
    "L64-N4-V8192": 100_000,
    "L128-N8-V8192": 20_000,
    "L256-N16-V8192": 20_000,
    "L256-N32-V8192": 20_000,
    "L256-N64-V8192": 20_000,
}
SWEEP_TEST = {
    "L64-N4-V8192": 1000,
    "L64-N8-V8192": 1000,
    "L64-N16-V8192": 1000,
    "L128-N32-V8192": 1000,
    "L256-N64-V8192": 1000,
    "L512-N128-V8192": 1000,
    "L1024-N256-V8192": 1000,
}


def _parse_name(name: str) -> tuple[int, ...]:
    """Return L, N and V."""
    return parse_config_name(name, "L<tokens>-N<pairs>-V<vocabulary>", example="L256-N16-V8192")


LISTED_NAMES = sorted({*SWEEP_TRAIN, *SWEEP_TEST}, key=_parse_name)


class Shape(NamedTuple):
    """The layout of a row: records, updates, a delay, and then slots for the queries."""

    length: int
    pairs: int
    vocabulary: int
    updates: int
    key_tokens: int
    delay: int

    @property
    def width(self) -> int:
        """The number of tokens in a record, and in a slot."""
        return self.key_tokens + 1

    @property
    def records_end(self) -> int:
        return self.width * (self.pairs + self.updates)

    @property
    def first_slot(self) -> int:
        return self.records_end + self.delay

    @property
    def slots(self) -> int:
        return (self.length - self.first_slot) // self.width

    @property
    def pools(self) -> list[range]:
        """The ids that each token of a record is drawn from. No pool holds 0."""
        pool_size = self.vocabulary // self.width
        inner_bounds = [pool * pool_size for pool in range(1, self.width)]
        return [range(start, stop) for start, stop in pairwise([1, *inner_bounds, self.vocabulary])]

    @property
    def draws_per_pool(self) -> list[int]:
        """The number of different tokens that a row takes from each pool."""
        if self.key_tokens == 1:
            return [self.pairs, self.pairs]
        side = math.isqrt(self.pairs)  # keys of two tokens form a square grid
        return [side, side, self.pairs]


@lru_cache(1024)
def _checked_shape(name: str, updates: int, key_tokens: int, delay: int) -> Shape:
    length, pairs, vocabulary = _parse_name(name)
    check_integer("L", length, MIN_LENGTH, MAX_SIZE)
    check_integer("N", pairs, 1, MAX_SIZE)
    check_integer("V", vocabulary, 2 * key_tokens + 2, MAX_SIZE)
    check_integer("updates", updates, 0, pairs)
    shape = Shape(length, pairs, vocabulary, updates, key_tokens, delay)
    if key_tokens == 2 and (updates or math.isqrt(pairs) ** 2 != pairs):
        raise ValueError(
            f"with key_tokens=2, N must be a square and updates 0, not {pairs} and {updates}"
        )
    for pool, count in zip(shape.pools, shape.draws_per_pool, strict=True):
        if count > len(pool):
            raise ValueError(
                f"{name} draws {count:,} different tokens from {pool[0]:,} to {pool[-1]:,}, which "
                f"are only {len(pool):,}; raise V"
            )
    if shape.slots < pairs:
        min_length = shape.first_slot + shape.width * pairs
        raise ValueError(
            f"{name} is too short for {pairs:,} queries; L must be at least {min_length:,}"
        )
    return shape


def _log_permutations(population: int, count: int) -> float:
    return math.lgamma(population + 1) - math.lgamma(population - count + 1)


def _log_possible_record_lists(shape: Shape) -> float:
    """Return the logarithm of the number of different lists of records that a row can open with."""
    log_count = sum(
        _log_permutations(len(pool), count)
        for pool, count in zip(shape.pools, shape.draws_per_pool, strict=True)
    )
    if shape.key_tokens == 2:
        # The order of the grid's keys matters, but not the order in which each side was drawn.
        side = shape.draws_per_pool[0]
        log_count += math.lgamma(shape.pairs + 1) - 2 * math.lgamma(side + 1)
    log_updated_keys = _log_permutations(shape.pairs, shape.updates)
    log_updated_values = shape.updates * math.log(len(shape.pools[-1]) - 1)
    return log_count + log_updated_keys + log_updated_values


@dataclass
class ZoologyMqarConfig(CorpusConfig):
    """A config named `L<tokens>-N<pairs>-V<vocabulary>`, with its options.

    A row opens with N records. The rest is cut into slots, and N of those hold a query.

    Attributes:
        power: Above 0 and at most 1. The lower it is, the nearer the queries are to the records. At
            1 all slots are equally likely.
        filler: "random" or "zero": the tokens between the queries.
        order: "original", in which early records tend to get near slots, or "shuffled", which
            assigns the same slots to the keys at random.
        delay: The number of filler tokens before the first slot. They count towards L.
        updates: The number of further records, up to N, that each give a key a new value.
        key_tokens: The number of tokens in a key, 1 or 2. With 2, N must be a square and `updates`
            must be 0.
    """

    power: float = 0.01
    filler: str = "random"
    order: str = "original"
    delay: int = 0
    updates: int = 0
    key_tokens: int = 1

    @property
    def shape(self) -> Shape:
        return _checked_shape(self.name, self.updates, self.key_tokens, self.delay)

    def split_defaults(self) -> dict[str, SplitDefaults]:
        return {
            "train": SplitDefaults(rows=100_000, seed=42),
            "validation": SplitDefaults(rows=3000, seed=43),
            "test": SplitDefaults(rows=3000, seed=44),
        }

    def __post_init__(self) -> None:
        power: Any = self.power
        if isinstance(power, bool) or not isinstance(power, Real) or not 0 < float(power) <= 1:
            raise ValueError(f"power must be a number above 0 and at most 1, not {power!r}")
        self.power = float(power)
        check_choice("filler", self.filler, ("random", "zero"))
        check_choice("order", self.order, ("original", "shuffled"))
        self.delay = check_integer("delay", self.delay, 0, MAX_SIZE)
        self.updates = check_integer("updates", self.updates, 0, MAX_SIZE)
        self.key_tokens = check_integer("key_tokens", self.key_tokens, 1, 2)
        shape = self.shape
        super().__post_init__()
        log_count = _log_possible_record_lists(shape)
        self.warn_if_splits_overlap("lists of records", log_count, remedy="raise V or N")
