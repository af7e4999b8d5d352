"""Inspect: `inspect eval synthsets/<corpus>`. It finds this module by its entry point.

Inspect imports it whatever it runs, so the slow imports wait inside the functions.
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

KNOWN = "synthsets:known"  # in a sample's store: what the solver can tell `grade`


@metric  # type: ignore[untyped-decorator]
def beside_floors() -> Any:
    def means(scores: list[Any]) -> dict[str, float]:
        values = defaultdict(list)
        for sample in scores:
            row = sample.sample_metadata
            for name in ("score", "reward", row["group"]):
                values[name].append(sample.score.as_float())
                values[f"{name}_floor"].append(row["floor"])
        return {name: fmean(values[name]) for name in natsorted(values)}

    return means


# A reducer of epochs keeps the status of the first alone.
@metric(scores="unreduced")  # type: ignore[untyped-decorator]
def unanswered() -> Any:
    def shares(scores: list[Any]) -> dict[str, float]:
        statuses = [(sample.score.metadata or {}).get("status") for sample in scores]
        names = ("unreadable", "cut_off") if statuses else ()
        return {name: statuses.count(name) / len(statuses) for name in names}

    return shares


@scorer(metrics=[beside_floors(), stderr(), unanswered()])  # type: ignore[untyped-decorator]
def reward() -> Any:
    from synthsets.evaluation.grading import grade

    async def score(state: Any, target: Any) -> Any:
        reply, row = state.output.completion, {"prompt": state.user_prompt.text}
        known = state.store.get(KNOWN, {"at_limit": _stopped_at_limit(state.output)})
        earned, status, read = grade(reply, state.metadata | row | {"answer": target.text}, **known)
        return Score(value=earned, answer=read, explanation=reply, metadata={"status": status})

    return score


def _stopped_at_limit(output: Any) -> bool:
    return any(choice.stop_reason in ("max_tokens", "model_length") for choice in output.choices)


@solver  # type: ignore[untyped-decorator]
def reply_within_window(exam: Any = None) -> Any:
    """`exam` makes the rows again, for a model or room that was unknown when the task was made."""
    from synthsets.adapters import inspect_model

    async def solve(state: Any, generate: Any) -> Any:
        model = inspect_model.under_test()
        if exam and (row := exam.row(state.metadata, model)):
            state.user_prompt.text, state.metadata["meta"] = row["prompt"], row["meta"]
        meta = json.loads(state.metadata["meta"])
        # With no window, nothing is gained by holding a reply to less than the provider allows.
        stated = meta["window"] or (exam and exam.settings.get("reply_tokens"))
        room = model.config.max_tokens or (meta["reply_tokens"] if stated else None)
        style, asked = meta.get("style", "chat"), list(state.messages)
        state = await generate(state, **model.settings(room, style))
        used, most = state.output.usage, room or model.default_room
        at_limit = _stopped_at_limit(state.output) or bool(
            model.is_local and used and most and used.output_tokens >= most
        )
        opened = model.is_thinking(asked, state.output, at_limit)
        state.store.set(KNOWN, {"at_limit": at_limit, "opened_thinking": opened})
        return state

    return solve


def _register(corpus: str) -> Any:
    def make(length: Any = None, config: Any = None, tokenizer: Any = None, **settings: Any) -> Any:
        from synthsets.adapters.inspect_model import InspectExam

        exam = InspectExam(corpus, length, config, tokenizer, settings)
        rows = [dict(row) for row in exam.first_rows.values()]
        samples = [
            Sample(row.pop("prompt"), target=row.pop("answer"), id=number, metadata=row)
            for number, row in enumerate(rows, start=1)
        ]
        version = json.loads(rows[0]["meta"])["version"]
        return Task(samples, solver=reply_within_window(exam), scorer=reward(), version=version)

    return task(name=corpus)(make)


TASKS = {corpus: _register(corpus) for corpus in corpora()}
