"""Samples a world: its people, its facts and their order, and only then whom to ask about.

A world's entities are rows of up to four token ids. First come its people, then the candidate
answers, and then the two spots of `count` or the kinds of `deduce`. A fact is a relation, a subject
and an object, and the last two are indices of entities. No draw here depends on the row's length or
on its filler.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world import tokens
from synthsets.jit import inline, kernel
from synthsets.rng.counted import below, next_word, sample_into, stream_of, word_at

# The kernels know tasks and relations by their indices.
QUOTE, LOOKUP, KEYED, LATEST, COMPOSE, COUNT, DEDUCE = range(len(lang.TASKS))
MOTTO, HOME, MOVE, TUTOR, TRIP, MEMBER, WITHIN, TRAIT = range(len(lang.RELATIONS))

SYLLABLE_COUNT = len(lang.SYLLABLES)
ENDING_COUNT = len(lang.ENDINGS)
MOTTO_WORD_COUNT = len(lang.MOTTO_WORDS)
SPOT_COUNT = len(lang.SPOTS)
ADJECTIVE_COUNT = len(lang.ADJECTIVES)
SPOTS_PER_WORLD = 2

# Each row has two random streams, so that its world does not depend on its filler.
WORLD_STREAM = 0
FILLER_STREAM = 1

HEADER = np.dtype(
    [
        ("task", np.int64),
        ("cast", np.int64),  # the number of people
        ("steps", np.int64),
        ("template_number", np.int64),
        ("candidate_count", np.int64),
        ("fact_count", np.int64),
        ("asked", np.int64),  # the entity of the person in the question
        ("spot", np.int64),  # the entity of the spot in the question, if it has one
        ("answer", np.int64),  # the entity of the answer
        ("first_evidence", np.int64),  # the earliest fact that the answer needs
    ]
)


class Worlds(NamedTuple):
    headers: Array  # (worlds,), of the dtype HEADER
    entities: Array  # (worlds, entities, 4)
    facts: Array  # (worlds, facts, 3), in the order of the text
    positions: Array  # (worlds, facts): where each fact goes in the text, from 0 to 1


class Plan(NamedTuple):
    """What the worlds of one config and split share."""

    keys: Array  # each task's key to the random streams
    bounds: Array  # (tasks, 4): min and max cast, then min and max steps; 0 for an absent task
    reserved_names: bool
    paraphrase: bool
    ask_other: bool
    max_entities: int
    max_facts: int


@inline
def _sample_names(
    stream: Array, reserved: Any, first_look_alike: Any, cast: Any, names: Array
) -> None:
    """Fill `names` with different names, each a number whose three digits are syllables.

    Those from `first_look_alike` up to `cast` differ from an earlier name in only one syllable.
    """
    count = 0
    while count < names.size:
        if first_look_alike <= count < cast:
            name = names[below(stream, count)]
            place_value = SYLLABLE_COUNT ** below(stream, lang.SYLLABLES_PER_NAME)
            old_syllable = name // place_value % SYLLABLE_COUNT
            name += (below(stream, SYLLABLE_COUNT) - old_syllable) * place_value
        else:
            name = below(stream, SYLLABLE_COUNT**lang.SYLLABLES_PER_NAME)
        is_reserved = word_at(u64(0), name) % u64(lang.RESERVED_ONE_IN) == 0
        is_usable = is_reserved == reserved
        for earlier in range(count if is_usable else 0):
            is_usable &= names[earlier] != name
        # To save a branch, a rejected name is written too, and the next one overwrites it.
        names[count] = name
        count += is_usable


@inline
def _set_three(row: Array, first: Any, second: Any, third: Any) -> None:
    row[0] = first
    row[1] = second
    row[2] = third


@kernel
def _sample_entities(
    stream: Array, world: Any, reserved: bool, word_lists: Array, draws: Array, entities: Array
) -> None:
    """Fill one world's `entities`. `draws` is scratch space."""
    task = world["task"]
    cast = world["cast"]
    candidate_count = world["candidate_count"]

    # The people, and then the kinds, which are named in the same way.
    kind_count = cast * world["steps"] if task == DEDUCE else 0
    look_alikes = (cast + 3) // 4 if task in (KEYED, COUNT) else 0  # a quarter, rounded up
    names = draws[: cast + kind_count]
    _sample_names(stream, reserved, cast - look_alikes, cast, names)
    for index in range(names.size):
        name = names[index]
        is_person = index < cast
        first_list = tokens.CAPITALS if is_person else tokens.INITIALS
        _set_three(
            entities[index if is_person else index + candidate_count],
            word_lists[first_list, name // SYLLABLE_COUNT**2],
            word_lists[tokens.SYLLABLES, name // SYLLABLE_COUNT % SYLLABLE_COUNT],
            word_lists[tokens.SYLLABLES, name % SYLLABLE_COUNT],
        )

    if task == COUNT:
        sample_into(stream, SPOTS_PER_WORLD, draws[:SPOT_COUNT])
        for index in range(SPOTS_PER_WORLD):
            entities[cast + candidate_count + index, 0] = word_lists[tokens.SPOTS, draws[index]]
        for index in range(candidate_count):
            entities[cast + index, 0] = word_lists[tokens.NUMBERS, index]
        return

    # The candidates are mottoes, adjectives or towns. Their first tokens all differ.
    if task == QUOTE:
        word_list = tokens.MOTTO_WORDS
        list_size = MOTTO_WORD_COUNT
    elif task == DEDUCE:
        word_list = tokens.ADJECTIVES
        list_size = ADJECTIVE_COUNT
    else:
        word_list = tokens.CAPITALS
        list_size = SYLLABLE_COUNT
    sample_into(stream, candidate_count, draws[:list_size])
    for index in range(candidate_count):
        candidate = entities[cast + index]
        candidate[0] = word_lists[word_list, draws[index]]
        if word_list == tokens.CAPITALS:
            candidate[1] = word_lists[tokens.SYLLABLES, below(stream, SYLLABLE_COUNT)]
            candidate[2] = word_lists[tokens.ENDINGS, below(stream, ENDING_COUNT)]
        elif word_list == tokens.MOTTO_WORDS:
            length = 1
            while length < lang.WORDS_PER_MOTTO:
                word = word_lists[word_list, below(stream, MOTTO_WORD_COUNT)]
                if word != candidate[0] and word != candidate[1] and word != candidate[2]:
                    candidate[length] = word
                    length += 1


@kernel
def _sample_facts(stream: Array, world: Any, draws: Array, facts: Array) -> None:
    """Fill one world's `facts`, person by person.

    Person i's motto, last home or adjective is candidate i. In `count`, `draws[i]` is left holding
    the number of that person's trips to the first spot.
    """
    task = world["task"]
    cast = world["cast"]
    steps = world["steps"]
    facts_per_person = world["fact_count"] // cast
    first_spot_or_kind = cast + world["candidate_count"]
    if task == COUNT:
        sample_into(stream, cast, draws[: lang.TRIPS_PER_PERSON + 1])
    for person in range(cast):
        if task == LATEST:
            sample_into(stream, steps, draws[: world["candidate_count"] - 1])
        for index in range(facts_per_person):
            relation = MOTTO if task == QUOTE else HOME
            subject = person
            object_ = cast + person
            if task == LATEST:
                relation = MOVE if index else HOME
                if index < steps:
                    # An earlier home is any other town. Adding the comparison skips the last home.
                    object_ = cast + draws[index] + (draws[index] >= person)
            elif task == COMPOSE and index:
                relation = TUTOR
                object_ = (person + 1) % cast
            elif task == COUNT:
                relation = TRIP
                # Adding the comparison sends the later trips to the second spot.
                object_ = first_spot_or_kind + (index >= draws[person])
            elif task == DEDUCE:
                # The chain runs from the person, through `steps` kinds, to the adjective.
                kind = first_spot_or_kind + person * steps + index
                relation = MEMBER
                if index:
                    relation = WITHIN
                    subject = kind - 1
                if index < steps:
                    object_ = kind
                else:
                    relation = TRAIT
            _set_three(facts[person * facts_per_person + index], relation, subject, object_)


@inline
def _is_evidence(world: Any, person: Any, index: Any) -> Any:
    """Return whether the answer needs the fact at this index among the person's facts."""
    hops_from_asked = (person - world["asked"]) % world["cast"]
    if world["task"] == COMPOSE:
        # It needs the tutor of everyone on the way, and the home of the last.
        if index:
            return hops_from_asked < world["steps"]
        return hops_from_asked == world["steps"]
    return hops_from_asked == 0 and (world["task"] != LATEST or index == world["steps"])


@kernel
def _sample_worlds(
    world_numbers: Array,
    keys: Array,
    bounds: Array,
    flags: tuple[bool, ...],
    word_lists: Array,
    scratch: tuple[Array, ...],
    worlds: tuple[Array, ...],
) -> None:
    reserved_names, paraphrase, ask_other = flags
    stream, draws, order, facts_placed, unshuffled = scratch
    headers, entities, facts, positions = worlds
    for row in range(world_numbers.size):
        world = headers[row]
        task = world["task"]
        stream[0] = stream_of(keys[task], world_numbers[row], WORLD_STREAM)

        # Draw the world's size. `paraphrase` draws a template too, so that its worlds are `id`'s.
        cast = bounds[task, 0] + below(stream, bounds[task, 1] - bounds[task, 0] + 1)
        steps = bounds[task, 2] + below(stream, bounds[task, 3] - bounds[task, 2] + 1)
        template_number = 1 + below(stream, lang.PARAPHRASE_TEMPLATE - 1)
        candidate_count = cast
        facts_per_person = steps + 1
        if task == COUNT:
            candidate_count = lang.TRIPS_PER_PERSON + 1
            facts_per_person = lang.TRIPS_PER_PERSON
        elif task == COMPOSE:
            facts_per_person = 2
        elif task == LATEST and facts_per_person > cast:
            candidate_count = facts_per_person  # No one lives in the same town twice.
        fact_count = cast * facts_per_person
        world["cast"] = cast
        world["steps"] = steps
        world["template_number"] = lang.PARAPHRASE_TEMPLATE if paraphrase else template_number
        world["candidate_count"] = candidate_count
        world["fact_count"] = fact_count
        _sample_entities(stream, world, reserved_names, word_lists, draws, entities[row])
        _sample_facts(stream, world, draws, unshuffled)

        # Shuffle the facts, and put each at a random point of its own equal share of the text.
        sample_into(stream, fact_count, order[:fact_count])
        for person in range(cast):
            facts_placed[person] = 0
        for index in range(fact_count):
            if task == LATEST:  # Each person's homes must stay in their order.
                person = order[index] // facts_per_person
                order[index] = person * facts_per_person + facts_placed[person]
                facts_placed[person] += 1
            fact = order[index]
            _set_three(
                facts[row, index], unshuffled[fact, 0], unshuffled[fact, 1], unshuffled[fact, 2]
            )
            uniform = np.int64(next_word(stream) >> u64(24)) * 2.0**-40
            positions[row, index] = (index + uniform) / fact_count

        # Draw the question. Every task and option makes the same three draws.
        asked = below(stream, cast)
        offset_to_other = 1 + below(stream, cast - 1)
        spot = below(stream, SPOTS_PER_WORLD)
        if ask_other:
            asked = (asked + offset_to_other) % cast
        answer = asked
        if task == COUNT:
            answer = lang.TRIPS_PER_PERSON - draws[asked] if spot else draws[asked]
        elif task == COMPOSE:
            answer = (asked + steps) % cast
        world["asked"] = asked
        world["answer"] = cast + answer
        world["spot"] = cast + candidate_count + spot if task == COUNT else asked

        first = 0
        while not _is_evidence(
            world, order[first] // facts_per_person, order[first] % facts_per_person
        ):
            first += 1
        world["first_evidence"] = first


def sample_worlds(plan: Plan, tasks: Array, world_numbers: Array) -> Worlds:
    """Sample a world for each pair of a task's index and a number."""
    count = len(world_numbers)
    worlds = Worlds(
        headers=np.empty(count, HEADER),
        entities=np.zeros((count, plan.max_entities, tokens.ENTITY_WIDTH), np.int32),
        facts=np.empty((count, plan.max_facts, 3), np.int32),
        positions=np.empty((count, plan.max_facts)),
    )
    worlds.headers["task"] = tasks

    stream = np.empty(1, u64)
    scratch_size = max(SYLLABLE_COUNT, plan.max_entities, plan.max_facts)
    draws, order, facts_placed = np.empty((3, scratch_size), np.int64)
    unshuffled = np.empty((plan.max_facts, 3), np.int32)
    _sample_worlds(
        world_numbers,
        plan.keys,
        plan.bounds,
        (plan.reserved_names, plan.paraphrase, plan.ask_other),
        tokens.tables().word_lists,
        (stream, draws, order, facts_placed, unshuffled),
        tuple(worlds),
    )
    return worlds
