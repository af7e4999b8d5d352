"""Arith's config, and the settings that its generator and its validator share."""

from dataclasses import dataclass

from synthsets.cogito_probe_arith.tokens import LEXICON
from synthsets.probes.config import ProbeConfig

TASKS = ("eval", "match", "subexpr")
MIN_EXPRESSIONS = 4  # a row holds this many, times its bucket's multiplier
# These are kept below the entropy of a strict answer given its query, as `guessing.entropy` finds.
STRICT_PRIZE_BITS = {"eval": 6.0, "match": 12.0, "subexpr": 16.0}


@dataclass
class CogitoProbeArithConfig(ProbeConfig):
    """A config of `cogito_probe_arith`.

    Its option `rows` counts the rows of each length and variant.

    Attributes:
        tokenizer: The tokenizer whose ids the rows hold: a Hub name, a local folder or an object.
        evidence: "present", or "removed" for control rows, in which filler replaces the first
            expression.
        vocabulary: "full" for the tokenizer's ids, or "compact" for at most 1,024 small ones.
    """

    FAMILY = "arith"
    STREAM_CODES = 3, 4
    TASKS = TASKS
    LEXICON = LEXICON
