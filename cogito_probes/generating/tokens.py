"""The `tokenizer` option, and the ids that it gives a probe's symbols and words."""

import json
import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from synthsets.checks import check_path
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER
from synthsets.tokenizers.vocabulary import Vocabulary, read_vocabulary

FILLER_WORDS = 64
FRAME_SYMBOLS = (".", "Q", "A", "END")
# Every probe ranks one list of words, so that they share their filler. These are not in it.
UNCOUNTED = ("eval", "sub", "match")


class Lexicon(NamedTuple):
    """What a probe asks of a tokenizer, besides words to draw from."""

    symbols: tuple[str, ...]  # each must be one token
    named: tuple[str, ...] = ()  # each is used if it is one token

    def read(self, tokenizer: Any) -> Vocabulary:
        return read_vocabulary(tokenizer, self.symbols, FILLER_WORDS, self.named, UNCOUNTED)

    def part_of(self, whole: Vocabulary) -> Vocabulary:
        if missing := [symbol for symbol in self.symbols if symbol not in whole.symbols]:
            raise ValueError(f"the recorded tokenizer lacks the symbol {missing[0]!r}")
        symbols = {symbol: whole.symbols[symbol] for symbol in self.symbols}
        return replace(whole, symbols=symbols, named=whole.named if self.named else {})

    def vocabulary(self, tokenizer: str | Mapping[str, Any]) -> Vocabulary:
        """For an option that `checked` has returned."""
        if isinstance(tokenizer, Mapping):
            return self.part_of(Vocabulary.from_record(tokenizer))
        return _shipped(self) if tokenizer == DEFAULT_TOKENIZER else self.read(tokenizer)

    def checked(self, tokenizer: Any) -> str | dict[str, Any]:
        """The option as JSON, which any process can use: an object is read here and now."""
        if isinstance(tokenizer, Mapping):
            self.vocabulary(tokenizer)
            return dict(tokenizer)
        if hasattr(tokenizer, "apply_chat_template"):
            return self.read(tokenizer).to_record()
        allowed = "a Hub name or a local folder"
        if not isinstance(tokenizer, str | os.PathLike):
            raise ValueError(
                f"tokenizer must be {allowed}, not {tokenizer!r:.80}; "
                "a tokenizer object from `transformers` serves too"
            )
        return check_path("tokenizer", tokenizer, allowed)


@cache
def _shipped(lexicon: Lexicon) -> Vocabulary:
    table = (
        files("synthsets.probes.generating").joinpath("smollm3.json").read_text(encoding="utf-8")
    )
    return lexicon.part_of(Vocabulary.from_record(json.loads(table)))


def abridged(vocabulary: Vocabulary, used: Collection[str]) -> dict[str, Any]:
    """A record of only these words. They are the first that one seed draws, so it draws alike."""
    words = {word: token for word, token in vocabulary.words.items() if word in used}
    return replace(vocabulary, words=words).to_record()
