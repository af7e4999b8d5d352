"""`synthsets.prompts`: any corpus's rows as questions in plain English."""

import warnings
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets._core.registry import NameOrFolder
from synthsets._core.source import Source
from synthsets.arrays import Array
from synthsets.builder import Split
from synthsets.checks import check_choice, check_integer
from synthsets.loading.prompt_fit import check_rows_fit
from synthsets.loading.prompt_index import QuestionRun, locate
from synthsets.loading.prompt_layout import (
    CLOSING_LINES,
    LAYOUT_VERSION,
    Context,
    PromptLayout,
    refuse_removed_version,
)
from synthsets.loading.splits import is_repo_id, splits_of
from synthsets.loading.view import View
from synthsets.prompting.protocol import prompting_class
from synthsets.seeds import derive
from synthsets.tokenizers.counting import counter_of
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER

MAX_SHOTS = 64
MAX_QUESTIONS = 1024
BYTES_PER_TOKEN = 7
META_VERSION = 3  # Raise it when `meta` changes, so that cached prompts are made again.
SCHEMA = pa.schema(
    {
        **dict.fromkeys(("corpus", "config", "id", "task", "prompt", "answer"), pa.string()),
        "floor": pa.float64(),
        "meta": pa.string(),
        "prefix": pa.string(),
        "choices": pa.list_(pa.string()),
        "depth": pa.float64(),
        "context": pa.string(),
    }
)


class Prompts(Source):
    """The prompts of one split."""

    schema = SCHEMA

    def __init__(self, rows: Split, layout: PromptLayout, tokenizer: Any) -> None:
        self.rows = rows
        self.layout = layout
        self.name = f"prompts of {rows.name}"
        self.runs: list[QuestionRun] = []
        first_contexts = []
        start = 0
        for size_run in rows.size_runs:
            run_rows = range(start, start + size_run.rows)
            start = run_rows.stop
            if run_rows:
                turns = layout.builder.tasks_in_turn if layout.questions > 1 else 1
                contexts = layout.contexts(np.array(run_rows[:turns]))
                self.runs.append(QuestionRun(run_rows, list(map(len, contexts))))
                first_contexts.append(contexts[0])
        if any(context[0].window for context in first_contexts):
            if tokenizer is None:
                warnings.warn(
                    f"no tokenizer was given, so lengths are counted in {DEFAULT_TOKENIZER}'s; "
                    "pass the model's as tokenizer= to fit its window exactly",
                    stacklevel=3,
                )
            layout.counter = counter_of(tokenizer)
        for run, context in zip(self.runs, first_contexts, strict=True):
            if context[0].window:
                check_rows_fit(layout, run.rows)
        self.size_runs = [
            sizes.SizeRun(run.size, self._row_bytes(context))
            for run, context in zip(self.runs, first_contexts, strict=True)
        ] or [sizes.SizeRun(0, 1)]

    @property
    def fingerprint(self) -> str:
        layout = self.layout
        settings = (layout.shots, repr(layout.examples), str(layout.reply_tokens), layout.style)
        inputs = (self.rows.fingerprint, layout.counter.fingerprint, layout.version, META_VERSION)
        floor_version = self.rows.builder.FLOOR_VERSION
        return f"{derive(*inputs, *settings, layout.questions, floor_version):032x}"

    def _row_bytes(self, context: Context) -> int:
        """Estimate a row's size. This also refuses too many shots, before any work."""
        layout, item = self.layout, context[0]
        text = layout.unpadded(context) + layout.ending(item)
        filler_tokens = 0
        if item.window:
            used_tokens = layout.unpadded_tokens(context, item) + layout.reply_budget(item)
            filler_tokens = item.window - used_tokens
        return len(text) + len(str(layout.grading_columns(item))) + BYTES_PER_TOKEN * filler_tokens

    def _opening(self, context: Context, schema: pa.Schema) -> str:
        if "prompt" not in schema.names:
            return ""
        return self.layout.padded(context) if context[0].window else self.layout.unpadded(context)

    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        layout, builder = self.layout, self.rows.builder
        seed = builder.config.seed_of(self.rows.split)
        locations = locate(self.runs, indices)
        # Make each context once, however many of its questions the batch holds.
        row_indices = list(dict.fromkeys(location.row for location in locations))
        contexts = dict(zip(row_indices, layout.contexts(np.array(row_indices)), strict=True))
        openings = {index: self._opening(context, schema) for index, context in contexts.items()}

        rows = []
        for index, number, total in locations:
            context = contexts[index]
            if len(context) != total:
                raise ValueError(
                    f"{builder.NAME} gave {len(context)} questions about {context[0].id}, and "
                    f"{total} about an earlier row; `make_contexts` must give equally many"
                )
            item = context[number]
            row = {
                "corpus": builder.NAME,
                "config": builder.config.name,
                "id": item.id if total == 1 else f"{item.id}/q{number}",
                "task": item.task,
                "prompt": openings[index] + layout.ending(item),
                "answer": item.answer,
                "floor": item.floor,
                # Rows of two seeds have the same id, and different texts.
                "context": f"{item.id}@{seed}",
            }
            rows.append(row | layout.grading_columns(item))
        return pa.Table.from_pylist(rows, schema)


def prompts(
    corpus: NameOrFolder,
    config: str | None,
    split: str,
    *,
    tokenizer: Any = None,
    questions: int = 1,
    shots: int = 0,
    reply_tokens: int | None = None,
    version: str = LAYOUT_VERSION,
    style: str = "chat",
    **options: Any,
) -> View:
    """Get a corpus's rows as questions for a language model.

    Where a config has a length, that length is the model's whole context window. It holds the
    prompt, the chat template around it, and the reply. If some rows would not fit, the view is
    refused here, with a length that would hold them.

    Args:
        corpus: The name or folder of a corpus, or the name of a recipe repo on the Hub.
        config: The name of a config, or None for the corpus's default for prompts.
        split: The name of a split.
        tokenizer: The model's tokenizer, as an object, a Hub name or a folder. It measures the
            length of a prompt.
        questions: The number of questions about each of the corpus's rows, or as many as it has.
            They are consecutive rows of the view, whose prompts are the same up to "Question:".
        shots: The number of short solved examples to put before the question.
        reply_tokens: The number of tokens to leave free for the reply. By default there are enough
            for a sentence and a right answer.
        version: The version of the prompts that you expect, such as "2" or "2.1". Any version but
            the installed one is refused.
        style: "chat" asks for the answer in `<answer>` tags. "completion" ends with "Answer:", for
            base models and for ranking the choices.
        **options: The corpus's options, such as `rows` and `seed`.

    Returns:
        A view with the columns `corpus`, `config`, `id`, `task`, `prompt`, `answer`, `floor`,
            `meta`, `prefix`, `choices`, `depth` and `context`. `answer` is one right reply, and
            `floor` is the score of the best baseline that does not do the task. Questions about
            the same text have the same `context`.

    Examples:
        >>> row = synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")[0]
        >>> synthsets.reward(f"<answer>{row['answer']}</answer>", row)
        1.0
    """
    splits = splits_of(corpus, config, options)
    builder_class = prompting_class(splits.corpus.NAME)
    default_config = builder_class.DEFAULT_PROMPT_CONFIG
    # A recipe repo has only the configs that were pushed to it.
    if config is None and default_config and not is_repo_id(corpus):
        splits = splits_of(corpus, default_config, options)
    corpus_version = builder_class.PROMPT_VERSION
    refuse_removed_version(version)
    check_choice("version", str(version), [LAYOUT_VERSION, f"{LAYOUT_VERSION}.{corpus_version}"])
    check_choice("style", style, CLOSING_LINES)
    questions = check_integer("questions", questions, 1, MAX_QUESTIONS)
    shots = check_integer("shots", shots, 0, MAX_SHOTS)
    if reply_tokens is not None:
        reply_tokens = check_integer("reply_tokens", reply_tokens, 1)
    rows = splits.source(split)
    layout = PromptLayout(rows, shots, reply_tokens, style, questions)
    return View(Prompts(rows, layout, tokenizer), rows.split)
