"""The pools of words that facts are made of: names, colours, places and the like.

The pools are consecutive slices of one word list. That list starts with the named words below, and
goes on with words of the tokenizer, in an order that the seed decides. A word is only a label, so
"cat" can be a colour.
"""

from functools import lru_cache
from itertools import combinations, islice
from typing import NamedTuple, TypeAlias

import numpy as np

from synthsets._core.templates import Texts
from synthsets.arrays import Array
from synthsets.probes.generating.render import CODE_DTYPE, TokenTable, make_token_table
from synthsets.probes.generating.tokens import FILLER_WORDS, SHARED_SYMBOLS, Lexicon
from synthsets.tokenizers.vocabulary import Vocabulary

_NAMED_TEXT = """
red blue green black white yellow purple brown pink gold silver orange coral amber ivory olive cat
dog wolf bear lion bird fish deer horse mouse frog hawk seal crab moth swan rome oslo paris cairo
delhi tokyo lima bern miami seoul riga minsk accra doha bali fiji miner baker pilot nurse judge
guard scout clerk actor poet chef guide agent rider mason smith coin lamp book ring map cup hat
stone rope box door gate bell flag mask luna moss iris jade opal ruby pearl onyx nova vega mira lyra
rory nina omar lars wind rain snow mist fire water earth light moved closed waited changed opened
passed turned stayed someone nobody people something nothing always never maybe
"""
# These are never drawn as words. Most are symbols of one probe or another.
_RESERVED = "key val end who hop fact friend color place job is in the dropped found gave near to"
NAMED = tuple(_NAMED_TEXT.split())
NEVER_DRAWN = frozenset((*NAMED, *_RESERVED.split()))
# The pools are cut from the word list in this order.
BASE_POOL_SIZES = {
    "colours": 32,
    "places": 32,
    "jobs": 32,
    "names": 64,
    "objects": 48,
    "values": 32,
    "keys": 256,
}
# A strict pool can outgrow its base size, and then takes the words that follow all the base pools.
# Names and places grow in the same row, so they take alternate words: this gives each an offset
# and a step. One pool's words then do not depend on how far the other has grown.
INTERLEAVED_POOLS = {"names": (0, 2), "places": (1, 2)}

# Pairs of a kind of word and the size of its pool. Unlike a dict, they can be a cache's key.
PoolSizes: TypeAlias = tuple[tuple[str, int], ...]


def lexicon_of(*symbols: str) -> Lexicon:
    """Declare the fixed tokens that a probe's facts and queries use.

    Args:
        *symbols: The probe's own symbols. Each must be one token in the tokenizer.

    Returns:
        The value for a config's `LEXICON`. It also holds the symbols that every probe uses.

    Examples:
        >>> from synthsets.probes.writing import lexicon_of
        >>> lexicon_of("in", "place").symbols
        ('.', 'Q', 'A', 'END', 'in', 'place')
    """
    return Lexicon((*SHARED_SYMBOLS, *symbols), NAMED)


class Words(NamedTuple):
    """The words of one config and seed. Their codes are in alphabetical order, for sorting."""

    token_table: TokenTable
    meta_texts: Texts  # the symbols and words, then the tasks, then the numbers from 0
    codes: dict[str, int]  # the position of each of those texts
    pools: dict[str, Array]  # the codes of each kind of word
    drawn: list[str]  # the filler, and every drawn word after it up to the last that a pool takes


def _pool_positions(sizes: PoolSizes) -> dict[str, list[int]]:
    """Return the positions of each pool's words in the word list."""
    wanted_sizes = dict(sizes)
    first_extra = sum(BASE_POOL_SIZES.values())
    positions = {}
    start = 0
    for kind, base_size in BASE_POOL_SIZES.items():
        offset, step = INTERLEAVED_POOLS.get(kind, (0, 1))
        extra_words = wanted_sizes.get(kind, 0) - base_size
        extra = [first_extra + offset + step * index for index in range(extra_words)]
        positions[kind] = [*range(start, start + base_size), *extra]
        start += base_size
    for (kind, words), (other_kind, other_words) in combinations(positions.items(), 2):
        if not set(words).isdisjoint(other_words):
            raise ValueError(
                f"the pools {kind} and {other_kind} would share words, because only names and "
                f"places can grow together; in `shape`, keep {kind} to {BASE_POOL_SIZES[kind]} "
                f"words or {other_kind} to {BASE_POOL_SIZES[other_kind]}"
            )
    return positions


def count_words_needed(sizes: PoolSizes) -> int:
    """Count the different words that the filler and pools of these sizes need."""
    last_position = max(max(positions) for positions in _pool_positions(sizes).values())
    return FILLER_WORDS + last_position + 1


@lru_cache(maxsize=32)
def choose_words(
    vocabulary: Vocabulary, seed: int, sizes: PoolSizes, tasks: tuple[str, ...]
) -> Words:
    """Choose the filler, and pools of at least these sizes. Raise `ValueError` if words run out."""
    needed = count_words_needed(sizes)
    shuffled = vocabulary.draw_words(len(vocabulary.words), seed)
    usable = (word for word in shuffled if word not in NEVER_DRAWN)
    drawn = list(islice(usable, needed - len(vocabulary.named)))
    available = len(drawn) + len(vocabulary.named)
    if available < needed:
        raise ValueError(
            f"the tokenizer has {available:,} usable single-token words, "
            f"and this config needs {needed:,}"
        )

    word_list = [*vocabulary.named, *drawn[FILLER_WORDS:]]
    texts = sorted([*vocabulary.symbols, *word_list])
    ids = shuffled | vocabulary.named | vocabulary.symbols
    filler = {word: ids[word] for word in drawn[:FILLER_WORDS]}
    token_table = make_token_table(vocabulary.bos, {text: ids[text] for text in texts}, filler)

    largest_pool = max(size for _, size in sizes)
    meta_texts = [*texts, *tasks, *map(str, range(largest_pool))]
    codes = {text: code for code, text in enumerate(meta_texts)}
    positions = _pool_positions(sizes)
    pools = {
        kind: np.array([codes[word_list[position]] for position in positions[kind]], CODE_DTYPE)
        for kind, _ in sizes
    }
    return Words(token_table, Texts.of(meta_texts), codes, pools, drawn)
