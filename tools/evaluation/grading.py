"""`synthsets.grade`: one rule for a reply to any corpus's prompts, of any version."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from synthsets.arrays import Row, require_columns
from synthsets.evaluation.reading import (
    DASHES,
    WRAPPING,
    Expected,
    after_echo,
    kind_of,
    plain,
    read_answer,
    tokens_of,
)
from synthsets.loading.prompt_layout import CLOSING_LINES, refuse_removed_version
from synthsets.prompting.protocol import prompting_class
from synthsets.prompting.thinking import reply_text, split_thinking

STATUSES = ("answered", "unreadable", "cut_off")
HEDGES = frozenset(("or", "nor", "not", "either"))
NUMBER_WORDS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905

_SMALL_NUMBER = re.compile(rf"(?<![^\W_])(?<![-{DASHES}])(?<!\d[.,])(?:10|[0-9])(?![^\W_]|[.,]\d)")
_PLAIN_DASHES = str.maketrans(DASHES, "-" * len(DASHES))
_SEPARATOR = r"(?:,|\{,\}|\\,|[\u00a0\u2009\u202f])"
_NUMBER = re.compile(
    rf"(-[ $]?)?(?<![^\W_])(\d{{1,3}}(?:{_SEPARATOR}\d{{3}})+(?!\d)|\d+|(?=\.\d))(\.\d+)?(?![^\W_])"
)


class Grade(NamedTuple):
    """`status` is "answered", "unreadable" or "cut_off", and `read` the answer that was read."""

    reward: float
    status: str
    read: str | None


def _parsed(row: Row | str) -> tuple[Row, dict[str, Any]]:
    if isinstance(row, str):
        with suppress(ValueError):
            row = json.loads(row)
        if not isinstance(row, Mapping):
            raise ValueError(f"a row given as text must be one JSON object, not {row!r:.80}")
        if "grading" in row:
            refuse_removed_version(row.get("version"))
            row = {**row, "meta": row, "prompt": CLOSING_LINES[row["style"]]}
    require_columns(row, ["corpus", "prompt", "answer", "meta"])
    assert not isinstance(row, str)
    return row, dict(row["meta"]) if isinstance(row["meta"], Mapping) else json.loads(row["meta"])


def _number(match: re.Match[str]) -> str:
    whole = re.sub(r"\D", "", match[2]).lstrip("0") or "0"
    size = whole + (match[3] or "").rstrip("0").rstrip(".")
    return f"-{size}" if match[1] and size != "0" else size


def _committed(read: str, expected: Expected) -> str | None:
    """What the corpus grades: None for a hedge, and the one item where one was asked for."""
    answer, prefix = expected.answer, plain(expected.prefix)
    text = read if set(DASHES) & set(answer) else read.translate(_PLAIN_DASHES)
    if prefix and plain(text).startswith(f"{prefix} "):
        text = text.split(maxsplit=len(prefix.split()))[-1]
    tokens, wanted = tokens_of(text), tokens_of(answer)
    if HEDGES.intersection(tokens).difference(wanted):
        return None
    if (number := _NUMBER.fullmatch(answer)) and _number(number) == answer:
        named = set(map(_number, _NUMBER.finditer(text)))
    elif expected.choices:
        said = f" {' '.join(tokens)} "
        named = {each for each in expected.choices if f" {' '.join(tokens_of(each))} " in said}
        named -= {part for part in named for each in named if part in each and part != each}
    elif len(wanted) == 1 and kind_of(wanted[0]) == "label":
        return text if len({token for token in tokens if kind_of(token) == "label"}) < 2 else None
    else:
        return text
    return named.pop() if len(named) == 1 else None


def grade(
    reply: Any, row: Row | str, *, opened_thinking: bool = False, at_limit: bool = False
) -> Grade:
    """The reward from 0 to 1 for a reply to a row of `prompts`, its status, and what was read.

    `reply` is text as a model wrote it, a message, or a list of messages; no reply raises. `row`
    may be JSON text: the whole row, or in version 2 its `meta` alone. A caller who knows can say
    that the chat template `opened_thinking`, or that the reply stopped `at_limit` of its tokens.
    """
    columns, meta = _parsed(row)
    refuse_removed_version(meta.get("version"))
    corpus, text = prompting_class(columns["corpus"]), reply_text(reply)
    expected = Expected(columns["answer"], meta.get("prefix", ""), meta.get("choices", ()))
    # With its special tokens skipped, this is all that is left of Gemma 4's marks.
    opened = opened_thinking or (at_limit and text.startswith("thought\n"))
    text, thinking = split_thinking(text, opened)
    if thinking:
        return Grade(0.0, "cut_off", None)
    text = after_echo(text, reply_text(columns["prompt"], role="user"), expected)
    if expected.answer in NUMBER_WORDS and expected.choices:  # a count may come back in digits
        text = _SMALL_NUMBER.sub(lambda number: NUMBER_WORDS[int(number[0])], text)
    read = read_answer(text, expected, longest=1000 + 20 * len(expected.answer))
    if read is None:
        return Grade(0.0, "cut_off" if at_limit else "unreadable", None)
    committed = _committed(read, expected)
    earned = 0.0 if committed is None else float(corpus.grade(committed, meta["grading"]))
    unfinished = at_limit and not earned and text.rstrip(WRAPPING).endswith(read)
    return Grade(earned, "cut_off" if unfinished else "answered", read)


def reward(reply: Any, row: Row | str) -> float:
    """`grade(reply, row).reward`: from 0 to 1, and 1 for any right answer."""
    return grade(reply, row).reward
