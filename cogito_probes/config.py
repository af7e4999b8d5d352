"""A probe's configs: their names, their length buckets and their options.

A length bucket is one length and one variant. A "fixed" row holds the same number of facts at every
length, and a "scaled" row holds more as the length grows. A config is a list of buckets, and a
split holds the rows of each bucket in turn.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple

from synthsets.checks import MAX_INT32, check_choice, check_integer
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.probes.generating.tokens import Lexicon
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER

DEFAULT_SEED = 20260916
SPLITS = ("train", "validation", "test")
VARIANTS = ("scaled", "fixed")
# The fullest row of this length holds 252 tokens that are not filler, counting a BOS.
MIN_LENGTH = 256
MAX_LENGTH = 1_048_576


class LengthSettings(NamedTuple):
    train_rows: int
    held_out_rows: int  # in each of validation and test
    multiplier: int  # of the number of facts in a scaled row


LISTED_LENGTHS = {
    1024: LengthSettings(2048, 128, 1),
    4096: LengthSettings(1024, 128, 2),
    8192: LengthSettings(512, 64, 4),
    16384: LengthSettings(384, 64, 8),
    32768: LengthSettings(256, 64, 16),
    65536: LengthSettings(128, 32, 32),
    131072: LengthSettings(64, 32, 64),
}
PUBLISHED_LENGTHS = (1024, 4096, 8192, 16384, 32768)


def _listed_names() -> list[str]:
    names = []
    for all_lengths, prefix in (("default", ""), ("strict", "strict-")):
        names.append(all_lengths)
        for length in LISTED_LENGTHS:
            names.append(f"{prefix}seq{length}")
            names += [f"{prefix}seq{length}-{variant}" for variant in VARIANTS]
    return names


LISTED_NAMES = _listed_names()


class Bucket(NamedTuple):
    """A length bucket: the rows of one length and variant."""

    length: int
    variant: str

    @property
    def multiplier(self) -> int:
        """Return how many times as many facts a row holds as a fixed row does.

        A length that is not listed takes the multiplier of the listed length below it.
        """
        shorter = [length for length in LISTED_LENGTHS if length <= self.length]
        if self.variant == "scaled" and shorter:
            return LISTED_LENGTHS[shorter[-1]].multiplier
        return 1

    def default_rows(self, split: str) -> int:
        """Return the row count of the next listed length up, or else of the longest."""
        longer = [length for length in LISTED_LENGTHS if length >= self.length]
        settings = LISTED_LENGTHS[longer[0] if longer else max(LISTED_LENGTHS)]
        return settings.train_rows if split == "train" else settings.held_out_rows


class Shape(NamedTuple):
    """The size of a row whose facts are made of words.

    Attributes:
        items: The number of things that the row states facts about, such as people or keys.
        asked: The number of items that the query asks about.
        pools: For each kind of word, such as "names", the number of words to draw from.
    """

    items: int
    asked: int
    pools: Mapping[str, int]


def is_strict(name: str) -> bool:
    return name.startswith("strict")


@cache
def buckets_of(name: str) -> tuple[Bucket, ...]:
    """Return a config's buckets, shortest first. Raise `ValueError` if the name is not valid."""
    if name in ("default", "strict"):
        return tuple(
            Bucket(length, variant) for length in PUBLISHED_LENGTHS for variant in VARIANTS
        )
    match = re.fullmatch(r"(?:strict-)?seq(0|[1-9]\d*)(?:-(scaled|fixed))?", name, re.ASCII)
    if not match:
        raise ValueError(
            f"unknown config {name!r}; write default, strict, or [strict-]seq<length>"
            "[-fixed|-scaled], as in seq4096 or strict-seq65536-fixed"
        )
    length = check_integer("the length", int(match[1]), MIN_LENGTH, MAX_LENGTH)
    variants = [match[2]] if match[2] else VARIANTS
    return tuple(Bucket(length, variant) for variant in variants)


@cache
def rows_per_bucket(name: str, split: str, rows: int | None) -> tuple[int, ...]:
    return tuple(
        bucket.default_rows(split) if rows is None else rows for bucket in buckets_of(name)
    )


@dataclass
class ProbeConfig(CorpusConfig):
    """The base of every probe's config. The option `rows` counts the rows of each bucket."""

    tokenizer: Any = DEFAULT_TOKENIZER
    evidence: str = "present"
    vocabulary: str = "full"

    FAMILY: ClassVar[str]  # the probe's short name, which starts the id of each row
    # These go into the seed of each row: the first in the published configs, the second in strict.
    STREAM_CODES: ClassVar[tuple[int, int]]
    TASKS: ClassVar[tuple[str, ...]]
    LEXICON: ClassVar[Lexicon]
    MAX_SEED = MAX_INT32  # the `seed` column is int32
    FILE_OPTIONS = ("tokenizer",)

    @property
    def strict(self) -> bool:
        return is_strict(self.name)

    @property
    def removed(self) -> bool:
        return self.evidence == "removed"

    @property
    def compact(self) -> bool:
        return self.vocabulary == "compact"

    @property
    def stream_code(self) -> int:
        published_code, strict_code = self.STREAM_CODES
        return strict_code if self.strict else published_code

    @property
    def buckets(self) -> tuple[Bucket, ...]:
        return buckets_of(self.name)

    def bucket_rows(self, split: str) -> list[int]:
        return list(rows_per_bucket(self.name, split, self.rows_of(split)))

    def word_seed(self, split: str) -> int:
        # This seed only chooses the words. A model that is trained from scratch knows the words of
        # one seed, so the compact vocabulary keeps them when the rows' seed changes.
        return DEFAULT_SEED if self.compact else self.seed_of(split)

    def options_of(self, split: str) -> dict[str, Any]:
        options = super().options_of(split)
        if not self.compact:
            # Leave the default out, so that folders whose manifest lacks this option still resume.
            del options["vocabulary"]
        return options

    def split_defaults(self) -> dict[str, SplitDefaults]:
        return dict.fromkeys(SPLITS, SplitDefaults(None, DEFAULT_SEED))

    def __post_init__(self) -> None:
        buckets_of(self.name)  # refuses a bad name
        check_choice("evidence", self.evidence, ("present", "removed"))
        check_choice("vocabulary", self.vocabulary, ("full", "compact"))
        if self.compact and self.tokenizer != DEFAULT_TOKENIZER:
            raise ValueError("the compact vocabulary has ids of its own, so it takes no tokenizer")
        super().__post_init__()
        self.tokenizer = self.LEXICON.check_option(self.tokenizer)
        if isinstance(self.tokenizer, dict) and "seed" in self.tokenizer:
            seed = self.tokenizer["seed"]
            if any(self.seed_of(split) != seed for split in SPLITS):
                raise ValueError(
                    f"this recorded tokenizer holds only the words of the seed {seed}; "
                    "give that seed, or the tokenizer itself"
                )
