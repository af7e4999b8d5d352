"""The option `stories`: filler from a user's text file, whose characters the cast replaces."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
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

MAX_FILE_BYTES = 100 * 10**6
MAX_WORDS = 8000
MAX_WORD_LENGTH = 32
EXTRA_MARKS = ",;:!"
# A capitalised word is not a name if it is over this many times commoner in lower case.
MAX_LOWER_CASE_RATIO = 10
TEST_STORY_ONE_IN = 10
END_OF_TEXT = "<|endoftext|>"  # TinyStories has this on a line between each two stories.

_END_OF_TEXT_LINE = re.compile(rf"^[^\S\n]*{re.escape(END_OF_TEXT)}[^\S\n]*$", re.MULTILINE)
_QUOTES = re.compile(r"[\"“”„«»\u2039\u203a]|(?<![^\W\d_])'|'(?![^\W\d_])")
_APOSTROPHES = str.maketrans("\u2018\u2019", "''")
# `[^\W\d_]` is any letter. A word includes the space before it, and an ending such as 's does not.
_TOKEN = re.compile(r" ?[^\W\d_]+|'[^\W\d_]+|\S")
_SENTENCE = re.compile(r"[^.?!\n]+[.?!]*")
_CAPITALISED_AFTER_A_WORD = re.compile(r"(?<=[^\W\d_]) [^\W\d_a-z][^\W\d_]*")
_SYLLABLE = f"(?:{'|'.join(lang.SYLLABLES)})"
_INVENTED_WORD = re.compile(f" {_SYLLABLE}{{2}}(?:{_SYLLABLE}|{'|'.join(lang.ENDINGS)})")
_ANY_WORDS = dict.fromkeys("NMKJPSA", r"\S+") | {"W": r"\S+(?: \S+){3}"}
_ANY_FACT = re.compile(
    "|".join(lang.fill_template(re.escape(text), _ANY_WORDS) for text in lang.all_templates())
)
_SPOTS_AND_ADJECTIVES = {f" {word}" for word in (*lang.SPOTS, *lang.ADJECTIVES)}

Sentence = list[int]
Story = list[Sentence]


class Stories(NamedTuple):
    """Stories as the flat arrays that the kernel reads."""

    tokens: Array  # A story's character number k is stored as ~k, which is negative.
    sentence_starts: Array  # indices into `tokens`
    sentence_sizes: Array  # in tokens, once names replace the characters
    story_starts: Array  # indices into the sentences


def _size_with_names(sentence: Sentence) -> int:
    return sum(lang.SYLLABLES_PER_NAME if token < 0 else 1 for token in sentence)


def _flatten(stories: list[Story]) -> Stories:
    sentences = list(chain.from_iterable(stories))
    return Stories(
        tokens=np.fromiter(chain.from_iterable(sentences), np.int32),
        sentence_starts=np.cumsum([0, *map(len, sentences)]),
        sentence_sizes=np.array(list(map(_size_with_names, sentences)), np.int64),
        story_starts=np.cumsum([0, *map(len, stories)]),
    )


class StoryFile(NamedTuple):
    """A parsed file of stories. One that is known only from a manifest has just its vocabulary."""

    entries: tuple[str, ...]  # the whole vocabulary, with the file's words last
    digest: str | None
    train_stories: Stories | None = None
    test_stories: Stories | None = None

    def manifest_record(self) -> dict[str, str] | None:
        """Return what is needed to validate rows, without the file or its path."""
        if not self.digest:
            return None
        return {"digest": self.digest, "words": "|".join(self.entries[len(ENTRIES) :])}


_NO_STORIES = StoryFile(ENTRIES, None, _flatten([]), _flatten([]))


def _split_paragraphs(text: str) -> list[str]:
    """Split text at its blank lines. Each paragraph becomes one line, which starts with a space."""
    paragraphs = re.split(r"\n\s*\n", text)
    return [" " + " ".join(paragraph.split()) for paragraph in paragraphs if paragraph.strip()]


def _split_stories(text: str) -> list[str]:
    """Split text at its `END_OF_TEXT` lines or, if none divides it, at its blank lines."""
    parts = [_split_paragraphs(part) for part in _END_OF_TEXT_LINE.split(text) if part.strip()]
    if len(parts) == 1:
        return parts[0]
    # In such a file a blank line only starts a new paragraph, which has the same characters.
    return ["\n".join(paragraphs) for paragraphs in parts]


def _read_texts(path: Path) -> list[str]:
    """Return each story without its quotation marks, with a line for each paragraph."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"the stories in {path} are not UTF-8; save them as UTF-8 ({error})"
        ) from None
    if "\0" in text:
        raise ValueError(
            f"the stories in {path} hold NUL bytes, as UTF-16 does; save them as UTF-8"
        )
    text = unicodedata.normalize("NFC", text).translate(_APOSTROPHES)
    texts = _split_stories(_QUOTES.sub("", text))
    if not texts:
        raise ValueError(f"the file of stories {path} is empty")
    return texts


def _find_characters(texts: list[str], counts: Counter[str]) -> set[str]:
    """Return the words that are names: those that are capitalised in the middle of a sentence."""
    mid_sentence = Counter(
        word for text in texts for word in _CAPITALISED_AFTER_A_WORD.findall(text)
    )
    # The ratio stops one title or quotation from making a character of every "The".
    return {
        word
        for word, count in mid_sentence.items()
        if word[1].isupper()
        and word != " I"
        and counts[word.lower()] <= MAX_LOWER_CASE_RATIO * count
    }


def _extend_vocabulary(counts: Counter[str], characters: set[str]) -> tuple[str, ...]:
    """Return the usual entries, and then the extra marks and the file's commonest words."""
    words = [
        word
        for word in sorted(counts, key=lambda word: (-counts[word], word))
        if word[0] in " '"
        and len(word) <= MAX_WORD_LENGTH
        and word not in characters
        and not _INVENTED_WORD.fullmatch(word.lower())
    ]
    return tuple(dict.fromkeys([*ENTRIES, *EXTRA_MARKS, *words[:MAX_WORDS]]))


def _usable_sentences(text: str, ids: dict[str, int], characters: set[str]) -> Iterator[Sentence]:
    """Encode a story's sentences, and leave out those that are broken or could read as facts."""
    code_of_character: dict[str, int] = {}
    for sentence in _SENTENCE.findall(text):
        tokens = _TOKEN.findall(sentence)
        names = characters.intersection(tokens)
        is_whole = sentence[-1] in ".?!" and tokens[0].startswith(" ")
        is_in_vocabulary = all(token in ids or token in names for token in tokens)
        if not is_whole or not is_in_vocabulary:
            continue
        if names and (_SPOTS_AND_ADJECTIVES.intersection(tokens) or lang.SUBJECTS.search(sentence)):
            continue
        if _ANY_FACT.fullmatch("".join(tokens)[1:]):
            continue
        yield [
            code_of_character.setdefault(token, ~len(code_of_character))
            if token in names
            else ids[token]
            for token in tokens
        ]


@lru_cache(maxsize=4)
def _parse_file(path: Path, file_version: tuple[int, ...]) -> StoryFile:
    """Parse the file. `file_version` is only a key, so that an edited file is parsed again."""
    texts = _read_texts(path)
    counts = Counter[str]()
    for text in texts:
        counts.update(_TOKEN.findall(text))
    characters = _find_characters(texts, counts)
    entries = _extend_vocabulary(counts, characters)
    # Leave out the inner syllables of names, or a stray word could complete a name.
    ids = {entry: token for token, entry in enumerate(entries) if entry[0] in " '.?" + EXTRA_MARKS}

    train_stories = []
    test_stories = []
    for text in texts:
        story = list(_usable_sentences(text, ids, characters))
        if not story:
            continue
        if derive("story", text) % TEST_STORY_ONE_IN == 0:
            test_stories.append(story)
        else:
            train_stories.append(story)
    usable = len(train_stories) + len(test_stories)
    if not usable:
        raise ValueError(
            f"{path} has no usable story: a sentence must end in . ? or !, hold only words and the "
            f"marks {EXTRA_MARKS}, and not read as a fact"
        )
    if not train_stories or not test_stories:
        left_out = "the test sets, which take one in ten" if train_stories else "training"
        raise ValueError(
            f"{path} has {usable:,} usable stories, and none of them goes to {left_out}; add more, "
            f"with a blank line, or a line that holds only {END_OF_TEXT}, between each two"
        )
    # Logging shows this level by default, and users should see how much of their file is left out.
    logging.getLogger(__name__).warning(
        f"synthsets: kept {sum(map(len, train_stories + test_stories)):,} of the "
        f"{sum(len(_SENTENCE.findall(text)) for text in texts):,} sentences in {path.name}, from "
        f"{usable:,} of its {len(texts):,} stories"
    )
    digest = f"{derive(*texts):032x}"
    return StoryFile(entries, digest, _flatten(train_stories), _flatten(test_stories))


def load_story_file(stories: str | dict[str, str] | None) -> StoryFile:
    """Load the stories for a value that `checked_stories` returned."""
    if stories is None:
        return _NO_STORIES
    if isinstance(stories, dict):
        return StoryFile((*ENTRIES, *stories["words"].split("|")), stories["digest"])
    path = Path(stories)
    if not path.is_file():
        raise ValueError(f"stories must be a text file, and there is none at {path}")
    status = path.stat()
    if status.st_size > MAX_FILE_BYTES:
        raise ValueError(
            f"{path} has {status.st_size:,} bytes of stories, past the limit of "
            f"{MAX_FILE_BYTES:,}; save some of its stories as a smaller file"
        )
    return _parse_file(path, (status.st_mtime_ns, status.st_ctime_ns, status.st_size))


def vocabulary(stories: Any = None) -> list[str]:
    """List the text of every token, by its id.

    Args:
        stories: The path that you give as the option `stories`, if any. That file's words follow
            the usual entries.

    Returns:
        The entries, each with any space before it. Id 0 is padding, and id 1 is BOS. Joining a
            row's entries after BOS gives a space and then its `text`.

    Examples:
        >>> from synthsets.cogito_text_world import vocabulary
        >>> entries = vocabulary()
        >>> row = synthsets.view("cogito_text_world", "id-seq256-lookup", "test")[0]
        >>> "".join(entries[token] for token in row["input_ids"][1:]) == " " + row["text"]
        True
    """
    return list(load_story_file(checked_stories(stories)).entries)
