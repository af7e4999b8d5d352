"""The builder of every probe. A probe adds its draw, its solver, its floors and its wording."""

import json
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, Row
from synthsets.builder import CorpusBuilder
from synthsets.probes import prompts, scores
from synthsets.probes.columns import SCHEMA, Drawn, Request, make_columns
from synthsets.probes.config import SPLITS, ProbeConfig
from synthsets.probes.ladder import MIN_LENGTH
from synthsets.probes.render import Spelling
from synthsets.probes.tokens import FILLER_WORDS, abridged
from synthsets.probes.validate import Frame, Solution, check_rows
from synthsets.prompting import Exam, OffersPrompts, Padding, Question
from synthsets.sizes import Run
from synthsets.source import for_arrow
from synthsets.vocabulary import Vocabulary

# Ids, labels and the mask take 9, and `text` and `context` each spell a word.
BYTES_PER_TOKEN = 23
# No tokenizer takes more than a token for a letter, so this much is left for a few words more.
SPARE_REPLY_TOKENS = 24
_COLUMNS = dict.fromkeys(SCHEMA.names)


class ProbeBuilder(CorpusBuilder, OffersPrompts):
    """Facts at the start of a long context, and a question about them at its end."""

    DEFAULT_CONFIG_NAME = "default"
    CONTROL_TASKS: ClassVar[tuple[str, ...]] = ()
    config: ProbeConfig

    score = staticmethod(scores.score)

    # What a probe must define.

    @abstractmethod
    def spelling(self, split: str) -> Spelling: ...

    @abstractmethod
    def drawn_words(self, split: str) -> Sequence[str]:
        """The filler, then any other drawn words that this config depends on."""

    @abstractmethod
    def draw(self, request: Request) -> Drawn: ...

    @abstractmethod
    def solve(self, frame: Frame) -> Solution:
        """Raise `InvalidRow` unless the facts are well formed and the answer follows from them."""

    @classmethod
    @abstractmethod
    def is_twin(cls, ids: Array, row: Row, meta: Row) -> bool:
        """Whether a row's evidence was removed, whatever its tokenizer."""

    @classmethod
    @abstractmethod
    def floors(cls, row: Row, meta: Row) -> dict[str, float]:
        """`floor`, the exact match of the best guess from the query, and any other floors."""

    @abstractmethod
    def instructions(self) -> str: ...

    @abstractmethod
    def wording(self, row: Row, meta: Row) -> prompts.Wording:
        """For a row that holds its `facts` as text."""

    # The rows.

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.config.LEXICON.vocabulary(self.config.tokenizer)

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

    def make_columns(self, split: str, indices: Array) -> dict[str, Any]:
        return for_arrow(ProbeBuilder.make_selected(self, split, indices, _COLUMNS), SCHEMA)

    def make_selected(self, split: str, indices: Array, names: Collection[str]) -> dict[str, Any]:
        return make_columns(self.config, self.spelling(split), self.draw, split, indices, names)

    def check_rows(self, table: pa.Table) -> None:
        check_rows(self.config, self.vocabulary, self.solve, table)

    @classmethod
    def compile_kernels(cls) -> None:
        for name in ("seq256-fixed", "strict-seq256-fixed"):
            builder = cls.recipe(name)
            builder.validate(builder.table("train", [0]))

    # The prompts.

    def _with_evidence(self, name: str, rows: Any) -> "ProbeBuilder":
        return self.recipe(name, rows=rows, seed=self.config.seed, tokenizer=self.config.tokenizer)

    def make_questions(self, split: str, indices: Array) -> list[Question]:
        if self.config.removed:
            whole = self._with_evidence(self.config.name, self.config.rows)
            return [q._replace(evidence="") for q in whole.make_questions(split, indices)]
        if not len(indices):
            return []
        names = ("id", "task", "seq_len", "variant", "split", "facts", "query", "answer", "meta")
        filler, questions = self.drawn_words(split)[:FILLER_WORDS], []
        for row in pa.table(self.make_selected(split, indices, names)).to_pylist():
            wording = self.wording(row, json.loads(row["meta"]))
            answer = ", ".join(wording.answers)
            question = Question(
                row["id"],
                row["task"],
                self.instructions(),
                wording.evidence,
                wording.request,
                answer,
                wording.floor,
                wording.meta,
                len(answer) + SPARE_REPLY_TOKENS,
                Padding(row["seq_len"], filler),
            )
            questions.append(question)
        return questions

    def make_examples(self, split: str, count: int) -> list[Question]:
        shortest = f"{'strict-' * self.config.strict}seq{MIN_LENGTH}-fixed"
        other = next(name for name in SPLITS if name != split)
        examples = self._with_evidence(shortest, count).make_questions(other, np.arange(count))
        return [example._replace(padding=None) for example in examples]

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return prompts.grade(reply, meta)

    @classmethod
    def exams(cls, lengths: Sequence[int]) -> list[Exam]:
        return [Exam(f"strict-seq{length}-fixed", "test") for length in lengths]
