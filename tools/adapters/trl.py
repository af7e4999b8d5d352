"""The adapter for TRL: a conversational dataset and a reward function for `GRPOTrainer`."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import datasets

from synthsets.arrays import Row, require_columns
from synthsets.evaluation import grading
from synthsets.evaluation.cleaning import is_known_mark
from synthsets.loading.view import View
from synthsets.prompting.thinking import has_thinking_mark, template_opens_thinking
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


def _is_our_meta(meta: Any) -> bool:
    """Return whether a row's `meta` is a prompt's. Another dataset may have such a column too."""
    try:
        parsed = json.loads(meta) if isinstance(meta, str) else meta
    except ValueError:
        return False
    return isinstance(parsed, dict) and parsed.get("grading") is not None


def _rows_from_columns(columns: dict[str, Any], count: int) -> list[Row | None]:
    """Return the row of each completion, or None where the row is another dataset's."""
    require_columns(columns, GRADING_COLUMNS)
    # The trainer renames the dataset's column `prompt` to `prompts`.
    prompts = columns.get("prompts") or columns.get("prompt") or [""] * count
    rows: list[Row | None] = []
    for values in zip(prompts, *(columns[name] for name in GRADING_COLUMNS), strict=True):
        row = dict(zip(("prompt", *GRADING_COLUMNS), values, strict=True))
        rows.append(row if _is_our_meta(row["meta"]) else None)
    return rows


def reward(completions: Sequence[Any], **columns: Any) -> list[float | None]:
    """Score completions with `synthsets.reward`. Pass this to the trainer as `reward_funcs`.

    Args:
        completions: The replies, each as text or as a list of messages.
        **columns: The columns of `dataset`, each with a value for every completion.

    Returns:
        A score from 0 to 1 for each completion. It is None for a row of another dataset, which
            tells the trainer to use that row's other rewards.

    Examples:
        >>> from synthsets.adapters import trl as adapter
        >>> rows = adapter.dataset(synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")[:2])
        >>> adapter.reward([rows[0]["answer"], "I cannot say."], **rows[:2])
        [1.0, 0.0]
    """
    rows = _rows_from_columns(columns, len(completions))
    return [
        None if row is None else grading.reward(reply, row)
        for reply, row in zip(completions, rows, strict=True)
    ]


def _decode(tokenizer: Any, ids: Sequence[int], special_tokens: dict[int, str]) -> tuple[str, bool]:
    """Return a completion's text, with its marks, and whether it stopped before an end token."""
    ids = [int(token_id) for token_id in ids]
    # A model may have several end tokens, and its tokenizer names only one of them. So any special
    # token counts as one, unless it marks thinking.
    last_token = special_tokens.get(ids[-1]) if ids else None
    is_finished = last_token is not None and not has_thinking_mark(last_token)
    text: str = tokenizer.decode(ids[:-1] if is_finished else ids)
    # Grading knows a special token by its shape, so give that shape to any that lacks it.
    for token_id in special_tokens.keys() & ids:
        if not is_known_mark(special_tokens[token_id]):
            text = text.replace(special_tokens[token_id], "<|special|>")
    return text, not is_finished


def reward_for(tokenizer: Any, **template: Any) -> Callable[..., list[float | None]]:
    """Make a reward function that reads the completions' token ids, and not only their text.

    The trainer drops special tokens from the text, and some models mark their thinking with those.
    The ids also show whether a completion was cut off.

    Args:
        tokenizer: The model's tokenizer, as an object, a Hub name or a folder.
        **template: The trainer's `chat_template_kwargs`.

    Returns:
        A function to pass to the trainer in place of `reward`.
    """
    tokenizer = load_tokenizer(tokenizer)
    opened_thinking = template_opens_thinking(tokenizer, template)
    added_tokens = tokenizer.added_tokens_decoder.items()
    special_tokens = {token_id: str(token) for token_id, token in added_tokens if token.special}

    def score(reply: Any, ids: Sequence[int] | None, row: Row) -> float:
        at_limit = None
        if ids is not None:
            reply, at_limit = _decode(tokenizer, ids, special_tokens)
        return grading.grade(reply, row, opened_thinking=opened_thinking, at_limit=at_limit).reward

    # The trainer logs the rewards under this function's name.
    def reward(completions: Sequence[Any], **columns: Any) -> list[float | None]:
        if opened_thinking:
            # The text alone may have lost the closing mark.
            require_columns(columns, ["completion_ids"])
        all_ids = columns.get("completion_ids", [None] * len(completions))
        rows = _rows_from_columns(columns, len(completions))
        return [
            None if row is None else score(reply, ids, row)
            for reply, ids, row in zip(completions, all_ids, rows, strict=True)
        ]

    return reward
