"""What `evaluate` does with prompts: it checks the model, has it rank the choices, and grades."""

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from synthsets._core.extras import requires_extra
from synthsets.arrays import Row, Rows
from synthsets.containers import as_table, column_names
from synthsets.evaluation.grading import Grade
from synthsets.evaluation.ranking import grade_ranking
from synthsets.evaluation.report import Report
from synthsets.evaluation.settings import encode
from synthsets.evaluation.tables import results_from_table
from synthsets.loading.prompts import SCHEMA
from synthsets.loading.view import View
from synthsets.tokenizers.loading import load_tokenizer

# Prompts that release 0.3.0 stored have no column `context`.
REQUIRED_COLUMNS = [name for name in SCHEMA.names if name != "context"]
ROWS_PER_BATCH = 64


class OutOfMemory(MemoryError):
    """The model ran out of memory. `report` holds the rows that were finished, if any were."""

    report: Report | None = None


def stated_window(config: Any) -> int | None:
    """Return the longest input that a model's config allows. A recurrent model may state none."""
    config = config.get_text_config()
    return getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)


def check_fits_window(what: str, tokens: int, window: int | None) -> None:
    if window and tokens > window:
        raise ValueError(
            f"{what} is {tokens:,} tokens, but the model's stated window is {window:,}. No prompt "
            "is ever cut, so choose a shorter length, or try it anyway with beyond_window=True (in "
            "the command, --beyond-window)"
        )


def refuse_encoder_decoder(config: Any) -> None:
    if config.is_encoder_decoder:
        raise ValueError(
            f"this {config.model_type} model is an encoder-decoder, and only a causal model can "
            "share one reading of a context between questions; evaluate it in lm-eval"
        )


def _check_model(model: Any) -> None:
    if not hasattr(model, "get_output_embeddings") or not hasattr(model, "config"):
        raise ValueError(
            "to rank the choices of prompts, pass a transformers model from AutoModelForCausalLM, "
            f"not {model!r:.60}. Any other model can be evaluated on synthsets.sequences"
        )
    refuse_encoder_decoder(model.config)
    if model.get_output_embeddings() is None:
        raise ValueError(
            f"{type(model).__name__} has no language-model head; load it with AutoModelForCausalLM"
        )


def own_tokenizer(model_name: str, **keywords: Any) -> Any:
    """Load the tokenizer that was saved with a model."""
    remedy = "name one with tokenizer= (in the command, --tokenizer)"
    if not model_name:
        raise ValueError(f"the model was not loaded by name, so it has no tokenizer; {remedy}")
    try:
        return load_tokenizer(model_name, **keywords)
    except ValueError as error:
        raise ValueError(f"{model_name} has no tokenizer that loads; {remedy}") from error


def _iterate(prompts: Rows, names: list[str]) -> Iterator[Row]:
    """Yield rows as dicts. A view's rows are generated one batch at a time."""
    rows = prompts.select_columns(names) if isinstance(prompts, View) else as_table(prompts, names)
    for start in range(0, len(rows), ROWS_PER_BATCH):
        yield from as_table(rows[start : start + ROWS_PER_BATCH], names).to_pylist()


def rows_of(prompts: Rows) -> Iterator[Row]:
    return _iterate(prompts, [name for name in SCHEMA.names if name in column_names(prompts)])


def check_prompts(prompts: Rows, window: int | None) -> None:
    """Refuse, before any work, prompts that cannot be ranked or that exceed the window."""
    if missing := [name for name in REQUIRED_COLUMNS if name not in column_names(prompts)]:
        raise ValueError(
            "the rows must be what synthsets.prompts gives, with all its columns, but they have "
            f"no column {missing[0]!r}"
        )
    is_empty = True
    for row in _iterate(prompts, ["corpus", "config", "choices", "meta"]):
        is_empty = False
        meta = json.loads(row["meta"])
        if not row["choices"]:
            raise ValueError(
                f"the prompts of {row['corpus']} list no choices to rank; have the model write its "
                "replies in lm-eval or Inspect"
            )
        if meta.get("style") != "completion":
            raise ValueError('to rank the choices, make the prompts with style="completion"')
        check_fits_window(f"the length of {row['config']}", meta["window"] or 0, window)
    if is_empty:
        raise ValueError("there are no rows, so there is nothing to measure")


def group_by_context(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Group consecutive rows whose prompts are the same up to the question."""
    for _, group in groupby(rows, lambda row: row["prompt"].rpartition("\nQuestion: ")[0]):
        yield list(group)


class LanguageModelRun:
    """One model, under one name and one set of tags, that grades prompts by ranking.

    `run` holds the columns `model` and `tags` of its results. `settings` are whatever else is known
    to tell it from other runs.
    """

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        run: Mapping[str, str],
        settings: Mapping[str, Any] | None = None,
        beyond_window: bool = False,
    ) -> None:
        _check_model(model)
        with requires_extra("eval"):
            from synthsets.evaluation.ranker import Ranker

        if tokenizer is None:
            tokenizer = own_tokenizer(model.name_or_path)
        self.ranker = Ranker(model, load_tokenizer(tokenizer))
        self.stated_window = stated_window(model.config)
        self.max_tokens = None if beyond_window else self.stated_window
        dtype = str(model.dtype).removeprefix("torch.")
        self.run = {
            **run,
            "settings": encode({"method": "ranked", "dtype": dtype, **(settings or {})}),
        }

    def results(self, graded_rows: list[Row]) -> pd.DataFrame:
        """Turn graded rows into the columns of `Report.rows`."""
        return results_from_table(pd.DataFrame(graded_rows).assign(**self.run), by=[])

    def _log_likelihoods(self, rows: list[Row]) -> list[Any]:
        from synthsets.evaluation.ranker import is_out_of_memory

        first = rows[0]
        context, questions = self.ranker.encoder(rows)
        endings = [stem + choice for stem, choices in questions for choice in choices]
        tokens = len(context) + max(map(len, endings))
        check_fits_window(f"the prompt {first['id']}", tokens, self.max_tokens)
        largest_id = max(set(context).union(*endings))
        if largest_id >= self.ranker.vocabulary_size:
            raise ValueError(
                f"the tokenizer gives the id {largest_id:,}, but the model has only "
                f"{self.ranker.vocabulary_size:,} tokens; pass the model's own tokenizer"
            )
        length = json.loads(first["meta"])["window"] or (first["corpus"], first["config"])
        try:
            return self.ranker(context, questions, length)
        except (MemoryError, RuntimeError, IndexError) as error:
            if is_out_of_memory(error):
                raise OutOfMemory(
                    f"the model ran out of memory on a prompt of {tokens:,} tokens; use a shorter "
                    "length, a narrower dtype such as bfloat16, or a device with more memory"
                ) from error
            if self.stated_window and tokens > self.stated_window:
                raise RuntimeError(
                    f"the model cannot read {tokens:,} tokens, which is past its window of "
                    f"{self.stated_window:,} ({error})"
                ) from error
            raise

    def grade_context(self, rows: list[Row]) -> list[Row]:
        """Grade the questions about one context. The long text of the prompts is left out."""
        graded: list[Row] = []
        for row, log_likelihoods in zip(rows, self._log_likelihoods(rows), strict=True):
            if np.isnan(log_likelihoods).any():
                warnings.warn(
                    "the model's logits hold NaN, so those rows count as failed; check its "
                    "weights, or use a wider dtype such as float32",
                    stacklevel=2,
                )
                grade = Grade(0.0, "failed", None)
            else:
                grade = grade_ranking(log_likelihoods, row)
            graded.append({**row, **grade._asdict(), "prompt": ""})
        return graded

    def evaluate(self, prompts: Rows, check_causal: bool) -> Report:
        check_prompts(prompts, self.max_tokens)
        if check_causal:
            self.ranker.check_causal()
        graded: list[Row] = []
        try:
            for rows in group_by_context(rows_of(prompts)):
                graded += self.grade_context(rows)
        except OutOfMemory as error:
            if graded:
                error.report = Report(self.results(graded))
                error.add_note(f"This error's `report` holds the {len(graded):,} finished rows.")
            raise
        return Report(self.results(graded))
