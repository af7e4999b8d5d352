"""Who dropped what where, at the start of a long context, and a question about the objects."""

from dataclasses import dataclass

from synthsets.arrays import Row
from synthsets.cogito_probe_props import generate, validate
from synthsets.probes.config import LISTED_NAMES, Shape
from synthsets.probes.generating.words import lexicon_of
from synthsets.probes.prompting import words
from synthsets.probes.prompting.items import Asking
from synthsets.probes.recall import RecallBuilder, RecallConfig, Task
from synthsets.probes.scoring.baselines import Odds

TEMPLATE = "the N dropped the C O in P"


@dataclass
class CogitoProbePropsConfig(RecallConfig):
    """A config of `cogito_probe_props`.

    Its option `rows` counts the rows of each length and variant.

    Attributes:
        tokenizer: The tokenizer whose ids the rows hold: a Hub name, a local folder or an object.
        evidence: "present", or "removed" for control rows, in which filler replaces the facts.
        vocabulary: "full" for the tokenizer's ids, or "compact" for at most 1,024 small ones.
    """

    FAMILY = "props"
    STREAM_CODES = 4, 104
    LEXICON = lexicon_of("the", "dropped", "in", "color", "who", "place")
    # After "prop_", a task's name is the key of its answer in each of `meta`'s propositions.
    QUERIES = {
        "prop_color": Task(
            opening="Q color",
            pool="colours",
            asking=Asking("What is the {}'s color?", "The {}'s color is", path="OC"),
        ),
        "prop_agent": Task(
            opening="Q who",
            pool="names",
            asking=Asking(
                "Who dropped the {}?",
                "The {} was dropped by",
                path="ON",
                sentences={TEMPLATE: "The {C} {O} lies in {P}. The {O} was dropped by {N}."},
            ),
        ),
        "prop_place": Task(
            opening="Q place",
            pool="places",
            asking=Asking(
                "Where was the {} dropped?",
                "The {} was dropped in",
                path="OP",
                sentences={TEMPLATE: "{N} dropped the {C} {O}. The {O} was dropped in {P}."},
            ),
        ),
    }
    TASKS = tuple(QUERIES)

    @staticmethod
    def shape(multiplier: int, strict: bool) -> Shape:
        if strict:
            objects = 16 * multiplier
            pools = {"objects": objects, "names": 16, "colours": 16, "places": 16}
            return Shape(items=objects, asked=objects // 4, pools=pools)
        objects = min(8 * multiplier, 32)
        pools = {"objects": 48, "names": 64, "colours": 32, "places": 32}
        return Shape(items=objects, asked=min(6 * multiplier, objects), pools=pools)

    @property
    def openings(self) -> list[str]:
        # The published rows ask only for colours, which is the first task.
        return super().openings if self.strict else super().openings[:1]


class CogitoProbeProps(RecallBuilder):
    """The builder of `cogito_probe_props`."""

    NAME = "cogito_probe_props"
    CARD_DATA = {
        "pretty_name": "CogitoProbe-Props",
        "license": "apache-2.0",
        "tags": ["synthetic", "long-context", "fact-retrieval"],
    }
    BUILDER_CONFIG_CLASS = CogitoProbePropsConfig
    BUILDER_CONFIGS = [CogitoProbePropsConfig(name=name) for name in LISTED_NAMES]

    SENTENCES = {TEMPLATE: "{N} dropped the {O} in {P}. The {O}'s color is {C}."}
    SLOTS = {"N": words.NAMES, "C": words.COLOURS, "O": words.OBJECTS, "P": words.PLACES}

    deal = staticmethod(generate.sample_propositions)
    look_up = staticmethod(validate.look_up_objects)

    @staticmethod
    def odds(task: str, answer: list[str], meta: Row, pool: int) -> Odds:
        key = task.removeprefix("prop_")
        return Odds(answer, [proposition[key] for proposition in meta["propositions"]], pool)
