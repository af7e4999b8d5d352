"""Where a reply states its answer. The reader does not guess, and takes time linear in the text."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe63\uff0d"
WRAPPING = " \t\r\n*_`$\"'"
MOST_PIECES = 1000  # boxes side by side, or lines of one list
ECHO_CHARACTERS = 24  # more than the answer's own sentence, and so not that sentence

_TAG = re.compile(r"<(/?)answer>", re.IGNORECASE)
_MARKER = re.compile(r"\banswers?\b[*_ ]{0,4}(?::|(?:is|are)\b:?)[\s*_]*+", re.IGNORECASE)
_BOX = "\\boxed{"
_BESIDE = re.compile(r"(?:[\s,;/$\\()\[\]*]|\band\b|\bor\b){0,20}", re.IGNORECASE)
_OR_BEFORE = re.compile(
    r"[^\n]*\bor\b(?:[^\w\n]|the\b|perhaps\b|maybe\b|possibly\b)*+\Z", re.IGNORECASE
)
_OR_AFTER = re.compile(r"(?:[^\w\n]{0,8}\n?or|[^\w\n]{0,8}Or)\b.*")
# A stated answer ends with its sentence or paragraph, or where its reason starts.
_END = re.compile(
    r"(?<!\n\d)[.!?](?=[\s*_]|\Z)|\n[ \t\r]*+\n| \((?=[A-Za-z])|\b(?:because|since|which|where)\b"
)
_FENCE = re.compile(r"^[ \t]*+```\w*+[ \t\r]*+$", re.MULTILINE)
_BULLET = re.compile(r"\A(?:\d{1,3}[.)]|[-*•])\s+(?=\S)")
_TOKEN = re.compile(r"[^\W_]+")


class Expected(NamedTuple):
    """What the row tells of an answer's form."""

    answer: str
    prefix: str = ""
    choices: Collection[str] = ()


def plain(text: str) -> str:
    return " ".join(text.lower().replace("\u2019", "'").split())


def kind_of(token: str) -> str:
    return "number" if token.isdecimal() else "word" if token.isalpha() else "label"


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


def after_echo(reply: str, prompt: str, expected: Expected) -> str:
    """Nothing of a reply that is a long piece of the prompt; else what follows its last line."""
    own = len(expected.prefix) + len(expected.answer) + ECHO_CHARACTERS
    if own < len(reply) <= 2 * len(prompt) and own < len(text := plain(reply)):
        reply = "" if text in plain(prompt) else reply
    if len(expected.answer) + ECHO_CHARACTERS < len(reply) and prompt.startswith(reply):
        return ""
    closing = prompt.rstrip().rpartition("\n")[2].split()[-24:]
    if len(closing) < 4:  # such as "Answer:", which an honest reply may say too
        return reply
    return re.split(r"\s+".join(map(re.escape, closing)), reply, flags=re.IGNORECASE)[-1]


def _with_alternatives(text: str, start: int, stop: int, read: str) -> str:
    """The answer, with any other that "or" joins to its tag, box or sentence."""
    before = _OR_BEFORE.search(text[max(0, start - 80) : start])
    after = _OR_AFTER.match(text, stop)
    return "".join((before[0] if before else "", read, after[0] if after else ""))


def _tagged(text: str) -> str | None:
    opening = deque((tag for tag in _TAG.finditer(text) if not tag[1]), 1)
    if not opening:
        return None
    closing = _TAG.search(text, opening[0].end())
    stop, end = closing.span() if closing else (len(text), len(text))
    return _with_alternatives(text, opening[0].start(), end, text[opening[0].end() : stop])


def _boxes(text: str) -> Iterator[tuple[int, int]]:
    """The spans of closed boxes, from the last."""
    limit = len(text)
    while (start := text.rfind(_BOX, 0, limit)) >= 0:
        depth = 0
        for brace in re.finditer("[{}]", text[start:limit]):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                yield start, start + brace.end()
                break
        limit = start


def _boxed(text: str, after: int) -> str | None:
    """The last box, with those that stand beside it, if it ends later than `after`."""
    spans: list[tuple[int, int]] = []
    for span in _boxes(text):
        if len(spans) == MOST_PIECES or (
            spans and not _BESIDE.fullmatch(text, span[1], spans[0][0])
        ):
            break
        spans.insert(0, span)
    if not spans or spans[-1][1] <= after:
        return None
    inside = dict.fromkeys(text[start + len(_BOX) : stop - 1].strip() for start, stop in spans)
    joint = " or " if "or" in tokens_of(text[spans[0][1] : spans[-1][0]]) else ", "
    return _with_alternatives(text, spans[0][0], spans[-1][1], joint.join(inside))


def _stated(text: str, expected: Expected) -> str | None:
    """In the last box, or after the last "answer is" or "Answer:", whichever is later."""
    markers = deque(_MARKER.finditer(text), 1)
    boxed = _boxed(text, markers[0].end() if markers else 0)
    if boxed is not None or not markers:
        return boxed
    start, answer = markers[0].end(), expected.answer.lower()
    # The right answer itself may hold what would end another.
    whole = len(answer) * (text[start : start + len(answer)].lower() == answer)
    end = _END.search(text, start + whole)
    stop = end.start() if end else len(text)
    first, *others = text[start:stop].split("\n", MOST_PIECES)
    for line in others:  # a list may run on
        if not _is_bare(line, expected):
            stop = start + len(first)
            break
        first += f"\n{line}"
    return _with_alternatives(text, markers[0].start(), stop, first)


def _is_bare(line: str, expected: Expected) -> bool:
    """Whether a line holds only things of the answer's kind, and the marks that go with them."""
    line, wanted = _BULLET.sub("", line.strip()), tokens_of(expected.answer)
    marks = set(_TOKEN.sub("", line)) - set(f"{WRAPPING}{DASHES}-+.!,;/()[]{{}}\\{expected.answer}")
    tokens = [token for token in tokens_of(line) if token not in {"and", "or"}.difference(wanted)]
    if any(not mark.isspace() for mark in marks) or not tokens:
        return False
    if not set(map(kind_of, tokens)) <= set(map(kind_of, wanted)):
        return False
    words = {token for token in tokens if token.isalpha()}
    if expected.choices:
        return words <= set(tokens_of(" ".join(expected.choices)))
    # Words that are neither a list nor as many as the answer's are prose.
    return not words or len(tokens) == len(wanted) or len(tokens) <= line.count(",") + 1


def _last_lines(text: str, expected: Expected, longest: int) -> str | None:
    lines = text.strip().rsplit("\n", MOST_PIECES)
    last, prefix = plain(re.sub("[*_`]", "", lines[-1][-longest:])), plain(expected.prefix)
    if prefix and last.startswith(f"{prefix} "):
        rest = " ".join(re.sub("[*_`]", "", lines[-1]).split()[len(prefix.split()) :])
        return rest if _is_bare(rest, expected) or len(tokens_of(rest)) == 1 else None
    if plain(text[-longest:]) == plain(expected.answer):
        return text
    count = 0
    while count < len(lines) and len(line := lines[-1 - count]) <= longest:
        if not (_is_bare(line, expected) or (count and line.strip() in ("[", "{"))):
            break
        count += 1
    return "\n".join(lines[-count:]) if count else None


def read_answer(text: str, expected: Expected, longest: int) -> str | None:
    """The text that a reply gives as its answer, if it is at most `longest` characters."""
    read = _tagged(text)
    if read is None:
        text = re.sub(r"\n\n\n+", "\n\n", _FENCE.sub("", text))
        read = _stated(text, expected) or _last_lines(text, expected, longest)
    read = (read or "").strip(WRAPPING).rstrip(f"{WRAPPING}.!")
    is_text = _TOKEN.search(read) or plain(read) == plain(expected.answer.strip(WRAPPING))
    return read if read and is_text and len(read) <= longest else None
