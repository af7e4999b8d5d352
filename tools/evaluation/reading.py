"""Finds the part of a reply that states its answer.

It looks for answer tags, then for a box or "the answer is", and then for last lines that hold
nothing but an answer. It never guesses from prose, and takes time linear in the reply's length.
"""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

UNICODE_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe63\uff0d"
# The space, Markdown, LaTeX and quotation marks that may surround an answer.
WRAPPING_CHARACTERS = " \t\r\n*_`$\"'"
# The marks that a line may hold, beside those of the answer, and still be only an answer.
ANSWER_PUNCTUATION = WRAPPING_CHARACTERS + UNICODE_DASHES + "-+.!,;/()[]{}\\"
BOX_OPENING = "\\boxed{"
MAX_BOXES = 1000  # that stand side by side
MAX_LIST_LINES = 1000
# A reply that repeats the prompt is an echo only if it is this much longer than the answer's own
# sentence, which may be in the prompt too.
ECHO_MARGIN = 24
# The end of the prompt's last line marks the end of an echo. A line with fewer words, such as
# "Answer:", does not, because an honest reply may say that too.
MIN_CLOSING_WORDS = 4
MAX_CLOSING_WORDS = 24
# The number of characters before an answer that are searched for an "or".
OR_LOOKBEHIND = 80

# "<answer>" or "</answer>".
_ANSWER_TAG = re.compile(r"<(?P<closing>/?)answer>", re.IGNORECASE)
# The words that introduce an answer: "Answer: ", "**Answer**: ", "answer is " or "answers are: ".
_ANSWER_LEAD_IN = re.compile(r"\banswers?\b[*_ ]{0,4}(?::|(?:is|are)\b:?)[\s*_]*+", re.IGNORECASE)
# "{" or "}".
_BRACE = re.compile("[{}]")
# What may separate two boxes of one answer: the "$ and $" in "$\boxed{3}$ and $\boxed{5}$".
_BETWEEN_BOXES = re.compile(r"(?:[\s,;/$\\()\[\]*]|\band\b|\bor\b){0,20}", re.IGNORECASE)
# A line that ends by offering an alternative: "It is 3, or perhaps " before "<answer>5</answer>".
_ALTERNATIVE_BEFORE = re.compile(
    r"[^\n]*\bor\b(?:[^\w\n]|the\b|perhaps\b|maybe\b|possibly\b)*+\Z", re.IGNORECASE
)
# An alternative that follows the answer, to the end of its line: ", or 5" or ". Or maybe 5".
_ALTERNATIVE_AFTER = re.compile(r"(?:[^\w\n]{0,8}\n?or|[^\w\n]{0,8}Or)\b.*")
# Where the answer after "Answer:" stops.
_END_OF_ANSWER = re.compile(
    r"(?<!\n\d)[.!?](?=[\s*_]|\Z)"  # the stop in "5. Done", but not in "5.5" or a list's "2. "
    r"|\n[ \t\r]*+\n"  # a blank line
    r"| \((?=[A-Za-z])"  # the " (" in "5 (see above)"
    r"|\b(?:because|since|which|where)\b"  # the "because" in "5 because it is last"
)
# A line that opens or closes a code block: "```" or "```text".
_CODE_FENCE = re.compile(r"^[ \t]*+```\w*+[ \t\r]*+$", re.MULTILINE)
# Two or more blank lines: "\n\n\n".
_BLANK_LINES = re.compile(r"\n\n\n+")
# The start of a list item: "1. ", "2) ", "- ", "* " or "• ".
_BULLET = re.compile(r"\A(?:\d{1,3}[.)]|[-*•])\s+(?=\S)")
# A Markdown mark of emphasis or code: each "*" in "**red**".
_EMPHASIS = re.compile("[*_`]")
# A run of letters and digits: "red", "42" or "c4".
_TOKEN = re.compile(r"[^\W_]+")


class Expected(NamedTuple):
    """What a row says about the form of its answer."""

    answer: str
    prefix: str = ""
    choices: Collection[str] = ()


def normalize(text: str) -> str:
    """Return the text in lower case, with straight apostrophes and single spaces."""
    return " ".join(text.lower().replace("\u2019", "'").split())


def tokens_of(text: str) -> list[str]:
    """Return the runs of letters and digits, in lower case."""
    return _TOKEN.findall(text.lower())


def token_kind(token: str) -> str:
    """Return "number" for a token like "42", "word" for "red", and "label" for "c4"."""
    if token.isdecimal():
        return "number"
    if token.isalpha():
        return "word"
    return "label"


def _last_match(matches: Iterable[re.Match[str]]) -> re.Match[str] | None:
    last = deque(matches, maxlen=1)
    return last[0] if last else None


def _is_excerpt_of_prompt(reply: str, prompt: str, expected: Expected) -> bool:
    """Return whether the whole reply is copied from the prompt, and is more than an answer."""
    if len(reply) > len(expected.answer) + ECHO_MARGIN and prompt.startswith(reply):
        return True
    sentence_length = len(expected.prefix) + len(expected.answer) + ECHO_MARGIN
    if not sentence_length < len(reply) <= 2 * len(prompt):
        return False
    normalized = normalize(reply)
    return len(normalized) > sentence_length and normalized in normalize(prompt)


def remove_echo(reply: str, prompt: str, expected: Expected) -> str:
    """Return what is left of the reply without its copy of the prompt.

    Nothing is left of a long excerpt. If the reply repeats the prompt's last line, the text after
    that is left.
    """
    if _is_excerpt_of_prompt(reply, prompt, expected):
        return ""
    last_line = prompt.rstrip().rpartition("\n")[2]
    closing_words = last_line.split()[-MAX_CLOSING_WORDS:]
    if len(closing_words) < MIN_CLOSING_WORDS:
        return reply
    closing_pattern = r"\s+".join(map(re.escape, closing_words))
    return re.split(closing_pattern, reply, flags=re.IGNORECASE)[-1]


def _with_alternatives(text: str, start: int, stop: int, answer: str) -> str:
    """Return the answer, with any other that "or" joins to it, so that the hedge is seen.

    `text[start:stop]` is the answer with its tags, its box or its lead-in.
    """
    before = _ALTERNATIVE_BEFORE.search(text[max(0, start - OR_LOOKBEHIND) : start])
    if before:
        answer = before[0] + answer
    after = _ALTERNATIVE_AFTER.match(text, stop)
    if after:
        answer += after[0]
    return answer


def _read_tags(text: str) -> str | None:
    """Return the text after the last `<answer>`, up to the next tag or the end."""
    opening = _last_match(tag for tag in _ANSWER_TAG.finditer(text) if not tag["closing"])
    if not opening:
        return None
    closing = _ANSWER_TAG.search(text, opening.end())
    closing_start, closing_end = closing.span() if closing else (len(text), len(text))
    answer = text[opening.end() : closing_start]
    return _with_alternatives(text, opening.start(), closing_end, answer)


def _box_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each box whose braces close, from the last to the first."""
    limit = len(text)
    while (start := text.rfind(BOX_OPENING, 0, limit)) >= 0:
        depth = 0
        for brace in _BRACE.finditer(text, start, limit):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                yield start, brace.end()
                break
        limit = start


def _read_boxes(text: str, after: int) -> str | None:
    """Return the content of the last box and those beside it, if it ends later than `after`."""
    spans: list[tuple[int, int]] = []
    for start, stop in _box_spans(text):
        if len(spans) == MAX_BOXES:
            break
        if spans and not _BETWEEN_BOXES.fullmatch(text, stop, spans[0][0]):
            break
        spans.insert(0, (start, stop))
    if not spans:
        return None
    first_start, first_stop = spans[0]
    last_start, last_stop = spans[-1]
    if last_stop <= after:
        return None
    contents = [text[start + len(BOX_OPENING) : stop - 1].strip() for start, stop in spans]
    separator = " or " if "or" in tokens_of(text[first_stop:last_start]) else ", "
    answer = separator.join(dict.fromkeys(contents))
    return _with_alternatives(text, first_start, last_stop, answer)


def _is_only_an_answer(line: str, expected: Expected) -> bool:
    """Return whether a line holds only tokens of the answer's kinds, and their punctuation."""
    line = _BULLET.sub("", line.strip())
    other_marks = set(_TOKEN.sub("", line)) - set(ANSWER_PUNCTUATION + expected.answer)
    if any(not mark.isspace() for mark in other_marks):
        return False

    answer_tokens = tokens_of(expected.answer)
    conjunctions = {"and", "or"}.difference(answer_tokens)
    tokens = [token for token in tokens_of(line) if token not in conjunctions]
    if not tokens or not set(map(token_kind, tokens)) <= set(map(token_kind, answer_tokens)):
        return False

    words = {token for token in tokens if token.isalpha()}
    if expected.choices:
        return words <= set(tokens_of(" ".join(expected.choices)))
    # Words are prose, unless there are as many as in the answer, or commas make them a list.
    is_list = len(tokens) <= line.count(",") + 1
    return not words or len(tokens) == len(answer_tokens) or is_list


def _read_after_lead_in(text: str, lead_in: re.Match[str], expected: Expected) -> str:
    """Return the answer that follows "Answer:" or "the answer is"."""
    start = lead_in.end()
    search_from = start
    right_answer = expected.answer.lower()
    if text[start : start + len(right_answer)].lower() == right_answer:
        # Skip over the right answer, which may itself hold a full stop or "because".
        search_from += len(right_answer)
    end = _END_OF_ANSWER.search(text, search_from)
    stop = end.start() if end else len(text)

    answer, *later_lines = text[start:stop].split("\n", MAX_LIST_LINES)
    for line in later_lines:  # a list may continue on them
        if not _is_only_an_answer(line, expected):
            stop = start + len(answer)
            break
        answer += f"\n{line}"
    return _with_alternatives(text, lead_in.start(), stop, answer)


def _read_box_or_lead_in(text: str, expected: Expected) -> str | None:
    """Return the answer in the last box or after the last "Answer:", whichever is later."""
    lead_in = _last_match(_ANSWER_LEAD_IN.finditer(text))
    boxed = _read_boxes(text, after=lead_in.end() if lead_in else 0)
    if boxed is not None or lead_in is None:
        return boxed
    return _read_after_lead_in(text, lead_in, expected)


def _read_last_lines(text: str, expected: Expected, max_length: int) -> str | None:
    """Return the reply's last lines if they are only an answer, or the prefix and an answer."""
    lines = text.strip().rsplit("\n", MAX_LIST_LINES)
    prefix = normalize(expected.prefix)
    last_line = normalize(_EMPHASIS.sub("", lines[-1][-max_length:]))
    if prefix and last_line.startswith(f"{prefix} "):
        words = _EMPHASIS.sub("", lines[-1]).split()
        rest = " ".join(words[len(prefix.split()) :])
        return rest if _is_only_an_answer(rest, expected) or len(tokens_of(rest)) == 1 else None
    if normalize(text[-max_length:]) == normalize(expected.answer):
        return text

    answer_lines: list[str] = []
    for line in reversed(lines):
        if len(line) > max_length:
            break
        opens_the_list = bool(answer_lines) and line.strip() in ("[", "{")
        if not (opens_the_list or _is_only_an_answer(line, expected)):
            break
        answer_lines.append(line)
    return "\n".join(reversed(answer_lines)) if answer_lines else None


def read_answer(text: str, expected: Expected, max_length: int) -> str | None:
    """Return the answer that a reply states, or None if it has none within `max_length`."""
    answer = _read_tags(text)
    if answer is None:
        text = _BLANK_LINES.sub("\n\n", _CODE_FENCE.sub("", text))
        answer = _read_box_or_lead_in(text, expected)
        if not answer:
            answer = _read_last_lines(text, expected, max_length)
    if answer is None:
        return None

    answer = answer.strip(WRAPPING_CHARACTERS).rstrip(f"{WRAPPING_CHARACTERS}.!")
    if not answer or len(answer) > max_length:
        return None
    # Punctuation alone is no answer, unless it is the right one, such as "[]".
    right_answer = expected.answer.strip(WRAPPING_CHARACTERS)
    if _TOKEN.search(answer) or normalize(answer) == normalize(right_answer):
        return answer
    return None
