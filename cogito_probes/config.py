"""A probe's configs: their names, the ladder of lengths behind those, and their options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple

from synthsets.checks import check_choice, check_integer
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.probes.generating.tokens import Lexicon
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER

DEFAULT_SEED = 20260916
SPLITS = ("train", "validation", "test")
MIN_LENGTH, MAX_LENGTH = 256, 1_048_576  # the fullest row, with a BOS, holds 252 other tokens
VARIANTS = ("scaled", "fixed")


class Rung(NamedTuple):
    train_rows: int
    held_out_rows: int
    multiplier: int


RUNGS = {
    1024: Rung(2048, 128, 1),
    4096: Rung(1024, 128, 2),
    8192: Rung(512, 64, 4),
    16384: Rung(384, 64, 8),
    32768: Rung(256, 64, 16),
    65536: Rung(128, 32, 32),
    131072: Rung(64, 32, 64),
}
PUBLISHED_LENGTHS = tuple(RUNGS)[:5]
LISTED_NAMES = [
    name
    for whole, prefix in (("default", ""), ("strict", "strict-"))
    for name in (
        whole,
        *(
            f"{prefix}seq{length}{suffix}"
            for length in RUNGS
            for suffix in ("", *(f"-{variant}" for variant in VARIANTS))
        ),
    )
]


class Cell(NamedTuple):
    length: int
    variant: str

    @property
    def multiplier(self) -> int:
        """How many times the smallest row's facts this cell's rows hold."""
        below = [rung.multiplier for length, rung in RUNGS.items() if length <= self.length]
        return below[-1] if below and self.variant == "scaled" else 1

    def default_rows(self, split: str) -> int:
        rung = RUNGS[next((length for length in RUNGS if length >= self.length), max(RUNGS))]
        return rung.train_rows if split == "train" else rung.held_out_rows


class Shape(NamedTuple):
    """What the rows of a cell hold, where the facts are made of words."""

    items: int
    asked: int
    pools: Mapping[str, int]  # how many words of each kind they draw from


@cache
def cells_of(name: str) -> tuple[Cell, ...]:
    if name in ("default", "strict"):
        return tuple(Cell(length, variant) for length in PUBLISHED_LENGTHS for variant in VARIANTS)
    match = re.fullmatch(r"(?:strict-)?seq(0|[1-9]\d*)(?:-(scaled|fixed))?", name, re.ASCII)
    if not match:
        raise ValueError(
            f"unknown config {name!r}; write default, strict, or [strict-]seq<length>"
            "[-fixed|-scaled], as in seq4096 or strict-seq65536-fixed"
        )
    length = check_integer("the length", int(match[1]), MIN_LENGTH, MAX_LENGTH)
    return tuple(Cell(length, variant) for variant in VARIANTS if match[2] in (None, variant))


@cache
def rows_by_cell(name: str, split: str, rows: int | None) -> tuple[int, ...]:
    return tuple(cell.default_rows(split) if rows is None else rows for cell in cells_of(name))


@dataclass
class ProbeConfig(CorpusConfig):
    """`rows` counts the rows of each cell, which is one length and variant."""

    tokenizer: Any = DEFAULT_TOKENIZER
    evidence: str = "present"
    vocabulary: str = "full"

    FAMILY: ClassVar[str]
    STREAM_CODES: ClassVar[tuple[int, int]]  # of the published configs, and of the strict ones
    TASKS: ClassVar[tuple[str, ...]]
    LEXICON: ClassVar[Lexicon]
    MAX_SEED = 2**31 - 1  # the `seed` column is int32

    @property
    def strict(self) -> bool:
        return bool(self.name.startswith("strict"))

    @property
    def removed(self) -> bool:
        return self.evidence == "removed"

    @property
    def compact(self) -> bool:
        return self.vocabulary == "compact"

    def word_seed(self, split: str) -> int:
        """Of the words alone. A model that is trained from scratch knows only one seed's."""
        return DEFAULT_SEED if self.compact else self.seed_of(split)

    def options_of(self, split: str) -> dict[str, Any]:
        options = super().options_of(split)
        if not self.compact:  # so that the folders which were built without it still resume
            del options["vocabulary"]
        return options

    @property
    def cells(self) -> tuple[Cell, ...]:
        return cells_of(self.name)

    def cell_rows(self, split: str) -> list[int]:
        return list(rows_by_cell(self.name, split, self.rows_of(split)))

    def split_defaults(self) -> dict[str, SplitDefaults]:
        return dict.fromkeys(SPLITS, SplitDefaults(None, DEFAULT_SEED))

    def __post_init__(self) -> None:
        cells_of(self.name)
        check_choice("evidence", self.evidence, ("present", "removed"))
        check_choice("vocabulary", self.vocabulary, ("full", "compact"))
        if self.compact and self.tokenizer != DEFAULT_TOKENIZER:
            raise ValueError("the compact vocabulary has ids of its own, so it takes no tokenizer")
        super().__post_init__()
        self.tokenizer = self.LEXICON.checked(self.tokenizer)
        if isinstance(self.tokenizer, dict) and "seed" in self.tokenizer:
            seed = self.tokenizer["seed"]
            if any(self.seed_of(split) != seed for split in SPLITS):
                raise ValueError(
                    f"this recorded tokenizer holds only the words of the seed {seed}; "
                    "give that seed, or the tokenizer itself"
                )
