"""The options of every probe, and what tells one probe's configs from another's."""

from dataclasses import dataclass
from typing import Any, ClassVar

from synthsets.checks import check_choice
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.probes.ladder import Cell, cells_of, rows_by_cell
from synthsets.probes.tokens import DEFAULT_TOKENIZER, Lexicon

DEFAULT_SEED = 20260916
SPLITS = ("train", "validation", "test")


@dataclass
class ProbeConfig(CorpusConfig):
    """`rows` counts the rows of each cell, which is one length and variant."""

    tokenizer: Any = DEFAULT_TOKENIZER
    evidence: str = "present"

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
    def cells(self) -> tuple[Cell, ...]:
        return cells_of(self.name)

    def cell_rows(self, split: str) -> list[int]:
        return list(rows_by_cell(self.name, split, self.rows_of(split)))

    def split_defaults(self) -> dict[str, SplitDefaults]:
        return dict.fromkeys(SPLITS, SplitDefaults(None, DEFAULT_SEED))

    def __post_init__(self) -> None:
        cells_of(self.name)
        check_choice("evidence", self.evidence, ("present", "removed"))
        super().__post_init__()
        self.tokenizer = self.LEXICON.checked(self.tokenizer)
        if isinstance(self.tokenizer, dict) and "seed" in self.tokenizer:
            seed = self.tokenizer["seed"]
            if any(self.seed_of(split) != seed for split in SPLITS):
                raise ValueError(
                    f"this recorded tokenizer holds only the words of the seed {seed}; "
                    "give that seed, or the tokenizer itself"
                )
