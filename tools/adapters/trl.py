"""The adapter for TRL: a conversational dataset and a reward function for `GRPOTrainer`."""

from collections.abc import Callable, Sequence
from typing import Any

import datasets

from synthsets.arrays import require_columns
from synthsets.evaluation import grading
from synthsets.loading.view import View
from synthsets.prompting.thinking import opens_thinking
from synthsets.tokenizers.loading import load_tokenizer

__all__ = ["dataset", "reward", "reward_for"]

GRADING_COLUMNS = ("corpus", "answer", "meta")


def _as_user_messages(prompts: list[str]) -> dict[str, Any]:
    return {"prompt": [[{"role": "user", "content": prompt}] for prompt in prompts]}


def dataset(view: View) -> datasets.Dataset:
    """Turn prompts into a conversational dataset for TRL's trainers.

    All the view's rows are made and cached, so slice a long view first.

    Args:
        view: A view from `synthsets.prompts`, or a mixture of such views.

    Returns:
        A `Dataset` with the view's columns, in which `prompt` is a list of one user's message.

    Raises:
        ValueError: If `view` is not a view of prompts.

    Examples:
        >>> from synthsets.adapters import trl as adapter
        >>> rows = adapter.dataset(synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")[:2])
        >>> rows[0]["prompt"][0]["role"]
        'user'
    """
    if not isinstance(view, View):
        raise ValueError(f"give a view from synthsets.prompts, not {type(view).__name__}")
    require_columns(view.column_names, ["prompt", *GRADING_COLUMNS])
    return view.to_dataset().map(_as_user_messages, input_columns="prompt", batched=True)


def _rows_from_columns(columns: dict[str, Any], count: int) -> list[dict[str, Any]]:
    require_columns(columns, GRADING_COLUMNS)
    # The trainer renames the dataset's column `prompt` to `prompts`.
    prompts = columns.get("prompts") or columns.get("prompt") or [""] * count
    rows = zip(prompts, *(columns[name] for name in GRADING_COLUMNS), strict=True)
    return [dict(zip(("prompt", *GRADING_COLUMNS), row, strict=True)) for row in rows]


def reward(completions: Sequence[Any], **columns: Any) -> list[float]:
    """Score completions with `synthsets.reward`. Pass this to the trainer as `reward_funcs`.

    Args:
        completions: The replies, each as text or as a list of messages.
        **columns: The columns of `dataset`, each with a value for every completion.

    Returns:
        A score from 0 to 1 for each completion.

    Examples:
        >>> from synthsets.adapters import trl as adapter
        >>> rows = adapter.dataset(synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")[:2])
        >>> adapter.reward([rows[0]["answer"], "I cannot say."], **rows[:2])
        [1.0, 0.0]
    """
    rows = _rows_from_columns(columns, len(completions))
    return [grading.reward(reply, row) for reply, row in zip(completions, rows, strict=True)]


def _template_opens_thinking(tokenizer: Any, template: dict[str, Any]) -> bool:
    if not tokenizer.chat_template:
        return False
    messages = [{"role": "user", "content": "?"}]
    context = tokenizer.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True, **template
    )
    return opens_thinking(context)


def reward_for(tokenizer: Any, **template: Any) -> Callable[..., list[float]]:
    """Make a reward function for a model whose chat template may open a thinking block.

    A completion that never closes that block earns 0, whatever answers it tries inside.

    Args:
        tokenizer: The model's tokenizer, as an object, a Hub name or a folder.
        **template: The trainer's `chat_template_kwargs`.

    Returns:
        A function to pass to the trainer in place of `reward`.
    """
    tokenizer = load_tokenizer(tokenizer)
    opened_thinking = _template_opens_thinking(tokenizer, template)

    # The trainer logs the rewards under this function's name.
    def reward(completions: Sequence[Any], **columns: Any) -> list[float]:
        if opened_thinking:
            # The trainer's text has no special tokens, so it may have lost the closing mark.
            require_columns(columns, ["completion_ids"])
            completions = tokenizer.batch_decode(columns["completion_ids"])
        rows = _rows_from_columns(columns, len(completions))
        return [
            grading.grade(reply, row, opened_thinking=opened_thinking).reward
            for reply, row in zip(completions, rows, strict=True)
        ]

    return reward
