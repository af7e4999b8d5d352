"""Single-token symbols and words, from any tokenizer that `transformers` loads."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Self

from synthsets.checks import check_integer
from synthsets.seeds import derive
from synthsets.tokenizers.loading import load_tokenizer

# Enough to draw from, and few enough to ship.
WORD_LIMIT = 4096
MAX_SIZE = 2**24
TABLES = ("symbols", "words", "named")


@dataclass(frozen=True)
class Vocabulary:
    bos: int | None
    symbols: dict[str, int]
    words: dict[str, int]  # each begins a word and is 2 to 16 lower-case letters; in id order
    named: dict[str, int] = field(default_factory=dict)  # asked for by name, in that order
    size: int = MAX_SIZE  # every id of the tokenizer is below it

    def __hash__(self) -> int:
        return hash(tuple(self.symbols.values()))

    def to_json(self) -> str:
        """All that decides rows."""
        tables = {name: getattr(self, name) for name in TABLES if getattr(self, name)}
        return json.dumps({"bos": self.bos} | tables, separators=(",", ":")) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))

    @cached_property
    def digest(self) -> int:
        return derive(self.to_json())

    def to_record(self) -> dict[str, Any]:
        """As JSON that stays five lines long when it is indented."""
        return {"bos": self.bos, "size": self.size} | {
            name: " ".join(f"{word} {token}" for word, token in getattr(self, name).items())
            for name in TABLES
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        size = check_integer("a recorded tokenizer's size", record.get("size"), 1, MAX_SIZE)

        def token(value: Any) -> int:
            return check_integer("a recorded token", value, 0, size - 1)

        def table(name: str) -> dict[str, int]:
            if not re.fullmatch(r"([!-~]+ [0-9]+( |$))*", str(record.get(name))):
                raise ValueError(f"a recorded tokenizer's {name} must be words, each with its id")
            parts = record[name].split()
            return {word: token(int(at)) for word, at in zip(parts[::2], parts[1::2], strict=True)}

        bos = None if record.get("bos") is None else token(record["bos"])
        return cls(bos, table("symbols"), table("words"), table("named"), size)

    def draw_words(self, count: int, seed: int) -> dict[str, int]:
        drawn = sorted(self.words, key=lambda word: derive("filler", seed, word))[:count]
        return {word: self.words[word] for word in drawn}


def _spaced_id(tokenizer: Any, bare: Mapping[str, int], text: str) -> int | None:
    ids = tokenizer.encode(" " + text, add_special_tokens=False)
    if len(ids) > 1 and "▁" + text in bare:
        # Llama 2's layout puts a mark before all text, and `transformers` 4 adds ours to it.
        ids = tokenizer.encode(text, add_special_tokens=False)
        return int(ids[0]) if ids == [bare["▁" + text]] else None
    return int(ids[0]) if len(ids) == 1 and ids[0] != tokenizer.unk_token_id else None


def _words(
    tokenizer: Any, bare: Mapping[str, int], symbols: Mapping[str, int], uncounted: Collection[str]
) -> Iterator[tuple[str, int]]:
    # A tokenizer that ignores case gives END the id of a word.
    taken = {token for symbol, token in symbols.items() if not symbol.islower()}
    for token, token_id in sorted(bare.items(), key=lambda item: item[1]):
        word = tokenizer.convert_tokens_to_string([token]).strip()
        if word in uncounted or token_id in taken or not re.fullmatch("[a-z]{2,16}", word):
            continue
        if _spaced_id(tokenizer, bare, word) == token_id:
            yield word, token_id


@lru_cache(maxsize=16)
def _read(
    source: Any,
    symbols: tuple[str, ...],
    words_needed: int,
    named: tuple[str, ...],
    uncounted: tuple[str, ...],
    edited: object,
) -> Vocabulary:
    tokenizer = load_tokenizer(source)
    name = source if isinstance(source, str) else source.name_or_path or type(source).__name__
    bare = tokenizer.get_vocab()
    ids: dict[str, int] = {}
    for symbol in symbols:
        token_id = bare[symbol] if symbol in bare else _spaced_id(tokenizer, bare, symbol)
        if token_id is None or token_id == tokenizer.unk_token_id or token_id in ids.values():
            raise ValueError(
                f"the tokenizer {name!r} has no single token of its own for the symbol {symbol!r}, "
                "bare or after a space"
            )
        ids[symbol] = token_id
    words = dict(islice(_words(tokenizer, bare, ids, uncounted), WORD_LIMIT))
    if len(words) < words_needed:
        raise ValueError(
            f"the tokenizer {name!r} has {len(words)} single-token words, and the filler needs "
            f"{words_needed}"
        )
    found = {word: _spaced_id(tokenizer, bare, word) for word in named}
    kept = {word: token for word, token in found.items() if token is not None}
    return Vocabulary(tokenizer.bos_token_id, ids, words, kept, max(bare.values()) + 1)


def read_vocabulary(
    name: Any,
    symbols: tuple[str, ...],
    words_needed: int,
    named: tuple[str, ...] = (),
    uncounted: tuple[str, ...] | None = None,
) -> Vocabulary:
    """From a Hub name, a local folder or a tokenizer. Raises `ValueError` if it cannot serve.

    Of `named`, those that are one token after a space are kept. `words` leaves out `uncounted`,
    which by default are the symbols.
    """
    edited: object
    if isinstance(name, str):
        edited = tuple((f.name, f.stat().st_mtime_ns) for f in sorted(Path(name).glob("*.*")))
    else:
        edited = len(name), name.bos_token_id
    skipped = symbols if uncounted is None else uncounted
    return _read(name, symbols, words_needed, named, skipped, edited)
