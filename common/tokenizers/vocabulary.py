"""Single-token symbols and words, from any tokenizer that `transformers` loads."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Self

from synthsets._core.properties import cached_property
from synthsets.checks import check_integer
from synthsets.seeds import derive
from synthsets.tokenizers.loading import load_tokenizer

# This many words are enough to draw from, and few enough to ship with the package.
MAX_WORDS = 4096
MAX_SIZE = 2**24
TABLES = ("symbols", "words", "named")


@dataclass(frozen=True)
class Vocabulary:
    """The part of a tokenizer that a corpus uses. Each table maps a text to its one token id."""

    bos: int | None
    symbols: dict[str, int]  # the corpus's own notation
    words: dict[str, int]  # 2 to 16 lower-case letters that start a word, in order of id
    named: dict[str, int] = field(default_factory=dict)  # words that the corpus asked for, in order
    size: int = MAX_SIZE  # every id of the tokenizer is below this

    def __hash__(self) -> int:
        return hash(tuple(self.symbols.values()))

    def to_json(self) -> str:
        """Serialise everything that affects rows, which leaves out `size`."""
        tables = {name: getattr(self, name) for name in TABLES if getattr(self, name)}
        return json.dumps({"bos": self.bos} | tables, separators=(",", ":")) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))

    @cached_property
    def digest(self) -> int:
        return derive(self.to_json())

    def to_record(self) -> dict[str, Any]:
        """Serialise for a manifest. Each table is one string, so that indented JSON stays short."""
        return {"bos": self.bos, "size": self.size} | {
            name: " ".join(f"{word} {token}" for word, token in getattr(self, name).items())
            for name in TABLES
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Read the result of `to_record`, and raise `ValueError` if it is malformed."""
        size = check_integer("a recorded tokenizer's size", record.get("size"), 1, MAX_SIZE)

        def check_token(value: Any) -> int:
            return check_integer("a recorded token", value, 0, size - 1)

        def parse_table(name: str) -> dict[str, int]:
            if not re.fullmatch(r"([!-~]+ [0-9]+( |$))*", str(record.get(name))):
                raise ValueError(f"a recorded tokenizer's {name} must be words, each with its id")
            parts = record[name].split()
            pairs = zip(parts[::2], parts[1::2], strict=True)
            return {word: check_token(int(token)) for word, token in pairs}

        bos = None if record.get("bos") is None else check_token(record["bos"])
        return cls(bos, parse_table("symbols"), parse_table("words"), parse_table("named"), size)

    def draw_words(self, count: int, seed: int) -> dict[str, int]:
        """Return `count` random words with their ids. A larger count only appends to them."""
        drawn = sorted(self.words, key=lambda word: derive("filler", seed, word))[:count]
        return {word: self.words[word] for word in drawn}


def _id_after_space(tokenizer: Any, token_ids: Mapping[str, int], text: str) -> int | None:
    """Return the id of `text` when it follows a space, or None unless that is one known token."""
    ids = tokenizer.encode(" " + text, add_special_tokens=False)
    if len(ids) > 1 and "▁" + text in token_ids:
        # Tokenizers like Llama 2's put a space mark before all text. `transformers` 4 keeps our
        # space as a second one, so try again without it.
        ids = tokenizer.encode(text, add_special_tokens=False)
        return int(ids[0]) if ids == [token_ids["▁" + text]] else None
    return int(ids[0]) if len(ids) == 1 and ids[0] != tokenizer.unk_token_id else None


def _single_token_words(
    tokenizer: Any,
    token_ids: Mapping[str, int],
    symbols: Mapping[str, int],
    excluded: Collection[str],
) -> Iterator[tuple[str, int]]:
    # A tokenizer that ignores case gives a symbol such as END the same id as a word.
    taken_ids = {token_id for symbol, token_id in symbols.items() if not symbol.islower()}
    for token, token_id in sorted(token_ids.items(), key=lambda item: item[1]):
        word = tokenizer.convert_tokens_to_string([token]).strip()
        if word in excluded or token_id in taken_ids or not re.fullmatch("[a-z]{2,16}", word):
            continue
        if _id_after_space(tokenizer, token_ids, word) == token_id:
            yield word, token_id


@lru_cache(maxsize=16)
def _read_cached(
    source: Any,
    symbols: tuple[str, ...],
    words_needed: int,
    named: tuple[str, ...],
    excluded: tuple[str, ...],
    revision: object,  # this is only a part of the cache key
) -> Vocabulary:
    tokenizer = load_tokenizer(source)
    name = source if isinstance(source, str) else source.name_or_path or type(source).__name__
    token_ids = tokenizer.get_vocab()
    symbol_ids: dict[str, int] = {}
    for symbol in symbols:
        token_id = token_ids.get(symbol)
        if token_id is None:
            token_id = _id_after_space(tokenizer, token_ids, symbol)
        if token_id in (None, tokenizer.unk_token_id, *symbol_ids.values()):
            raise ValueError(
                f"the tokenizer {name!r} has no single token of its own for the symbol {symbol!r}, "
                "alone or after a space"
            )
        symbol_ids[symbol] = token_id
    words = dict(islice(_single_token_words(tokenizer, token_ids, symbol_ids, excluded), MAX_WORDS))
    if len(words) < words_needed:
        raise ValueError(
            f"the tokenizer {name!r} has {len(words)} single-token words, and the filler needs "
            f"{words_needed}"
        )
    named_ids = {}
    for word in named:
        token_id = _id_after_space(tokenizer, token_ids, word)
        if token_id is not None:
            named_ids[word] = token_id
    size = max(token_ids.values()) + 1
    return Vocabulary(tokenizer.bos_token_id, symbol_ids, words, named_ids, size)


def read_vocabulary(
    source: Any,
    symbols: tuple[str, ...],
    words_needed: int,
    named: tuple[str, ...] = (),
    excluded: tuple[str, ...] | None = None,
) -> Vocabulary:
    """Read the vocabulary of a Hub name, a local folder or a tokenizer object.

    Raise `ValueError` unless each symbol has a token of its own and there are `words_needed` words.
    The result keeps those of `named` that are one token after a space. Its `words` leave out
    `excluded`, which defaults to the symbols.
    """
    # Read again if the folder's files have changed, or if the object has gained tokens.
    revision: object
    if isinstance(source, str):
        files = sorted(Path(source).glob("*.*"))
        revision = tuple((file.name, file.stat().st_mtime_ns) for file in files)
    else:
        revision = len(source), source.bos_token_id
    if excluded is None:
        excluded = symbols
    return _read_cached(source, symbols, words_needed, named, excluded, revision)
