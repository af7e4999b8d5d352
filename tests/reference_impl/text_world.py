"""A slow reference implementation of the text world, on strings. It leaves out `stories`."""

import math
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from reference_impl.mqar import GOLDEN, Stream
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.config import SETS
from synthsets.cogito_text_world.filler_words import GRAMMAR

SEED = 20261010
SYLLABLES = lang.SYLLABLES
TRIPS = 10
SPECIAL_TOKENS = 3  # BOS, and the marks before the question and the answer


class Fact(NamedTuple):
    relation: str
    subject: str
    object: str


class World(NamedTuple):
    facts: list  # a list of facts for each person
    candidates: list
    spots: list | None = None


def is_reserved(name):
    first, second, third = (SYLLABLES.index(name[start : start + 2]) for start in (0, 2, 4))
    number = (first * 80 + second) * 80 + third
    return Stream(number * GOLDEN).word() % 5 == 0


def sample_names(stream, count, reserved, look_alike_indices):
    names = []
    while len(names) < count:
        if len(names) in look_alike_indices:
            name = stream.choice(names)
            start = 4 - 2 * stream.below(3)
            name = name[:start] + stream.choice(SYLLABLES) + name[start + 2 :]
        else:
            number = stream.below(80**3)
            name = "".join(SYLLABLES[number // place_value % 80] for place_value in (80**2, 80, 1))
        if is_reserved(name) == reserved and name not in names:
            names.append(name)
    return names


def sample_motto(stream, first_word):
    words = [first_word]
    while len(words) < 4:
        word = stream.choice(lang.MOTTO_WORDS)
        if word not in words:
            words.append(word)
    return " ".join(words)


def count_world(stream, people):
    spots = stream.sample(lang.SPOTS, 2)
    first_spot_trips = stream.sample(range(TRIPS + 1), len(people))
    facts = []
    for person, trips in zip(people, first_spot_trips, strict=True):
        visited = [spots[0]] * trips + [spots[1]] * (TRIPS - trips)
        facts.append([Fact("trip", person, spot) for spot in visited])
    return World(facts, lang.NUMBERS, spots)


def deduce_world(stream, people, kinds, steps):
    adjectives = stream.sample(lang.ADJECTIVES, len(people))
    relations = ["member"] + ["within"] * (steps - 1) + ["trait"]
    facts = []
    for index, person in enumerate(people):
        chain = [person, *kinds[index * steps : (index + 1) * steps], adjectives[index]]
        links = zip(relations, pairwise(chain), strict=True)
        facts.append([Fact(relation, *link) for relation, link in links])
    return World(facts, adjectives)


def quote_world(stream, people):
    first_words = stream.sample(lang.MOTTO_WORDS, len(people))
    mottoes = [sample_motto(stream, word) for word in first_words]
    facts = [[Fact("motto", person, motto)] for person, motto in zip(people, mottoes, strict=True)]
    return World(facts, mottoes)


def town_world(stream, task, people, steps):
    cast = len(people)
    town_count = max(cast, steps + 1) if task == "latest" else cast
    towns = [
        f"{syllable.title()}{stream.choice(SYLLABLES)}{stream.choice(lang.ENDINGS)}"
        for syllable in stream.sample(SYLLABLES, town_count)
    ]
    facts = []
    for index, person in enumerate(people):
        homes = [towns[index]]
        if task == "latest":
            homes = stream.sample(towns[:index] + towns[index + 1 :], steps) + homes
        person_facts = [Fact("home", person, homes[0])]
        person_facts += [Fact("move", person, town) for town in homes[1:]]
        if task == "compose":
            person_facts.append(Fact("tutor", person, people[(index + 1) % cast]))
        facts.append(person_facts)
    return World(facts, towns)


def sample_world(stream, task, people, kinds, steps):
    if task == "count":
        return count_world(stream, people)
    if task == "deduce":
        return deduce_world(stream, people, kinds, steps)
    if task == "quote":
        return quote_world(stream, people)
    return town_world(stream, task, people, steps)


def sample_order(stream, task, cast, facts_per_person):
    """Return the facts in the text's order, as pairs of a person and an index among their facts."""
    shuffled = stream.sample(range(cast * facts_per_person))
    order = [divmod(fact, facts_per_person) for fact in shuffled]
    if task == "latest":  # Each person's homes stay in their order.
        placed = Counter()
        for position, (person, _) in enumerate(order):
            order[position] = (person, placed[person])
            placed[person] += 1
    return order


def answer_and_evidence(task, world, asked, steps, spot):
    """Return the answer, and the facts that it needs, as `sample_order` names them."""
    facts = world.facts[asked]
    evidence = [(asked, index) for index in range(len(facts))]
    if task == "count":
        return lang.NUMBERS[sum(fact.object == spot for fact in facts)], evidence
    if task == "latest":
        return facts[-1].object, evidence[-1:]
    if task == "compose":
        home, tutor = range(2)  # the indices of a person's two facts
        *pupils, last_tutor = [(asked + step) % len(world.facts) for step in range(steps + 1)]
        evidence = [(pupil, tutor) for pupil in pupils] + [(last_tutor, home)]
        return world.facts[last_tutor][home].object, evidence
    return facts[-1].object, evidence


def fact_sentence(fact, template_number):
    subject, object_ = lang.PLACEHOLDERS[fact.relation]
    template = lang.TEMPLATES[fact.relation][template_number - 1]
    return lang.fill_template(template, {subject: fact.subject, object_: fact.object})


def count_tokens(text, invented_words):
    return sum(3 if word in invented_words else 1 for word in re.findall(r"\w+|[.?]", text))


def filler_sentences(stream, people, tokens_left):
    """Yield sentences and their sizes, which add up to exactly that many tokens."""
    while tokens_left:
        bits = stream.word()
        slots = [people if bits & 1 else GRAMMAR[0], *GRAMMAR[1:]]
        phrases = []
        for index, slot in enumerate(slots):
            slot_bits = (bits >> 16 * index) & 0xFFFE
            phrases.append(slot[(slot_bits * len(slot)) >> 16])
        sentence = " ".join(phrase for phrase in phrases if phrase)
        size = count_tokens(sentence, people)
        gap = tokens_left - size
        if gap in (0, 8, 9, 10, 11, 12) or gap >= 16:
            tokens_left = gap
            yield sentence, size


def write_document(stream, people, facts, positions, filler_tokens):
    sentences = []
    next_fact = 0
    filler_done = 0
    for sentence, size in filler_sentences(stream, people, filler_tokens):
        while next_fact < len(facts) and positions[next_fact] * filler_tokens <= filler_done:
            sentences.append(facts[next_fact])
            next_fact += 1
        sentences.append(sentence)
        filler_done += size
    return " ".join(sentences + facts[next_fact:])


def row(
    set_name, length, task, split, number, cast=None, steps=None, ask="drawn", evidence="present"
):
    """Return most of the columns of one row."""
    key = ("cogito-text-world-v1", SEED, set_name.replace("paraphrase", "id"), split, task)
    stream = Stream.of(key, number, 0)
    filler_stream = Stream.of(key, number, 1)

    difficulty = SETS[set_name][task]
    drawn_cast = stream.choice(range(difficulty.cast.min, difficulty.cast.max + 1))
    drawn_steps = stream.choice(range(difficulty.steps.min, difficulty.steps.max + 1))
    drawn_template = 1 + stream.below(4)
    cast = cast or drawn_cast
    steps = steps or drawn_steps
    template_number = 5 if set_name == "paraphrase" else drawn_template

    look_alikes = math.ceil(cast / 4) if task in ("keyed", "count") else 0
    kind_count = cast * steps if task == "deduce" else 0
    reserved = set_name != "train"
    names = sample_names(stream, cast + kind_count, reserved, range(cast - look_alikes, cast))
    people = [name.title() for name in names[:cast]]
    kinds = names[cast:]
    world = sample_world(stream, task, people, kinds, steps)
    order = sample_order(stream, task, cast, len(world.facts[0]))
    positions = [
        (index + (stream.word() >> 24) / 2**40) / len(order) for index in range(len(order))
    ]

    asked = stream.below(cast)
    offset_to_other = 1 + stream.below(cast - 1)
    spot_index = stream.below(2)
    if ask == "other":
        asked = (asked + offset_to_other) % cast
    spot = world.spots[spot_index] if world.spots else None
    answer, needed_facts = answer_and_evidence(task, world, asked, steps, spot)
    question, prefix = (
        lang.fill_template(template, {"N": people[asked], "S": spot})
        for template in lang.question_and_prefix(task, template_number, steps)
    )

    facts = [fact_sentence(world.facts[person][index], template_number) for person, index in order]
    if evidence == "removed":
        facts = []
    towns = [candidate for candidate in world.candidates if candidate[0].isupper()]
    used_tokens = count_tokens(" ".join([*facts, question, answer, "."]), {*people, *kinds, *towns})
    filler_tokens = length - SPECIAL_TOKENS - used_tokens
    document = write_document(filler_stream, people, facts, positions, filler_tokens)
    return {
        "id": f"{set_name}/seq{length}/{task}/{split}/{number}",
        "cast": cast,
        "steps": steps,
        "form": template_number,
        "question": question,
        "prefix": prefix,
        "text": f"{document}\nQuestion: {question}\nAnswer: {answer}.",
        "candidates": sorted(world.candidates),
        "floor": 1 / cast,
        "depth": min(positions[order.index(fact)] for fact in needed_facts),
    }
