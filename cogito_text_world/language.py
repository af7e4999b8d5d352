"""The words and sentences of a world. Any change here changes the rows.

A template's capital letters are placeholders. N and M are people, K and J are kinds (the invented
categories of `deduce`), P is a town, W a motto, S a spot that people visit, and A an adjective.
"""

import re


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# A name or a kind is three syllables. No three of these spell a word of the templates, the lists
# or the filler.
SYLLABLES = _words("""
    ba bi bo bu ca co cu da de di do du fa fe fi fo ga ge gi gu ha he hi hu ja je ji jo ju ka ko ku
    la le li lo lu ma me mi mo mu na ne no nu pa pi po pu ra ri ro ru sa se si so su ta te ti tu
    va ve vi vo vu wa we wi wo ya ye yo yu za ze zo zu
""")
# A town is two syllables and an ending.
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

TRIPS_PER_PERSON = len(NUMBERS) - 1
SYLLABLES_PER_NAME = 3
WORDS_PER_MOTTO = 4
# One name in this many is reserved for the test sets, and never occurs in training.
RESERVED_ONE_IN = 5

# The five ways to state each relation. All the facts of a row use the same one. The column `form`
# holds its number, counted from 1.
TEMPLATES = {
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
TEMPLATES_PER_RELATION = 5
PARAPHRASE_TEMPLATE = 5  # The set `paraphrase` uses only this one, and no other set uses it.
# The placeholders of each relation's subject and object.
PLACEHOLDERS = {
    "motto": ("N", "W"),
    "home": ("N", "P"),
    "move": ("N", "P"),
    "tutor": ("N", "M"),
    "trip": ("N", "S"),
    "member": ("N", "K"),
    "within": ("K", "J"),
    "trait": ("K", "A"),
}
RELATIONS = tuple(TEMPLATES)
PLACEHOLDER_PATTERN = re.compile(r"\b[NMKJPWSA]\b")

TASKS = ("quote", "lookup", "keyed", "latest", "compose", "count", "deduce")
QUESTION_MARK = "\nQuestion:"
ANSWER_MARK = "\nAnswer:"


def all_templates() -> list[str]:
    return [template for templates in TEMPLATES.values() for template in templates]


def template_of(relation: str, template_number: int) -> str:
    return TEMPLATES[relation][template_number - 1]


def question_and_prefix(task: str, template_number: int, steps: int) -> tuple[str, str]:
    """Return the templates of the question, and of the start of the answer's sentence."""
    # The fourth template puts the answer first, so it cannot serve as a prefix.
    prefix_number = 1 if template_number == 4 else template_number
    if task == "quote":
        prefix = template_of("motto", prefix_number).removesuffix(" W.")
        return "Which words are on the banner of N?", prefix
    if task in ("lookup", "keyed"):
        prefix = template_of("home", prefix_number).removesuffix(" P.")
        return "In which town does N live?", prefix
    if task == "latest":
        return "In which town does N live in the end?", "In the end N lives in"
    if task == "compose":
        tutors = "the tutor of " * steps
        return f"In which town does {tutors}N live?", f"{tutors.capitalize()}N lives in"
    if task == "count":
        trips = "number of trips that N makes to the S"
        return f"What is the {trips}?", f"The {trips} is"
    return "Which word describes N?", "The word that describes N is"


def fill_template(template: str, words: dict[str, str]) -> str:
    return PLACEHOLDER_PATTERN.sub(lambda placeholder: words[placeholder[0]], template)


# The subjects that filler must not mention: living, moving, banners, tutors and trips.
SUBJECTS = re.compile(
    r"\b(?:liv(?:e[sd]?|ing)|mov(?:e[sd]?|ing)|settl\w+|leav(?:es?|ing)|left|homes?|houses?|towns?"
    r"|banners?|tutors?|stud(?:y|ie[sd]|ying)|trips?|visit\w*|walk\w*|go(?:es|ing)?|went|travel\w*"
    r"|stroll\w*|wander\w*|crossed)\b",
    re.IGNORECASE,
)
