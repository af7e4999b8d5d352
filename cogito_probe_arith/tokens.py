"""The symbols and the filler words of a row, and their ids in a tokenizer."""

from functools import lru_cache

from synthsets.probes.generating.render import TokenTable, make_token_table
from synthsets.probes.generating.tokens import FILLER_WORDS, SHARED_SYMBOLS, Lexicon
from synthsets.tokenizers.vocabulary import Vocabulary

# A symbol's code is its position here, so a digit is its own code. The filler's codes come next.
SYMBOLS = (*"0123456789+-*()[]{}", *SHARED_SYMBOLS, "eval", "sub", "match")
FIRST_FILLER_CODE = len(SYMBOLS)
LEXICON = Lexicon(SYMBOLS)


@lru_cache(maxsize=16)
def filler_of(vocabulary: Vocabulary, seed: int) -> dict[str, int]:
    """Return the filler's 64 words, with their ids."""
    filler = vocabulary.draw_words(FILLER_WORDS, seed)
    if len(filler) < FILLER_WORDS:
        raise ValueError(f"the tokenizer has {len(filler)} words; the filler needs {FILLER_WORDS}")
    return filler


@lru_cache(maxsize=16)
def token_table_of(vocabulary: Vocabulary, seed: int) -> TokenTable:
    symbols = {symbol: vocabulary.symbols[symbol] for symbol in SYMBOLS}
    return make_token_table(vocabulary.bos, symbols, filler_of(vocabulary, seed))
