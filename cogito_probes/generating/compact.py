"""`vocabulary="compact"`: the default seed's words alone, under small ids of their own."""

from functools import cache
from itertools import count, islice

from synthsets.probes.generating.tokens import FILLER_WORDS, FRAME_SYMBOLS
from synthsets.probes.generating.words import NEVER_DRAWN
from synthsets.tokenizers.vocabulary import Vocabulary

# With padding and any probe's symbols, that stays within 1,024 ids. It serves every listed rung
# up to 32,768 tokens.
COMPACT_WORDS = 1008


@cache
def compacted(whole: Vocabulary, seed: int) -> Vocabulary:
    """0 is padding. The frame's symbols and the words come next, so that probes share their ids."""
    ranked = whole.draw_words(len(whole.words), seed)
    if whole.named:
        usable = (word for word in ranked if word not in NEVER_DRAWN)
        drawn = list(islice(usable, COMPACT_WORDS - len(whole.named)))
    else:
        drawn = list(ranked)[:FILLER_WORDS]
    ids = count(1)
    own = [symbol for symbol in whole.symbols if symbol not in FRAME_SYMBOLS]
    frame, words, named, others = (
        {text: next(ids) for text in texts} for texts in (FRAME_SYMBOLS, drawn, whole.named, own)
    )
    symbols = {symbol: (frame | others)[symbol] for symbol in whole.symbols}
    return Vocabulary(None, symbols, words, named, next(ids))
