"""The adapter for Inspect, which adds a task `synthsets/<corpus>` for each corpus.

Inspect imports this module through its entry point on every run, even of other packages' tasks. So
the slow imports are inside the functions.
"""

import json
from collections import defaultdict
from statistics import fmean
from typing import Any

from natsort import natsorted

from synthsets._core.extras import requires_extra
from synthsets._core.registry import corpora

with requires_extra("inspect"):
    from inspect_ai import Task, task
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import Score, metric, scorer, stderr
    from inspect_ai.solver import solver

# Inspect's logs hold this key, and the names and parameters of the decorated functions below, so
# none of them may be renamed.
# In a sample's store, this holds the keywords for `grade` that only the solver can know.
GRADING_HINTS_KEY = "synthsets:known"


@metric  # type: ignore[untyped-decorator]
def beside_floors() -> Any:
    """Report the mean score and the mean floor, overall and for each group of rows."""

    def compute(scores: list[Any]) -> dict[str, float]:
        values = defaultdict(list)
        for sample in scores:
            row = sample.sample_metadata
            for name in ("score", "reward", row["group"]):
                values[name].append(sample.score.as_float())
                values[f"{name}_floor"].append(row["floor"])
        return {name: fmean(values[name]) for name in natsorted(values)}

    return compute


# The scores are unreduced because reducing a sample's epochs keeps only the first one's status.
@metric(scores="unreduced")  # type: ignore[untyped-decorator]
def unanswered() -> Any:
    """Report the shares of replies that were unreadable, and that were cut off."""

    def compute(scores: list[Any]) -> dict[str, float]:
        if not scores:
            return {}
        statuses = [(sample.score.metadata or {}).get("status") for sample in scores]
        return {name: statuses.count(name) / len(statuses) for name in ("unreadable", "cut_off")}

    return compute


@scorer(metrics=[beside_floors(), stderr(), unanswered()])  # type: ignore[untyped-decorator]
def reward() -> Any:
    """Score each reply with `synthsets.grade`."""
    from synthsets.adapters.inspect_model import server_reached_limit
    from synthsets.evaluation.grading import grade

    async def score(state: Any, target: Any) -> Any:
        reply = state.output.completion
        row = state.metadata | {"prompt": state.user_prompt.text, "answer": target.text}
        # If the user chose another solver, it has left no hints.
        hints = state.store.get(GRADING_HINTS_KEY, {"at_limit": server_reached_limit(state.output)})
        result = grade(reply, row, **hints)
        return Score(
            value=result.reward,
            answer=result.read,
            explanation=reply,
            metadata={"status": result.status},
        )

    return score


@solver  # type: ignore[untyped-decorator]
def reply_within_window(exam: Any = None) -> Any:
    """Generate a reply that fits, with its prompt, in the row's window.

    Args:
        exam: The task's `TaskPrompts`. It pads each prompt again if the model's tokenizer or
            `max_tokens` was not known when the task was made.
    """
    from synthsets.adapters import inspect_model

    task_prompts = exam

    async def solve(state: Any, generate: Any) -> Any:
        model = inspect_model.current_model()
        meta = json.loads(state.metadata["meta"])
        if task_prompts and meta["window"]:
            row = task_prompts.row_for(model, state.metadata["config"], state.metadata["id"])
            state.user_prompt.text = row["prompt"]
            state.metadata["meta"] = row["meta"]
            meta = json.loads(row["meta"])

        # Without a window to fit, or a budget from the user, the provider's own limit will do.
        has_budget = meta["window"] or (task_prompts and task_prompts.settings.get("reply_tokens"))
        max_tokens = model.config.max_tokens
        if not max_tokens and has_budget:
            max_tokens = meta["reply_tokens"]

        prompt_messages = list(state.messages)
        settings = model.generation_settings(max_tokens, meta.get("style", "chat"))
        # If `--token-limit` stops the sample, the lines after `generate` never run.
        state.store.set(GRADING_HINTS_KEY, {"at_limit": True})
        state = await generate(state, **settings)

        output = state.output
        at_limit = model.reached_limit(output, max_tokens)
        opened_thinking = model.starts_in_thinking(prompt_messages, output, bool(at_limit))
        hints = {"at_limit": at_limit, "opened_thinking": opened_thinking}
        state.store.set(GRADING_HINTS_KEY, hints)
        return state

    return solve


def _register_task(corpus: str) -> Any:
    def make_task(
        length: Any = None, config: Any = None, tokenizer: Any = None, **settings: Any
    ) -> Any:
        from synthsets.adapters.inspect_model import TaskPrompts

        task_prompts = TaskPrompts(corpus, length, config, tokenizer, settings)
        samples = []
        for number, row in enumerate(task_prompts.initial_rows, start=1):
            metadata = {name: row[name] for name in row if name not in ("prompt", "answer")}
            samples.append(
                Sample(row["prompt"], target=row["answer"], id=number, metadata=metadata)
            )
        version = json.loads(task_prompts.initial_rows[0]["meta"])["version"]
        metrics = None
        if task_prompts.settings.get("questions", 1) > 1:
            # Questions about one context are not independent, so they count as one cluster.
            metrics = [beside_floors(), stderr(cluster="context"), unanswered()]
        solve = reply_within_window(task_prompts)
        return Task(samples, solver=solve, scorer=reward(), metrics=metrics, version=version)

    return task(name=corpus)(make_task)


TASKS = {corpus: _register_task(corpus) for corpus in corpora()}
