"""`synthsets.grade` and `synthsets.reward`: one rule for grading replies to any corpus."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from synthsets.arrays import Row, require_columns
from synthsets.evaluation.answer_forms import WRAPPING, AnswerForm, unwrap
from synthsets.evaluation.cleaning import remove_echo, remove_thinking
from synthsets.evaluation.reading import accepted_answer, find_answer
from synthsets.loading.prompt_layout import CLOSING_LINES, refuse_removed_version
from synthsets.prompting.protocol import prompting_class
from synthsets.prompting.thinking import reply_text


class Grade(NamedTuple):
    """The result of grading one reply.

    Attributes:
        reward: The score, from 0 to 1.
        status: "answered" if the reply states one well-formed answer, right or wrong. "cut_off"
            if it stops before it has finished. Otherwise "unreadable".
        read: The text that was taken as the answer, or None if there was none.
    """

    reward: float
    status: str
    read: str | None


def _row_from_json(text: str) -> Row:
    """Parse a whole row, or rebuild what grading needs of one from its `meta` alone."""
    parsed = text
    with suppress(ValueError):
        parsed = json.loads(text)
    if not isinstance(parsed, Mapping):
        raise ValueError(f"a row given as text must be one JSON object, not {parsed!r:.80}")
    if "grading" not in parsed:
        return parsed
    refuse_removed_version(parsed.get("version"))
    # `meta` repeats the columns `corpus` and `answer`. Of the prompt, only its last line is known.
    return {**parsed, "meta": parsed, "prompt": CLOSING_LINES[parsed["style"]]}


def _row_and_meta(row: Row | str) -> tuple[Row, dict[str, Any]]:
    if isinstance(row, str):
        row = _row_from_json(row)
    require_columns(row, ["corpus", "prompt", "answer", "meta"])
    meta = dict(row["meta"]) if isinstance(row["meta"], Mapping) else json.loads(row["meta"])
    refuse_removed_version(meta.get("version"))
    return row, meta


def grade(
    reply: Any, row: Row | str, *, opened_thinking: bool = False, at_limit: bool | None = None
) -> Grade:
    """Grade a model's reply to a row of `prompts`.

    Thinking, and any echo of the prompt, are dropped. The answer is then read from the last
    `<answer>` tag, or else the last box or "Answer:", or else last lines that hold only an answer.
    That text must be an answer and nothing more, so "red or blue" and "not red" earn 0. So does a
    reply that has not finished. No reply makes this raise.

    Args:
        reply: The text as the model wrote it, a chat message, or a list of messages.
        row: The row, as a dict or as JSON text. The JSON in its column `meta` is also enough.
        opened_thinking: Whether the chat template opened a thinking block. If so, a reply that
            does not close it earns 0.
        at_limit: Whether the reply used all its tokens. If so, it is "cut_off" unless it ends with
            its answer. If this is None, for unknown, a reply is "cut_off" if it goes on after its
            answer and stops in the middle of a sentence.

    Returns:
        The reward, the status, and the text that was taken as the answer.

    Raises:
        ValueError: If `row` is not a row of `prompts`, or is from a removed version of them.

    Examples:
        >>> row = synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")[0]
        >>> synthsets.grade("So the answer is **2,653**.", row)
        Grade(reward=1.0, status='answered', read='2,653')
        >>> synthsets.grade("<answer>anything but 2653</answer>", row)
        Grade(reward=0.0, status='unreadable', read='anything but 2653')
        >>> synthsets.grade("<think>It could be 2653", row)
        Grade(reward=0.0, status='cut_off', read=None)
    """
    row, meta = _row_and_meta(row)
    corpus = prompting_class(row["corpus"])
    prefix = meta.get("prefix", "")
    form = AnswerForm(row["answer"], prefix, meta.get("choices", ()))

    written = reply_text(reply)
    # When special tokens are skipped, this is all that is left of the mark that opens Gemma 4's
    # thinking.
    if at_limit and written.startswith("thought\n"):
        opened_thinking = True
    text = remove_thinking(written, opened_thinking)
    if text is None:
        return Grade(0.0, "cut_off", None)
    prompt = reply_text(row["prompt"], role="user")
    text = remove_echo(text, prompt, row["answer"], prefix)
    if meta.get("style") == "completion":
        # A base model goes on to invent further questions, and answers them too.
        text = text.removeprefix(prompt).partition("\nQuestion:")[0]

    stated = find_answer(text, form)
    if stated is None:
        return Grade(0.0, "cut_off" if at_limit else "unreadable", None)
    read = unwrap(stated.text)[: form.max_length]
    stops_mid_sentence = stated.breaks_off or text.rstrip().endswith(",")
    if at_limit is None and stops_mid_sentence:
        return Grade(0.0, "cut_off", read)
    if at_limit and not stated.ends_the_reply:
        return Grade(0.0, "cut_off", read)
    answer = accepted_answer(stated, form)
    if answer is None:
        return Grade(0.0, "cut_off" if at_limit else "unreadable", read)

    score = float(corpus.grade(answer, meta["grading"]))
    # A wrong answer that runs up to the token limit might have been the start of a right one.
    if at_limit and not score and text.rstrip(WRAPPING).endswith(read):
        return Grade(score, "cut_off", read)
    return Grade(score, "answered", read)


def reward(reply: Any, row: Row | str) -> float:
    """Score a model's reply to a row of `prompts`. This is short for `grade(reply, row).reward`.

    Args:
        reply: The text as the model wrote it, a chat message, or a list of messages.
        row: The row, as a dict or as JSON text. The JSON in its column `meta` is also enough.

    Returns:
        A score from 0 to 1. Any right answer earns 1.

    Examples:
        >>> row = synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")[0]
        >>> synthsets.reward("<answer>2653</answer>", row)
        1.0
        >>> synthsets.reward("<answer>2653 or 900</answer>", row["meta"])
        0.0
    """
    return grade(reply, row).reward
