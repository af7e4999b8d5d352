"""`synthsets.prompts`: any corpus's rows as requests in plain English."""

import json
import math
import warnings
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, cycle, islice
from typing import Any, cast

import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets._core.source import Source
from synthsets.arrays import Array
from synthsets.builder import Split
from synthsets.checks import check_integer
from synthsets.delivery.view import View, view
from synthsets.prompting.protocol import OffersPrompts, Question, prompting_class
from synthsets.seeds import derive
from synthsets.tokenizers.counting import DefaultCounter, ModelCounter
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER, load_tokenizer

SCHEMA = pa.schema(
    {
        **dict.fromkeys(("corpus", "config", "id", "task", "prompt", "answer"), pa.string()),
        "floor": pa.float64(),
        "meta": pa.string(),
    }
)
LAYOUT_VERSION = 1  # raise it whenever this file changes a prompt's text
MAX_SHOTS = 64
PROSE_TOKENS = 32  # models restate the question before they answer, even when told not to
BYTES_PER_TOKEN = 7


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _filler(words: Sequence[str], count: int) -> str:
    return "Filler, to be ignored: " + " ".join(islice(cycle(words), count)) if count > 0 else ""


class Prompts(Source):
    schema = SCHEMA

    def __init__(self, rows: Split, tokenizer: Any, shots: int, reply_tokens: int | None) -> None:
        self.rows, self.shots, self.reply_tokens = rows, shots, reply_tokens
        self.name = f"prompts of {rows.name}"
        runs = [run for run in rows.size_runs if run.rows]
        starts = [0, *accumulate(run.rows for run in runs)][:-1]
        firsts = self._corpus.make_questions(rows.split, np.array(starts)) if runs else []
        # The spare stands in for an example that happens to be the question.
        self.examples = self._corpus.make_examples(rows.split, shots + 1) if shots else []
        self.counter: DefaultCounter | ModelCounter = DefaultCounter()
        if any(question.padding for question in firsts):
            if tokenizer is None:
                warnings.warn(
                    f"no tokenizer was given, so lengths are counted in {DEFAULT_TOKENIZER}'s; "
                    "pass the model's as tokenizer= to fit its window exactly",
                    stacklevel=3,
                )
            else:
                self.counter = ModelCounter(load_tokenizer(tokenizer))
        self.size_runs = [
            sizes.Run(run.rows, self._row_bytes(first))
            for run, first in zip(runs, firsts, strict=True)
        ] or [sizes.Run(0, 1)]

    @property
    def _corpus(self) -> OffersPrompts:
        return cast(OffersPrompts, self.rows.builder)

    @property
    def fingerprint(self) -> str:
        settings = (self.shots, repr(self.examples), str(self.reply_tokens))
        versions = (LAYOUT_VERSION, self._corpus.PROMPT_VERSION)
        return (
            f"{derive(self.rows.fingerprint, self.counter.fingerprint, *versions, *settings):032x}"
        )

    def _row_bytes(self, question: Question) -> int:
        spare = self._spare_tokens(question) if question.padding else 0  # refuses one too long
        return len(self._text(question, 0)) + len(str(question.meta)) + BYTES_PER_TOKEN * spare

    def _reply_room(self, question: Question) -> int:
        return self.reply_tokens or question.reply_tokens + PROSE_TOKENS

    def _text(self, question: Question, filler_words: int) -> str:
        posed = (question.evidence, question.request)
        examples = [each for each in self.examples if (each.evidence, each.request) != posed]
        if len(examples) < self.shots:
            raise ValueError(f"{self.name} have {len(examples)} examples, not {self.shots} shots")
        solved = [
            f"Example {number}:\n{each.evidence}\n{each.request}\nReply: {each.answer}"
            for number, each in enumerate(examples[: self.shots], start=1)
        ]
        return _joined(
            question.instructions,
            *solved,
            "Your task, which shares no facts with the examples:\n" * bool(solved)
            + question.evidence,
            _filler(question.padding.words, filler_words) if question.padding else "",
            question.request,
        )

    def _spare_tokens(self, question: Question) -> int:
        assert question.padding
        window, room = question.padding.window, self._reply_room(question)
        needed = self.counter.prompt(self._text(question, 0))
        if needed + room > window:
            raise ValueError(
                f"the evidence of {question.id} cannot fit in {window:,} tokens: with no filler "
                f"its prompt takes {needed:,}, and its reply {room:,}; choose a longer config, "
                "fewer shots or fewer reply_tokens"
            )
        return window - room - needed

    def _fitted(self, question: Question, tokens_per_word: float) -> str:
        assert question.padding
        limit = question.padding.window - self._reply_room(question)
        # Aiming a cycle's unevenness short means that the first try nearly always fits.
        words = int(self._spare_tokens(question) / tokens_per_word) - 16
        while (excess := self.counter.prompt(text := self._text(question, words)) - limit) > 0:
            words -= math.ceil(excess / tokens_per_word) + 16
        return text

    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        @cache
        def tokens_per_word(words: tuple[str, ...]) -> float:
            return self.counter.text(" ".join(["", *words * 16]).strip()) / (16 * len(words))

        def prompt(question: Question) -> str:
            if not question.padding or "prompt" not in schema.names:
                return self._text(question, 0)
            return self._fitted(question, tokens_per_word(tuple(question.padding.words)))

        rows = [
            {
                "corpus": self.rows.builder.NAME,
                "config": self.rows.builder.config.name,
                "id": question.id,
                "task": question.task,
                "prompt": prompt(question),
                "answer": question.answer,
                "floor": question.floor,
                "meta": json.dumps(
                    {
                        "version": f"{LAYOUT_VERSION}.{self._corpus.PROMPT_VERSION}",
                        "window": question.padding and question.padding.window,
                        "reply_tokens": self._reply_room(question),
                        "grading": question.meta,
                    }
                ),
            }
            for question in self._corpus.make_questions(self.rows.split, indices)
        ]
        return pa.Table.from_pylist(rows, schema)


def prompts(
    corpus: str,
    config: str | None,
    split: str,
    *,
    tokenizer: Any = None,
    shots: int = 0,
    reply_tokens: int | None = None,
    **options: Any,
) -> View:
    """A view with the columns corpus, config, id, task, prompt, answer, floor and meta (JSON).

    `answer` is one right reply, and `floor` the reward that a guess can expect. `shots` adds short
    solved examples. Where a config has a length, that is the model's whole window: the prompt, in
    `tokenizer`'s chat template, leaves `reply_tokens` of it (by default, a short reply's worth).
    """
    prompting_class(corpus)
    shots = check_integer("shots", shots, 0, MAX_SHOTS)
    room = None if reply_tokens is None else check_integer("reply_tokens", reply_tokens, 1)
    rows = cast(Split, view(corpus, config, split, **options).source)
    return View(Prompts(rows, tokenizer, shots, room), rows.split)
