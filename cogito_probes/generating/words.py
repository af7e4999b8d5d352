"""The pools of words that facts are made of: names, colours, places and the like."""

from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from synthsets._core.templates import Texts
from synthsets.arrays import Array
from synthsets.probes.generating.render import CODE, Spelling, spell
from synthsets.probes.generating.tokens import FILLER_WORDS, FRAME_SYMBOLS, Lexicon
from synthsets.tokenizers.vocabulary import Vocabulary

_NAMED = """
red blue green black white yellow purple brown pink gold silver orange coral amber ivory olive cat
dog wolf bear lion bird fish deer horse mouse frog hawk seal crab moth swan rome oslo paris cairo
delhi tokyo lima bern miami seoul riga minsk accra doha bali fiji miner baker pilot nurse judge
guard scout clerk actor poet chef guide agent rider mason smith coin lamp book ring map cup hat
stone rope box door gate bell flag mask luna moss iris jade opal ruby pearl onyx nova vega mira lyra
rory nina omar lars wind rain snow mist fire water earth light moved closed waited changed opened
passed turned stayed someone nobody people something nothing always never maybe
"""
_STRUCK = "key val end who hop fact friend color place job is in the dropped found gave near to"
NAMED = tuple(_NAMED.split())
NEVER_DRAWN = frozenset((*NAMED, *_STRUCK.split()))
# Cut in this order, from the named words and then the drawn words that follow the filler.
POOL_SIZES = {
    "colours": 32,
    "places": 32,
    "jobs": 32,
    "names": 64,
    "objects": 48,
    "values": 32,
    "keys": 256,
}
# A strict pool runs on into the words after those. Two that grow in one row take turns, so that a
# pool's words do not depend on how far the other has grown.
TURNS = {"names": (0, 2), "places": (1, 2)}


def lexicon_of(*symbols: str) -> Lexicon:
    """The frame's symbols and these, each of which must be one token."""
    return Lexicon((*FRAME_SYMBOLS, *symbols), NAMED)


class Words(NamedTuple):
    """The words of one config and seed. Codes are in alphabetical order, so they sort as words."""

    spelling: Spelling
    texts: Texts  # the same codes, then the tasks and the numbers from 0, for `meta`
    codes: dict[str, int]
    pools: dict[str, Array]  # of codes
    drawn: list[str]  # the filler, and every word after it up to the last that a pool takes


def _places(sizes: dict[str, int]) -> dict[str, list[int]]:
    """Where each pool's words stand in the list that the pools are cut from."""
    places, start, spare = {}, 0, sum(POOL_SIZES.values())
    for kind, size in POOL_SIZES.items():
        first, step = TURNS.get(kind, (0, 1))
        more = range(spare + first, spare + first + step * (sizes.get(kind, 0) - size), step)
        places[kind] = [*range(start, start + size), *more]
        start += size
    return places


def words_needed(sizes: tuple[tuple[str, int], ...]) -> int:
    return FILLER_WORDS + max(map(max, _places(dict(sizes)).values())) + 1


@lru_cache(maxsize=32)
def words_of(
    vocabulary: Vocabulary, seed: int, sizes: tuple[tuple[str, int], ...], tasks: tuple[str, ...]
) -> Words:
    """With pools of at least these sizes. Raises `ValueError` if there are too few words."""
    places, needed = _places(dict(sizes)), words_needed(sizes)
    ranked = vocabulary.draw_words(len(vocabulary.words), seed)
    usable = (word for word in ranked if word not in NEVER_DRAWN)
    drawn = list(islice(usable, needed - len(vocabulary.named)))
    if len(drawn) + len(vocabulary.named) < needed:
        raise ValueError(
            f"the tokenizer has {len(drawn) + len(vocabulary.named):,} usable single-token words, "
            f"and this config needs {needed:,}"
        )
    listed = [*vocabulary.named, *drawn[FILLER_WORDS:]]
    ids = ranked | vocabulary.named | vocabulary.symbols
    texts = sorted([*vocabulary.symbols, *listed])
    in_meta = [*texts, *tasks, *map(str, range(max(dict(sizes).values())))]
    codes = {text: code for code, text in enumerate(in_meta)}
    filler = {word: ids[word] for word in drawn[:FILLER_WORDS]}
    return Words(
        spell(vocabulary.bos, {text: ids[text] for text in texts}, filler),
        Texts.of(in_meta),
        codes,
        {kind: np.array([codes[listed[at]] for at in places[kind]], CODE) for kind, _ in sizes},
        drawn,
    )
