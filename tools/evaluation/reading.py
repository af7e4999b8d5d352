"""Finds the part of a reply that states its answer, and checks that the reply stands by it.

It looks for answer tags, then for a box or "the answer is", and then for last lines that hold
nothing but an answer. It never guesses from prose, and takes time linear in the reply's length.
"""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from synthsets.evaluation.answer_forms import BULLET, DASHES, LETTER_OR_DIGIT, AnswerForm, unwrap

MAX_LIST_LINES = 1000
# The number of characters before an answer, or at the end of a reply, that are looked at.
LOOKBEHIND = 120

# An opening tag, and the text up to the next tag or the end.
_TAGGED = re.compile(
    r"<answer>(?P<text>(?:(?!</?answer>).)*+)(?P<closed></answer>)?", re.IGNORECASE | re.DOTALL
)
# "\boxed{...}", with up to two more levels of braces inside.
_BOX = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\}")
# Boxes that stand side by side, as in "$\boxed{3}$ and $\boxed{5}$".
_BOXES = re.compile(rf"{_BOX.pattern}(?:(?:[\s,;/$\\()\[\]*]|and){{0,20}}{_BOX.pattern})*")
# A lead-in announces an answer: "Answer: ", "**Answer**: ", "answer is " or "answers are: ".
_LEAD_IN = re.compile(r"\banswers?\b[*_ ]{0,4}(?::|(?:is|are)\b:?)[\s*_]*+", re.IGNORECASE)
# The only words that may come before a lead-in, in its clause. "I doubt the answer is" is not one.
_ASSERTION = re.compile(
    r"(?:\A|[.!?,:;\n>]|\b(?:and|hence|so|then|therefore|thus)\b)[\W_]*"
    r"(?:(?:(?:i|we) (?:can )?(?:believe|conclude|find|see|think)|\w+ means) (?:that )?)?"
    r"(?:(?:the|my|our|your) )?(?:[\W_]|correct|final|right|short)*\Z",
    re.IGNORECASE,
)
# Where the answer after a lead-in stops: at a sentence's end, or at an explanation.
_END_OF_ANSWER = re.compile(r"[.!](?=[\s*_]|\Z)| \((?=[A-Za-z])|\b(?:because|since|which)\b|, as\b")
# A line that opens or closes a code block or a displayed formula.
_FENCE = re.compile(r"^[ \t]*+(?:```\w*+|\$\$|\\\[|\\\])[ \t\r]*+$", re.MULTILINE)

# Prose around a well-formed answer can still deny it, or offer another. These catch the usual ways.
_DENIAL = (
    r"(?:\b(?:or|nor|not|cannot|never|none|neither|except|other than|rule out|maybe|perhaps)"
    r"|n['\u2019]t)\b"
)
_DENIED_BEFORE = re.compile(
    rf"{_DENIAL}(?: (?!but\b|so\b)[\w']+){{0,3}}(?::\s*)?[^\w\n.!?,;]*\Z"  # "it is not " + answer
    r"|\bif\b[^.!?\n]*\bwould\b[^.!?\n]*\Z"  # "if it were so, I would say " + answer
    rf"|{_DENIAL}\s*\Z"  # the same word, at the end of the line above
    rf"|(?:(?<![\w-])[-{DASHES}]|(?:[+\u00d7\u2260]|\\(?:cdot|neq?|pm|times)) *)\Z",  # an operator
    re.IGNORECASE,
)
# The answer's own sentence may go on only to explain it. A capital letter starts a new sentence.
_SENTENCE_GOES_ON = re.compile(
    r"[^\w\n.!<]*+(?!(?:as|because|see|since|which|is (?:the |my )?(?:final |correct )?answer)\b)"
    r"[a-z0-9]"
)
# Words after an answer that withdraw it, as in "Wait, ...", "No, ..." and "that is wrong".
_TAKEN_BACK = re.compile(
    r"(?:\A|[.!?\n])[^\w.!?\n]{0,8}(?:(?:but|however|hmm|no|oh)\W{1,3})?"  # a sentence's start
    r"(?:(?:no|edit)[,.!:]|(?:or|wait|actually|unless|alternatively|maybe|perhaps|correction|oops"
    r"|sorry(?! for)|but first|scratch that|on second thought|it (?:could|might|may))\b)"
    r"|\b(?:wrong|incorrect|invalid|mistaken?|I can(?:not|.t))\b"
    r"|n.?t (?:look |seem )?(?:right|correct|valid|sure)\b",
    re.IGNORECASE,
)
# The end of a text that stops in the middle of a sentence, or just as it starts a check.
_UNFINISHED = re.compile(
    r"(?:[\w,;:(=-]|->|\.\.\.|\u2026|\blet(?: me|.s) (?!know)[^.!?\n]*.)\Z", re.IGNORECASE
)
_IT_IS = re.compile(r"\bit(?: is|['\u2019]s) ([^.!?\n]+)", re.IGNORECASE)
_LAST_WORD = re.compile(r"(-?\w+)\W*\Z")


class StatedAnswer(NamedTuple):
    """The text that a reply gives as its answer, and the prose around it."""

    text: str
    before: str
    after: str
    is_asserted: bool = True  # False for "I doubt that the answer is ..."

    @property
    def is_in_doubt(self) -> bool:
        """Whether the prose denies the answer, takes it back, or offers another beside it."""
        if not self.is_asserted or _DENIED_BEFORE.search(self.before[-LOOKBEHIND:]):
            return True
        return bool(_SENTENCE_GOES_ON.match(self.after) or _TAKEN_BACK.search(self.after))

    @property
    def ends_the_reply(self) -> bool:
        return not LETTER_OR_DIGIT.search(self.after)

    @property
    def breaks_off(self) -> bool:
        """Whether the reply goes on after its answer, and stops before it has finished."""
        ending = self.after.rstrip()[-LOOKBEHIND:]
        return not self.ends_the_reply and _UNFINISHED.search(ending) is not None


def _join(parts: list[str], form: AnswerForm) -> str:
    """Join the lines or boxes of one answer. If they all give the same answer, it counts once."""
    answers = {form.parse(part) for part in parts if part.strip()}
    if len(answers) == 1 and None not in answers:
        return next(part for part in parts if part.strip())
    return "\n".join(parts)


def _answer_lines(lines: Iterable[str], form: AnswerForm) -> list[str]:
    """Return the first lines, for as long as each is blank, a bracket, or only an answer."""

    def belongs(line: str) -> bool:
        return line.strip() in ("", "[", "]", "{", "}") or form.is_clearly_an_answer(line)

    return list(takewhile(belongs, lines))


def _in_tags(text: str, form: AnswerForm) -> StatedAnswer | None:
    for tag in reversed(list(_TAGGED.finditer(text))):
        # A reply may also speak of the tags, as in "I used <answer></answer>" or "<answer> tags".
        is_empty = unwrap(tag["text"]) in ("", "\u2026")
        if not is_empty and (tag["closed"] or form.is_clearly_an_answer(tag["text"])):
            return StatedAnswer(tag["text"], text[: tag.start()], text[tag.end() :])
    return None


def _after_lead_in(text: str, lead_in: re.Match[str], form: AnswerForm) -> StatedAnswer:
    start = lead_in.end()
    first_line, *later_lines = text[start:].split("\n", MAX_LIST_LINES)
    # A full stop ends nothing if it belongs to the right answer.
    search_from = len(form.answer) if first_line.lower().startswith(form.answer.lower()) else 0
    if BULLET.match(first_line) and not form.is_number:
        lines = [first_line, *takewhile(BULLET.match, later_lines)]
    elif end := _END_OF_ANSWER.search(first_line, search_from):
        lines = [first_line[: end.start()]]
    else:
        lines = _answer_lines([first_line, *later_lines], form) or [first_line]
    before = text[: lead_in.start()]
    after = text[start + len("\n".join(lines).rstrip()) :]
    is_asserted = _ASSERTION.search(before[-LOOKBEHIND:]) is not None
    return StatedAnswer(_join(lines, form), before, after, is_asserted)


def _on_last_lines(text: str, form: AnswerForm) -> StatedAnswer | None:
    lines = _answer_lines(reversed(text.rsplit("\n", MAX_LIST_LINES)), form)[::-1]
    whole = "\n".join(lines)
    if not whole.strip():
        return None
    return StatedAnswer(_join(lines, form), text.removesuffix(whole), "")


def find_answer(text: str, form: AnswerForm) -> StatedAnswer | None:
    """Return the answer that a reply states, which need not be well formed, or None."""
    if tagged := _in_tags(text, form):
        return tagged
    text = _FENCE.sub("", text)
    lead_ins = list(_LEAD_IN.finditer(text))
    runs_of_boxes = list(_BOXES.finditer(text))
    if runs_of_boxes and (not lead_ins or runs_of_boxes[-1].end() > lead_ins[-1].end()):
        boxes = runs_of_boxes[-1]
        contents = _BOX.findall(boxes[0])
        return StatedAnswer(_join(contents, form), text[: boxes.start()], text[boxes.end() :])
    if not lead_ins:
        return _on_last_lines(text, form)

    stated = _after_lead_in(text, lead_ins[-1], form)
    if stated.is_asserted and form.parse(stated.text) is not None:
        return stated
    # The words may be prose, as in "The answer is as follows", with the answer below them.
    below = _on_last_lines(text, form)
    end_of_stated = len(text) - len(stated.after)
    if below and len(below.before) >= end_of_stated:
        return below
    return stated


def _later_answers(after: str, form: AnswerForm) -> list[str]:
    """Return the texts, in the prose after an answer, with which the model may replace it."""
    texts = _IT_IS.findall(after)
    later = find_answer(after, form)
    if later and later.is_in_doubt:
        return texts
    if later:
        texts.append(later.text)
    # If the reply's last word is another number or choice, the model has changed its mind. This
    # does not hold where the answer is a list, or where the word is one that the question used.
    last_word = _LAST_WORD.search(after[-LOOKBEHIND:])
    if last_word and (form.is_number or form.choices) and last_word[1] not in form.prefix.split():
        texts.append(last_word[1])
    return texts


def accepted_answer(stated: StatedAnswer, form: AnswerForm) -> str | None:
    """Return the answer for the corpus to grade, or None unless the reply stands by just one."""
    if stated.is_in_doubt:
        return None
    answer = form.parse(stated.text)
    for text in _later_answers(stated.after, form):
        if form.is_clearly_an_answer(text) and form.parse(text) != answer:
            return None
    return answer
