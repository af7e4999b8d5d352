"""Inspect: `inspect eval synthsets/<corpus>`. It finds this module by its entry point."""

import json
from collections import defaultdict
from statistics import fmean
from typing import Any

from synthsets._core.extras import needing
from synthsets._core.registry import corpora

with needing("inspect"):
    from inspect_ai import Task, task
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelName, get_model
    from inspect_ai.scorer import Score, metric, scorer, stderr
    from inspect_ai.solver import solver


@metric  # type: ignore[untyped-decorator]
def beside_floors() -> Any:
    def means(scores: list[Any]) -> dict[str, float]:
        values = defaultdict(list)
        for sample in scores:
            row = sample.sample_metadata
            for name in ("reward", row["group"]):
                values[name].append(sample.score.as_float())
                values[f"{name}_floor"].append(row["floor"])
        return {name: fmean(values[name]) for name in sorted(values)}

    return means


@scorer(metrics=[beside_floors(), stderr()])  # type: ignore[untyped-decorator]
def reward() -> Any:
    from synthsets.prompting import grading

    async def score(state: Any, target: Any) -> Any:
        reply, row = state.output.completion, {"prompt": state.input_text, "answer": target.text}
        return Score(value=grading.reward(reply, state.metadata | row), answer=reply)

    return score


@solver  # type: ignore[untyped-decorator]
def reply_within_window() -> Any:
    async def solve(state: Any, generate: Any) -> Any:
        meta = json.loads(state.metadata["meta"])
        limited = meta["window"] and not get_model().config.max_tokens
        return await generate(state, **{"max_tokens": meta["reply_tokens"]} if limited else {})

    return solve


def _local_model() -> str | None:
    """The name of the model under test, if it is also that of a tokenizer."""
    try:
        name = ModelName(get_model())
    except ValueError:  # none is chosen yet
        return None
    return str(name.name) if name.api in ("hf", "vllm") else None


def _register(corpus: str) -> Any:
    def make(length: Any = None, config: Any = None, tokenizer: Any = None, **settings: Any) -> Any:
        # Inspect imports this module whatever it runs, so the slow imports wait.
        from synthsets.adapters.exams import DEFAULT_LENGTHS, exam_dataset
        from synthsets.checks import listed

        # `-T length=1024,4096` arrives as a list of strings.
        given = listed(DEFAULT_LENGTHS if length is None else length)
        lengths = [int(each) if str(each).isdecimal() else each for each in given]
        rows = exam_dataset(
            corpus,
            lengths,
            config,
            tokenizer=tokenizer or _local_model(),
            **settings,
        ).to_list()
        samples = [
            Sample(row.pop("prompt"), target=row.pop("answer"), id=number, metadata=row)
            for number, row in enumerate(rows, start=1)
        ]
        version = json.loads(rows[0]["meta"])["version"]
        return Task(samples, solver=reply_within_window(), scorer=reward(), version=version)

    return task(name=corpus)(make)


TASKS = {corpus: _register(corpus) for corpus in corpora()}
