"""The configs. Each names one of four sets of difficulties, a length, and optionally one task."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from synthsets.checks import check_choice, check_integer
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.tokens import MAX_STEPS, tokenize
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.prompting.window import EvidenceTooLong

SEED = 20261010
MIN_LENGTH = 64
MAX_LENGTH = 2**20
MIN_FILLER_TOKENS = 16
SPECIAL_TOKENS = 3  # BOS, and the marks before the question and the answer
PLACEHOLDER_TOKENS = {"N": 3, "M": 3, "K": 3, "J": 3, "P": 3, "W": 4, "S": 1, "A": 1}
ANSWER_PLACEHOLDERS = {"quote": "W", "count": "A", "deduce": "A"}  # Any other answer is a town.

MIN_CAST = 2
MAX_CAST = 64
# No two people have the same answer, and these tasks have few possible answers.
MAX_CAST_OF_TASK = {
    "quote": len(lang.MOTTO_WORDS),
    "count": len(lang.NUMBERS),
    "deduce": len(lang.ADJECTIVES),
}

LISTED_NAMES = [
    *(f"id-seq{1024 * 2**doublings}" for doublings in range(8)),
    "train-seq1024",
    "train-seq4096",
    "harder-seq4096",
    "harder-seq16384",
    "paraphrase-seq4096",
    "paraphrase-seq16384",
]


class Bounds(NamedTuple):
    """A range of integers that includes both ends."""

    min: int
    max: int


class Difficulty(NamedTuple):
    """The ranges from which a world draws its number of people and its number of steps."""

    cast: Bounds
    steps: Bounds = Bounds(0, 0)


def _fixed(cast: int, steps: int = 0) -> Difficulty:
    return Difficulty(Bounds(cast, cast), Bounds(steps, steps))


_IN_DISTRIBUTION = {
    "quote": _fixed(cast=12),
    "lookup": _fixed(cast=12),
    "keyed": _fixed(cast=16),
    "latest": _fixed(cast=5, steps=10),
    "compose": _fixed(cast=12, steps=2),
    "count": _fixed(cast=4),
    "deduce": _fixed(cast=12, steps=2),
}
SETS = {
    "train": {
        "quote": Difficulty(cast=Bounds(4, 16)),
        "lookup": Difficulty(cast=Bounds(4, 16)),
        "keyed": Difficulty(cast=Bounds(4, 16)),
        "latest": Difficulty(cast=Bounds(3, 6), steps=Bounds(2, 12)),
        "compose": Difficulty(cast=Bounds(4, 16), steps=Bounds(1, 2)),
        "count": Difficulty(cast=Bounds(3, 6)),
        "deduce": Difficulty(cast=Bounds(4, 16), steps=Bounds(1, 2)),
    },
    "id": _IN_DISTRIBUTION,
    "harder": {
        "quote": _fixed(cast=24),
        "lookup": _fixed(cast=16),
        "keyed": _fixed(cast=64),
        "latest": _fixed(cast=8, steps=16),
        "compose": _fixed(cast=16, steps=3),
        "count": _fixed(cast=8),
        "deduce": _fixed(cast=12, steps=3),
    },
    "paraphrase": _IN_DISTRIBUTION,
}


class Shape(NamedTuple):
    """What a config's name means, once the options `cast` and `steps` are applied."""

    set_name: str
    length: int
    difficulties: Mapping[str, Difficulty]  # by task, for the tasks that the config has
    template_numbers: range

    @property
    def is_test_set(self) -> bool:
        return self.set_name != "train"


def relations_of_a_person(task: str, steps: int) -> list[str]:
    """Return the relation of each of the facts that one person has."""
    if task == "quote":
        return ["motto"]
    if task == "latest":
        return ["home"] + ["move"] * steps
    if task == "compose":
        return ["home", "tutor"]
    if task == "count":
        return ["trip"] * lang.TRIPS_PER_PERSON
    if task == "deduce":
        return ["member"] + ["within"] * (steps - 1) + ["trait"]
    return ["home"]


def _count_tokens(template: str) -> int:
    """Count the tokens that the template takes once its placeholders are filled."""
    return sum(PLACEHOLDER_TOKENS.get(entry.strip(), 1) for entry in tokenize(template))


def _min_length(task: str, difficulty: Difficulty, template_numbers: range) -> int:
    """Return the length that the task's largest world needs."""
    relations = relations_of_a_person(task, difficulty.steps.max)
    tokens_per_person = max(
        sum(_count_tokens(lang.template_of(relation, number)) for relation in relations)
        for number in template_numbers
    )
    question, _ = lang.question_and_prefix(task, template_number=1, steps=difficulty.steps.max)
    ending_tokens = _count_tokens(f"{question} {ANSWER_PLACEHOLDERS.get(task, 'P')}.")
    fact_tokens = difficulty.cast.max * tokens_per_person
    return fact_tokens + ending_tokens + SPECIAL_TOKENS + MIN_FILLER_TOKENS


def _apply_options(
    task: str, difficulty: Difficulty, cast: int | None, steps: int | None
) -> Difficulty:
    if cast is not None:
        cast = check_integer("cast", cast, MIN_CAST, MAX_CAST_OF_TASK.get(task, MAX_CAST))
        difficulty = difficulty._replace(cast=Bounds(cast, cast))
    if steps is not None:
        if not difficulty.steps.max:
            raise ValueError(f"the task {task} has no steps; latest, compose and deduce have")
        difficulty = difficulty._replace(steps=Bounds(steps, steps))
    if task == "compose" and difficulty.steps.max >= difficulty.cast.min:
        raise ValueError(
            "in compose, steps must be fewer than the cast, or the ring of tutors would close; "
            f"here they reach {difficulty.steps.max}, with a cast as small as {difficulty.cast.min}"
        )
    return difficulty


@cache
def _parse_shape(name: str, cast: int | None, steps: int | None) -> Shape:
    match = re.fullmatch(rf"({'|'.join(SETS)})-seq(0|[1-9]\d*)(?:-(\w+))?", name, re.ASCII)
    if not match:
        raise ValueError(
            f"unknown config {name!r}; write <set>-seq<length>[-<task>], as in id-seq1024 or "
            f"train-seq256-lookup, where the set is one of {', '.join(SETS)}"
        )
    set_name, digits, task = match.groups()
    length = check_integer("the length", int(digits), MIN_LENGTH, MAX_LENGTH)
    difficulties = SETS[set_name]
    if task:
        check_choice("task", task, lang.TASKS)
        difficulties = {task: _apply_options(task, difficulties[task], cast, steps)}
    elif cast is not None or steps is not None:
        raise ValueError(f"cast and steps need a config of one task, such as {name}-compose")

    if set_name == "paraphrase":
        template_numbers = range(lang.PARAPHRASE_TEMPLATE, lang.PARAPHRASE_TEMPLATE + 1)
    else:
        template_numbers = range(1, lang.PARAPHRASE_TEMPLATE)
    min_length = max(
        _min_length(task, difficulty, template_numbers) for task, difficulty in difficulties.items()
    )
    if length < min_length:
        raise EvidenceTooLong(
            f"the facts of {name} cannot fit in {length:,} tokens, and are never cut; the shortest "
            f"length that fits is {min_length} (or name one task, and give it a smaller cast)"
        )
    return Shape(set_name, length, difficulties, template_numbers)


def checked_stories(stories: Any) -> str | dict[str, str] | None:
    """Check the option `stories`, which is a path or what a manifest recorded about the file.

    A path is made absolute, so that other processes can use it.
    """
    if stories is None:
        return None
    if isinstance(stories, Mapping) and set(stories) == {"digest", "words"}:
        return {key: str(value) for key, value in stories.items()}
    if not isinstance(stories, str | os.PathLike):
        raise ValueError(f"stories must be the path of a text file, not {stories!r:.80}")
    return str(Path(stories).expanduser().absolute())


@dataclass
class CogitoTextWorldConfig(CorpusConfig):
    """A config of `cogito_text_world`, with its options.

    Its name is `<set>-seq<length>`, or `<set>-seq<length>-<task>` for one task. The set is `train`,
    or one of the test sets `id` (in distribution), `harder` and `paraphrase`. The option `rows`
    counts the rows of each task.

    Args:
        cast: The number of people in a world. It needs a config of one task.
        steps: The number of moves in `latest`, of tutors in the question of `compose`, or of kinds
            in a chain of `deduce`. It needs a config of one task.
        evidence: "present", or "removed" for control rows, which have filler in place of the facts.
        ask: "drawn", or "other" for the same documents with the question about another person.
        stories: The path of a text file to take the filler from.
    """

    cast: int | None = None
    steps: int | None = None
    evidence: str = "present"
    ask: str = "drawn"
    stories: Any = None

    FILE_OPTIONS = ("stories",)

    @property
    def shape(self) -> Shape:
        return _parse_shape(self.name, self.cast, self.steps)

    def split_defaults(self) -> dict[str, SplitDefaults]:
        if self.shape.is_test_set:
            return {"test": SplitDefaults(400 if self.shape.length <= 16_384 else 200, SEED)}
        return {"train": SplitDefaults(20_000, SEED), "validation": SplitDefaults(64, SEED)}

    def __post_init__(self) -> None:
        if self.cast is not None:
            self.cast = check_integer("cast", self.cast, MIN_CAST, MAX_CAST)
        if self.steps is not None:
            self.steps = check_integer("steps", self.steps, 1, MAX_STEPS)
        check_choice("evidence", self.evidence, ("present", "removed"))
        check_choice("ask", self.ask, ("drawn", "other"))
        self.stories = checked_stories(self.stories)
        super().__post_init__()
