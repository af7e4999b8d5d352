"""The questions that a corpus poses, and the methods through which it poses them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from synthsets._core.registry import builder_class
from synthsets.arrays import Array


class Padding(NamedTuple):
    """Filler that stretches a prompt to a model's window."""

    window: int  # tokens: the prompt in its chat template, and the room for the reply
    words: Sequence[str]  # repeated in a cycle, after the evidence


class Question(NamedTuple):
    """One row in plain English. A prompt is its three texts, with any shots after the first."""

    id: str
    task: str
    instructions: str  # the notation and the rules; nothing here may depend on the evidence
    evidence: str
    request: str  # the question, and the form of the reply
    answer: str  # one right reply
    floor: float  # the reward that a guess which ignores the evidence can expect
    meta: Mapping[str, Any]  # JSON: all that `grade` needs
    reply_tokens: int = 64  # room for a right reply, in any tokenizer
    padding: Padding | None = None


class Exam(NamedTuple):
    """Rows that an evaluation harness takes by default."""

    config: str
    split: str
    options: Mapping[str, Any] = {}


class OffersPrompts(ABC):
    """A builder inherits this beside `CorpusBuilder`, and defines the two abstract methods."""

    PROMPT_VERSION: ClassVar[int] = 1  # raise it whenever a prompt's text changes
    DEFAULT_CONFIG_NAME: ClassVar[str]
    config: Any

    @abstractmethod
    def make_questions(self, split: str, indices: Array) -> list[Question]:
        """A question for each row. Raises `ValueError` for a config that has none."""

    @classmethod
    @abstractmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        """From 0 to 1. `reply` holds no thinking and no echo; `replies.read_items` reads it."""

    def make_examples(self, split: str, count: int) -> list[Question]:
        """Up to `count` short questions, from another split, to show solved and without filler."""
        others = [name for name in self.config.listed_splits if name != split]
        if not others:
            raise ValueError(f"shots come from another split, and {self.config.name} has none")
        count = min(count, self.num_rows(others[0]))  # type: ignore[attr-defined]
        return self.make_questions(others[0], np.arange(count))

    @classmethod
    def exams(cls, lengths: Sequence[int]) -> list[Exam]:
        """What a harness runs when no config is named. `lengths` are windows, in tokens."""
        splits = cls.recipe().config.listed_splits  # type: ignore[attr-defined]
        return [Exam(cls.DEFAULT_CONFIG_NAME, splits[-1])]


def prompting_class(corpus: str) -> type[OffersPrompts]:
    builder = builder_class(corpus)
    if not issubclass(builder, OffersPrompts):
        raise ValueError(f"{corpus} offers no prompts: its builder does not inherit OffersPrompts")
    return builder
