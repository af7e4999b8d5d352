"""The symbols of a row, and their ids in a tokenizer."""

from typing import Any

from synthsets.probes.generating.tokens import FRAME_SYMBOLS, Lexicon
from synthsets.tokenizers.vocabulary import Vocabulary

SYMBOLS = (*"0123456789+-*()[]{}", *FRAME_SYMBOLS, "eval", "sub", "match")
LEXICON = Lexicon(SYMBOLS)


def vocabulary_of(tokenizer: Any) -> Vocabulary:
    """The ids of the symbols, and the single-token words, in a tokenizer."""
    return LEXICON.vocabulary(LEXICON.checked(tokenizer))
