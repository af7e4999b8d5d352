"""TRL: a conversational dataset and a reward function for `GRPOTrainer`."""

from collections.abc import Sequence
from typing import Any

import datasets

from synthsets.arrays import require_columns
from synthsets.delivery.view import View
from synthsets.prompting import grading

__all__ = ["dataset", "reward"]

GRADED = ("corpus", "answer", "meta")


def _as_turns(prompts: list[str]) -> dict[str, Any]:
    return {"prompt": [[{"role": "user", "content": prompt}] for prompt in prompts]}


def dataset(view: View) -> datasets.Dataset:
    """A view of `prompts`, or a mixture of such views, with each prompt as a user's message.

    All its rows are made and cached, so slice a long view first.
    """
    if not isinstance(view, View):
        raise ValueError(f"give a view from synthsets.prompts, not {type(view).__name__}")
    require_columns(view.column_names, ["prompt", *GRADED])
    return view.to_dataset().map(_as_turns, input_columns="prompt", batched=True)


def reward(completions: Sequence[Any], **columns: Any) -> list[float]:
    """`synthsets.reward` for each completion, as text or messages: one of `reward_funcs`."""
    require_columns(columns, GRADED)
    prompts = columns.get("prompts") or columns.get("prompt") or [""] * len(completions)
    rows = zip(prompts, *(columns[name] for name in GRADED), strict=True)
    return [
        grading.reward(completion, dict(zip(("prompt", *GRADED), row, strict=True)))
        for completion, row in zip(completions, rows, strict=True)
    ]
