"""What arith's configs add to the probes' own."""

from dataclasses import dataclass
from functools import cache

from synthsets.cogito_probe_arith.tokens import LEXICON
from synthsets.probes import ladder
from synthsets.probes.config import DEFAULT_SEED as DEFAULT_SEED
from synthsets.probes.config import ProbeConfig
from synthsets.probes.ladder import MAX_LENGTH as MAX_LENGTH
from synthsets.probes.ladder import MIN_LENGTH as MIN_LENGTH
from synthsets.probes.ladder import PUBLISHED_LENGTHS as PUBLISHED_LENGTHS
from synthsets.probes.ladder import RUNGS as RUNGS
from synthsets.probes.ladder import VARIANTS as VARIANTS
from synthsets.probes.ladder import Rung as Rung
from synthsets.probes.tokens import DEFAULT_TOKENIZER as DEFAULT_TOKENIZER

TASKS = ("eval", "match", "subexpr")
FAMILY_CODE, STRICT_FAMILY_CODE = 3, 4
FEWEST_EXPRESSIONS = 4
# Kept below what `guessing.entropy` measures in a strict answer given its query.
STRICT_PRIZE_BITS = {"eval": 6.0, "match": 12.0, "subexpr": 16.0}


class Cell(ladder.Cell):
    @property
    def expressions(self) -> int:
        return FEWEST_EXPRESSIONS * self.multiplier


@cache
def _cells(name: str) -> tuple[Cell, ...]:
    return tuple(Cell(*cell) for cell in ladder.cells_of(name))


@dataclass
class CogitoProbeArithConfig(ProbeConfig):
    """A config of `cogito_probe_arith`. `rows` counts the rows of each length and variant."""

    FAMILY = "arith"
    STREAM_CODES = FAMILY_CODE, STRICT_FAMILY_CODE
    TASKS = TASKS
    LEXICON = LEXICON

    @property
    def cells(self) -> tuple[Cell, ...]:
        return _cells(self.name)
