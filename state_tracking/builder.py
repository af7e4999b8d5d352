"""The builder of the state-tracking tasks: parity, modular arithmetic and group word problems."""

import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, Row, allocate, ragged_lists
from synthsets.builder import CorpusBuilder, all_columns
from synthsets.containers import as_integers
from synthsets.kit import IGNORED_LABEL, OffersSequences, Sequences
from synthsets.state_tracking import scores, validate
from synthsets.state_tracking.config import (
    FORMAL_TASKS,
    LISTED_NAMES,
    StateTrackingConfig,
    parse_name,
)
from synthsets.state_tracking.expressions import generate_expressions, possible_lengths
from synthsets.state_tracking.floors import expression_floors, word_floor
from synthsets.state_tracking.groups import alphabet_of, order_of
from synthsets.state_tracking.overlap import share_in_train
from synthsets.state_tracking.words import generate_words

MAX_SHARE_IN_TRAIN = 0.001
MAX_TOKENS_SHOWN = 128
LINE_WIDTH = 88


def _wrap(words: list[str]) -> str:
    """Join the first words into an indented paragraph."""
    shown = words[:MAX_TOKENS_SHOWN]
    if len(words) > MAX_TOKENS_SHOWN:
        shown.append(f"… and {len(words) - MAX_TOKENS_SHOWN:,} more")
    return textwrap.fill(" ".join(shown), LINE_WIDTH, initial_indent="  ", subsequent_indent="  ")


class StateTracking(CorpusBuilder, OffersSequences):
    """The builder of the state-tracking tasks. A row has token ids and their targets."""

    NAME = "state_tracking"
    CARD_DATA = {
        "pretty_name": "State tracking: parity, modular arithmetic and group word problems",
        "license": "apache-2.0",
        "tags": ["synthetic", "state-tracking", "formal-languages", "length-generalization"],
    }
    BUILDER_CONFIG_CLASS = StateTrackingConfig
    BUILDER_CONFIGS = [StateTrackingConfig(name=name) for name in LISTED_NAMES]
    # This is small on disk, and its test rows do not occur in `train`.
    DEFAULT_CONFIG_NAME = "S5-L32"
    config: StateTrackingConfig
    _has_checked_overlap = False

    score = staticmethod(scores.score)

    def make_schema(self) -> pa.Schema:
        ids = pa.list_(pa.int32())
        return pa.schema({"sample_id": pa.int64(), "input_ids": ids, "targets": ids})

    def row_bytes(self) -> int:
        if self.config.is_group:
            ids = 2 * self.config.length + 1
        else:
            ids = round(possible_lengths(self.config.name).mean()) + 1
        # An id takes 4 bytes. `sample_id` and the lists' offsets take 16.
        return 4 * ids + 16

    def _warn_if_rows_are_in_train(self, split: str) -> None:
        """Warn once, and only about held-out rows, since short configs are the ones to train on."""
        if split == "train" or self._has_checked_overlap:
            return
        self._has_checked_overlap = True
        share = share_in_train(self.config)
        if share > MAX_SHARE_IN_TRAIN:
            warnings.warn(
                f"about {share:.1%} of the {split} rows of {self.config.name} also occur in its "
                "train split, so a model can answer them from memory; test on a longer config",
                stacklevel=2,
            )

    def make_selected(self, split: str, indices: Array, names: Sequence[str]) -> dict[str, Any]:
        self._warn_if_rows_are_in_train(split)
        if self.config.is_group:
            ids, targets = generate_words(self.config, split, indices)
            return {"sample_id": indices, "input_ids": ids, "targets": targets}
        ids, lengths, targets = generate_expressions(self.config, split, indices)
        input_ids = ragged_lists(ids, lengths)
        return {"sample_id": indices, "input_ids": input_ids, "targets": targets[:, None]}

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        validate.check_rows(table, self.config)

    @classmethod
    def compile_kernels(cls) -> None:
        for name in ("S3-L128", "brackets-L40-256"):
            builder = cls.recipe(name)
            builder.validate(builder.table("train", [0]))

    def _vocabulary(self) -> list[str]:
        """Return the text of each id."""
        config = self.config
        if config.is_group:
            return [*map(str, range(order_of(config.task))), "_", "BOS"]
        if config.task == "parity":
            return ["_", "0", "1"]
        digits = map(str, range(config.modulus))
        return [*"_+-*=", *digits] if config.task == "arithmetic" else [*digits, *"+-*()=_"]

    @property
    def vocab_size(self) -> int:
        return len(self._vocabulary())

    def _word_sequences(self, split: str, indices: Array) -> Sequences:
        # A label stands one place after the output that predicts it, so the row needs a last pad.
        # No state is ever written into the input, or one product would be enough to get the next.
        config = self.config
        ids, labels = generate_words(config, split, indices, width=config.length + 2)
        ids[:, -1] = order_of(config.task)
        labels[:, :2] = IGNORED_LABEL
        alphabet = alphabet_of(config.task, config.moved)
        floor = word_floor(len(alphabet), config.length // config.spacing)
        return Sequences(config.task, ids, labels, floor)

    def _expression_sequences(self, split: str, indices: Array) -> Sequences:
        # The only label stands at a pad that follows the expression.
        config = self.config
        ids, lengths, targets = generate_expressions(config, split, indices, pads=1)
        floors = expression_floors(config.task, config.modulus, config.multiply, lengths)
        lengths += 1
        labels = allocate(np.int32, len(ids))
        labels.fill(IGNORED_LABEL)
        labels[lengths.cumsum() - 1] = targets
        return Sequences(
            config.task, ragged_lists(ids, lengths), ragged_lists(labels, lengths), floors
        )

    def make_sequences(self, split: str, indices: Array) -> Sequences:
        self._warn_if_rows_are_in_train(split)
        if self.config.is_group:
            return self._word_sequences(split, indices)
        return self._expression_sequences(split, indices)

    @classmethod
    def report_length(cls, config: str) -> int | None:
        task, _, length = parse_name(config)
        return None if task in FORMAL_TASKS else length

    def describe(self, row: Row) -> str:
        vocabulary = self._vocabulary()
        tokens = [vocabulary[token] for token in as_integers("input_ids", row["input_ids"])]
        targets = [vocabulary[token] for token in as_integers("targets", row["targets"])]
        sample = f"sample {int(row['sample_id'])}"
        if self.config.is_group:
            steps = [f"{token}→{state}" for token, state in zip(tokens[1:], targets, strict=True)]
            heading = f"{sample}: {len(steps):,} steps in {self.config.task}, as element→state"
            return f"{heading}\n{_wrap(steps)}"
        modulus = 2 if self.config.task == "parity" else self.config.modulus
        heading = f"{sample}: {len(tokens):,} tokens, whose value modulo {modulus} is {targets[0]}"
        return f"{heading}\n{_wrap(tokens)}"
