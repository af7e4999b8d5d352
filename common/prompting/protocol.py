"""What a corpus implements to offer its rows as questions for a language model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from synthsets._core.registry import builder_class
from synthsets.arrays import Array
from synthsets.builder import CorpusBuilder


class Item(NamedTuple):
    """One question about one row, in the parts from which its prompt is put together.

    Attributes:
        id: The row's name, which is unique within its split.
        task: The kind of question. A report has a line for each.
        instructions: The notation and the rules. They must not depend on the facts.
        facts: The sentences that the model reads, in order. In a control, each is empty.
        question: The question.
        answer: One right reply.
        floor: What the best baseline earns on this row without doing the task.
        meta: All that the builder's `grade` needs, as JSON values.
        prefix: The start of the answer's sentence, such as "Their sum is".
        choices: Every candidate answer, or none if the answer is open.
        evidence: The indices of the facts that the answer depends on.
        window: The length in tokens up to which filler stretches the prompt, or None for no filler.
        asked: Which of the row's questions this is.
        reply_tokens: Enough tokens for a right answer, in any tokenizer.
        depths: Where each fact lies in the text, from 0 to 1. By default they are evenly spaced.
        filler: A replacement for the usual filler. It takes a number of tokens, and returns at
            least that much text, as sentences that each start with a space.
    """

    id: str
    task: str
    instructions: str
    facts: Sequence[str]
    question: str
    answer: str
    floor: float
    meta: Mapping[str, Any]
    prefix: str = ""
    choices: Sequence[str] = ()
    evidence: Sequence[int] = (0,)
    window: int | None = None
    asked: int = 0
    reply_tokens: int = 16
    depths: Sequence[float] = ()
    filler: Callable[[int], Sequence[str]] | None = None


class EvalConfig(NamedTuple):
    """Rows that an evaluation harness runs when the user names no config.

    Attributes:
        config: The name of a config.
        split: The name of a split.
        options: The corpus's options.
        tasks: The number of tasks that take turns in the split. Each gets the harness's number of
            rows, and its own score.
    """

    config: str
    split: str
    options: Mapping[str, Any] = {}
    tasks: int = 1


class OffersPrompts(ABC):
    """Inherit this beside `CorpusBuilder`, and define `make_items` and `grade`.

    Attributes:
        PROMPT_VERSION: Raise it whenever the text of a prompt changes.
        HAS_CHOICES: Whether every item lists its choices, so that a model can rank them.
        SHOTS_BY_TASK: Whether a prompt shows only solved examples of its own task.
        DEFAULT_PROMPT_CONFIG: The config for prompts when none is named, if it is not the
            corpus's default one.
        LENGTHS: The windows, in tokens, that a harness runs by default.
    """

    PROMPT_VERSION: ClassVar[int] = 1
    HAS_CHOICES: ClassVar[bool] = False
    SHOTS_BY_TASK: ClassVar[bool] = False
    DEFAULT_PROMPT_CONFIG: ClassVar[str | None] = None
    LENGTHS: ClassVar[Sequence[int]] = (1024, 4096)

    @abstractmethod
    def make_items(self, split: str, indices: Array) -> list[Item]:
        """Turn rows into questions. Raise `ValueError` for a config that has none.

        Args:
            split: The name of a split.
            indices: The rows, as `make_columns` gets them.

        Returns:
            One item for each index.
        """

    @classmethod
    @abstractmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        """Check an answer that `synthsets.grade` has read out of a model's reply.

        Args:
            reply: The answer alone. If the item's answer is a number, a choice, or a list of whole
                numbers, words or labels such as "c4", so is this, and it is spelt the same way.
                For any other form, such as "3/4", it is the text that the reply states.
            meta: The item's `meta`.

        Returns:
            The reward, from 0 to 1.
        """

    def make_contexts(self, split: str, indices: Array, count: int) -> list[list[Item]]:
        """Ask several questions about each row. By default a row has only its one item.

        The items of a row share its `id`, `instructions`, `facts`, `window`, `depths` and `filler`.
        Rows of one size must have equally many, unless `tasks_in_turn` says otherwise.

        Args:
            split: The name of a split.
            indices: The rows, as `make_columns` gets them.
            count: The number of questions that are wanted, which is at least 2.

        Returns:
            For each index, a list of up to `count` items with different questions.
        """
        return [[item] for item in self.make_items(split, indices)]

    @property
    def tasks_in_turn(self) -> int:
        """The number of tasks that take turns, if they differ in how many questions a row has."""
        return 1

    def make_shots(self, split: str, count: int) -> list[Item]:
        """Make the solved examples for a split. By default they are another split's first rows.

        Args:
            split: The split whose prompts will show them. None may contradict a row of it.
            count: The number of examples that are wanted.

        Returns:
            Up to `count` short items.
        """
        builder = cast(CorpusBuilder, self)
        others = [name for name in builder.config.listed_splits if name != split]
        if not others:
            raise ValueError(f"shots come from another split, and {builder.config.name} has none")
        return self.make_items(others[0], np.arange(min(count, builder.num_rows(others[0]))))

    @classmethod
    def eval_configs(cls, lengths: Sequence[int]) -> list[EvalConfig]:
        """Choose what a harness runs. By default it is the default config's last split.

        Args:
            lengths: The windows that the user asked for, in tokens.

        Returns:
            The configs to run, with their splits.
        """
        config = cast(type[CorpusBuilder], cls).recipe().config
        return [EvalConfig(config.name, config.listed_splits[-1])]


def prompting_class(corpus: str) -> type[OffersPrompts]:
    """Return a corpus's builder class, or raise `ValueError` if it offers no prompts."""
    builder = builder_class(corpus)
    if not issubclass(builder, OffersPrompts):
        raise ValueError(f"{corpus} offers no prompts: its builder does not inherit OffersPrompts")
    return builder
