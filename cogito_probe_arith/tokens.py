"""The symbols of a row, and their ids in a tokenizer."""

from typing import Any

from synthsets.probes.generating.tokens import FILLER_WORDS, FRAME_SYMBOLS, Lexicon
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER
from synthsets.tokenizers.vocabulary import Vocabulary

__all__ = ["DEFAULT_TOKENIZER", "FILLER_WORDS", "LEXICON", "SYMBOLS", "vocabulary_of"]

SYMBOLS = (*"0123456789+-*()[]{}", *FRAME_SYMBOLS, "eval", "sub", "match")
LEXICON = Lexicon(SYMBOLS)


def vocabulary_of(tokenizer: Any) -> Vocabulary:
    """The ids of the symbols, and the single-token words, in a tokenizer."""
    return LEXICON.vocabulary(LEXICON.checked(tokenizer))
