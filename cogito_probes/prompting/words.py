"""The real words that replace a row's words in a prompt.

Each listed word is one token, after a space, for GPT-2, SmolLM2 and SmolLM3. Ranking a question's
choices therefore takes one forward pass.
"""

from typing import NamedTuple

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
SYLLABLE_PAIRS = len(SYLLABLES) ** 2
# This shares no factor with SYLLABLE_PAIRS, so stepping by it reaches each pair once.
PAIR_STRIDE = 1231
# Each shot starts this far along the spare words from the shot before it.
SHOT_STRIDE = 4


class Kind(NamedTuple):
    """The real words of one kind, such as names. Whitespace separates the words of a list."""

    listed: str  # the words for questions
    spare: str  # the words for shots, so that a shot says nothing about a question's words
    ending: str  # the last letters of the words that are invented when `listed` runs out

    def first(self, count: int) -> list[str]:
        """Return the first `count` words for a question, inventing more if the list is short."""
        words = self.listed.split()[:count]
        is_capitalised = self.listed.strip()[0].isupper()
        for number in range(1, count - len(words) + 1):
            first, second = divmod(number * PAIR_STRIDE % SYLLABLE_PAIRS, len(SYLLABLES))
            word = SYLLABLES[first] + SYLLABLES[second] + self.ending
            words.append(word.capitalize() if is_capitalised else word)
        return words

    def for_shot(self, count: int, shot: int) -> list[str]:
        """Return `count` spare words for the shot of that number."""
        spare = self.spare.split()
        return [spare[(SHOT_STRIDE * shot + index) % len(spare)] for index in range(count)]


NAMES = Kind(
    """
    Clara Tom Anna David Emma James Laura Peter Sarah Henry Alice George Maria Paul Helen Simon
    Julia Robert Kate Daniel Lucy Adam Susan Oliver Nancy Frank Emily Martin Linda Eric Rachel Jack
    Karen Steve Amy Brian Lisa Kevin Jane Alan Mary Carl Ruth Edward Diana Fred Hannah Harry
    Jennifer Ian Jessica Jason Joan Joe Julie John Margaret Keith Martha Leo Michelle Louis Rebecca
    Luke
    """,
    """
    Sally Matthew Barbara Michael Betty Neil Carol Patrick Catherine Philip Ellen Ralph Monica
    Richard Wendy Roger
    """,
    "xa",
)
PLACES = Kind(
    """
    Paris London Rome Berlin Tokyo Moscow Madrid Vienna Boston Chicago Dublin Cairo Delhi Athens
    Toronto Seattle Beijing Miami Denver Dallas Oxford Munich Milan Venice Prague Amsterdam Brussels
    Geneva Glasgow Houston Atlanta Detroit Montreal Melbourne Mumbai Shanghai Singapore Seoul
    Istanbul Barcelona Edinburgh Liverpool Manchester Stockholm Warsaw Vancouver Portland Baltimore
    Philadelphia Pittsburgh Cleveland Copenhagen Cambridge
    """,
    """
    Bristol Birmingham Baghdad Jerusalem Ottawa Naples Hamburg Lisbon Manila Memphis Brisbane
    Auckland
    """,
    "burg",
)
COLOURS = Kind(
    """
    red blue green yellow black white purple brown pink orange gray gold silver violet amber ivory
    olive coral cream tan bronze navy lime copper cyan mint peach rust plum charcoal lemon cherry
    """,
    "beige maroon teal crimson indigo turquoise scarlet magenta lilac khaki mauve ochre",
    "nish",
)
OBJECTS = Kind(
    """
    lamp book ring map cup hat rope box bell flag mask coin pen knife spoon plate bottle basket
    blanket pillow candle mirror brush hammer ladder bucket towel wallet ticket camera clock drum
    guitar helmet jacket glove shoe belt bag ball bowl card chair coat comb crown doll fork jar key
    lock needle notebook pencil phone pipe radio shirt sword tray umbrella watch wheel whistle
    """,
    "button cable chain fan kettle laptop magnet nail pan rug stamp tent",
    "pod",
)
ANIMALS = Kind(
    """
    cat dog wolf bear lion fish deer horse mouse frog hawk seal crab moth tiger eagle rabbit sheep
    goat snake whale shark monkey turtle spider duck owl fox pig cow camel elephant
    """,
    "chicken dolphin zebra otter badger llama parrot beaver lizard panda donkey goose",
    "bat",
)
JOBS = Kind(
    """
    baker pilot nurse judge guard clerk poet chef guide farmer teacher doctor lawyer painter singer
    dancer driver writer sailor soldier builder cook dentist designer hunter journalist manager
    mechanic musician photographer professor scientist
    """,
    "surgeon therapist plumber tailor butcher florist barber jeweler",
    "nist",
)
