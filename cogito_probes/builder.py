"""The builder of every probe. A probe adds its draw, its solver, its floors and its wording."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core.sizes import Run
from synthsets.arrays import Array, Row
from synthsets.builder import CorpusBuilder, all_columns
from synthsets.kit import OffersSequences, Sequences
from synthsets.probes.config import DEFAULT_SEED, MIN_LENGTH, SPLITS, Cell, ProbeConfig
from synthsets.probes.generating.compact import compacted
from synthsets.probes.generating.render import Problems, Spelling
from synthsets.probes.generating.rows import SCHEMA, make_columns
from synthsets.probes.generating.tokens import abridged
from synthsets.probes.scoring import scores
from synthsets.probes.validating.frame import Frame, Solution, check_rows
from synthsets.prompting import EvalConfig, Item, OffersPrompts
from synthsets.tokenizers.vocabulary import Vocabulary

# Ids, labels and the mask take 9, and `text` and `context` each spell a word.
BYTES_PER_TOKEN = 23


class ProbeBuilder(CorpusBuilder, OffersPrompts, OffersSequences, scores.Scored):
    """Facts at the start of a long context, and a question about them at its end."""

    DEFAULT_CONFIG_NAME = "default"
    config: ProbeConfig

    score = staticmethod(scores.score)

    # What a probe must define.

    @abstractmethod
    def spelling(self, split: str) -> Spelling: ...

    @abstractmethod
    def drawn_words(self, split: str) -> Sequence[str]:
        """The filler, then any other drawn words that this config depends on."""

    @abstractmethod
    def draw(self, split: str, entropies: Array, multipliers: Array, lengths: Array) -> Problems:
        """Each row's problem, from the random stream that its six entropies seed."""

    @abstractmethod
    def solve(self, frame: Frame) -> Solution:
        """Raise `InvalidRow` unless the facts are well formed and the answer follows from them."""

    @abstractmethod
    def exact_floor(self, cell: Cell, task: int, questions: int) -> float:
        """How often the best blind script gets the whole answer of such a row."""

    @abstractmethod
    def items(self, rows: list[Row], shots: bool) -> list[Item]:
        """For rows that hold their `facts` as text, even in a control."""

    # The rows.

    @cached_property
    def vocabulary(self) -> Vocabulary:
        whole = self.config.LEXICON.vocabulary(self.config.tokenizer)
        return compacted(whole, DEFAULT_SEED) if self.config.compact else whole

    def _tokenizer_digest(self) -> int:
        tokenizer = self.config.tokenizer
        recorded = tokenizer.get("digest") if isinstance(tokenizer, dict) else None
        return int(recorded, 16) if recorded else self.vocabulary.digest

    def identity(self, split: str) -> dict[str, Any]:
        self.spelling(split)  # refuses a tokenizer with too few words before any work starts
        return super().identity(split) | {"tokenizer": self._tokenizer_digest()}

    def recorded_options(self, split: str) -> dict[str, Any]:
        options = super().recorded_options(split)
        if isinstance(options["tokenizer"], dict) or Path(options["tokenizer"]).is_absolute():
            record = abridged(self.vocabulary, set(self.drawn_words(split)))
            origin = {"seed": options["seed"], "digest": f"{self._tokenizer_digest():032x}"}
            options["tokenizer"] = record | origin
        return options

    def make_schema(self) -> pa.Schema:
        return SCHEMA

    def num_rows(self, split: str) -> int:
        return sum(self.config.cell_rows(split))

    def row_bytes(self) -> int:
        return BYTES_PER_TOKEN * self.config.cells[-1].length

    def size_runs(self, split: str) -> list[Run]:
        cells = zip(self.config.cells, self.config.cell_rows(split), strict=True)
        return [Run(rows, BYTES_PER_TOKEN * cell.length) for cell, rows in cells]

    def make_selected(self, split: str, indices: Array, names: Collection[str]) -> dict[str, Any]:
        return make_columns(self.config, self.spelling(split), self.draw, split, indices, names)

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        check_rows(self.config, self.vocabulary, self.solve, table)

    @classmethod
    def compile_kernels(cls) -> None:
        for name in ("seq256-fixed", "strict-seq256-fixed"):
            builder = cls.recipe(name)
            builder.validate(builder.table("train", [0]))

    # The sequences.

    @property
    def vocab_size(self) -> int:
        return self.vocabulary.size

    def make_sequences(self, split: str, indices: Array) -> Sequences:
        made = ProbeBuilder.make_selected(self, split, indices, ("input_ids", "labels", "kind"))
        cells, tasks, questions = made["kind"].T.tolist()
        kinds, config = list(zip(cells, tasks, questions, strict=True)), self.config
        floors = {kind: self.exact_floor(config.cells[kind[0]], *kind[1:]) for kind in set(kinds)}
        names = [config.TASKS[task] for task in tasks]
        return Sequences(names, made["input_ids"], made["labels"], [floors[k] for k in kinds])

    # The prompts.

    def _with_evidence(self, name: str, rows: Any) -> "ProbeBuilder":
        kept = {key: getattr(self.config, key) for key in ("seed", "tokenizer", "vocabulary")}
        return self.recipe(name, rows=rows, **kept)

    def _with_facts(self, split: str, indices: Array) -> list[Row]:
        config = self.config
        whole = self._with_evidence(config.name, config.rows) if config.removed else self
        names = ("id", "task", "seq_len", "variant", "split", "facts", "query", "answer")
        return (
            pa.table(whole.make_selected(split, indices, names)).to_pylist() if len(indices) else []
        )

    def _shortest(self, split: str, count: int) -> tuple["ProbeBuilder", str, Array]:
        """Where shots come from: a builder, another split, and its first rows."""
        name = f"{'strict-' * self.config.strict}seq{MIN_LENGTH}-fixed"
        other = next(each for each in SPLITS if each != split)
        return self._with_evidence(name, count), other, np.arange(count)

    def make_items(self, split: str, indices: Array) -> list[Item]:
        items = self.items(self._with_facts(split, indices), shots=False)
        if self.config.removed:
            return [item._replace(facts=[""] * len(item.facts)) for item in items]
        return items

    def make_shots(self, split: str, count: int) -> list[Item]:
        builder, other, indices = self._shortest(split, count)
        return builder.items(builder._with_facts(other, indices), shots=True)

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return float(reply == meta["answer"])

    @classmethod
    def eval_configs(cls, lengths: Sequence[int]) -> list[EvalConfig]:
        return [EvalConfig(f"strict-seq{length}-fixed", "test") for length in lengths]
