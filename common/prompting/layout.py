"""What every version of a prompt's layout shares: its shots, its room, and its row."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Generic, TypeVar

import pyarrow as pa

from synthsets.arrays import Array
from synthsets.prompting.protocol import Item, OffersPrompts, Question
from synthsets.tokenizers.counting import Counter, DefaultCounter

Posed = TypeVar("Posed", Question, Item)


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


class Layout(ABC, Generic[Posed]):
    """One split's prompts. A released version never changes its text."""

    VERSION: ClassVar[int]
    SCHEMA: ClassVar[pa.Schema]
    PROSE_TOKENS: int  # models restate the question before they answer, even when told not to

    def __init__(
        self, corpus: OffersPrompts, split: str, shots: int, reply_tokens: int | None, style: str
    ) -> None:
        self.corpus, self.split, self.shots = corpus, split, shots
        self.reply_tokens, self.style = reply_tokens, style
        self.counter: Counter = DefaultCounter(own_words=self.VERSION > 1)
        # The spare stands in for an example that happens to be the question.
        self.examples: list[Posed] = self.solved(shots + 1) if shots else []

    @abstractmethod
    def posed(self, indices: Array) -> list[Posed]: ...

    @abstractmethod
    def solved(self, count: int) -> list[Posed]: ...

    @abstractmethod
    def window(self, posed: Posed) -> int | None: ...

    @abstractmethod
    def bare(self, posed: Posed) -> str:
        """The prompt with no filler."""

    @abstractmethod
    def fitted(self, posed: Posed) -> str:
        """The prompt, stretched to its window. Raises `EvidenceTooLong`."""

    @abstractmethod
    def columns(self, posed: Posed) -> dict[str, Any]:
        """`meta`, and the columns that only this version has."""

    @property
    def version(self) -> str:
        return f"{self.VERSION}.{self.corpus.PROMPT_VERSION}"

    def room(self, posed: Posed) -> int:
        return self.reply_tokens or posed.reply_tokens + self.PROSE_TOKENS

    def meta(self, posed: Posed) -> dict[str, Any]:
        return {
            "version": self.version,
            "window": self.window(posed),
            "reply_tokens": self.room(posed),
            "grading": posed.meta,
        }

    def shots_for(self, posed: Posed, text: Callable[[Posed], Any]) -> Iterator[tuple[int, Posed]]:
        others = [each for each in self.examples if text(each) != text(posed)]
        if self.corpus.SHOTS_BY_TASK:
            others = [each for each in others if each.task == posed.task]
        if len(others) < self.shots:
            raise ValueError(f"{posed.id} has {len(others)} examples, not {self.shots} shots")
        return enumerate(others[: self.shots], start=1)
