"""What arith's configs add to the probes' own."""

from dataclasses import dataclass

from synthsets.cogito_probe_arith.tokens import LEXICON
from synthsets.probes.config import ProbeConfig

TASKS = ("eval", "match", "subexpr")
FEWEST_EXPRESSIONS = 4  # a cell's rows hold its multiplier times as many
# Kept below what `guessing.entropy` measures in a strict answer given its query.
STRICT_PRIZE_BITS = {"eval": 6.0, "match": 12.0, "subexpr": 16.0}


@dataclass
class CogitoProbeArithConfig(ProbeConfig):
    """A config of `cogito_probe_arith`. `rows` counts the rows of each length and variant."""

    FAMILY = "arith"
    STREAM_CODES = 3, 4
    TASKS = TASKS
    LEXICON = LEXICON
