"""`synthsets.evaluate`: from a model, and token sequences or prompts, to a report."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from synthsets._core.registry import builder_class, corpora
from synthsets.arrays import Rows
from synthsets.containers import column_names, materialize
from synthsets.evaluation.language_models import LanguageModelRun
from synthsets.evaluation.report import Report
from synthsets.evaluation.settings import encode, model_name, plain_value
from synthsets.evaluation.tables import check_tag_name, results_from_table
from synthsets.kit.passes import ForwardPass, Outcome, batches_of
from synthsets.kit.protocol import OffersSequences
from synthsets.loading.sequences import SCHEMA

ROW_COLUMNS = [name for name in SCHEMA.names if name not in ("input_ids", "labels")]


def _default_name(predict: Any) -> str:
    """Return the name of a `transformers` model or of a function, or else the class's."""
    name = getattr(predict, "name_or_path", None) or getattr(predict, "__name__", None)
    if name == "<lambda>":
        return "model"
    return model_name(str(name)) if name else type(predict).__name__


def _encoded_tags(tags: Mapping[str, Any] | None) -> str:
    if not isinstance(tags, Mapping | None):
        raise ValueError(f"tags must be a dict, such as {{'width': 64}}, not {tags!r:.60}")
    return encode(
        {check_tag_name(name): plain_value(value) for name, value in (tags or {}).items()}
    )


def _hooks_of(corpus: str) -> type[OffersSequences]:
    """Return the corpus's builder, or the default hooks for rows of no installed corpus."""
    builder = builder_class(corpus) if corpus in corpora() else None
    return builder if builder and issubclass(builder, OffersSequences) else OffersSequences


def _require_scorable(columns: Mapping[str, Any]) -> None:
    sources = zip(columns["corpus"], columns["config"], columns["options"], strict=True)
    for corpus, config, options in dict.fromkeys(sources):
        _hooks_of(corpus).check_scorable(config, json.loads(options))


def _report_lengths(columns: Mapping[str, Any], outcome: Outcome) -> list[int]:
    """Return the length of each row. It is the count of its tokens, unless the corpus says."""
    configs = list(zip(columns["corpus"], columns["config"], strict=True))
    stated = {
        (corpus, name): _hooks_of(corpus).report_length(name) for corpus, name in set(configs)
    }
    return [stated[key] or tokens for key, tokens in zip(configs, outcome.length, strict=True)]


def _answer_tasks(columns: Mapping[str, Any], outcome: Outcome) -> list[str]:
    """Return the task of each answer. It is the row's task, unless the corpus has finer ones."""
    hooks = {corpus: _hooks_of(corpus) for corpus in set(columns["corpus"])}
    counts = np.bincount(outcome.answers["row"])
    tasks: list[str] = []
    for row, corpus in enumerate(columns["corpus"]):
        row_tasks = hooks[corpus].answer_tasks(columns["input_ids"][row])
        tasks += row_tasks or [columns["task"][row]] * counts[row]
    return tasks


def _batch_results(columns: Mapping[str, Any], outcome: Outcome) -> pd.DataFrame:
    """Return one result for each task of each row."""
    answers = outcome.answers.assign(task=_answer_tasks(columns, outcome), answers=1)
    totals = answers.groupby(["row", "task"], sort=False).sum(min_count=1).reset_index()
    rows = pd.DataFrame({name: columns[name] for name in ROW_COLUMNS})
    rows = rows.assign(length=_report_lengths(columns, outcome), status=outcome.status)
    return (
        rows.iloc[totals["row"]]
        .reset_index(drop=True)
        .assign(
            task=totals["task"],
            reward=totals["is_right"] / totals["answers"],
            token_accuracy=totals["right_tokens"] / totals["tokens"],
            loss=totals["loss"] / totals["tokens"],
        )
    )


def evaluate(
    predict: Callable[[Any], Any],
    sequences: Rows,
    *,
    tokenizer: Any = None,
    model: str | None = None,
    tags: Mapping[str, Any] | None = None,
    check_causal: bool = True,
    batch_size: int = 64,
    return_tensors: str | None = None,
    beyond_window: bool = False,
) -> Report:
    """Score a causal model on token sequences, or a language model on prompts.

    On sequences, the model is teacher-forced, and a row scores the share of its answers in which
    every token is right. On prompts, the model ranks each row's choices by their log-likelihood. It
    reads a context only once for all the questions about it.

    A PyTorch module runs in eval mode, on its own device and without gradients. It gets its mode
    back afterwards, so you can call this during training.

    Args:
        predict: For sequences, a `torch.nn.Module` or any function. It gets a batch of int64 ids
            with the shape (rows, tokens), padded on the right. For every position it returns the
            next token's logits, or the id of the likeliest next token. Do not shift them. For
            prompts, a `transformers` causal language model.
        sequences: A view from `synthsets.sequences`, or from `synthsets.prompts` with
            `style="completion"`. A mixture of such views works too, and so do their rows in any
            container, with all their columns.
        tokenizer: For prompts, the model's tokenizer, as an object, a Hub name or a folder. By
            default it is loaded from where the model was.
        model: The model's name in the report. By default it is the model's own name or class.
        tags: Whatever else tells this run from others, such as `{"width": 64, "seed": 1}`. Runs
            that differ only in `seed` share a line when you join them with `synthsets.report`.
        check_causal: Whether to check, on an extra batch, that the model does not read the answers
            that stand in its input. Turn it off only for an oracle in a test.
        batch_size: For sequences, the number of rows in each call of `predict`.
        return_tensors: For sequences, "np" gives `predict` a NumPy array, and "pt" a tensor. By
            default a module gets a tensor, and a function an array.
        beyond_window: Whether to allow prompts that are longer than the window in the model's
            config. A prompt is never cut.

    Returns:
        A report with a line for each corpus, config, task and length. For sequences, its lines also
            have `token_accuracy` and, if `predict` returns logits, `loss`. For prompts, its `rows`
            have the chosen answer as `read`.

    Raises:
        ValueError: The model is not causal, so that it could read the answers. Or the corpus says
            that these rows are only fit for training.
        MemoryError: A language model ran out of memory. The error's attribute `report` holds the
            rows that were finished.

    Examples:
        >>> test = synthsets.sequences("zoology_mqar", "L64-N4-V8192", "test", rows=50)
        >>> def first_value(ids):
        ...     return ids[:, [1] * ids.shape[1]]
        >>> synthsets.evaluate(first_value, test).table[["model", "score", "floor"]].round(2)
                 model  score  floor
        0  first_value   0.25   0.29
    """
    name = _default_name(predict) if model is None else str(model)
    run = {"model": name, "tags": _encoded_tags(tags)}
    sequences = materialize(sequences)
    if "prompt" in column_names(sequences):
        language_model = LanguageModelRun(predict, tokenizer, run, beyond_window=beyond_window)
        return language_model.evaluate(sequences, check_causal)
    if tokenizer is not None:
        raise ValueError(
            "a tokenizer is only for prompts, and these rows have no column 'prompt'; pass one "
            "view from synthsets.prompts, or join several with synthsets.concatenate"
        )

    forward = ForwardPass(predict, return_tensors, check_causal)
    run["method"] = "teacher-forced"
    if missing := [name for name in SCHEMA.names if name not in column_names(sequences)]:
        raise ValueError(
            "the rows must be what synthsets.sequences gives, with all its columns, but they have "
            f"no column {missing[0]!r}"
        )
    parts = []
    for columns in batches_of(sequences, SCHEMA, batch_size):
        _require_scorable(columns)
        parts.append(_batch_results(columns, forward(columns)))
    return Report(results_from_table(pd.concat(parts).assign(**run), by=[]))
