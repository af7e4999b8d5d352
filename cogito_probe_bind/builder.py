"""People with a colour, a place and a friend each, and a question about who has what."""

from dataclasses import dataclass

from synthsets.arrays import Row
from synthsets.cogito_probe_bind import generate, validate
from synthsets.probes.config import LISTED_NAMES, Shape
from synthsets.probes.generating.words import lexicon_of
from synthsets.probes.prompting import words
from synthsets.probes.prompting.items import Asking
from synthsets.probes.recall import RecallBuilder, RecallConfig, Task
from synthsets.probes.scoring.baselines import Odds, score_uniform_guess


@dataclass
class CogitoProbeBindConfig(RecallConfig):
    """A config of `cogito_probe_bind`.

    Its option `rows` counts the rows of each length and variant.

    Attributes:
        tokenizer: The tokenizer whose ids the rows hold: a Hub name, a local folder or an object.
        evidence: "present", or "removed" for control rows, in which filler replaces the facts.
        vocabulary: "full" for the tokenizer's ids, or "compact" for at most 1,024 small ones.
    """

    FAMILY = "bind"
    STREAM_CODES = 2, 102
    LEXICON = lexicon_of("is", "in", "color", "friend", "who", "hop", "place")
    QUERIES = {
        "attr_color": Task(
            opening="Q color",
            pool="colours",
            asking=Asking("What is {}'s color?", "{}'s color is", path="NC"),
        ),
        "who_place": Task(
            opening="Q who in",
            pool="names",
            asking=Asking(
                "Who lives in {}?",
                "The person who lives in {} is",
                path="PN",
                sentences={"N in P": "The person who lives in {P} is {N}."},
            ),
        ),
        "hop_friend_place": Task(
            opening="Q hop place",
            pool="places",
            asking=Asking("Where does {}'s friend live?", "{}'s friend lives in", path="NF NP"),
        ),
    }
    TASKS = tuple(QUERIES)

    @staticmethod
    def shape(multiplier: int, strict: bool) -> Shape:
        if strict:
            people = 16 * multiplier
            pools = {"names": people, "colours": 16, "places": people}
            return Shape(items=people, asked=people // 4, pools=pools)
        people = min(8 * multiplier, 32)
        pools = {"names": 64, "colours": 32, "places": 32, "jobs": 32}
        return Shape(items=people, asked=people, pools=pools)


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

    deal = staticmethod(generate.sample_people)
    look_up = staticmethod(validate.look_up_people)

    @staticmethod
    def odds(task: str, answer: list[str], meta: Row, pool: int) -> Odds:
        people = meta["n_items"]
        asked = meta["query_index"]
        if people > pool:
            # Only the colours of a strict row can repeat. A person is "name|place|colour|friend".
            bag = [person.split("|")[-2] for person in meta["content_fingerprint"]]
        else:
            # Use the people's numbers, because a published row can spell two different words alike.
            bag = [str(person) for person in range(people)]
            answer = [str(person) for person in asked]
        if task != "hop_friend_place":
            return Odds(answer, bag, pool)
        # A friend cannot be an earlier answer, nor the person who would close the ring too soon.
        choices = [max(1, people - 1 - position) for position in range(len(asked))]
        return Odds(answer, bag, pool, no_links=score_uniform_guess(choices))
