"""The text world in plain Python, on strings. Stories are left to their own tests."""

import math
import re

from reference_impl.mqar import GOLDEN, Stream
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.config import SETS
from synthsets.cogito_text_world.filler_words import GRAMMAR

SYLLABLES = lang.SYLLABLES


def is_reserved(name):
    first, second, third = (SYLLABLES.index(name[at : at + 2].lower()) for at in (0, 2, 4))
    return Stream(((first * 80 + second) * 80 + third) * GOLDEN).word() % 5 == 0


def invented(draw, count, reserved, alike):
    names = []
    while len(names) < count:
        if len(names) in alike:
            name, at = draw.choice(names), 4 - 2 * draw.below(3)
            name = name[:at] + draw.choice(SYLLABLES) + name[at + 2 :]
        else:
            number = draw.below(80**3)
            name = "".join(SYLLABLES[number // unit % 80] for unit in (6400, 80, 1))
        if is_reserved(name) == reserved and name not in names:
            names.append(name)
    return names


def motto(draw, first):
    words = {first: None}
    while len(words) < 4:
        words[draw.choice(lang.MOTTO_WORDS)] = None
    return " ".join(words)


def world_of(draw, task, people, kinds, steps):
    """Each person's facts, the candidates, and any spots."""
    cast = len(people)
    if task == "count":
        spots = draw.dealt(lang.SPOTS, 2)
        splits = zip(people, draw.dealt(range(11), cast), strict=True)
        trips = [[("trip", name, spots[at >= cut]) for at in range(10)] for name, cut in splits]
        return trips, lang.NUMBERS, spots
    if task == "deduce":
        values, chains = draw.dealt(lang.ADJECTIVES, cast), []
        for at, name in enumerate(people):
            links = [name, *kinds[at * steps : (at + 1) * steps], values[at]]
            verbs = ["member", *["within"] * (steps - 1), "trait"]
            chains.append(list(zip(verbs, links, links[1:], strict=False)))
        return chains, values, None
    if task == "quote":
        values = [motto(draw, first) for first in draw.dealt(lang.MOTTO_WORDS, cast)]
        return [[("motto", *pair)] for pair in zip(people, values, strict=True)], values, None
    firsts = draw.dealt(SYLLABLES, max(cast, steps + 1) if task == "latest" else cast)
    towns = [f"{one.title()}{draw.choice(SYLLABLES)}{draw.choice(lang.ENDINGS)}" for one in firsts]
    facts = []
    for at, name in enumerate(people):
        earlier = draw.dealt(towns[:at] + towns[at + 1 :], steps) if task == "latest" else []
        home, *moves = *earlier, towns[at]
        tutor = [("tutor", name, people[(at + 1) % cast])] * (task == "compose")
        facts.append([("home", name, home), *(("move", name, town) for town in moves), *tutor])
    return facts, towns, None


def tokens(text, long_words):
    return sum(3 if word in long_words else 1 for word in re.findall(r"\w+|[.?]", text))


def filler(draw, people, total):
    while total:
        word = draw.word()
        shares = [word >> 16 * slot & 0xFFFE for slot in range(4)]
        slots = [people if word & 1 else GRAMMAR[0], *GRAMMAR[1:]]
        parts = [slot[share * len(slot) >> 16] for slot, share in zip(slots, shares, strict=True)]
        size = tokens(sentence := " ".join(filter(None, parts)), people)
        if total - size in (0, 8, 9, 10, 11, 12) or total - size >= 16:
            total -= size
            yield sentence, size


def row(name, length, task, split, number, seed=20261010, cast=None, steps=None, **twin):
    parts = ("cogito-text-world-v1", seed, name.replace("paraphrase", "id"), split, task)
    draw, noise = (Stream.of(parts, number, label) for label in range(2))
    drawn = [draw.choice(range(low, high + 1)) for low, high in SETS[name][task]]
    cast, steps, form = cast or drawn[0], steps or drawn[1], 1 + draw.below(4)
    form = 5 if name == "paraphrase" else form
    alike = range(cast - math.ceil(cast / 4), cast) if task in ("keyed", "count") else ()
    names = invented(draw, cast + cast * steps * (task == "deduce"), name != "train", alike)
    people = [each.title() for each in names[:cast]]
    own, candidates, spots = world_of(draw, task, people, names[cast:], steps)

    each = len(own[0])
    order = [divmod(at, each) for at in draw.dealt(range(cast * each))]
    if task == "latest":
        order = [(who, sum(w == who for w, _ in order[:at])) for at, (who, _) in enumerate(order)]
    positions = [(at + (draw.word() >> 24) / 2**40) / len(order) for at in range(len(order))]
    asked, shift, spot = draw.below(cast), 1 + draw.below(cast - 1), draw.below(2)
    asked = (asked + shift * (twin.get("ask") == "other")) % cast
    answer, evidence = own[asked][-1][2], [(asked, at) for at in range(each)]
    if task == "count":
        answer = lang.NUMBERS[[said for _, _, said in own[asked]].count(spots[spot])]
    elif task == "latest":
        evidence = evidence[-1:]
    elif task == "compose":
        evidence = [((asked + step) % cast, int(step < steps)) for step in range(steps + 1)]
        answer = own[evidence[-1][0]][0][2]
    slots = {"N": people[asked], "S": spots and spots[spot]}
    question, prefix = (lang.filled(text, slots) for text in lang.asking(task, form, steps))

    facts = []
    for (who, at), position in zip(order, positions, strict=True):
        kind, *words = own[who][at]
        slots = dict(zip(lang.SLOTS[kind], words, strict=True))
        facts.append((position, lang.filled(lang.FORMS[kind][form - 1], slots)))
    facts *= twin.get("evidence") != "removed"
    long_words = {*people, *names, *(town for town in candidates if town[0].isupper())}
    spoken = " ".join([*(fact for _, fact in facts), question, answer, "."])
    total, done, placed = length - 3 - tokens(spoken, long_words), 0, []
    for sentence, size in filler(noise, people, total):
        while facts and facts[0][0] * total <= done:
            placed.append(facts.pop(0)[1])
        placed.append(sentence)
        done += size
    document = " ".join([*placed, *(fact for _, fact in facts)])
    return {
        "id": f"{name}/seq{length}/{task}/{split}/{number}",
        **{"cast": cast, "steps": steps, "form": form, "question": question, "prefix": prefix},
        "text": f"{document}\nQuestion: {question}\nAnswer: {answer}.",
        "candidates": sorted(candidates),
        "floor": 1 / cast,
        "depth": min(positions[order.index(fact)] for fact in evidence),
    }
