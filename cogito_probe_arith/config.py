"""Config names, and the ladder of lengths behind them."""

import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from synthsets.checks import check_choice, check_integer, check_path
from synthsets.cogito_probe_arith.tokens import DEFAULT_TOKENIZER
from synthsets.config import CorpusConfig, SplitDefaults

MIN_LENGTH, MAX_LENGTH = 256, 1_048_576  # the longest row, with a BOS, holds 252 other tokens
DEFAULT_SEED = 20260916
VARIANTS = ("scaled", "fixed")
# Kept below what `guessing.entropy` measures in a strict answer given its query.
STRICT_PRIZE_BITS = {"eval": 6.0, "match": 12.0, "subexpr": 16.0}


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


class Cell(NamedTuple):
    length: int
    variant: str

    @property
    def expressions(self) -> int:
        below = [rung.multiplier for length, rung in RUNGS.items() if length <= self.length]
        return 4 * (below[-1] if below and self.variant == "scaled" else 1)

    def default_rows(self, split: str) -> int:
        rung = RUNGS[next((length for length in RUNGS if length >= self.length), max(RUNGS))]
        return rung.train_rows if split == "train" else rung.held_out_rows


@cache
def _cells(name: str) -> tuple[Cell, ...]:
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


@dataclass
class CogitoProbeArithConfig(CorpusConfig):
    """`rows` counts the rows of each cell, which is one length and variant."""

    tokenizer: str = DEFAULT_TOKENIZER
    evidence: str = "present"

    MAX_SEED = 2**31 - 1  # the `seed` column is int32

    @property
    def strict(self) -> bool:
        return bool(self.name.startswith("strict"))

    @property
    def cells(self) -> tuple[Cell, ...]:
        return _cells(self.name)

    def cell_rows(self, split: str) -> list[int]:
        rows = self.rows_of(split)
        return [cell.default_rows(split) if rows is None else rows for cell in self.cells]

    def split_defaults(self) -> dict[str, SplitDefaults]:
        return dict.fromkeys(("train", "validation", "test"), SplitDefaults(None, DEFAULT_SEED))

    def __post_init__(self) -> None:
        _cells(self.name)
        self.tokenizer = check_path("tokenizer", self.tokenizer, "a Hub name or a local folder")
        check_choice("evidence", self.evidence, ("present", "removed"))
        super().__post_init__()
