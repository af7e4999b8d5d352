"""The base of the probes that state facts in words, and ask for several of them at once."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, NamedTuple

from synthsets.arrays import Array, Row, require_columns
from synthsets.probes.builder import ProbeBuilder
from synthsets.probes.config import Bucket, ProbeConfig, Shape, buckets_of, is_strict
from synthsets.probes.describe import describe_row, pack_lines, sentences_of
from synthsets.probes.generating.compact import COMPACT_WORDS
from synthsets.probes.generating.render import Problems, TokenTable
from synthsets.probes.generating.sampler import Sampler, merge_problems
from synthsets.probes.generating.words import PoolSizes, Words, choose_words, count_words_needed
from synthsets.probes.prompting.items import Asking, make_item, make_questions
from synthsets.probes.prompting.words import Kind
from synthsets.probes.scoring import baselines
from synthsets.probes.validating.columns import Solution
from synthsets.probes.validating.layout import RowLayout
from synthsets.probes.validating.word_facts import ParsedRows
from synthsets.prompting import Item
from synthsets.rng.pcg64 import Streams

# Within this many tokens, any probe's facts repeat a symbol, and filler repeats nothing.
REPEAT_WINDOW = 20


class Task(NamedTuple):
    """One kind of question.

    Attributes:
        opening: The symbols that start its query, such as "Q place".
        pool: The kind of word that answers it, such as "places".
        asking: How a prompt puts it in English.
    """

    opening: str
    pool: str
    asking: Asking


@dataclass
class RecallConfig(ProbeConfig):
    """The base config of a probe whose facts are made of words.

    A subclass defines `shape`, and sets these class attributes.

    Attributes:
        FAMILY: The probe's short name, which starts the id of each row.
        STREAM_CODES: Two numbers that no other probe uses. The first goes into the seed of each row
            of the plain configs, and the second into that of the strict ones.
        LEXICON: The probe's symbols, from `lexicon_of`.
        QUERIES: A `Task` for each task's name.
        TASKS: The tasks' names, which is `tuple(QUERIES)`.
    """

    QUERIES: ClassVar[Mapping[str, Task]]

    @staticmethod
    @abstractmethod
    def shape(multiplier: int, strict: bool) -> Shape:
        """Decide how many facts and questions a row holds.

        Args:
            multiplier: 1 for a `fixed` row. For a `scaled` row it grows with the length, up to 64.
            strict: Whether the config is strict, so that every answer word must occur equally
                often in a row.

        Returns:
            The row's size.
        """

    # The opening of each query that this config asks, in the order of `TASKS`.
    @property
    def openings(self) -> list[str]:
        return [task.opening for task in self.QUERIES.values()]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.compact:
            return
        needed = count_words_needed(_largest_pools(self.shape, self.name))
        if needed > COMPACT_WORDS:
            raise ValueError(
                f"a scaled row holds more facts the longer it is, so {self.name} needs {needed:,} "
                f"different words, and the compact vocabulary has {COMPACT_WORDS:,} in its 1,024 "
                'ids; choose a shorter length, the variant fixed, or vocabulary="full"'
            )


@cache
def _largest_pools(shape: Callable[[int, bool], Shape], name: str) -> PoolSizes:
    multiplier = max(bucket.multiplier for bucket in buckets_of(name))
    return tuple(shape(multiplier, is_strict(name)).pools.items())


class RecallBuilder(ProbeBuilder):
    """The base builder of a probe whose facts are made of words.

    A subclass defines `deal`, `look_up` and `odds`, and sets these class attributes.

    Attributes:
        SENTENCES: For each template of a fact, such as "N in P", its English in a prompt, such as
            "{N} lives in {P}.". A template's capital letters are slots, which words fill.
        SLOTS: For each slot, the real words that fill it in a prompt, such as `NAMES`.
        REPEATS: Whether a word can occur twice in the answer of a row that is not strict. It is
            true by default.
    """

    BUILDER_CONFIG_CLASS: ClassVar[type[RecallConfig]]
    HAS_CHOICES = True
    config: RecallConfig

    # What a probe must define.

    SENTENCES: ClassVar[Mapping[str, str]]
    SLOTS: ClassVar[Mapping[str, Kind]]
    REPEATS: ClassVar[bool] = True

    @staticmethod
    @abstractmethod
    def deal(sampler: Sampler) -> Problems:
        """Sample the facts, the query and the answer of a batch of rows.

        Args:
            sampler: The source of every random draw, for rows that hold equally many facts.

        Returns:
            The result of `sampler.problems`.
        """

    @staticmethod
    @abstractmethod
    def look_up(rows: ParsedRows) -> Solution:
        """Validate a batch of rows, by looking each answer up in the row's own tokens.

        Args:
            rows: Rows of one length and variant.

        Returns:
            The result of `rows.solution`.

        Raises:
            InvalidRow: If a row's facts, query or answer break a rule.
        """

    @staticmethod
    @abstractmethod
    def odds(task: str, answer: list[str], meta: Row, pool: int) -> baselines.Odds:
        """List what a baseline could guess one row's answer from. `score` turns it into floors.

        Args:
            task: The name of the row's task.
            answer: The words of the row's answer.
            meta: The row's `meta`, parsed.
            pool: The number of words that an answer word was drawn from.

        Returns:
            The answer, with the words of its kind that the facts hold.
        """

    # What follows from that.

    def _words(self, split: str) -> Words:
        config = self.config
        sizes = _largest_pools(config.shape, config.name)
        return choose_words(self.vocabulary, config.word_seed(split), sizes, config.TASKS)

    def token_table(self, split: str) -> TokenTable:
        return self._words(split).token_table

    def drawn_words(self, split: str) -> list[str]:
        return self._words(split).drawn

    def draw(self, split: str, entropies: Array, multipliers: Array, lengths: Array) -> Problems:
        config = self.config
        words = self._words(split)

        def sample(multiplier: int, row_entropies: Array) -> Problems:
            shape = config.shape(multiplier, config.strict)
            streams = Streams.seeded(row_entropies)
            return self.deal(Sampler(streams, words, shape, config, config.openings))

        # A sampler's rows hold equally many facts, so each multiplier is sampled on its own.
        distinct = sorted(set(multipliers.tolist()))
        if len(distinct) == 1:
            return sample(distinct[0], entropies)
        groups = [sample(value, entropies[multipliers == value]) for value in distinct]
        return merge_problems(groups, multipliers.argsort(kind="stable").argsort())

    def solve(self, layout: RowLayout) -> Solution:
        shape = self.config.shape(layout.bucket.multiplier, self.config.strict)
        return self.look_up(ParsedRows(layout, shape, self.config.openings))

    @classmethod
    def evidence_is_removed(cls, ids: Array, row: Row, meta: Row) -> bool:
        return len(set(ids[:REPEAT_WINDOW].tolist())) == REPEAT_WINDOW

    @classmethod
    def floors(cls, row: Row, meta: Row) -> dict[str, float]:
        config = cls.BUILDER_CONFIG_CLASS
        shape = config.shape(Bucket(row["seq_len"], row["variant"]).multiplier, row["strict"])
        pool = shape.pools[config.QUERIES[row["task"]].pool]
        require_columns(row, ["answer"])
        odds = cls.odds(row["task"], row["answer"].split(), meta, pool)
        removed = row["evidence"] == "removed"
        return baselines.floors(odds, row["prize_bits"], row["strict"], removed, cls.REPEATS)

    def exact_match_floor(self, bucket: Bucket, task: int, questions: int) -> float:
        config = self.config
        shape = config.shape(bucket.multiplier, config.strict)
        pool = shape.pools[config.QUERIES[config.TASKS[task]].pool]
        return baselines.exact_match_floor(
            shape.items, shape.asked, pool, config.strict, self.REPEATS
        )

    def prompt_items(self, rows: list[Row], as_shots: bool) -> list[Item]:
        items = []
        for index, row in enumerate(rows):
            task = self.config.QUERIES[row["task"]]
            query_words = row["query"].split()[len(task.opening.split()) :]
            shot = index if as_shots else None
            item = make_item(row, query_words, task.asking, self.SENTENCES, self.SLOTS, shot)
            if self.config.removed:
                # With no facts to count words in, every choice is equally likely.
                item = item._replace(floor=1 / len(item.choices))
            items.append(item)
        return items

    def make_contexts(self, split: str, indices: Array, count: int) -> list[list[Item]]:
        contexts = []
        for row in self._rows_with_facts(split, indices):
            asking = self.config.QUERIES[row["task"]].asking
            items = make_questions(row, asking, self.SENTENCES, self.SLOTS, count)
            if self.config.removed:
                no_facts = [""] * len(items[0].facts)
                floor = 1 / len(items[0].choices)
                items = [item._replace(facts=no_facts, floor=floor) for item in items]
            contexts.append(items)
        return contexts

    def describe(self, row: Row) -> str:
        fact_lines = pack_lines(sentences_of(row["context"]))
        return describe_row(row, fact_lines, "the last fact that it needs")
