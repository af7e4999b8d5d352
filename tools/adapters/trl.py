"""TRL: a conversational dataset and a reward function for `GRPOTrainer`."""

from collections.abc import Callable, Sequence
from typing import Any

import datasets

from synthsets.arrays import require_columns
from synthsets.evaluation import grading
from synthsets.loading.view import View
from synthsets.prompting.thinking import opens_thinking
from synthsets.tokenizers.loading import load_tokenizer

__all__ = ["dataset", "reward", "reward_for"]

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


def _rows(count: int, columns: dict[str, Any]) -> list[dict[str, Any]]:
    require_columns(columns, GRADED)
    prompts = columns.get("prompts") or columns.get("prompt") or [""] * count
    rows = zip(prompts, *(columns[name] for name in GRADED), strict=True)
    return [dict(zip(("prompt", *GRADED), row, strict=True)) for row in rows]


def reward(completions: Sequence[Any], **columns: Any) -> list[float]:
    """`synthsets.reward` for each completion, as text or messages: one of `reward_funcs`."""
    rows = _rows(len(completions), columns)
    return [grading.reward(*pair) for pair in zip(completions, rows, strict=True)]


def reward_for(tokenizer: Any, **template: Any) -> Callable[..., list[float]]:
    """`reward` for a model whose chat template may open a thinking block.

    A completion that never closes that block earns 0, whatever it tries inside. `template` holds
    the trainer's `chat_template_kwargs`.
    """
    tokenizer = load_tokenizer(tokenizer)
    turn = [{"role": "user", "content": "?"}]
    opened = bool(tokenizer.chat_template) and opens_thinking(
        tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True, **template)
    )

    def reward(completions: Sequence[Any], **columns: Any) -> list[float]:
        if opened:  # the trainer's text may have lost the marks, and its ids have not
            require_columns(columns, ["completion_ids"])
            completions = tokenizer.batch_decode(columns["completion_ids"])
        pairs = zip(completions, _rows(len(completions), columns), strict=True)
        return [grading.grade(*pair, opened_thinking=opened).reward for pair in pairs]

    return reward
