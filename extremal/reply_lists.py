"""Extracting a list of numbers from a model's reply, in time linear in its length."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

# No answer is nearly this long, so only a runaway reply is read in part.
MAX_ITEMS = 10_000

_INTEGER = re.compile(r"(?<![\w.])-?\d{1,18}(?!\w|\.\d)")
_ANSWER_MARKER = re.compile(r"\banswers?\b[*_ ]{0,4}(?::|=|is\b|are\b|would be\b)")
_LATEX = re.compile(r"\\(?!boxed)[a-z]+|\\[,;! ]")
_BULLET = re.compile(r"^[ \t]{0,8}(?:\d{1,3}[.)]|[-*•])[ \t]{1,4}(?=\S)", re.MULTILINE)
# What may stand between two items of one list.
_SEPARATOR = re.compile(r"(?:[\s,;/|*_`'\"$\\(){}\[\]]|\band\b|\bor\b|\bthen\b){0,40}")
# What follows a label, as in "3: 17", or a step of a chain, as in "12 -> 45".
_ARROW = re.compile(r"[ *_`'\"$)]{0,6}(?::|=>?|-{1,2}>|→|is\b)[ *_`'\"$]{0,6}")


def _last_boxed(text: str) -> str:
    """Return the content of the last LaTeX box, or "" if there is none or it is not closed."""
    _, opening, rest = text.rpartition("\\boxed{")
    if not opening:
        return ""
    depth = 1
    for brace in re.finditer("[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()]
    return ""


def _last_between(text: str, mark: str) -> str:
    parts = text.split(mark)[1:-1:2]
    return parts[-1] if parts else ""


def _group_into_lists(text: str, numbers: list[re.Match[str]]) -> list[list[int]]:
    """Group the numbers that have only separators between them. Drop labels and a chain's steps."""
    lists: list[list[int]] = []
    previous_end = None
    for number, following in zip(numbers, [*numbers[1:], None], strict=True):
        if following and _ARROW.fullmatch(text, number.end(), following.start()):
            lists.append([])
            previous_end = following.start()
            continue
        if previous_end is None or not _SEPARATOR.fullmatch(text, previous_end, number.start()):
            lists.append([])
        previous_end = number.end()
        lists[-1].append(int(number[0]))
    return [group for group in lists if group]


class _Region(NamedTuple):
    """A part of a reply that may hold the answer."""

    text: str
    take_first: bool = False  # whether the answer is its first list, and not its last


def _regions(text: str) -> Iterator[_Region]:
    """Yield the parts of a reply to search, from the most explicit to the whole text."""
    yield _Region(_last_boxed(text))
    marker_ends = [marker.end() for marker in _ANSWER_MARKER.finditer(text)]
    yield _Region(text[marker_ends[-1] :] if marker_ends else "", take_first=True)
    yield _Region(_last_between(text, "```"))
    bold = _last_between(text, "**")
    is_heading = re.search("[a-z]{4}", _INTEGER.sub("", bold))  # such as "Step 1"
    if not is_heading:
        yield _Region(bold)
    yield _Region(text)


def read_numbers(reply: str) -> list[int]:
    """Return the list of integers that a reply gives as its answer, or [] if there is none."""
    text = reply.lower().replace("\u2212", "-").replace("\\to", "->").replace("\\rightarrow", "->")
    text = _BULLET.sub("", _LATEX.sub(" ", text))
    for region in _regions(text):
        matches = _INTEGER.finditer(region.text)
        kept = islice(matches, MAX_ITEMS) if region.take_first else deque(matches, MAX_ITEMS)
        if numbers := list(kept):
            lists = _group_into_lists(region.text, numbers)
            # Skip stray numbers in the prose around a list, as in "which has 4 elements".
            lists = [group for group in lists if len(group) > 1] or lists
            return lists[0] if region.take_first else lists[-1]
    return []
