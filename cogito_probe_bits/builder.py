"""Keys and their values at the start of a long context, and many of them asked for at the end."""

from dataclasses import dataclass

from synthsets.arrays import Row
from synthsets.cogito_probe_bits import generate, validate
from synthsets.probes.config import LISTED_NAMES, Shape
from synthsets.probes.generating.words import lexicon_of
from synthsets.probes.prompting import words
from synthsets.probes.prompting.items import Asking
from synthsets.probes.recall import RecallBuilder, RecallConfig, Task
from synthsets.probes.scoring.baselines import Odds


@dataclass
class CogitoProbeBitsConfig(RecallConfig):
    """A config of `cogito_probe_bits`.

    Its option `rows` counts the rows of each length and variant.

    Attributes:
        tokenizer: The tokenizer whose ids the rows hold: a Hub name, a local folder or an object.
        evidence: "present", or "removed" for control rows, in which filler replaces the facts.
        vocabulary: "full" for the tokenizer's ids, or "compact" for at most 1,024 small ones.
    """

    FAMILY = "bits"
    STREAM_CODES = 1, 101
    LEXICON = lexicon_of("key", "val")
    QUERIES = {
        "recall_packed": Task(
            opening="Q",
            pool="values",
            asking=Asking(
                "What is the password for the {}?", "The password for the {} is", path="KV"
            ),
        )
    }
    TASKS = tuple(QUERIES)

    @staticmethod
    def shape(multiplier: int, strict: bool) -> Shape:
        if strict:
            pairs = 32 * multiplier
            return Shape(items=pairs, asked=pairs // 4, pools={"keys": pairs, "values": 32})
        pairs = min(16 * multiplier, 256)
        asked = min(8 * multiplier, pairs)
        return Shape(items=pairs, asked=asked, pools={"keys": 256, "values": 32})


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

    deal = staticmethod(generate.sample_pairs)
    look_up = staticmethod(validate.look_up_values)

    @staticmethod
    def odds(task: str, answer: list[str], meta: Row, pool: int) -> Odds:
        values = [pair.partition("=")[2] for pair in meta["content_fingerprint"]]
        return Odds(answer, values, pool)
