"""Simple English that states no fact of any corpus: who, how, did what, and when.

No word here is a probe's name, place, colour, object, animal or job, nor a number.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.seeds import draws


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in text.split(","))


OUTSIDERS = _phrases("""
    Agnes, Boris, Cedric, Doris, Elmer, Flora, Gideon, Hilda, Ingrid, Jasper, Klaus, Lionel, Mabel,
    Nigel, Otto, Petra, Quentin, Rufus, Stella, Tobias, Ursula, Vera, Winston, Yvonne
""")
STRANGERS = _phrases("""
    The neighbors, The children, A visitor, The guests, A stranger, Everyone, Somebody, The crowd,
    A passenger, The students, A customer, The family, A cousin, The twins, An uncle, An aunt,
    The villagers, A volunteer, The audience, A relative, The grandparents, A newcomer, The workers,
    A shopper
""")
MANNERS = _phrases("""
    quietly, happily, calmly, gladly, eagerly, politely, briefly, often, sometimes, usually,
    cheerfully, patiently, simply, finally, suddenly, gently, proudly, shyly, rarely, still
""")
DEEDS = _phrases("""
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
# Half of the sentences name someone, and half say how. Each phrase brings the space before it.
SLOTS = (
    tuple(f" {subject}" for subject in (*OUTSIDERS, *STRANGERS)),
    (*(f" {manner}" for manner in MANNERS), *[""] * len(MANNERS)),
    tuple(f" {deed}" for deed in DEEDS),
    tuple(f" {time}." for time in TIMES),
)
PHRASES = np.array([phrase for slot in SLOTS for phrase in slot], object)
_SIZES = np.array([len(slot) for slot in SLOTS])
_STARTS = _SIZES.cumsum() - _SIZES
FEWEST_TOKENS = 7  # of a sentence, on average, in any tokenizer


class Filler(NamedTuple):
    """A run of sentences."""

    phrases: Array  # (sentences, slots) strings
    ends: Array  # the tokens up to each sentence's end

    @classmethod
    def of(cls, sentences: Sequence[str], count: Callable[[str], int], tokens: int) -> "Filler":
        """As many of these as fit in `tokens`."""
        ends = list(takewhile(tokens.__ge__, accumulate(map(count, sentences))))
        return cls(np.array(sentences[: len(ends)], object)[:, None], np.array(ends))

    def within(self, tokens: float) -> "Filler":
        count = self.ends.searchsorted(tokens, "right")
        return Filler(self.phrases[:count], self.ends[:count])

    def parts(self, shares: Sequence[float]) -> list[str]:
        """The text, cut at the boundary nearest to each share. A sentence starts with a space."""
        texts, count = self.phrases.ravel().tolist(), len(self.phrases)
        cuts = [0, *(self.phrases.shape[1] * round(share * count) for share in shares), len(texts)]
        return ["".join(texts[cuts[at] : cuts[at + 1]]) for at in range(len(cuts) - 1)]


def phrase_tokens(count: Callable[[str], int]) -> Array:
    return np.array([count(phrase) for phrase in PHRASES])


def draw_filler(tokens: int, costs: Array, *key: str) -> Filler:
    """As many sentences as fit in `tokens`, where `costs` is from `phrase_tokens`."""
    count = max(0, tokens) // FEWEST_TOKENS + 1
    phrases = draws(len(SLOTS) * count, "filler", *key).reshape(count, -1) % _SIZES + _STARTS
    return Filler(PHRASES[phrases], costs[phrases].sum(axis=1).cumsum()).within(tokens)
