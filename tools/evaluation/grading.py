"""`synthsets.grade` and `synthsets.reward`: one rule for grading replies to any corpus."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from synthsets.arrays import Row, require_columns
from synthsets.evaluation.reading import (
    UNICODE_DASHES,
    WRAPPING_CHARACTERS,
    Expected,
    normalize,
    read_answer,
    remove_echo,
    token_kind,
    tokens_of,
)
from synthsets.loading.prompt_layout import CLOSING_LINES, refuse_removed_version
from synthsets.prompting.protocol import prompting_class
from synthsets.prompting.thinking import reply_text, split_thinking

STATUSES = ("answered", "unreadable", "cut_off")
HEDGE_WORDS = frozenset(("or", "nor", "not", "either"))
NUMBER_WORDS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905
# An answer is unreadable if it is longer than this base plus this factor times the right one.
MAX_ANSWER_LENGTH_BASE = 1000
MAX_ANSWER_LENGTH_FACTOR = 20

_TO_ASCII_DASHES = str.maketrans(UNICODE_DASHES, "-" * len(UNICODE_DASHES))
# A whole number from 0 to 10: the "3" in "It is 3.", but nothing in "13", "c3", "-3" or "3.5".
_SMALL_NUMBER = re.compile(
    rf"(?<![^\W_])(?<![-{UNICODE_DASHES}])(?<!\d[.,])(?:10|[0-9])(?![^\W_]|[.,]\d)"
)
# The comma in "2,653", LaTeX's "{,}" or "\,", or a thin or no-break space.
_THOUSANDS_SEPARATOR = r"(?:,|\{,\}|\\,|[\u00a0\u2009\u202f])"
# A number that is not part of a word: "2653", "-2,653.50" or ".5", but nothing in "c4" or "4th".
_NUMBER = re.compile(
    r"(?P<minus>-[ $]?)?"
    r"(?<![^\W_])"
    rf"(?P<whole>\d{{1,3}}(?:{_THOUSANDS_SEPARATOR}\d{{3}})+(?!\d)|\d+|(?=\.\d))"
    r"(?P<decimals>\.\d+)?"
    r"(?![^\W_])"
)
# Anything but a digit: the comma in "2,653".
_NON_DIGIT = re.compile(r"\D")


class Grade(NamedTuple):
    """The result of grading one reply.

    Attributes:
        reward: The score, from 0 to 1.
        status: "answered" if the reply states an answer, right or wrong. "cut_off" if it stops
            while it is thinking, or at its token limit before it has finished an answer.
            "unreadable" if it states no answer for any other reason.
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


def _canonical_number(match: re.Match[str]) -> str:
    """Spell a number without separators or needless zeros, so that "02,653.0" is "2653"."""
    whole = _NON_DIGIT.sub("", match["whole"]).lstrip("0") or "0"
    decimals = (match["decimals"] or "").rstrip("0").rstrip(".")
    magnitude = whole + decimals
    return f"-{magnitude}" if match["minus"] and magnitude != "0" else magnitude


def _is_canonical_number(text: str) -> bool:
    match = _NUMBER.fullmatch(text)
    return match is not None and _canonical_number(match) == text


def _choices_named(tokens: list[str], choices: Collection[str]) -> set[str]:
    """Return the choices that occur in the tokens, except any that is part of another that does."""
    text = f" {' '.join(tokens)} "
    named = {choice for choice in choices if f" {' '.join(tokens_of(choice))} " in text}
    return {
        choice
        for choice in named
        if not any(choice in other and choice != other for other in named)
    }


def _answer_to_grade(stated: str, expected: Expected) -> str | None:
    """Return the text for the corpus to grade, or None if the stated answer hedges.

    Where the right answer is one number or one choice, the result is one too, spelt the same way.
    """
    text = stated
    if not set(UNICODE_DASHES) & set(expected.answer):
        text = text.translate(_TO_ASCII_DASHES)
    prefix = normalize(expected.prefix)
    if prefix and normalize(text).startswith(f"{prefix} "):
        text = text.split(maxsplit=len(prefix.split()))[-1]

    tokens = tokens_of(text)
    answer_tokens = tokens_of(expected.answer)
    if HEDGE_WORDS.intersection(tokens).difference(answer_tokens):
        return None
    if _is_canonical_number(expected.answer):
        numbers = set(map(_canonical_number, _NUMBER.finditer(text)))
        return numbers.pop() if len(numbers) == 1 else None
    if expected.choices:
        choices = _choices_named(tokens, expected.choices)
        return choices.pop() if len(choices) == 1 else None
    if len(answer_tokens) == 1 and token_kind(answer_tokens[0]) == "label":
        labels = {token for token in tokens if token_kind(token) == "label"}
        return text if len(labels) <= 1 else None
    return text


def grade(
    reply: Any, row: Row | str, *, opened_thinking: bool = False, at_limit: bool = False
) -> Grade:
    """Grade a model's reply to a row of `prompts`.

    Thinking, and any echo of the prompt, are dropped. The answer is then read from the last
    `<answer>` tag, or else the last box or "Answer:", or else last lines that hold only an answer.
    A hedge such as "red or blue" earns 0. No reply makes this raise.

    Args:
        reply: The text as the model wrote it, a chat message, or a list of messages.
        row: The row, as a dict or as JSON text. The JSON in its column `meta` is also enough.
        opened_thinking: Whether the chat template opened a thinking block. If so, a reply that
            does not close it earns 0.
        at_limit: Whether the reply used all its tokens. If so, a missing or unfinished answer has
            the status "cut_off".

    Returns:
        The reward, the status, and the text that was taken as the answer.

    Raises:
        ValueError: If `row` is not a row of `prompts`, or is from a removed version of them.

    Examples:
        >>> row = synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")[0]
        >>> synthsets.grade("So the answer is **2,653**.", row)
        Grade(reward=1.0, status='answered', read='2,653')
        >>> synthsets.grade("<think>It could be 2653", row)
        Grade(reward=0.0, status='cut_off', read=None)
    """
    row, meta = _row_and_meta(row)
    corpus = prompting_class(row["corpus"])
    expected = Expected(row["answer"], meta.get("prefix", ""), meta.get("choices", ()))

    text = reply_text(reply)
    # When special tokens are skipped, this is all that is left of the mark that opens Gemma 4's
    # thinking.
    starts_in_thinking = opened_thinking or (at_limit and text.startswith("thought\n"))
    text, ends_in_thinking = split_thinking(text, starts_in_thinking)
    if ends_in_thinking:
        return Grade(0.0, "cut_off", None)

    text = remove_echo(text, reply_text(row["prompt"], role="user"), expected)
    if expected.answer in NUMBER_WORDS and expected.choices:
        # The choices spell a count in words, but a model may give it in digits.
        text = _SMALL_NUMBER.sub(lambda number: NUMBER_WORDS[int(number[0])], text)
    max_length = MAX_ANSWER_LENGTH_BASE + MAX_ANSWER_LENGTH_FACTOR * len(expected.answer)
    stated = read_answer(text, expected, max_length)
    if stated is None:
        return Grade(0.0, "cut_off" if at_limit else "unreadable", None)

    answer = _answer_to_grade(stated, expected)
    score = 0.0 if answer is None else float(corpus.grade(answer, meta["grading"]))
    # A wrong answer that runs up to the token limit might have been the start of a right one.
    if at_limit and not score and text.rstrip(WRAPPING_CHARACTERS).endswith(stated):
        return Grade(score, "cut_off", stated)
    return Grade(score, "answered", stated)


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
