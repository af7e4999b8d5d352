"""The questions that a corpus poses, and the methods through which it poses them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from synthsets._core.registry import builder_class
from synthsets.arrays import Array
from synthsets.prompting.window import PromptsUnavailable


class Padding(NamedTuple):
    """Filler that stretches a prompt to a model's window."""

    window: int  # tokens: the prompt in its chat template, and the room for the reply
    words: Sequence[str]  # repeated in a cycle, after the evidence


class Question(NamedTuple):
    """One row for version 1 of the layout: three texts, with any shots after the first."""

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


class Item(NamedTuple):
    """One question about one row, in parts that version 2 of the layout puts together."""

    id: str
    task: str
    instructions: str  # the notation and the rules; nothing here may depend on the facts
    facts: Sequence[str]  # in the order to show them; in a control, each is empty
    question: str
    answer: str  # one right reply
    floor: float  # what the best script that does not do the task earns
    meta: Mapping[str, Any]  # JSON: all that `grade` needs
    prefix: str = ""  # the start of the answer's sentence
    choices: Sequence[str] = ()  # every candidate, unless the answer is open
    evidence: Sequence[int] = (0,)  # the places of the facts that the answer needs
    window: int | None = None  # tokens, up to which filler stretches the prompt
    asked: int = 0  # which of the row's questions this is
    reply_tokens: int = 16  # room for a right reply, in any tokenizer
    depths: Sequence[float] = ()  # where each fact lies, from 0 to 1; by default, evenly spaced
    # In place of the usual: sentences, each with the space before it, of at least so many tokens.
    filler: Callable[[int], Sequence[str]] | None = None

    @classmethod
    def of(cls, question: Question) -> "Item":
        """The same question, with its evidence as one fact."""
        return cls(
            question.id,
            question.task,
            question.instructions,
            [question.evidence],
            question.request,
            question.answer,
            question.floor,
            question.meta,
            window=question.padding.window if question.padding else None,
            reply_tokens=question.reply_tokens,
        )


class EvalConfig(NamedTuple):
    """Rows that an evaluation harness takes by default."""

    config: str
    split: str
    options: Mapping[str, Any] = {}
    tasks: int = 1  # if several take turns, each gets a harness's rows, and its own score


class OffersPrompts(ABC):
    """A builder inherits this beside `CorpusBuilder`, and defines `make_items` and `grade`.

    One that defines `make_questions` in place of `make_items` serves both versions of the layout.
    """

    PROMPT_VERSION: ClassVar[int] = 1  # raise it whenever a prompt's text changes
    HAS_CHOICES: ClassVar[bool] = False  # whether every item lists choices, for a model to rank
    SHOTS_BY_TASK: ClassVar[bool] = False  # whether an item is shown only those of its own task
    LENGTHS: ClassVar[Sequence[int]] = (1024, 4096)  # the windows that a harness takes by default
    DEFAULT_CONFIG_NAME: ClassVar[str]
    config: Any

    def make_items(self, split: str, indices: Array) -> list[Item]:
        """An item for each row. Raises `ValueError` for a config that has none."""
        return list(map(Item.of, self.make_questions(split, indices)))

    @classmethod
    @abstractmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        """From 0 to 1, for the text that `synthsets.grade` read as the answer, which is no hedge.

        Where the item's answer is one number or one choice, so is `reply`, spelt the same way.
        """

    def make_shots(self, split: str, count: int) -> list[Item]:
        """Up to `count` short items to show solved. None may contradict a row of the split."""
        if type(self).make_questions is OffersPrompts.make_questions:
            return self.make_items(*self._from_another_split(split, count))
        return list(map(Item.of, self.make_examples(split, count)))

    def make_questions(self, split: str, indices: Array) -> list[Question]:
        """A question for each row, for version 1. Raises `ValueError` for a config with none."""
        if type(self).make_items is OffersPrompts.make_items:
            raise TypeError(f"{type(self).__name__} must define make_items or make_questions")
        raise PromptsUnavailable(
            f"{type(self).__name__} has no version 1 of the prompts; choose version 2"
        )

    def make_examples(self, split: str, count: int) -> list[Question]:
        """Up to `count` short questions, from another split, to show solved and without filler."""
        return self.make_questions(*self._from_another_split(split, count))

    def _from_another_split(self, split: str, count: int) -> tuple[str, Array]:
        others = [name for name in self.config.listed_splits if name != split]
        if not others:
            raise ValueError(f"shots come from another split, and {self.config.name} has none")
        return others[0], np.arange(min(count, self.num_rows(others[0])))  # type: ignore[attr-defined]

    @classmethod
    def eval_configs(cls, lengths: Sequence[int]) -> list[EvalConfig]:
        """What a harness runs when no config is named. `lengths` are windows, in tokens."""
        splits = cls.recipe().config.listed_splits  # type: ignore[attr-defined]
        return [EvalConfig(cls.DEFAULT_CONFIG_NAME, splits[-1])]


def prompting_class(corpus: str) -> type[OffersPrompts]:
    builder = builder_class(corpus)
    if not issubclass(builder, OffersPrompts):
        raise ValueError(f"{corpus} offers no prompts: its builder does not inherit OffersPrompts")
    return builder
