"""Single-token symbols and filler words, from any tokenizer that `transformers` loads."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Self

from synthsets.seeds import derive

# Enough to draw from, and few enough to ship.
WORD_LIMIT = 4096


@dataclass(frozen=True)
class Vocabulary:
    bos: int | None
    symbols: dict[str, int]
    words: dict[str, int]  # each begins a word and is 2 to 16 lower-case letters; in id order

    def __hash__(self) -> int:
        return hash(tuple(self.symbols.values()))

    def to_json(self) -> str:
        return json.dumps(vars(self), separators=(",", ":")) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def draw_words(self, count: int, seed: int) -> dict[str, int]:
        drawn = sorted(self.words, key=lambda word: derive("filler", seed, word))[:count]
        return {word: self.words[word] for word in drawn}


def _spaced_id(tokenizer: Any, text: str) -> int | None:
    ids = tokenizer.encode(" " + text, add_special_tokens=False)
    return int(ids[0]) if len(ids) == 1 and ids[0] != tokenizer.unk_token_id else None


def _words(tokenizer: Any, symbols: dict[str, int]) -> Iterator[tuple[str, int]]:
    for token, token_id in sorted(tokenizer.get_vocab().items(), key=lambda item: item[1]):
        word = tokenizer.convert_tokens_to_string([token]).strip()
        is_symbol = word in symbols or token_id in symbols.values()
        if is_symbol or not re.fullmatch("[a-z]{2,16}", word):
            continue
        if _spaced_id(tokenizer, word) == token_id:
            yield word, token_id


@lru_cache(maxsize=8)
def _read(name: str, symbols: tuple[str, ...], words_needed: int, edited: object) -> Vocabulary:
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # `transformers` and `tokenizers` raise no common type
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"cannot load the tokenizer {name!r}; give a Hub name or a local folder ({cause})"
        ) from error
    bare = tokenizer.get_vocab()
    ids: dict[str, int] = {}
    for symbol in symbols:
        token_id = bare[symbol] if symbol in bare else _spaced_id(tokenizer, symbol)
        if token_id is None or token_id == tokenizer.unk_token_id or token_id in ids.values():
            raise ValueError(
                f"the tokenizer {name!r} has no single token of its own for the symbol {symbol!r}, "
                "bare or after a space"
            )
        ids[symbol] = token_id
    words = dict(islice(_words(tokenizer, ids), WORD_LIMIT))
    if len(words) < words_needed:
        raise ValueError(
            f"the tokenizer {name!r} has {len(words)} single-token words, and the filler needs "
            f"{words_needed}"
        )
    return Vocabulary(tokenizer.bos_token_id, ids, words)


def read_vocabulary(name: str, symbols: tuple[str, ...], words_needed: int) -> Vocabulary:
    """From a Hub name or a local folder. Raises `ValueError` if the tokenizer cannot serve."""
    edited = tuple((file.name, file.stat().st_mtime_ns) for file in sorted(Path(name).glob("*.*")))
    return _read(name, symbols, words_needed, edited)
