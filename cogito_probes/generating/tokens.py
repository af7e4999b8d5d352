"""The `tokenizer` option, and the ids that it gives a probe's symbols and words.

A symbol is a token with a fixed meaning, such as "Q" or "color". A word is only a label, which a
fact or the filler uses.
"""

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
SHARED_SYMBOLS = (".", "Q", "A", "END")
# Every probe shuffles the same list of words, so that the probes share their filler. Arith uses
# these words as symbols, so the list leaves them out for every probe.
EXCLUDED_WORDS = ("eval", "sub", "match")


class Lexicon(NamedTuple):
    """The tokens that a probe needs from a tokenizer, besides words to draw from."""

    symbols: tuple[str, ...]  # each must be one token
    named: tuple[str, ...] = ()  # words that are asked for by name, and used if they are one token

    def read(self, tokenizer: Any) -> Vocabulary:
        """Find the tokens in a real tokenizer: an object, a Hub name or a folder."""
        return read_vocabulary(tokenizer, self.symbols, FILLER_WORDS, self.named, EXCLUDED_WORDS)

    def from_record(self, record: Mapping[str, Any]) -> Vocabulary:
        """Take the tokens from a recorded vocabulary, which may also hold other probes' tokens."""
        recorded = Vocabulary.from_record(record)
        for symbol in self.symbols:
            if symbol not in recorded.symbols:
                raise ValueError(f"the recorded tokenizer lacks the symbol {symbol!r}")
        symbols = {symbol: recorded.symbols[symbol] for symbol in self.symbols}
        return replace(recorded, symbols=symbols, named=recorded.named if self.named else {})

    def vocabulary(self, tokenizer: str | Mapping[str, Any]) -> Vocabulary:
        """Return the vocabulary for a value that `check_option` returned."""
        if isinstance(tokenizer, Mapping):
            return self.from_record(tokenizer)
        if tokenizer == DEFAULT_TOKENIZER:
            return _default_vocabulary(self)
        return self.read(tokenizer)

    def check_option(self, tokenizer: Any) -> str | dict[str, Any]:
        """Return the `tokenizer` option as a JSON value, which any process can use.

        A tokenizer object is read at once, and is replaced by a record of its ids.
        """
        if isinstance(tokenizer, Mapping):
            self.from_record(tokenizer)  # refuses a bad record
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
def _default_vocabulary(lexicon: Lexicon) -> Vocabulary:
    """Read the default tokenizer's ids from the table that ships with the package."""
    path = files("synthsets.probes.generating").joinpath("smollm3.json")
    return lexicon.from_record(json.loads(path.read_text(encoding="utf-8")))


def record_of_words(vocabulary: Vocabulary, used: Collection[str]) -> dict[str, Any]:
    """Return a record of the vocabulary that keeps only the used words.

    They are the first words that one seed draws, so that seed draws the same from the record.
    """
    words = {word: token for word, token in vocabulary.words.items() if word in used}
    return replace(vocabulary, words=words).to_record()
