"""The words and sentences of a world. Any change here changes the rows.

In a form, N and M are people, K and J kinds, P a place, W a motto, S a spot and A an adjective.
"""

import re


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# No three of them spell a word of the forms, the lists or the filler.
SYLLABLES = _words("""
    ba bi bo bu ca co cu da de di do du fa fe fi fo ga ge gi gu ha he hi hu ja je ji jo ju ka ko ku
    la le li lo lu ma me mi mo mu na ne no nu pa pi po pu ra ri ro ru sa se si so su ta te ti tu
    va ve vi vo vu wa we wi wo ya ye yo yu za ze zo zu
""")
ENDINGS = _words("bury field ford mouth port stead ton wick")
MOTTO_WORDS = _words("""
    courage duty faith flame freedom glory grace harmony honor hope iron justice liberty light love
    loyalty mercy oak patience peace plenty power pride progress reason silver spirit strength
    thunder truth unity wisdom
""")
SPOTS = _words("bakery beach harbor library museum stable")
ADJECTIVES = _words("""
    bold brave clever clumsy fierce greedy honest humble jolly lazy loud lucky sleepy stubborn swift
    timid
""")
NUMBERS = _words("zero one two three four five six seven eight nine ten")

FORMS = {
    "motto": (
        "The banner of N reads W.",
        "N carries a banner that reads W.",
        "N writes on a banner the words W.",
        "The words W are on the banner of N.",
        "The words on the banner that N carries are W.",
    ),
    "home": (
        "N lives in P.",
        "The house of N stands in P.",
        "N has settled in P.",
        "In P stands the house of N.",
        "The town that N lives in is P.",
    ),
    "move": (
        "N moves to P.",
        "The next home of N is P.",
        "N leaves and settles in P.",
        "P becomes the new home of N.",
        "The town that N moves to next is P.",
    ),
    "tutor": (
        "The tutor of N is M.",
        "N studies under M.",
        "N has M as a tutor.",
        "M is the tutor of N.",
        "The tutor that N studies under is M.",
    ),
    "trip": (
        "N goes to the S.",
        "N makes a trip to the S.",
        "One walk takes N to the S.",
        "The S gets a visit from N.",
        "N takes a walk to the S.",
    ),
    "member": (
        "N is a K.",
        "N counts as a K.",
        "N is known to be a K.",
        "One known K is N.",
        "N is known as a K.",
    ),
    "within": (
        "Each K is a J.",
        "Any K counts as a J.",
        "Each K is known to be a J.",
        "The J group takes in each K.",
        "Any K is known as a J.",
    ),
    "trait": (
        "Each K is A.",
        "Any K counts as A.",
        "Each K is known to be A.",
        "Being A is the mark of each K.",
        "Any K is known as A.",
    ),
}
# Of each kind of fact: what it is about, and what it says of that.
SLOTS = dict(zip(FORMS, ("NW", "NP", "NP", "NM", "NS", "NK", "KJ", "KA"), strict=True))
SLOT = re.compile(r"\b[NMKJPWSA]\b")

TASKS = ("quote", "lookup", "keyed", "latest", "compose", "count", "deduce")
QUESTION_MARK, ANSWER_MARK = "\nQuestion:", "\nAnswer:"


def asking(task: str, form: int, steps: int) -> tuple[str, str]:
    """The question, and the start of its answer's sentence. Forms count from 1."""
    tutors = "the tutor of " * steps
    if task in ("quote", "lookup", "keyed"):
        kind = "motto" if task == "quote" else "home"
        prefix = FORMS[kind][0 if form == 4 else form - 1][: -len(" W.")]
        of_motto, of_home = "Which words are on the banner of N?", "In which town does N live?"
        return of_motto if task == "quote" else of_home, prefix
    return {
        "latest": ("In which town does N live in the end?", "In the end N lives in"),
        "compose": (f"In which town does {tutors}N live?", f"T{tutors[1:]}N lives in"),
        "count": (
            "What is the number of trips that N makes to the S?",
            "The number of trips that N makes to the S is",
        ),
        "deduce": ("Which word describes N?", "The word that describes N is"),
    }[task]


def filled(form: str, words: dict[str, str]) -> str:
    return SLOT.sub(lambda slot: words[slot[0]], form)


# What filler must not speak of: living, moving, banners, tutors and trips.
SUBJECTS = re.compile(
    r"\b(?:liv(?:e[sd]?|ing)|mov(?:e[sd]?|ing)|settl\w+|leav(?:es?|ing)|left|homes?|houses?|towns?"
    r"|banners?|tutors?|stud(?:y|ie[sd]|ying)|trips?|visit\w*|walk\w*|go(?:es|ing)?|went|travel\w*"
    r"|stroll\w*|wander\w*|crossed)\b",
    re.IGNORECASE,
)
