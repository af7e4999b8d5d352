"""Keys and their values at the start of a long context, and many of them asked for at the end."""

from dataclasses import dataclass

from synthsets.arrays import Row
from synthsets.cogito_probe_bits import generate, validate
from synthsets.probes.config import LISTED_NAMES, Shape
from synthsets.probes.generating.words import lexicon_of
from synthsets.probes.prompting import words
from synthsets.probes.prompting.items import Asking
from synthsets.probes.recall import RecallBuilder, RecallConfig, Task
from synthsets.probes.scoring.readers import Odds


@dataclass
class CogitoProbeBitsConfig(RecallConfig):
    """A config of `cogito_probe_bits`. `rows` counts the rows of each length and variant."""

    FAMILY = "bits"
    STREAM_CODES = 1, 101
    LEXICON = lexicon_of("key", "val")
    QUERIES = {
        "recall_packed": Task(
            "Q",
            "values",
            Asking("What is the password for the {}?", "The password for the {} is", "KV"),
        )
    }
    TASKS = tuple(QUERIES)

    @staticmethod
    def shape(multiplier: int, strict: bool) -> Shape:
        if strict:
            return Shape(32 * multiplier, 8 * multiplier, {"keys": 32 * multiplier, "values": 32})
        items = min(16 * multiplier, 256)
        return Shape(items, min(8 * multiplier, items), {"keys": 256, "values": 32})


class CogitoProbeBits(RecallBuilder):
    """The builder of `cogito_probe_bits`."""

    NAME = "cogito_probe_bits"
    CARD_DATA = {
        "pretty_name": "CogitoProbe-Bits",
        "license": "apache-2.0",
        "tags": ["synthetic", "long-context", "associative-recall"],
    }
    BUILDER_CONFIG_CLASS = CogitoProbeBitsConfig
    BUILDER_CONFIGS = [CogitoProbeBitsConfig(name=name) for name in LISTED_NAMES]

    SENTENCES = {"key K val V": "The password for the {K} is {V}."}
    SLOTS = {"K": words.OBJECTS, "V": words.ANIMALS}

    deal = staticmethod(generate.deal_pairs)
    look_up = staticmethod(validate.look_up_values)

    @staticmethod
    def odds(task: str, answer: list[str], meta: Row, pool: int) -> Odds:
        values = [pair.partition("=")[2] for pair in meta["content_fingerprint"]]
        return Odds(answer, values, pool)
