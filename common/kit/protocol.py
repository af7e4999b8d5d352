"""What a corpus of tokens implements to get `synthsets.sequences` and `synthsets.evaluate`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from synthsets.arrays import Array


class Sequences(NamedTuple):
    """A batch of rows for a causal model.

    Attributes:
        task: The name of the task: one string for all the rows, or one for each.
        input_ids: A new int32 array (rows, tokens), or Arrow lists if the lengths differ.
        labels: The same shape, with -100 outside the answers. A label stands one position after the
            output that predicts it. An answer is one unbroken run of labels.
        floor: The share of a row's answers that the best baseline gets wholly right without doing
            the task: one number for all the rows, or one for each.
    """

    task: Any
    input_ids: Any
    labels: Any
    floor: Any


class OffersSequences(ABC):
    """Inherit this beside `CorpusBuilder`, and define `vocab_size` and `make_sequences`."""

    # The config for sequences when none is named, if it is not the corpus's default one.
    DEFAULT_SEQUENCE_CONFIG: ClassVar[str | None] = None

    @property
    @abstractmethod
    def vocab_size(self) -> int:
        """A number above every id and label."""

    @abstractmethod
    def make_sequences(self, split: str, indices: Array) -> Sequences:
        """Make a batch of rows as tokens.

        Args:
            split: The name of the split.
            indices: The rows to make, as `make_columns` gets them.

        Returns:
            The rows, in the order of the indices.
        """

    def check_sequences(self) -> None:  # noqa: B027
        """Override this to raise `ValueError` for a config that does not fit a causal model."""

    @classmethod
    def sequence_defaults(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """Override this if training from scratch needs other defaults than the published rows.

        Args:
            options: The options that the user gave to `synthsets.sequences`.

        Returns:
            Values for options that the user may have left out.
        """
        return {}

    @classmethod
    def answer_tasks(cls, input_ids: Array) -> list[str] | None:
        """Override this if a row's answers differ in difficulty, and need a line each in a report.

        Args:
            input_ids: The tokens of one row.

        Returns:
            The name of a task for each answer in turn, or None to use the row's task for all.
        """
        return None

    @classmethod
    def report_length(cls, config: str) -> int | None:
        """Override this if papers state another length for a config than its count of tokens.

        Args:
            config: The name of a config.

        Returns:
            The length that a report shows for its rows, or None to count each row's tokens.
        """
        return None

    @classmethod  # noqa: B027
    def check_scorable(cls, config: str, options: Mapping[str, Any]) -> None:
        """Override this to raise `ValueError` for rows that are only fit for training.

        Args:
            config: The name of the config that `synthsets.evaluate` was given.
            options: The rows' `split`, and their options other than `rows` and `seed`.
        """
