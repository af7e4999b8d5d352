"""The option `stories`: filler from a user's text file, with the cast for its characters."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.config import checked_stories
from synthsets.cogito_text_world.tokens import ENTRIES
from synthsets.seeds import derive

MOST_BYTES, MOST_WORDS, LONGEST_WORD, MARKS = 100 * 10**6, 8000, 32, ",;:!"
ORDINARY = 10  # a word that is this many times commoner in lower case names no one

_QUOTES = re.compile(r"[\"“”„«»\u2039\u203a]|(?<![^\W\d_])'|'(?![^\W\d_])")
_APOSTROPHES = str.maketrans("\u2018\u2019", "''")
# A word takes the space before it, and an ending such as 's does not.
_TOKEN = re.compile(r" ?[^\W\d_]+|'[^\W\d_]+|\S")
_SENTENCE = re.compile(r"[^.?!]+[.?!]*")
_AFTER_A_WORD = re.compile(r"(?<=[^\W\d_]) [^\W\d_a-z][^\W\d_]*")
_SYLLABLE = f"(?:{'|'.join(lang.SYLLABLES)})"
_INVENTED = re.compile(f" {_SYLLABLE}{{2}}(?:{_SYLLABLE}|{'|'.join(lang.ENDINGS)})")
_ANY_FACT = re.compile(
    "|".join(
        lang.filled(re.escape(form), dict.fromkeys("NMKJPSA", r"\S+") | {"W": r"\S+(?: \S+){3}"})
        for forms in lang.FORMS.values()
        for form in forms
    )
)
_VALUES = {f" {word}" for word in (*lang.SPOTS, *lang.ADJECTIVES)}


class Stories(NamedTuple):
    tokens: Array  # a story's k-th character is -1 - k
    sentence_starts: Array
    sentence_sizes: Array  # where a character takes three tokens
    story_starts: Array  # among the sentences

    @classmethod
    def of(cls, stories: list[list[list[int]]]) -> "Stories":
        sentences = list(chain.from_iterable(stories))
        return cls(
            np.fromiter(chain.from_iterable(sentences), np.int32),
            np.cumsum([0, *map(len, sentences)]),
            np.array([len(each) + 2 * sum(t < 0 for t in each) for each in sentences], np.int64),
            np.cumsum([0, *map(len, stories)]),
        )


class Library(NamedTuple):
    entries: tuple[str, ...]
    digest: str | None
    sides: tuple[Stories, Stories] | None  # for training and for exams; None if only recorded

    @property
    def record(self) -> dict[str, str] | None:
        """Enough to validate rows by, with no path."""
        words = "|".join(self.entries[len(ENTRIES) :])
        return {"digest": self.digest, "words": words} if self.digest else None


def _texts(path: Path) -> list[str]:
    """Each story on one line, which starts with a space."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"the stories in {path} are not UTF-8; save them so ({error})") from None
    if "\0" in text:
        raise ValueError(
            f"the stories in {path} hold NUL bytes, as UTF-16 does; save them as UTF-8"
        )
    text = _QUOTES.sub("", unicodedata.normalize("NFC", text).translate(_APOSTROPHES))
    stories = [" ".join(["", *story.split()]) for story in re.split(r"\n\s*\n", text)]
    if not any(stories):
        raise ValueError(f"the file of stories {path} is empty")
    return list(filter(None, stories))


def _sentences(story: str, ids: dict[str, int], characters: set[str]) -> Iterable[list[int]]:
    roles: dict[str, int] = {}
    for sentence in _SENTENCE.findall(story):
        tokens = _TOKEN.findall(sentence)
        named = characters.intersection(tokens)
        spoils = named and (_VALUES.intersection(tokens) or lang.SUBJECTS.search(sentence))
        whole = sentence[-1] in ".?!" and tokens[0].startswith(" ")
        known = all(token in ids or token in named for token in tokens)
        if whole and known and not spoils and not _ANY_FACT.fullmatch("".join(tokens)[1:]):
            yield [
                roles.setdefault(token, ~len(roles)) if token in named else ids[token]
                for token in tokens
            ]


@lru_cache(maxsize=4)
def _read(path: Path, *edited: int) -> Library:
    texts, counts = _texts(path), Counter[str]()
    following = Counter(word for text in texts for word in _AFTER_A_WORD.findall(text))
    for text in texts:
        counts.update(_TOKEN.findall(text))
    # One title or quotation must not make a character of every "The".
    characters = {
        word
        for word, count in following.items()
        if word[1].isupper() and word != " I" and counts[word.lower()] <= ORDINARY * count
    }
    words = [
        word
        for word in sorted(counts, key=lambda word: (-counts[word], word))
        if word[0] in " '" and len(word) <= LONGEST_WORD and word not in characters
        if not _INVENTED.fullmatch(word.lower())
    ]
    entries = tuple(dict.fromkeys([*ENTRIES, *MARKS, *words[:MOST_WORDS]]))
    # Without the pieces of names, which a stray word could otherwise complete.
    ids = {entry: at for at, entry in enumerate(entries) if entry[0] in " '.?" + MARKS}
    sides: tuple[list[list[list[int]]], ...] = [], []
    for text in texts:
        if sentences := list(_sentences(text, ids, characters)):
            sides[derive("story", text) % 10 == 0].append(sentences)
    if not any(sides):
        raise ValueError(
            f"{path} has no usable story: a sentence must end in . ? or !, hold only words and the "
            f"marks {MARKS}, and not read as a fact"
        )
    if not all(sides):
        raise ValueError(
            f"{path} has {sum(map(len, sides)):,} usable stories, and none falls to "
            f"{'the exams, which take one in ten' if sides[0] else 'training'}; add more, with a "
            "blank line between each two"
        )
    return Library(entries, f"{derive(*texts):032x}", (Stories.of(sides[0]), Stories.of(sides[1])))


_NONE = Library(ENTRIES, None, (Stories.of([]), Stories.of([])))


def library_of(stories: str | dict[str, str] | None) -> Library:
    """For an option that `checked_stories` has returned."""
    if stories is None:
        return _NONE
    if isinstance(stories, dict):
        return Library((*ENTRIES, *stories["words"].split("|")), stories["digest"], None)
    path = Path(stories)
    if not path.is_file():
        raise ValueError(f"stories must be a text file, and there is none at {path}")
    status = path.stat()
    if status.st_size > MOST_BYTES:
        raise ValueError(
            f"{path} has {status.st_size:,} bytes of stories, past the limit of {MOST_BYTES:,}"
        )
    return _read(path, status.st_mtime_ns, status.st_ctime_ns, status.st_size)


def vocabulary(stories: Any = None) -> list[str]:
    """The entries by id, each with any space before it. 0 is padding, and 1 is BOS.

    Joining a row's entries after BOS gives a space and its `text`. `stories` is the option's path,
    whose words come after the usual ones.
    """
    return list(library_of(checked_stories(stories)).entries)
