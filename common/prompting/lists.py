"""Reading a list out of the text that a corpus is given to grade, in time linear in its length."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from itertools import islice

INTEGER = r"(?<![\w.])-?\d{1,18}(?!\w|\.\d)"
WORD = r"[a-z]+"
MOST_ITEMS = 10_000  # far more than any answer holds, so only a runaway reply is read in part

_MARKER = re.compile(r"\banswers?\b[*_ ]{0,4}(?::|=|is\b|are\b|would be\b)")
_LATEX = re.compile(r"\\(?!boxed)[a-z]+|\\[,;! ]")
_BULLET = re.compile(r"^[ \t]{0,8}(?:\d{1,3}[.)]|[-*•])[ \t]{1,4}(?=\S)", re.MULTILINE)
_SEPARATOR = re.compile(r"(?:[\s,;/|*_`'\"$\\(){}\[\]]|\band\b|\bor\b|\bthen\b){0,40}")
# What follows a label, as in "3: 17", or a step of a chain, as in "12 -> 45".
_LEADS_ON = re.compile(r"[ *_`'\"$)]{0,6}(?::|=>?|-{1,2}>|→|is\b)[ *_`'\"$]{0,6}")


def _boxed(text: str) -> str:
    _, found, rest = text.rpartition("\\boxed{")
    depth = 1
    for brace in re.finditer("[{}]", rest if found else ""):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()]
    return ""


def _last_between(text: str, mark: str) -> str:
    parts = text.split(mark)[1:-1:2]
    return parts[-1] if parts else ""


def _runs(text: str, items: list[re.Match[str]], labels: Collection[str]) -> list[list[str]]:
    """Items that only punctuation parts, less those that label or lead on to the next."""
    runs: list[list[str]] = []
    end = None
    for item, following in zip(items, [*items[1:], None], strict=True):
        leads_on = following and _LEADS_ON.fullmatch(text, item.end(), following.start())
        if leads_on or end is None or not _SEPARATOR.fullmatch(text, end, item.start()):
            runs.append([])
        end = following.start() if following and leads_on else item.end()
        if not leads_on and item[0] not in labels:
            runs[-1].append(item[0])
    return [run for run in runs if run]


def _places(text: str, pattern: str) -> Iterator[tuple[str, int, bool]]:
    """Where an answer may stand, which run there it is, and whether that settles it."""
    yield _boxed(text), -1, True
    markers = [marker.end() for marker in _MARKER.finditer(text)]
    yield text[markers[-1] :] if markers else "", 0, True
    yield _last_between(text, "```"), -1, False
    bold = _last_between(text, "**")
    if not re.search("[a-z]{4}", re.sub(pattern, "", bold)):  # else a heading, such as "Step 1"
        yield bold, -1, False
    yield text, -1, True


def read_items(
    reply: str,
    pattern: str,
    count: int | None = None,
    *,
    keep: Callable[[str], bool] = bool,
    labels: Collection[str] = (),
) -> list[str]:
    """The one list of items that a reply commits to, in lower case; empty if there is none.

    An item matches `pattern` and passes `keep`. `labels` are the items that the question named,
    which a reply may repeat. A list that is not `count` long is a hedge, and reads as none.
    """
    text = reply.lower().replace("\u2212", "-").replace("\\to", "->").replace("\\rightarrow", "->")
    text = _BULLET.sub("", _LATEX.sub(" ", text))
    for place, which, settles in _places(text, pattern):
        found = (item for item in re.finditer(pattern, place) if item[0] in labels or keep(item[0]))
        items = list(deque(found, MOST_ITEMS) if which else islice(found, MOST_ITEMS))
        runs = _runs(place, items, labels) if items else []
        if count is None:
            runs = [run for run in runs if len(run) > 1] or runs  # past "which has 4 elements"
        elif count > 1 and runs:
            # One sentence for each item, or a list with a stray item in the prose around it.
            joined = [item for run in runs for item in run]
            whole = [run for run in runs if len(run) >= count]
            runs = whole or [joined]
        if runs and count in (None, len(runs[which])):
            return runs[which]
        if runs and settles:
            break
    return []
