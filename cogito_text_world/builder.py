"""The builder of `cogito_text_world`."""

import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core.properties import cached_property
from synthsets.arrays import Array, Row
from synthsets.builder import CorpusBuilder, all_columns
from synthsets.cogito_text_world import prompts, scores, validate
from synthsets.cogito_text_world.config import LISTED_NAMES, CogitoTextWorldConfig
from synthsets.cogito_text_world.language import QUESTION_MARK, TASKS
from synthsets.cogito_text_world.rows import SCHEMA, Batch, make_plan
from synthsets.cogito_text_world.stories import StoryFile, load_story_file
from synthsets.cogito_text_world.worlds import Plan
from synthsets.kit import Collator, OffersSequences, Sequences
from synthsets.prompting import EvalConfig, Item, OffersPrompts

BYTES_PER_TOKEN = 13  # The ids and the labels take 8, and the text takes the rest.
BYTES_OF_SMALL_COLUMNS = 400
DESCRIBED_SENTENCES = 5
DESCRIBED_FACTS = 16
# The options of the small worlds that serve as shots.
DEFAULT_SHOT_OPTIONS = {"cast": 3}
SHOT_OPTIONS = {
    "latest": {"cast": 3, "steps": 2},
    "compose": {"cast": 4, "steps": 2},
    "deduce": {"cast": 3, "steps": 2},
}


class CogitoTextWorld(CorpusBuilder, OffersPrompts, OffersSequences):
    """The builder of `cogito_text_world`.

    A row is simple English with facts about some invented people (its cast) spread through it, and
    then one question and its answer.
    """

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
    PROMPT_VERSION = 2
    HAS_CHOICES = True
    SHOTS_BY_TASK = True
    # In a chat template, `latest` can overrun 1,024 tokens.
    DEFAULT_PROMPT_CONFIG = "id-seq2048"
    LENGTHS = (2048, 4096)
    config: CogitoTextWorldConfig

    score = staticmethod(scores.score)

    @cached_property
    def _story_file(self) -> StoryFile:
        return load_story_file(self.config.stories)

    @cached_property
    def _plans(self) -> dict[str, Plan]:
        return {split: make_plan(self.config, split) for split in self.config.listed_splits}

    def _batch(self, split: str, indices: Array) -> Batch:
        return Batch(self.config, self._story_file, self._plans[split], split, indices)

    def identity(self, split: str) -> dict[str, Any]:
        return super().identity(split) | {"stories": self._story_file.digest}

    def recorded_options(self, split: str) -> dict[str, Any]:
        return super().recorded_options(split) | {"stories": self._story_file.manifest_record()}

    def holds_user_data(self) -> bool:
        return self.config.stories is not None

    def make_schema(self) -> pa.Schema:
        return SCHEMA

    def num_rows(self, split: str) -> int:
        return super().num_rows(split) * len(self.config.shape.difficulties)

    def row_bytes(self) -> int:
        return BYTES_PER_TOKEN * self.config.shape.length + BYTES_OF_SMALL_COLUMNS

    def make_selected(self, split: str, indices: Array, names: Collection[str]) -> dict[str, Any]:
        return self._batch(split, indices).columns(names)

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        validate.check_rows(self.config, self._story_file.entries, table)

    @classmethod
    def compile_kernels(cls) -> None:
        super().compile_kernels()
        # A collator has the labels written as int64, which compiles their kernel a second time.
        Collator().collate_columns(cls.recipe().make_sequences("test", np.arange(1))._asdict())

    @property
    def vocab_size(self) -> int:
        return len(self._story_file.entries)

    def make_sequences(self, split: str, indices: Array) -> Sequences:
        batch = self._batch(split, indices)
        return Sequences(batch.tasks, batch.tokens.input_ids, batch.tokens.labels, batch.floors)

    def make_items(self, split: str, indices: Array) -> list[Item]:
        return prompts.make_items(partial(self._batch, split), indices)

    def make_shots(self, split: str, count: int) -> list[Item]:
        other_split = "validation" if split == "train" else "train"
        shots = []
        for task in self.config.shape.difficulties:
            options = SHOT_OPTIONS.get(task, DEFAULT_SHOT_OPTIONS)
            builder = self.recipe(f"train-seq1024-{task}", **options)
            make_batch = partial(builder._batch, other_split)
            shots += prompts.make_items(make_batch, np.arange(count), with_filler=False)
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
        facts = [text for text in sentences if re.fullmatch(validate.ANY_FACT, text[:-1])]
        shown_facts = facts[:DESCRIBED_FACTS]
        if len(facts) > DESCRIBED_FACTS:
            shown_facts.append(f"<{len(facts) - DESCRIBED_FACTS:,} more>")
        indented = partial(textwrap.fill, width=88, initial_indent="  ", subsequent_indent="  ")
        return "\n".join(
            [
                f"{row['id']}: {len(sentences):,} sentences, which open",
                indented(" ".join(sentences[:DESCRIBED_SENTENCES])),
                f"and hold {len(facts):,} facts",
                indented(" ".join(shown_facts)) + QUESTION_MARK + ending,
                f"the floor is {row['floor']:.3f}, and the evidence starts at {row['depth']:.2f}",
            ]
        )
