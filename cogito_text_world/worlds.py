"""Draws a world's facts and their order, and only then whom to ask about.

A world's people, values and kinds are its things: lines of up to four ids, in that order. A fact is
a kind and two things. No draw here depends on the length or the filler.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world import tokens as t
from synthsets.jit import inline, kernel
from synthsets.rng.counted import below, deal, next_word, stream_of, word_at

QUOTE, LOOKUP, KEYED, LATEST, COMPOSE, COUNT, DEDUCE = range(len(lang.TASKS))
MOTTO, HOME, MOVE, TUTOR, TRIP, MEMBER, WITHIN, TRAIT = range(len(lang.FORMS))
SYLLABLES, ENDINGS, MOTTO_WORDS = len(lang.SYLLABLES), len(lang.ENDINGS), len(lang.MOTTO_WORDS)
SPOTS, ADJECTIVES, TRIPS = len(lang.SPOTS), len(lang.ADJECTIVES), len(lang.NUMBERS) - 1
WORLD_STREAM, FILLER_STREAM = range(2)
# `asked`, `spot` and `answer` are things, `values` counts the candidates, and `earliest` is a fact.
ABOUT = np.dtype(
    [
        (name, np.int64)
        for names in ("task cast steps form", "values facts asked spot answer earliest")
        for name in names.split()
    ]
)


class Worlds(NamedTuple):
    about: Array
    things: Array  # (worlds, things, 4)
    facts: Array  # (worlds, facts, 3), in the order told
    positions: Array  # (worlds, facts), from 0 to 1


@inline
def _invent(stream: Array, reserved: Any, alike: Any, cast: Any, names: Array) -> None:
    """Different numbers of three syllables. Those from `alike` up to `cast` are look-alikes."""
    count = 0
    while count < names.size:
        if alike <= count < cast:
            name, unit = names[below(stream, count)], SYLLABLES ** below(stream, 3)
            name += (below(stream, SYLLABLES) - name // unit % SYLLABLES) * unit
        else:
            name = below(stream, SYLLABLES**3)
        fits = (word_at(u64(0), name) % u64(5) == 0) == reserved
        for earlier in range(count if fits else 0):
            fits &= names[earlier] != name
        names[count] = name
        count += fits


@inline
def _put(line: Array, first: Any, second: Any, third: Any) -> None:
    line[0], line[1], line[2] = first, second, third


@kernel
def _draw_things(
    stream: Array, world: Any, reserved: bool, words: Array, spare: Array, things: Array
) -> None:
    task, cast, values = world["task"], world["cast"], world["values"]
    names = spare[: cast + cast * world["steps"] * (task == DEDUCE)]
    _invent(stream, reserved, cast - (cast + 3) // 4 * (task in (KEYED, COUNT)), cast, names)
    for at in range(names.size):
        name, opening = names[at], t.CAPITALS if at < cast else t.INITIALS
        _put(
            things[at if at < cast else at + values],
            words[opening, name // SYLLABLES**2],
            words[t.SYLLABLES, name // SYLLABLES % SYLLABLES],
            words[t.SYLLABLES, name % SYLLABLES],
        )
    if task == COUNT:
        deal(stream, 2, spare[:SPOTS])
        for at in range(2):
            things[cast + values + at, 0] = words[t.SPOTS, spare[at]]
        for at in range(values):
            things[cast + at, 0] = words[t.NUMBERS, at]
        return
    kind, size = t.CAPITALS, SYLLABLES
    if task in (QUOTE, DEDUCE):
        kind, size = (t.MOTTO_WORDS, MOTTO_WORDS) if task == QUOTE else (t.ADJECTIVES, ADJECTIVES)
    deal(stream, values, spare[:size])
    for at in range(values):
        value = things[cast + at]
        value[0], count = words[kind, spare[at]], 1
        if kind == t.CAPITALS:
            value[1] = words[t.SYLLABLES, below(stream, SYLLABLES)]
            value[2] = words[t.ENDINGS, below(stream, ENDINGS)]
        while kind == t.MOTTO_WORDS and count < 4:
            word = words[kind, below(stream, MOTTO_WORDS)]
            if word != value[0] and word != value[1] and word != value[2]:
                value[count], count = word, count + 1


@kernel
def _state_facts(stream: Array, world: Any, spare: Array, facts: Array) -> None:
    """Person by person. Person i's answer is value i, but for `count`, where it is `spare[i]`."""
    task, cast, steps = world["task"], world["cast"], world["steps"]
    each, others = world["facts"] // cast, cast + world["values"]
    if task == COUNT:
        deal(stream, cast, spare[: TRIPS + 1])
    for person in range(cast):
        if task == LATEST:
            deal(stream, steps, spare[: world["values"] - 1])
        for at in range(each):
            kind, subject, said = MOTTO if task == QUOTE else HOME, person, cast + person
            if task == LATEST:
                kind = MOVE if at else HOME
                said = cast + spare[at] + (spare[at] >= person) if at < steps else said
            elif task == COMPOSE and at:
                kind, said = TUTOR, (person + 1) % cast
            elif task == COUNT:
                kind, said = TRIP, others + (at >= spare[person])
            elif task == DEDUCE:
                link = others + person * steps + at
                kind, subject = (WITHIN, link - 1) if at else (MEMBER, person)
                kind, said = (kind, link) if at < steps else (TRAIT, said)
            _put(facts[person * each + at], kind, subject, said)


@inline
def _is_evidence(world: Any, person: Any, at: Any) -> Any:
    """Of that person's fact of that number."""
    onward = (person - world["asked"]) % world["cast"]
    if world["task"] == COMPOSE:
        return onward < world["steps"] if at else onward == world["steps"]
    return onward == 0 and (world["task"] != LATEST or at == world["steps"])


@kernel
def _draw_worlds(
    numbers: Array,
    keys: Array,
    dials: Array,
    settings: tuple[bool, ...],
    words: Array,
    scratch: tuple[Array, ...],
    worlds: tuple[Array, ...],
) -> None:
    reserved, paraphrased, other = settings
    (stream, spare, order, told, stated), (about, things, facts, positions) = scratch, worlds
    for row in range(numbers.size):
        world = about[row]
        task = world["task"]
        stream[0] = stream_of(keys[task], numbers[row], WORLD_STREAM)
        cast = world["cast"] = dials[task, 0] + below(stream, dials[task, 1] - dials[task, 0] + 1)
        steps = world["steps"] = dials[task, 2] + below(stream, dials[task, 3] - dials[task, 2] + 1)
        form = 1 + below(stream, 4)
        world["form"], world["values"], each = 5 if paraphrased else form, cast, steps + 1
        if task == COUNT:
            world["values"], each = TRIPS + 1, TRIPS
        elif task == COMPOSE:
            each = 2
        elif task == LATEST and each > cast:
            world["values"] = each
        count = world["facts"] = cast * each
        _draw_things(stream, world, reserved, words, spare, things[row])
        _state_facts(stream, world, spare, stated)

        deal(stream, count, order[:count])
        for person in range(cast):
            told[person] = 0
        for at in range(count):
            if task == LATEST:  # each person's in the order lived
                person = order[at] // each
                order[at], told[person] = person * each + told[person], told[person] + 1
            _put(facts[row, at], stated[order[at], 0], stated[order[at], 1], stated[order[at], 2])
            positions[row, at] = (at + np.int64(next_word(stream) >> u64(24)) * 2.0**-40) / count

        asked, shift, spot = below(stream, cast), 1 + below(stream, cast - 1), below(stream, 2)
        asked = answer = world["asked"] = (asked + shift * other) % cast
        if task == COUNT:
            answer = TRIPS - spare[asked] if spot else spare[asked]
        elif task == COMPOSE:
            answer = (asked + steps) % cast
        world["answer"] = cast + answer
        world["spot"] = cast + world["values"] + spot if task == COUNT else asked
        earliest = 0
        while not _is_evidence(world, order[earliest] // each, order[earliest] % each):
            earliest += 1
        world["earliest"] = earliest


class Plan(NamedTuple):
    """What the worlds of one config and split share. The arrays have a line for each task."""

    keys: Array
    dials: Array  # the least and most cast, and the least and most steps
    settings: tuple[bool, bool, bool]  # whether names are reserved, form 5 is used, and `other`
    most_things: int
    most_facts: int


def draw_worlds(plan: Plan, tasks: Array, numbers: Array) -> Worlds:
    count, most = len(numbers), plan.most_facts
    worlds = Worlds(
        np.empty(count, ABOUT),
        np.zeros((count, plan.most_things, 4), np.int32),
        np.empty((count, most, 3), np.int32),
        np.empty((count, most)),
    )
    worlds.about["task"] = tasks
    lists = np.empty((3, max(SYLLABLES, plan.most_things, most)), np.int64)
    scratch = np.empty(1, u64), *lists, np.empty((most, 3), np.int32)
    words = t.tables().words
    _draw_worlds(numbers, plan.keys, plan.dials, plan.settings, words, scratch, tuple(worlds))
    return worlds
