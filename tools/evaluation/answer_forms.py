"""The last step of reading a reply: check that a text is an answer and nothing more.

The row's right answer shows what form an answer has. It is a number, a choice, or a list.
"""

import re
from collections.abc import Collection

from synthsets._core.properties import cached_property

# A text is no answer if it is longer than this base plus this factor times the right answer.
MAX_LENGTH_BASE = 1000
MAX_LENGTH_FACTOR = 20
NUMBER_WORDS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve"
).split()
# The space, Markdown, LaTeX and quotation marks that may surround an answer.
WRAPPING = " \t\r\n*_`$\"'"
DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe63\uff0d"

LETTER_OR_DIGIT = re.compile(r"[^\W_]")
# The start of a list item: "1. ", "2) ", "- ", "* " or "• ".
BULLET = re.compile(r"^[ \t]*+(?:\d{1,3}[.)]|[-*•])[ \t]+(?=\S)", re.MULTILINE)
# LaTeX that only changes how its content looks. Any other command, such as "\sqrt", stays.
_LATEX_STYLE = re.compile(r"\\(?:boxed|text(?:bf|it|tt)?|math(?:bf|rm|tt))\{([^{}]*)\}")
_LATEX_SYMBOLS = {"{,}": ",", "\\,": "", "\\!": "", "\\{": "[", "\\}": "]"}
# Quotation marks, and the marks of Markdown, HTML and LaTeX that do not change the meaning.
_MARKUP = re.compile(
    r"```\w*+(?=\s*\n)|[*_`$\"'\u2018\u2019\u201c\u201d]|</?(?:b|i|em|strong|code)>"
    r"|\\(?:left|right|quad|[()\[\]; ])"
)
# What may come before an answer or its prefix: "Therefore, ", "the answer is ", both or neither.
_INTRODUCTION = (
    r"(?:(?:hence|so|therefore|thus|(?:according to|based on) the [\w ]{1,30}),? )?"
    r"(?:(?:the )?(?:final )?answer(?: is\b| ?:)[ :]*)?"
)
_IN_BRACKETS = re.compile(r"\[.*\]|\{.*\}|\(.*\)")
# "2653", "-2,653.50" or ".5". A thin or no-break space may separate the thousands too.
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)(?=\.?[0-9])"
    r"(?P<whole>[0-9]{1,3}(?:[,\u00a0\u2009\u202f][0-9]{3})+|[0-9]*)(?P<decimals>\.[0-9]+)?"
)
_SEPARATOR = re.compile(r" ?[,;] ?(?:and )?| and | ")
# The kinds of item that a list may hold.
_WHOLE_NUMBER = re.compile("0|-?[1-9][0-9]{0,99}")  # such as "-7"
_WORD = re.compile(r"[^\W\d_]+")  # such as "red"
_LABEL = re.compile("[a-z]+[0-9]+")  # such as "c4"
_LONG_WORD = re.compile(r"[^\W\d_]{3}")


def unwrap(text: str) -> str:
    """Remove the markup around a text, and its closing punctuation."""
    return text.lstrip(WRAPPING).rstrip(f"{WRAPPING}.!")


def _plain(text: str) -> str:
    """Return the text in lower case and on one line, without markup or closing punctuation."""
    for symbol, replacement in _LATEX_SYMBOLS.items():
        text = text.replace(symbol, replacement)
    while _LATEX_STYLE.search(text):
        text = _LATEX_STYLE.sub(r"\1", text)
    text = re.sub(f"[{DASHES}]", "-", _MARKUP.sub(" ", text.lower()))
    return re.sub(r"[ \t\r\n]+", " ", text).lstrip().rstrip(" .!,;")


def _without_introduction(text: str, prefix: str) -> str:
    """Remove words such as "the answer is", and the row's prefix, from the start of a text."""
    # A reply may add commas to the prefix, as in "In the end, Tom lives in".
    prefix_pattern = ",? ".join(map(re.escape, prefix.split()))
    return re.sub(rf"\A{_INTRODUCTION}(?:{prefix_pattern}[ :]+)?", "", text, flags=re.IGNORECASE)


def _without_brackets(text: str) -> str:
    return text[1:-1].strip() if _IN_BRACKETS.fullmatch(text) else text


def _number(text: str) -> str | None:
    """Spell a number without separators or needless zeros, so that "2,653.0" is "2653"."""
    if text in NUMBER_WORDS:
        return str(NUMBER_WORDS.index(text))
    number = _NUMBER.fullmatch(text)
    if not number:
        return None
    whole = re.sub("[^0-9]", "", number["whole"]).lstrip("0") or "0"
    magnitude = whole + (number["decimals"] or "").rstrip("0").rstrip(".")
    return f"-{magnitude}" if number["sign"] == "-" and magnitude != "0" else magnitude


def _items(text: str) -> list[str]:
    return _SEPARATOR.split(_without_brackets(text))


def _kind_of_items(items: list[str]) -> re.Pattern[str] | None:
    """Return the pattern that all these items match, or None if they are of no one kind."""
    for kind in (_WHOLE_NUMBER, _WORD, _LABEL):
        if all(kind.fullmatch(item.lower()) for item in items):
            return kind
    return None


def _choice_key(text: str) -> str:
    """Return what all spellings of one choice share."""
    return _number(text) or " ".join(_items(text))


class AnswerForm:
    """Reads texts that should answer one row."""

    def __init__(self, answer: str, prefix: str, choices: Collection[str]) -> None:
        self.answer = answer
        self.prefix = prefix
        self.plain_prefix = _plain(prefix)
        self.choices = choices
        self.max_length = MAX_LENGTH_BASE + MAX_LENGTH_FACTOR * len(answer)
        self.is_number = _number(answer) == answer
        self.items = _items(answer)
        # This is None for an answer such as "3/4" or "x + 1", whose form only its corpus knows.
        self.item_kind = _kind_of_items(self.items)

    # A row whose answer is a number never needs this, and may have hundreds of choices.
    @cached_property
    def choice_by_key(self) -> dict[str, str]:
        return {_choice_key(_plain(choice)): choice for choice in self.choices}

    def _parse_list(self, text: str, kind: re.Pattern[str]) -> str | None:
        items = _items(text)
        if items == [item.lower() for item in self.items]:
            return self.answer
        if not all(kind.fullmatch(item) for item in items):
            return None
        # Words are prose, unless there are as many as in the answer, or commas make them a list.
        is_list_of_words = not self.choices and "," in self.answer and "," in text
        if kind is _WORD and len(items) != len(self.items) and not is_list_of_words:
            return None
        spellings = {item.lower(): item for item in self.items}
        separator = " " if len(self.items) > 1 and "," not in self.answer else ", "
        joined = separator.join(spellings.get(item, item) for item in items)
        if _IN_BRACKETS.fullmatch(self.answer):
            return f"{self.answer[0]}{joined}{self.answer[-1]}"
        return joined

    def _parse_unknown_form(self, stated: str) -> str | None:
        """Leave a form that we do not know as it was written, for its corpus to judge."""
        text = unwrap(_without_introduction(unwrap(stated), self.prefix))
        if text.lower().split() == unwrap(self.answer).lower().split():
            return self.answer
        return text if text and not self.choices else None

    def parse(self, stated: str) -> str | None:
        """Return the answer, spelt as the row spells its own, or None if the text is not one."""
        if len(stated) > self.max_length:
            return None
        if stated.strip() in self.choices:
            return stated.strip()
        # A number keeps its bullet, because "- 40" could mean 40 or -40.
        text = _plain(stated if self.is_number else BULLET.sub("", stated))
        text = _without_introduction(text, self.plain_prefix)
        if self.is_number:
            return _number(_without_brackets(text))
        if _choice_key(text) in self.choice_by_key:
            return self.choice_by_key[_choice_key(text)]
        if self.item_kind is None:
            return self._parse_unknown_form(stated)
        return self._parse_list(text, self.item_kind)

    def is_clearly_an_answer(self, text: str) -> bool:
        """Return whether a text with no tags or "Answer:" before it can be taken for an answer.

        This is stricter than `parse`, which would take a last line "Sure!" for a one-word answer.
        """
        answer = self.parse(text)
        if answer is None:
            return False
        if answer == self.answer or self.is_number:
            return True
        if self.choices:
            return answer in self.choices
        # Where we do not know the form, a text with a long word in it is probably prose.
        return self.item_kind is not None or not _LONG_WORD.search(answer)
