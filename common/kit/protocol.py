"""What a corpus of tokens supplies to get `synthsets.sequences` and `synthsets.evaluate`."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from synthsets.arrays import Array


class Sequences(NamedTuple):
    """A batch of rows for a causal model.

    `input_ids` and `labels` are new int32 arrays (rows, tokens), or Arrow lists where lengths
    differ. A label stands one place after the output that predicts it, and is -100 outside the
    answers; an answer is one unbroken run of labels. `floor` is the share of a row's answers that a
    blind script gets wholly right. It and `task` hold one value for all the rows, or one for each.
    """

    task: Any
    input_ids: Any
    labels: Any
    floor: Any


class OffersSequences(ABC):
    """A builder inherits this beside `CorpusBuilder`."""

    @property
    @abstractmethod
    def vocab_size(self) -> int:
        """Every id and label is below it."""

    @abstractmethod
    def make_sequences(self, split: str, indices: Array) -> Sequences:
        """The rows at `indices`, which are as `make_columns` gets them."""
