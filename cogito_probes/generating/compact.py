"""The option `vocabulary="compact"`: only the default seed's words, renumbered with small ids."""

from collections.abc import Iterable
from functools import cache
from itertools import count, islice

from synthsets.probes.generating.tokens import FILLER_WORDS, SHARED_SYMBOLS
from synthsets.probes.generating.words import NEVER_DRAWN
from synthsets.tokenizers.vocabulary import Vocabulary

# With the padding id and any probe's symbols, this many words stay within 1,024 ids. They are
# enough for every listed length up to 32,768 tokens.
COMPACT_WORDS = 1008


@cache
def compact_vocabulary(full: Vocabulary, seed: int) -> Vocabulary:
    """Return the words that the seed draws first, and the symbols, with ids from 1 up.

    Id 0 is for padding. The probe's own symbols come last, so that probes agree on the other ids.
    """
    shuffled = full.draw_words(len(full.words), seed)
    if full.named:
        usable = (word for word in shuffled if word not in NEVER_DRAWN)
        drawn = list(islice(usable, COMPACT_WORDS - len(full.named)))
    else:  # the probe's facts hold no words, so it needs only filler
        drawn = list(shuffled)[:FILLER_WORDS]

    unused_ids = count(1)

    def assign_ids(texts: Iterable[str]) -> dict[str, int]:
        return {text: next(unused_ids) for text in texts}

    symbol_ids = assign_ids(SHARED_SYMBOLS)
    words = assign_ids(drawn)
    named = assign_ids(full.named)
    symbol_ids |= assign_ids(symbol for symbol in full.symbols if symbol not in SHARED_SYMBOLS)
    # The symbols keep their order, which is part of the vocabulary's digest.
    symbols = {symbol: symbol_ids[symbol] for symbol in full.symbols}
    return Vocabulary(bos=None, symbols=symbols, words=words, named=named, size=next(unused_ids))
