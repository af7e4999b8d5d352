"""How the codes of symbols and filler are spelled."""

from functools import lru_cache

from synthsets.cogito_probe_arith.tokens import SYMBOLS
from synthsets.probes.generating.render import Spelling, spell
from synthsets.probes.generating.tokens import FILLER_WORDS
from synthsets.tokenizers.vocabulary import Vocabulary

FIRST_FILLER = len(SYMBOLS)


@lru_cache(maxsize=16)
def filler_of(vocabulary: Vocabulary, seed: int) -> dict[str, int]:
    """The filler's 64 words, with their ids."""
    filler = vocabulary.draw_words(FILLER_WORDS, seed)
    if len(filler) < FILLER_WORDS:
        raise ValueError(f"the tokenizer has {len(filler)} words; the filler needs {FILLER_WORDS}")
    return filler


@lru_cache(maxsize=16)
def spelling_of(vocabulary: Vocabulary, seed: int) -> Spelling:
    """The symbols and the filler, as `render` takes them."""
    symbols = {symbol: vocabulary.symbols[symbol] for symbol in SYMBOLS}
    return spell(vocabulary.bos, symbols, filler_of(vocabulary, seed))
