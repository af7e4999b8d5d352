"""The builder of the six MAD tasks."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, Row, allocate
from synthsets.builder import CorpusBuilder, all_columns
from synthsets.containers import as_integers
from synthsets.kit import IGNORED_LABEL, OffersSequences, Sequences
from synthsets.mad import scores, validate
from synthsets.mad.baselines import memorize_floor, run_baseline
from synthsets.mad.config import MadConfig
from synthsets.mad.generate import generate_rows, memorized_values
from synthsets.mad.reading import NEXT_TOKEN_REFUSAL
from synthsets.mad.sweep import SWEEP
from synthsets.mad.tasks import BASE_CONFIGS, RECALL_TASKS, parse_name

MAX_TOKENS_SHOWN = 256
LINE_WIDTH = 88


def _as_column(tokens: Array) -> Array:
    """Copy a slice into Arrow's memory pool, which is quicker than NumPy's for a large batch."""
    column = allocate(np.int32, *tokens.shape)
    column[:] = tokens
    return column


class Mad(CorpusBuilder, OffersSequences):
    """The builder of MAD. A row has `input_ids`, and `targets` that are already shifted."""

    NAME = "mad"
    CARD_DATA = {
        "pretty_name": "Mechanistic Architecture Design (MAD)",
        "license": "mit",
        "tags": ["synthetic", "associative-recall", "selective-copying", "mad"],
    }
    BUILDER_CONFIG_CLASS = MadConfig
    BUILDER_CONFIGS = [MadConfig(name=name) for name in dict(SWEEP)]
    DEFAULT_CONFIG_NAME = BASE_CONFIGS["recall"]
    config: MadConfig

    score = staticmethod(scores.score)

    def make_schema(self) -> pa.Schema:
        tokens = pa.list_(pa.int32())
        return pa.schema({"sample_id": pa.int64(), "input_ids": tokens, "targets": tokens})

    def row_bytes(self) -> int:
        # An id and its target take 8 bytes. `sample_id` and the lists' offsets take 16.
        return 8 * self.config.task.width + 16

    def make_selected(self, split: str, indices: Array, names: Sequence[str]) -> dict[str, Any]:
        ids, labels = generate_rows(self.config, split, indices)
        return {
            "sample_id": indices,
            "input_ids": _as_column(ids[:, :-1]),
            "targets": _as_column(labels[:, 1:]),
        }

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        task = self.config.task
        if task.name == "memorize":
            validate.check_rows(table, task, memorized_values(task.vocab_size, task.map_seed))
        else:
            validate.check_rows(table, task)

    def describe(self, row: Row) -> str:
        ids = as_integers("input_ids", row["input_ids"]).tolist()
        targets = as_integers("targets", row["targets"]).tolist()
        words = [
            str(token) if target == IGNORED_LABEL else f"{token}→{target}"
            for token, target in zip(ids, targets, strict=True)
        ]
        if len(words) > MAX_TOKENS_SHOWN:
            half = MAX_TOKENS_SHOWN // 2
            words[half:-half] = [f"… {len(words) - MAX_TOKENS_SHOWN:,} more …"]
        heading = (
            f"sample {int(row['sample_id'])}: {len(ids):,} tokens of {self.config.task.name}, "
            "written as token→target where there is a target"
        )
        text = textwrap.fill(
            " ".join(words), LINE_WIDTH, initial_indent="  ", subsequent_indent="  "
        )
        return f"{heading}\n{text}"

    @classmethod
    def compile_kernels(cls) -> None:
        for config in BASE_CONFIGS.values():
            cls.recipe(config).make_sequences("test", np.arange(1))

    # Token sequences, for a causal model.

    @property
    def vocab_size(self) -> int:
        return self.config.task.vocab_size

    def check_sequences(self) -> None:
        if self.config.task.name == "compress":
            raise ValueError(
                f"{self.config.name} offers no sequences, because a causal model would echo each "
                "token and score 1. Take its columns from synthsets.view, decode them from your "
                "model's last hidden state as the card describes, and call synthsets.mad.score"
            )

    def make_sequences(self, split: str, indices: Array) -> Sequences:
        task = self.config.task
        ids, labels = generate_rows(self.config, split, indices)
        floor: Array | float
        if task.has_next_token_labels(split):
            floor = 0.0
        elif task.name == "memorize":
            floor = memorize_floor(task.vocab_size)
        else:
            unused_guesses = allocate(np.int32, *ids.shape)
            floor = run_baseline(task.name, task.vocab_size, ids, labels, unused_guesses)
        return Sequences(task=task.name, input_ids=ids, labels=labels, floor=floor)

    @classmethod
    def report_length(cls, config: str) -> int:
        return parse_name(config).length

    @classmethod
    def check_scorable(cls, config: str, options: Mapping[str, Any]) -> None:
        is_recall = parse_name(config).name in RECALL_TASKS
        if is_recall and options["split"] == "train" and options["train_labels"] != "answers":
            raise ValueError(f"{config}: {NEXT_TOKEN_REFUSAL}")
