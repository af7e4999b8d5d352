"""Extracting a list of numbers or words from a model's reply, in time linear in its length."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import NamedTuple

INTEGER = r"(?<![\w.])-?\d{1,18}(?!\w|\.\d)"
WORD = r"[a-z]+"
# No answer is nearly this long, so only a runaway reply is read in part.
MAX_ITEMS = 10_000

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


def _group_into_lists(
    text: str, items: list[re.Match[str]], labels: Collection[str]
) -> list[list[str]]:
    """Group the items that have only separators between them. Drop labels and a chain's steps."""
    lists: list[list[str]] = []
    previous_end = None
    for item, following in zip(items, [*items[1:], None], strict=True):
        if following and _ARROW.fullmatch(text, item.end(), following.start()):
            lists.append([])
            previous_end = following.start()
            continue
        if previous_end is None or not _SEPARATOR.fullmatch(text, previous_end, item.start()):
            lists.append([])
        previous_end = item.end()
        if item[0] not in labels:
            lists[-1].append(item[0])
    return [group for group in lists if group]


class _Region(NamedTuple):
    """A part of a reply that may hold the answer."""

    text: str
    take_first: bool = False  # whether the answer is its first list, and not its last
    is_decisive: bool = True  # whether a list of the wrong length here ends the search


def _regions(text: str, pattern: str) -> Iterator[_Region]:
    """Yield the parts of a reply to search, from the most explicit to the whole text."""
    yield _Region(_last_boxed(text))
    marker_ends = [marker.end() for marker in _ANSWER_MARKER.finditer(text)]
    yield _Region(text[marker_ends[-1] :] if marker_ends else "", take_first=True)
    yield _Region(_last_between(text, "```"), is_decisive=False)
    bold = _last_between(text, "**")
    is_heading = re.search("[a-z]{4}", re.sub(pattern, "", bold))  # such as "Step 1"
    if not is_heading:
        yield _Region(bold, is_decisive=False)
    yield _Region(text)


def _likely_answers(lists: list[list[str]], count: int | None) -> list[list[str]]:
    """Drop the stray items in the prose around a list, as in "which has 4 elements"."""
    if count is None:
        return [group for group in lists if len(group) > 1] or lists
    if count <= 1:
        return lists
    long_enough = [group for group in lists if len(group) >= count]
    # If no list is long enough, the reply may give each item in a sentence of its own.
    return long_enough or [[item for group in lists for item in group]]


def read_items(
    reply: str,
    pattern: str,
    count: int | None = None,
    *,
    keep: Callable[[str], bool] = bool,
    labels: Collection[str] = (),
) -> list[str]:
    """Return the list that a reply gives as its answer, in lower case, or [] if there is none.

    An item matches `pattern` and passes `keep`. `labels` are the items that the question named,
    which a reply may repeat. A list that does not have `count` items is no answer, so that listing
    every candidate earns nothing.
    """
    text = reply.lower().replace("\u2212", "-").replace("\\to", "->").replace("\\rightarrow", "->")
    text = _BULLET.sub("", _LATEX.sub(" ", text))
    for region in _regions(text, pattern):
        matches = re.finditer(pattern, region.text)
        kept = (match for match in matches if match[0] in labels or keep(match[0]))
        items = list(islice(kept, MAX_ITEMS) if region.take_first else deque(kept, MAX_ITEMS))
        lists = _group_into_lists(region.text, items, labels) if items else []
        if not lists:
            continue
        candidates = _likely_answers(lists, count)
        answer = candidates[0] if region.take_first else candidates[-1]
        if count in (None, len(answer)):
            return answer
        if region.is_decisive:
            break
    return []
