"""The configs: four sets of dials, a length, and perhaps one task."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from synthsets.checks import check_choice, check_integer
from synthsets.cogito_text_world.language import FORMS, SLOT, TASKS, asking
from synthsets.cogito_text_world.tokens import MOST_STEPS, entries_of
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.prompting.window import EvidenceTooLong

SEED, SHORTEST, LONGEST, LEAST_FILLER = 20261010, 64, 2**20, 16
LISTED_NAMES = [
    *(f"id-seq{1024 << doubling}" for doubling in range(8)),
    *("train-seq1024", "train-seq4096"),
    *(f"{name}-seq{length}" for name in ("harder", "paraphrase") for length in (4096, 16384)),
]
MOST_CAST = {"quote": 32, "count": 11, "deduce": 16}
SLOT_TOKENS = dict.fromkeys("NMKJP", 3) | {"W": 4, "S": 1, "A": 1}


class Dials(NamedTuple):
    """The least and the most that a world draws."""

    cast: tuple[int, int]
    steps: tuple[int, int] = (0, 0)


def _fixed(*settings: tuple[int, int]) -> dict[str, Dials]:
    pairs = zip(TASKS, settings, strict=True)
    return {task: Dials((cast, cast), (steps, steps)) for task, (cast, steps) in pairs}


_ID = _fixed((12, 0), (12, 0), (16, 0), (5, 10), (12, 2), (4, 0), (12, 2))
SETS = {
    "train": dict.fromkeys(TASKS, Dials((4, 16)))
    | dict.fromkeys(("compose", "deduce"), Dials((4, 16), (1, 2)))
    | {"latest": Dials((3, 6), (2, 12)), "count": Dials((3, 6))},
    "id": _ID,
    "harder": _fixed((24, 0), (16, 0), (64, 0), (8, 16), (16, 3), (8, 0), (12, 3)),
    "paraphrase": _ID,
}


def facts_of_a_person(task: str, steps: int) -> list[str]:
    return {
        "quote": ["motto"],
        "latest": ["home", *["move"] * steps],
        "compose": ["home", "tutor"],
        "count": ["trip"] * 10,
        "deduce": ["member", *["within"] * (steps - 1), "trait"],
    }.get(task, ["home"])


def _tokens(text: str) -> int:
    return len(entries_of(text)) + sum(SLOT_TOKENS[slot] - 1 for slot in SLOT.findall(text))


def _least_length(task: str, dials: Dials, forms: range) -> int:
    kinds = facts_of_a_person(task, dials.steps[1])
    facts = max(sum(_tokens(FORMS[kind][form - 1]) for kind in kinds) for form in forms)
    answer = {"quote": "W.", "count": "A.", "deduce": "A."}.get(task, "P.")
    ending = _tokens(f"{asking(task, 1, dials.steps[1])[0]} {answer}")
    return dials.cast[1] * facts + ending + 3 + LEAST_FILLER  # BOS, and the two marks


class Shape(NamedTuple):
    set: str
    length: int
    dials: Mapping[str, Dials]  # of its tasks
    forms: range


def _dialled(task: str, dials: Dials, cast: int | None, steps: int | None) -> Dials:
    if cast is not None:
        dials = dials._replace(cast=(check_integer("cast", cast, 2, MOST_CAST.get(task, 64)),) * 2)
    if steps is not None:
        if not dials.steps[1]:
            raise ValueError(f"the task {task} has no steps; latest, compose and deduce have")
        dials = dials._replace(steps=(steps, steps))
    if task == "compose" and dials.steps[1] >= dials.cast[0]:
        raise ValueError(
            f"in compose, steps must be fewer than the cast, or the ring of tutors would close; "
            f"here they reach {dials.steps[1]}, with a cast as small as {dials.cast[0]}"
        )
    return dials


@cache
def _shape_of(name: str, cast: int | None, steps: int | None) -> Shape:
    match = re.fullmatch(rf"({'|'.join(SETS)})-seq(0|[1-9]\d*)(?:-(\w+))?", name, re.ASCII)
    if not match:
        raise ValueError(
            f"unknown config {name!r}; write <set>-seq<length>[-<task>], as in id-seq1024 or "
            f"train-seq256-lookup, where the set is one of {', '.join(SETS)}"
        )
    length, dials = check_integer("the length", int(match[2]), SHORTEST, LONGEST), SETS[match[1]]
    if match[3]:
        task = check_choice("task", match[3], TASKS)
        dials = {task: _dialled(task, dials[task], cast, steps)}
    elif cast is not None or steps is not None:
        raise ValueError(f"cast and steps need a config of one task, such as {name}-compose")
    forms = range(5, 6) if match[1] == "paraphrase" else range(1, 5)
    least = max(_least_length(task, each, forms) for task, each in dials.items())
    if length < least:
        raise EvidenceTooLong(
            f"the facts of {name} cannot fit in {length:,} tokens, and are never cut; the least "
            f"length that serves is {least} (or name one task, and give it a smaller cast)"
        )
    return Shape(match[1], length, dials, forms)


def checked_stories(stories: Any) -> str | dict[str, str] | None:
    """An absolute path, which other processes can use; or what a manifest recorded of the file."""
    if isinstance(stories, Mapping) and {*stories} == {"digest", "words"}:
        return {key: str(value) for key, value in stories.items()}
    if stories is not None and not isinstance(stories, str | os.PathLike):
        raise ValueError(f"stories must be the path of a text file, not {stories!r:.80}")
    return None if stories is None else str(Path(stories).expanduser().absolute())


@dataclass
class CogitoTextWorldConfig(CorpusConfig):
    """Named `<set>-seq<length>[-<task>]`. `rows` counts the rows of each task."""

    cast: int | None = None
    steps: int | None = None
    evidence: str = "present"
    ask: str = "drawn"
    stories: Any = None

    @property
    def shape(self) -> Shape:
        return _shape_of(self.name, self.cast, self.steps)

    def split_defaults(self) -> dict[str, SplitDefaults]:
        if self.shape.set == "train":
            return {"train": SplitDefaults(20_000, SEED), "validation": SplitDefaults(64, SEED)}
        return {"test": SplitDefaults(400 if self.shape.length <= 16_384 else 200, SEED)}

    def __post_init__(self) -> None:
        if self.cast is not None:
            self.cast = check_integer("cast", self.cast, 2, 64)
        if self.steps is not None:
            self.steps = check_integer("steps", self.steps, 1, MOST_STEPS)
        check_choice("evidence", self.evidence, ("present", "removed"))
        check_choice("ask", self.ask, ("drawn", "other"))
        self.stories = checked_stories(self.stories)
        super().__post_init__()
