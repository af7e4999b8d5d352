"""The work of `synthsets eval`: choose the prompts, and grade those that have no result yet."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from datasets.utils import tqdm

from synthsets._core.registry import builder_class, corpora
from synthsets.adapters.eval_datasets import eval_dataset, logger
from synthsets.arrays import Row
from synthsets.evaluation.language_models import (
    LanguageModelRun,
    check_fits_window,
    check_prompts,
    group_by_context,
)
from synthsets.evaluation.results_file import ResultsFile
from synthsets.prompting.protocol import prompting_class
from synthsets.prompting.window import EvidenceTooLong

Context = list[Row]  # the questions about one context


def _has_control(corpus: str) -> bool:
    return "evidence" in builder_class(corpus).BUILDER_CONFIG_CLASS.option_names()


def default_corpora() -> list[str]:
    """Return the corpora that have choices to rank and a control."""
    with_choices = [
        name for name in corpora() if getattr(builder_class(name), "HAS_CHOICES", False)
    ]
    return [name for name in with_choices if _has_control(name)]


def _length_of(row: Row) -> int:
    """Return the length to which a prompt was padded, or 0 if it has no filler."""
    return json.loads(row["meta"])["window"] or 0


def _default_lengths(corpus: str, window: int | None) -> list[int]:
    lengths = prompting_class(corpus).LENGTHS
    fitting = [length for length in lengths if not window or length <= window]
    if window and not fitting:
        return [window]
    return fitting


def corpus_prompts(
    corpus: str, lengths: Sequence[int] | None, window: int | None, **settings: Any
) -> list[Row]:
    """Return a corpus's prompts at each length, and its control at the shortest."""
    chosen_lengths = lengths or _default_lengths(corpus, window)
    prompts: list[Row] = eval_dataset(
        corpus, chosen_lengths, style="completion", **settings
    ).to_list()
    check_prompts(prompts, window)
    if lengths and not set(map(_length_of, prompts)) <= set(lengths):
        raise ValueError(
            f"{corpus} has no lengths to choose from, since its prompts have no filler; choose "
            "their size with --config"
        )
    if _has_control(corpus) and "evidence" not in settings:
        shortest = min(prompts, key=_length_of)
        if settings["configs"]:
            settings["configs"] = [shortest["config"]]
        control = eval_dataset(
            corpus, _length_of(shortest), style="completion", evidence="removed", **settings
        )
        prompts += control.to_list()
    return prompts


def choose_contexts(
    options_by_corpus: dict[str, dict[str, Any]],
    lengths: Sequence[int] | None,
    window: int | None,
    are_named: bool,
    **settings: Any,
) -> list[Context]:
    """Return every context to read, shortest first, so that a failure spares the shorter ones.

    If the user named no corpus, a length that one corpus cannot fit is left out with a warning.
    """
    for length in lengths or []:
        check_fits_window("a length", length, window)
    contexts: list[Context] = []
    for corpus, options in options_by_corpus.items():
        try:
            prompts = corpus_prompts(
                corpus, lengths, window, lenient=not are_named, **settings, **options
            )
        except EvidenceTooLong as error:
            if are_named:
                raise
            logger.warning("%s is left out: %s", corpus, error)
        else:
            contexts += group_by_context(prompts)
    if not contexts:
        raise ValueError("no corpus fits in so few tokens; choose longer --lengths")
    return sorted(contexts, key=lambda context: _length_of(context[0]))


def _unfinished(
    run: LanguageModelRun, contexts: list[Context], results: ResultsFile
) -> list[Context]:
    """Return the contexts with only the questions that have no result in the file yet."""
    # Make a result for every question, with a placeholder reward, to look it up in the file.
    planned = run.results([{**row, "reward": 0.0} for context in contexts for row in context])
    is_saved = iter(results.holds(planned))  # one bool for each question, in order
    remaining = []
    for context in contexts:
        new_rows = [row for row in context if not next(is_saved)]
        if new_rows:
            remaining.append(new_rows)
    return remaining


def grade_contexts(run: LanguageModelRun, contexts: list[Context], results: ResultsFile) -> None:
    """Add a result for each question that the file lacks."""
    run.ranker.check_causal()
    remaining = _unfinished(run, contexts, results)
    if len(remaining) < len(contexts):
        finished = len(contexts) - len(remaining)
        print(f"{finished} of {len(contexts)} contexts are already in the file.", file=sys.stderr)
    # Progress counts text and not contexts, so that the time left allows for the longer ones.
    sizes = [len(context[0]["prompt"]) for context in remaining]
    layout = "{l_bar}{bar}| {elapsed} elapsed, {remaining} left"
    with tqdm(total=sum(sizes), bar_format=layout) as progress:
        for context, size in zip(remaining, sizes, strict=True):
            progress.set_description(f"{context[0]['corpus']} {context[0]['config']}")
            results.add(run.results(run.grade_context(context)))
            progress.update(size)
