"""The base of every probe's builder. A probe adds its sampler, solver, floors and prompt items."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core.properties import cached_property
from synthsets._core.sizes import SizeRun
from synthsets.arrays import Array, Row
from synthsets.builder import CorpusBuilder, all_columns
from synthsets.kit import Collator, OffersSequences, Sequences
from synthsets.probes.config import DEFAULT_SEED, MIN_LENGTH, SPLITS, Bucket, ProbeConfig
from synthsets.probes.generating.compact import compact_vocabulary
from synthsets.probes.generating.render import Problems, TokenTable
from synthsets.probes.generating.rows import SCHEMA, make_columns
from synthsets.probes.generating.tokens import record_of_words
from synthsets.probes.scoring import scores
from synthsets.probes.validating.columns import Solution, check_rows
from synthsets.probes.validating.layout import RowLayout
from synthsets.prompting import EvalConfig, Item, OffersPrompts
from synthsets.tokenizers.vocabulary import Vocabulary

# The id, the label and the mask take 9 bytes, and `text` and `context` take about 7 each.
BYTES_PER_TOKEN = 23
# What a prompt is made from. `facts` is not a published column: it is `context` without the filler.
PROMPT_COLUMNS = ("id", "task", "seq_len", "variant", "facts", "query", "answer")


class ProbeBuilder(CorpusBuilder, OffersPrompts, OffersSequences, scores.OffersScores):
    """Facts at the start of a long context, and a question about them at its end."""

    DEFAULT_CONFIG_NAME = "default"
    # The published form has shortcuts.
    DEFAULT_PROMPT_CONFIG = "strict"
    DEFAULT_SEQUENCE_CONFIG = "strict"
    config: ProbeConfig

    score = staticmethod(scores.score)

    # What a probe must define. These have comments, because a docstring makes a method public.

    # Return the id and the text of every symbol and word that the split's rows can hold.
    @abstractmethod
    def token_table(self, split: str) -> TokenTable: ...

    # Return the filler words, and then any other words that the seed chose for this config.
    @abstractmethod
    def drawn_words(self, split: str) -> Sequence[str]: ...

    # Draw each row's problem, from the random stream that its six `entropies` seed.
    @abstractmethod
    def draw(
        self, split: str, entropies: Array, multipliers: Array, lengths: Array
    ) -> Problems: ...

    # Raise `InvalidRow` unless the facts are well formed and the answer follows from them.
    @abstractmethod
    def solve(self, layout: RowLayout) -> Solution: ...

    # Return how often the best baseline gets the whole answer of such a row right.
    @abstractmethod
    def exact_match_floor(self, bucket: Bucket, task: int, questions: int) -> float: ...

    # Return a prompt item for each row. The rows have the `PROMPT_COLUMNS`, and hold their facts
    # even when the config is a control.
    @abstractmethod
    def prompt_items(self, rows: list[Row], as_shots: bool) -> list[Item]: ...

    # The rows.

    @cached_property
    def vocabulary(self) -> Vocabulary:
        full = self.config.LEXICON.vocabulary(self.config.tokenizer)
        return compact_vocabulary(full, DEFAULT_SEED) if self.config.compact else full

    def _tokenizer_digest(self) -> int:
        tokenizer = self.config.tokenizer
        # A manifest's record holds only some of the words, so it carries the digest of them all.
        if isinstance(tokenizer, dict) and tokenizer.get("digest"):
            return int(tokenizer["digest"], 16)
        return self.vocabulary.digest

    def identity(self, split: str) -> dict[str, Any]:
        self.token_table(split)  # refuses a tokenizer with too few words before any work starts
        return super().identity(split) | {"tokenizer": self._tokenizer_digest()}

    def recorded_options(self, split: str) -> dict[str, Any]:
        options = super().recorded_options(split)
        # Another machine cannot load an object or a local folder, so record the ids themselves.
        if isinstance(options["tokenizer"], dict) or Path(options["tokenizer"]).is_absolute():
            record = record_of_words(self.vocabulary, set(self.drawn_words(split)))
            origin = {"seed": options["seed"], "digest": f"{self._tokenizer_digest():032x}"}
            options["tokenizer"] = record | origin
        return options

    def make_schema(self) -> pa.Schema:
        return SCHEMA

    def num_rows(self, split: str) -> int:
        return sum(self.config.bucket_rows(split))

    def row_bytes(self) -> int:
        return BYTES_PER_TOKEN * self.config.buckets[-1].length

    def size_runs(self, split: str) -> list[SizeRun]:
        buckets = zip(self.config.buckets, self.config.bucket_rows(split), strict=True)
        return [SizeRun(rows, BYTES_PER_TOKEN * bucket.length) for bucket, rows in buckets]

    def make_selected(self, split: str, indices: Array, names: Collection[str]) -> dict[str, Any]:
        return make_columns(self.config, self.token_table(split), self.draw, split, indices, names)

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        check_rows(self.config, self.vocabulary, self.solve, table)

    @classmethod
    def compile_kernels(cls) -> None:
        for name in ("seq256-fixed", "strict-seq256-fixed"):
            builder = cls.recipe(name)
            builder.validate(builder.table("train", [0]))
        # A collator has the tokens written as int64, which compiles their kernels a second time.
        Collator().collate_columns(builder.make_sequences("train", np.arange(1))._asdict())

    # The sequences.

    @property
    def vocab_size(self) -> int:
        return self.vocabulary.size

    @classmethod
    def sequence_defaults(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        # In the full vocabulary each seed has its own words, so a model that is trained on one
        # seed would never have seen the answer tokens of another.
        return {} if "tokenizer" in options else {"vocabulary": "compact"}

    def make_sequences(self, split: str, indices: Array) -> Sequences:
        config = self.config
        # Name the class, because a subclass's `make_selected` may not know `floor_key`.
        names = ("input_ids", "labels", "floor_key")
        columns = ProbeBuilder.make_selected(self, split, indices, names)
        keys = list(map(tuple, columns["floor_key"].tolist()))
        floor_of = {
            (bucket, task, questions): self.exact_match_floor(
                config.buckets[bucket], task, questions
            )
            for bucket, task, questions in set(keys)
        }
        tasks = [config.TASKS[task] for _, task, _ in keys]
        floors = [floor_of[key] for key in keys]
        return Sequences(tasks, columns["input_ids"], columns["labels"], floors)

    # The prompts.

    def _builder_with_evidence(self, name: str, rows: Any) -> "ProbeBuilder":
        options = {key: getattr(self.config, key) for key in ("seed", "tokenizer", "vocabulary")}
        return self.recipe(name, rows=rows, **options)

    def _rows_with_facts(self, split: str, indices: Array) -> list[Row]:
        if not len(indices):
            return []
        builder = self
        if self.config.removed:
            builder = self._builder_with_evidence(self.config.name, self.config.rows)
        return list(pa.table(builder.make_selected(split, indices, PROMPT_COLUMNS)).to_pylist())

    def make_items(self, split: str, indices: Array) -> list[Item]:
        items = self.prompt_items(self._rows_with_facts(split, indices), as_shots=False)
        if self.config.removed:
            return [item._replace(facts=[""] * len(item.facts)) for item in items]
        return items

    def make_shots(self, split: str, count: int) -> list[Item]:
        # Shots are the first rows of another split, at the shortest length, with their evidence.
        prefix = "strict-" if self.config.strict else ""
        builder = self._builder_with_evidence(f"{prefix}seq{MIN_LENGTH}-fixed", count)
        other_split = next(name for name in SPLITS if name != split)
        rows = builder._rows_with_facts(other_split, np.arange(count))
        return builder.prompt_items(rows, as_shots=True)

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return float(reply == meta["answer"])

    @classmethod
    def eval_configs(cls, lengths: Sequence[int]) -> list[EvalConfig]:
        return [EvalConfig(f"strict-seq{length}-fixed", "test") for length in lengths]
