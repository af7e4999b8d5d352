"""Facts about an invented cast, spread through simple English, and then one question."""

import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, Row
from synthsets.builder import CorpusBuilder, all_columns
from synthsets.cogito_text_world import prompts, scores, validate
from synthsets.cogito_text_world.config import LISTED_NAMES, CogitoTextWorldConfig
from synthsets.cogito_text_world.language import QUESTION_MARK, TASKS
from synthsets.cogito_text_world.rows import SCHEMA, Batch, plan_of
from synthsets.cogito_text_world.stories import Library, library_of
from synthsets.cogito_text_world.worlds import Plan
from synthsets.kit import OffersSequences, Sequences
from synthsets.prompting import EvalConfig, Item, OffersPrompts

BYTES_PER_TOKEN = 13  # ids and labels take 8
FACTS_SHOWN, SHOT_DIALS = 16, {"latest": (3, 2), "compose": (4, 2), "deduce": (3, 2)}


class CogitoTextWorld(CorpusBuilder, OffersPrompts, OffersSequences):
    """The builder of `cogito_text_world`."""

    NAME = "cogito_text_world"
    CARD_DATA = {
        "pretty_name": "Cogito text world",
        "license": "apache-2.0",
        "language": ["en"],
        "tags": ["synthetic", "long-context", "reasoning"],
    }
    BUILDER_CONFIG_CLASS = CogitoTextWorldConfig
    BUILDER_CONFIGS = [CogitoTextWorldConfig(name=name) for name in LISTED_NAMES]
    DEFAULT_CONFIG_NAME = "id-seq1024"
    HAS_CHOICES = SHOTS_BY_TASK = True
    LENGTHS = (2048, 4096)  # `latest`, in a chat template, can overrun 1,024
    config: CogitoTextWorldConfig

    score = staticmethod(scores.score)

    @cached_property
    def _library(self) -> Library:
        return library_of(self.config.stories)

    @cached_property
    def _plans(self) -> dict[str, Plan]:
        return {split: plan_of(self.config, split) for split in self.config.listed_splits}

    def _batch(self, split: str, indices: Array) -> Batch:
        return Batch(self.config, self._library, self._plans[split], split, indices)

    def identity(self, split: str) -> dict[str, Any]:
        return super().identity(split) | {"stories": self._library.digest}

    def recorded_options(self, split: str) -> dict[str, Any]:
        return super().recorded_options(split) | {"stories": self._library.record}

    def make_schema(self) -> pa.Schema:
        return SCHEMA

    def num_rows(self, split: str) -> int:
        return super().num_rows(split) * len(self.config.shape.dials)

    def row_bytes(self) -> int:
        return BYTES_PER_TOKEN * self.config.shape.length + 400

    def make_selected(self, split: str, indices: Array, names: Collection[str]) -> dict[str, Any]:
        return self._batch(split, indices).columns(names)

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        validate.check_rows(self.config, self._library.entries, table)

    @property
    def vocab_size(self) -> int:
        return len(self._library.entries)

    def make_sequences(self, split: str, indices: Array) -> Sequences:
        batch = self._batch(split, indices)
        return Sequences(batch.tasks, *batch.tokens[:2], 1 / batch.about["cast"])

    def make_items(self, split: str, indices: Array) -> list[Item]:
        return prompts.items(partial(self._batch, split), indices)

    def make_shots(self, split: str, count: int) -> list[Item]:
        other, shots = "validation" if split == "train" else "train", []
        for task in self.config.shape.dials:
            cast, steps = SHOT_DIALS.get(task, (3, None))
            small = self.recipe(f"train-seq1024-{task}", cast=cast, steps=steps)
            shots += prompts.items(partial(small._batch, other), np.arange(count), short=True)
        return shots

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return float(reply == meta["answer"])

    @classmethod
    def eval_configs(cls, lengths: Sequence[int]) -> list[EvalConfig]:
        return [EvalConfig(f"id-seq{length}", "test", tasks=len(TASKS)) for length in lengths]

    def describe(self, row: Row) -> str:
        document, _, ending = row["text"].partition(QUESTION_MARK)
        sentences = re.findall(r"[^.?! ][^.?!]*[.?!]+", document)
        facts = [each for each in sentences if re.fullmatch(validate.ANY_FACT, each[:-1])]
        more = [f"<{len(facts) - FACTS_SHOWN:,} more>"] * (len(facts) > FACTS_SHOWN)
        indented = partial(textwrap.fill, width=88, initial_indent="  ", subsequent_indent="  ")
        return "\n".join(
            [
                f"{row['id']}: {len(sentences):,} sentences, which open",
                indented(" ".join(sentences[:5])),
                f"and hold {len(facts):,} facts",
                indented(" ".join(facts[:FACTS_SHOWN] + more)) + QUESTION_MARK + ending,
                f"the floor is {row['floor']:.3f}, and the evidence starts at {row['depth']:.2f}",
            ]
        )
