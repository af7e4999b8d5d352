"""People with a colour, a place and a friend each, and a question about who has what."""

from dataclasses import dataclass

from synthsets.arrays import Row
from synthsets.cogito_probe_bind import generate, validate
from synthsets.probes.config import LISTED_NAMES, Shape
from synthsets.probes.generating.words import lexicon_of
from synthsets.probes.prompting import words
from synthsets.probes.prompting.items import Asking
from synthsets.probes.recall import RecallBuilder, RecallConfig, Task
from synthsets.probes.scoring.readers import Odds, even


@dataclass
class CogitoProbeBindConfig(RecallConfig):
    """A config of `cogito_probe_bind`. `rows` counts the rows of each length and variant."""

    FAMILY = "bind"
    STREAM_CODES = 2, 102
    LEXICON = lexicon_of("is", "in", "color", "friend", "who", "hop", "place")
    QUERIES = {
        "attr_color": Task(
            "Q color",
            "colours",
            Asking("What is {}'s color?", "{}'s color is", "NC"),
        ),
        "who_place": Task(
            "Q who in",
            "names",
            Asking(
                "Who lives in {}?",
                "The person who lives in {} is",
                "PN",
                {"N in P": "The person who lives in {P} is {N}."},
            ),
        ),
        "hop_friend_place": Task(
            "Q hop place",
            "places",
            Asking("Where does {}'s friend live?", "{}'s friend lives in", "NF NP"),
        ),
    }
    TASKS = tuple(QUERIES)

    @staticmethod
    def shape(multiplier: int, strict: bool) -> Shape:
        if strict:
            people = 16 * multiplier
            return Shape(people, people // 4, {"names": people, "colours": 16, "places": people})
        people = min(8 * multiplier, 32)
        return Shape(people, people, {"names": 64, "colours": 32, "places": 32, "jobs": 32})


class CogitoProbeBind(RecallBuilder):
    """The builder of `cogito_probe_bind`."""

    NAME = "cogito_probe_bind"
    CARD_DATA = {
        "pretty_name": "CogitoProbe-Bind",
        "license": "apache-2.0",
        "tags": ["synthetic", "long-context", "entity-binding"],
    }
    BUILDER_CONFIG_CLASS = CogitoProbeBindConfig
    BUILDER_CONFIGS = [CogitoProbeBindConfig(name=name) for name in LISTED_NAMES]

    SENTENCES = {
        "N is J": "{N} works as a {J}.",
        "N in P": "{N} lives in {P}.",
        "N color C": "{N}'s color is {C}.",
        "N friend F": "{N}'s friend is {F}.",
    }
    SLOTS = {
        "N": words.NAMES,
        "F": words.NAMES,
        "P": words.PLACES,
        "C": words.COLOURS,
        "J": words.JOBS,
    }
    REPEATS = False

    deal = staticmethod(generate.deal_people)
    look_up = staticmethod(validate.look_up_people)

    @staticmethod
    def odds(task: str, answer: list[str], meta: Row, pool: int) -> Odds:
        people, asked = meta["n_items"], meta["query_index"]
        if people > pool:  # strict colours, which alone repeat
            words = [person.split("|")[-2] for person in meta["content_fingerprint"]]
        else:  # by number, since a published row can spell two words alike
            words, answer = list(map(str, range(people))), list(map(str, asked))
        odds = Odds(answer, words, pool)
        if task != "hop_friend_place":
            return odds
        # A friend is neither taken, nor one who would close the ring too soon.
        return odds._replace(no_links=even([max(1, people - 1 - j) for j in range(len(asked))]))
