"""Who dropped what where, at the start of a long context, and a question about the objects."""

from dataclasses import dataclass

from synthsets.arrays import Row
from synthsets.cogito_probe_props import generate, validate
from synthsets.probes.config import LISTED_NAMES, Shape
from synthsets.probes.generating.words import lexicon_of
from synthsets.probes.prompting import words
from synthsets.probes.prompting.items import Asking
from synthsets.probes.recall import RecallBuilder, RecallConfig, Task
from synthsets.probes.scoring.readers import Odds

FORM = "the N dropped the C O in P"


@dataclass
class CogitoProbePropsConfig(RecallConfig):
    """A config of `cogito_probe_props`. `rows` counts the rows of each length and variant."""

    FAMILY = "props"
    STREAM_CODES = 4, 104
    LEXICON = lexicon_of("the", "dropped", "in", "color", "who", "place")
    # A task is named for the key of a proposition that it asks for.
    QUERIES = {
        "prop_color": Task(
            "Q color",
            "colours",
            Asking("What is the {}'s color?", "The {}'s color is", "OC"),
        ),
        "prop_agent": Task(
            "Q who",
            "names",
            Asking(
                "Who dropped the {}?",
                "The {} was dropped by",
                "ON",
                {FORM: "The {C} {O} lies in {P}. The {O} was dropped by {N}."},
            ),
        ),
        "prop_place": Task(
            "Q place",
            "places",
            Asking(
                "Where was the {} dropped?",
                "The {} was dropped in",
                "OP",
                {FORM: "{N} dropped the {C} {O}. The {O} was dropped in {P}."},
            ),
        ),
    }
    TASKS = tuple(QUERIES)

    @staticmethod
    def shape(multiplier: int, strict: bool) -> Shape:
        if strict:
            others = dict.fromkeys(("names", "colours", "places"), 16)
            return Shape(16 * multiplier, 4 * multiplier, {"objects": 16 * multiplier} | others)
        items = min(8 * multiplier, 32)
        pools = {"objects": 48, "names": 64, "colours": 32, "places": 32}
        return Shape(items, min(6 * multiplier, items), pools)

    @property
    def openings(self) -> list[str]:
        return super().openings[: 3 if self.strict else 1]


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

    SENTENCES = {FORM: "{N} dropped the {O} in {P}. The {O}'s color is {C}."}
    SLOTS = {"N": words.NAMES, "C": words.COLOURS, "O": words.OBJECTS, "P": words.PLACES}

    deal = staticmethod(generate.deal_propositions)
    look_up = staticmethod(validate.look_up_objects)

    @staticmethod
    def odds(task: str, answer: list[str], meta: Row, pool: int) -> Odds:
        key, facts = task.removeprefix("prop_"), meta["propositions"]
        return Odds(answer, [fact[key] for fact in facts], pool)
