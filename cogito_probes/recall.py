"""The base of the probes that state facts in words, and ask for several of them at once."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, NamedTuple

from synthsets.arrays import Array, Row, require_columns
from synthsets.probes import show
from synthsets.probes.builder import ProbeBuilder
from synthsets.probes.config import Cell, ProbeConfig, Shape, cells_of
from synthsets.probes.generating.compact import COMPACT_WORDS
from synthsets.probes.generating.deal import Deal, merged
from synthsets.probes.generating.render import Problems, Spelling
from synthsets.probes.generating.words import Words, words_needed, words_of
from synthsets.probes.prompting.items import Asking, item_of
from synthsets.probes.prompting.words import Kind
from synthsets.probes.scoring import readers
from synthsets.probes.validating.frame import Frame, Solution
from synthsets.probes.validating.lookup import Reading
from synthsets.prompting import Item
from synthsets.rng.pcg64 import Streams

# Within this many tokens any probe's facts repeat a symbol, and filler repeats nothing.
TELLING_TOKENS = 20


class Task(NamedTuple):
    """One kind of question."""

    opening: str  # the symbols that start its query
    pool: str  # of its answers
    asking: Asking


@dataclass
class RecallConfig(ProbeConfig):
    """A probe sets `FAMILY`, `STREAM_CODES`, `LEXICON`, `QUERIES`, `TASKS` and `shape`."""

    QUERIES: ClassVar[Mapping[str, Task]]

    @staticmethod
    @abstractmethod
    def shape(multiplier: int, strict: bool) -> Shape: ...

    @property
    def openings(self) -> list[str]:
        """Of the queries that this config asks."""
        return [task.opening for task in self.QUERIES.values()]

    def __post_init__(self) -> None:
        super().__post_init__()
        needed = words_needed(_largest_pools(self.shape, self.name)) if self.compact else 0
        if needed > COMPACT_WORDS:
            raise ValueError(
                f"a scaled row holds more facts the longer it is, so {self.name} needs {needed:,} "
                f"different words, and the compact vocabulary has {COMPACT_WORDS:,} in its 1,024 "
                "ids; choose a shorter length, or the variant fixed"
            )


@cache
def _largest_pools(shape: Callable[[int, bool], Shape], name: str) -> tuple[tuple[str, int], ...]:
    multiplier = max(cell.multiplier for cell in cells_of(name))
    return tuple(shape(multiplier, name.startswith("strict")).pools.items())


class RecallBuilder(ProbeBuilder):
    """A probe sets `SENTENCES`, `SLOTS`, `deal`, `look_up` and `odds`."""

    BUILDER_CONFIG_CLASS: ClassVar[type[RecallConfig]]
    HAS_CHOICES = True
    config: RecallConfig

    # What a probe must define.

    SENTENCES: ClassVar[Mapping[str, str]]  # each form of a fact, and its English
    SLOTS: ClassVar[Mapping[str, Kind]]  # the real words for each slot of those forms
    REPEATS: ClassVar[bool] = True  # whether a published row's answers can

    @staticmethod
    @abstractmethod
    def deal(deal: Deal) -> Problems: ...

    @staticmethod
    @abstractmethod
    def look_up(rows: Reading) -> Solution: ...

    @staticmethod
    @abstractmethod
    def odds(task: str, answer: list[str], meta: Row, pool: int) -> readers.Odds: ...

    # What follows from that.

    def words(self, split: str) -> Words:
        sizes = _largest_pools(self.config.shape, self.config.name)
        return words_of(self.vocabulary, self.config.word_seed(split), sizes, self.config.TASKS)

    def spelling(self, split: str) -> Spelling:
        return self.words(split).spelling

    def drawn_words(self, split: str) -> list[str]:
        return self.words(split).drawn

    def draw(self, split: str, entropies: Array, multipliers: Array, lengths: Array) -> Problems:
        config, words, parts = self.config, self.words(split), []
        sizes = sorted(set(multipliers.tolist()))
        for size in sizes:  # a deal's rows hold equally many facts
            streams = Streams.seeded(entropies[multipliers == size] if sizes[1:] else entropies)
            shape = config.shape(size, config.strict)
            parts.append(self.deal(Deal(streams, words, shape, config, config.openings)))
        return (
            merged(parts, multipliers.argsort(kind="stable").argsort()) if sizes[1:] else parts[0]
        )

    def solve(self, frame: Frame) -> Solution:
        shape = self.config.shape(frame.cell.multiplier, self.config.strict)
        return self.look_up(Reading(frame, shape, self.config.openings))

    @classmethod
    def is_twin(cls, ids: Array, row: Row, meta: Row) -> bool:
        return len(set(ids[:TELLING_TOKENS].tolist())) == TELLING_TOKENS

    @classmethod
    def _pool(cls, row: Row, strict: bool) -> tuple[str, int]:
        """The kind of a row's answers, and how many such words there are."""
        config = cls.BUILDER_CONFIG_CLASS
        kind, cell = config.QUERIES[row["task"]].pool, Cell(row["seq_len"], row["variant"])
        return kind, config.shape(cell.multiplier, strict).pools[kind]

    @classmethod
    def floors(cls, row: Row, meta: Row) -> dict[str, float]:
        _, pool = cls._pool(row, row["strict"])
        require_columns(row, ["answer"])
        odds = cls.odds(row["task"], row["answer"].split(), meta, pool)
        removed = row["evidence"] == "removed"
        return readers.floors(odds, row["prize_bits"], row["strict"], removed, cls.REPEATS)

    def exact_floor(self, cell: Cell, task: int, questions: int) -> float:
        config = self.config
        shape, asked = config.shape(cell.multiplier, config.strict), config.TASKS[task]
        pool = shape.pools[config.QUERIES[asked].pool]
        return readers.exact_floor(shape.items, shape.asked, pool, config.strict, self.REPEATS)

    def items(self, rows: list[Row], shots: bool) -> list[Item]:
        items = []
        for number, row in enumerate(rows):
            task = self.config.QUERIES[row["task"]]
            keys, shot = (
                row["query"].split()[len(task.opening.split()) :],
                number if shots else None,
            )
            item = item_of(row, keys, task.asking, self.SENTENCES, self.SLOTS, shot)
            # With no facts to count, every choice is as likely.
            items.append(
                item._replace(floor=1 / len(item.choices)) if self.config.removed else item
            )
        return items

    def describe(self, row: Row) -> str:
        facts = show.packed(show.sentences_of(row["context"]))
        return show.describe(row, facts, "the last fact that it needs")
