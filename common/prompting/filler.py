"""Filler for long prompts: simple English sentences that state no fact of any corpus.

A sentence says who, how, did what, and when. No word here is a number, or a name, place, colour,
object, animal or job that a probe uses. The phrases and their order decide the prompts' text, so
any edit to them needs a new version of the prompts.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.seeds import random_integers


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in text.split(","))


NAMED_SUBJECTS = _phrases("""
    Agnes, Boris, Cedric, Doris, Elmer, Flora, Gideon, Hilda, Ingrid, Jasper, Klaus, Lionel, Mabel,
    Nigel, Otto, Petra, Quentin, Rufus, Stella, Tobias, Ursula, Vera, Winston, Yvonne
""")
UNNAMED_SUBJECTS = _phrases("""
    The neighbors, The children, A visitor, The guests, A stranger, Everyone, Somebody, The crowd,
    A passenger, The students, A customer, The family, A cousin, The twins, An uncle, An aunt,
    The villagers, A volunteer, The audience, A relative, The grandparents, A newcomer, The workers,
    A shopper
""")
ADVERBS = _phrases("""
    quietly, happily, calmly, gladly, eagerly, politely, briefly, often, sometimes, usually,
    cheerfully, patiently, simply, finally, suddenly, gently, proudly, shyly, rarely, still
""")
ACTIONS = _phrases("""
    talked about the weather, listened to music, went for a walk, took a nap, hummed a tune,
    told a joke, read the news, washed the dishes, swept the floor, opened the windows,
    watered the plants, made some tea, baked bread, ate some soup, drank some water,
    admired the view, wrote a letter, sang a song, played a game, looked at the clouds,
    waited for the bus, climbed the stairs, tidied the kitchen, folded the laundry,
    raked the leaves, planted seeds, picked flowers, painted the fence, mended the gate,
    fetched firewood, lit the stove, peeled potatoes, sliced onions, stirred the porridge,
    shared a meal, bought groceries, paid the bills, checked the mail, sorted old papers,
    solved a puzzle, drew a picture, practiced a speech, recited a poem, learned a dance,
    thought about the future, remembered a dream, discussed the harvest, argued about politics,
    complained about the noise, laughed at a story, waved goodbye, asked for advice,
    offered to help, rested in the shade, sat by the fire, stood in the doorway,
    strolled along the river, wandered through the market, crossed the bridge, gazed at the stars,
    stretched and yawned, smiled and nodded, did some exercise, took a deep breath
""")
TIMES = _phrases("""
    in the morning, in the afternoon, in the evening, at noon, at night, at dawn, at sunset,
    before breakfast, after breakfast, before lunch, after lunch, before dinner, after dinner,
    before bedtime, after work, on Monday, on Tuesday, on Wednesday, on Thursday, on Friday,
    on Saturday, on Sunday, last week, last month, last year, that spring, that summer,
    that autumn, that winter, during the storm, during the holidays, when the rain stopped,
    while the wind blew, as the sun rose, over the weekend, later that day
""")
# A sentence takes one phrase from each slot. Half of the sentences name someone, and half have an
# adverb. Each phrase includes the space before it.
SLOTS = (
    tuple(f" {subject}" for subject in (*NAMED_SUBJECTS, *UNNAMED_SUBJECTS)),
    tuple(f" {adverb}" for adverb in ADVERBS) + ("",) * len(ADVERBS),
    tuple(f" {action}" for action in ACTIONS),
    tuple(f" {time}." for time in TIMES),
)
PHRASES = np.array([phrase for slot in SLOTS for phrase in slot], object)
_SLOT_SIZES = np.array([len(slot) for slot in SLOTS])
_SLOT_STARTS = _SLOT_SIZES.cumsum() - _SLOT_SIZES  # in `PHRASES`
# In any tokenizer, the average sentence takes at least this many tokens.
MIN_SENTENCE_TOKENS = 7


class Filler(NamedTuple):
    """A sequence of sentences, each of which starts with a space."""

    phrases: Array  # strings, of the shape (sentences, slots)
    ends: Array  # the number of tokens up to the end of each sentence

    @classmethod
    def of(cls, sentences: Sequence[str], count: Callable[[str], int], tokens: int) -> "Filler":
        """Take the first sentences that fit in `tokens`, as `count` measures them."""
        ends = list(takewhile(lambda end: end <= tokens, accumulate(map(count, sentences))))
        return cls(np.array(sentences[: len(ends)], object)[:, None], np.array(ends))

    def within(self, tokens: float) -> "Filler":
        """Keep the first sentences that fit in `tokens`."""
        count = self.ends.searchsorted(tokens, "right")
        return Filler(self.phrases[:count], self.ends[:count])

    def parts(self, depths: Sequence[float]) -> list[str]:
        """Split the text at the sentence boundary nearest to each depth, from 0 to 1."""
        sentences, slots = self.phrases.shape
        texts = self.phrases.ravel().tolist()
        cuts = [0, *(slots * round(depth * sentences) for depth in depths), len(texts)]
        return ["".join(texts[start:stop]) for start, stop in pairwise(cuts)]


def phrase_tokens(count: Callable[[str], int]) -> Array:
    """Return the number of tokens in each of `PHRASES`, as `count` measures them."""
    return np.array([count(phrase) for phrase in PHRASES])


def draw_filler(tokens: int, costs: Array, *key: str) -> Filler:
    """Draw as many sentences as fit in `tokens`, seeded by `key`. `costs` is `phrase_tokens`'s."""
    sentences = max(0, tokens) // MIN_SENTENCE_TOKENS + 1
    random_words = random_integers(len(SLOTS) * sentences, "filler", *key).reshape(sentences, -1)
    indices = random_words % _SLOT_SIZES + _SLOT_STARTS
    return Filler(PHRASES[indices], costs[indices].sum(axis=1).cumsum()).within(tokens)
