"""The symbols of a row, and their ids in a tokenizer."""

from typing import Any

from synthsets.probes.tokens import DEFAULT_TOKENIZER, FILLER_WORDS, FRAME_SYMBOLS, Lexicon
from synthsets.vocabulary import Vocabulary

__all__ = ["DEFAULT_TOKENIZER", "FILLER_WORDS", "LEXICON", "SYMBOLS", "vocabulary_of"]

SYMBOLS = (*"0123456789+-*()[]{}", *FRAME_SYMBOLS, "eval", "sub", "match")
LEXICON = Lexicon(SYMBOLS)


def vocabulary_of(tokenizer: Any) -> Vocabulary:
    return LEXICON.vocabulary(LEXICON.checked(tokenizer))
