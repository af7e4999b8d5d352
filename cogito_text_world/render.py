"""Spreads a world's facts through filler, to a row of exactly its length."""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets._core.buffers import allocate
from synthsets.arrays import Array
from synthsets.cogito_text_world import tokens as t
from synthsets.cogito_text_world.config import LEAST_FILLER
from synthsets.cogito_text_world.stories import Stories
from synthsets.cogito_text_world.worlds import FILLER_STREAM, Worlds
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import copy_32_bytes
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.rng.counted import below, deal, next_word, stream_of

FULL_STOP = t.IDS["."]
LONGEST_FACT, LONGEST_ENDING = 18, 68
ONE, WIDTH, SLOTS = u64(1), t.PHRASE_WIDTH, np.array(t.SLOT_STARTS)
QUARTER, SHARE = u64(16), u64(0xFFFE)


@inline
def _can_fill(tokens: Any) -> Any:
    """With the grammar's commonest lengths, so that the last sentences are soon found."""
    return tokens >= LEAST_FILLER or 8 <= tokens <= 12 or tokens == 0


@inline
def _spell(things: Array, thing: Any, out: Array, at: Any) -> Any:
    for place in range(4):
        out[at] = token = things[thing, place]
        at += u64(token != 0)
    return at


@inline
def _say(template: Array, things: Array, first: Any, second: Any, out: Array, at: Any) -> Any:
    for token in template:
        if token == 0:
            break
        if token < 0:
            at = _spell(things, first if token == t.FIRST else second, out, at)
        else:
            out[at], at = token, at + ONE
    return at


@inline
def _copy(source: Array, start: Any, stop: Any, out: Array, at: Any) -> Any:
    for place in range(u64(start), u64(stop)):
        out[at], at = source[place], at + ONE
    return at


@inline
def _copy_fact(source: Array, start: Any, stop: Any, out: Array, at: Any) -> Any:
    """With no branch on its length, where there is room to write past its end."""
    if at + u64(3 * WIDTH) > u64(out.size):
        return _copy(source, start, stop, out, at)
    for step in range(3):
        copy_32_bytes(source, start + u64(step * WIDTH), out, at + u64(step * WIDTH))
    return at + stop - start


@inline
def _phrase(phrases: Array, phrase: Any, out: Array, at: Any) -> Any:
    """It writes a little past its end, where the next phrase or the question will go."""
    copy_32_bytes(phrases, phrase * u64(WIDTH), out, at)
    return at + u64(phrases[phrase, WIDTH - 1])


@inline
def _grammar_sentence(word: Any, phrases: Array, cast: Any, out: Array, at: Any) -> Any:
    """Each slot takes a quarter of the word. Its lowest bit puts one of the cast in the first."""
    person = u64(SLOTS[4]) + ((word & SHARE) * u64(cast) >> QUARTER)
    for slot in range(4):
        share = word >> u64(16 * slot) & SHARE
        phrase = u64(SLOTS[slot]) + (share * u64(SLOTS[slot + 1] - SLOTS[slot]) >> QUARTER)
        at = _phrase(phrases, phrase + (word & u64(slot == 0)) * (person - phrase), out, at)
    return at


@kernel
def _write_rows(
    numbers: Array,
    keys: Array,
    removed: bool,
    worlds: tuple[Array, ...],
    tables: tuple[Array, ...],
    stories: tuple[Array, ...],
    scratch: tuple[Array, ...],
    columns: tuple[Array, ...],
) -> None:
    about, all_things, facts, positions = worlds
    _, fact_forms, turned, questions, _ = tables
    story_tokens, sentence_starts, sentence_sizes, story_starts = stories
    (stream, spoken, ends, roles, phrases), (ids, labels, answer_starts) = scratch, columns
    for row in range(numbers.size):
        world, things, out = about[row], all_things[row], ids[row]
        count, cast = 0 if removed else world["facts"], world["cast"]
        ends[0] = at = u64(0)
        for fact in range(count):
            form = u64(t.FORMS_OF_A_KIND * facts[row, fact, 0] + world["form"] - 1)
            for part in range(2):
                at = _phrase(fact_forms, u64(3) * form + u64(part), spoken, at)
                at = _spell(
                    things, np.int64(facts[row, fact, 1 + (part ^ turned[form])]), spoken, at
                )
            ends[fact + 1] = at = _phrase(fact_forms, u64(3) * form + u64(2), spoken, at)
        question = questions[world["task"], world["steps"]]
        answer_start = _say(question, things, world["asked"], world["spot"], spoken, at)
        stop = _spell(things, world["answer"], spoken, answer_start) + ONE
        spoken[stop - ONE] = FULL_STOP

        for person in range(cast):  # their names follow the grammar's phrases
            for place in range(3):
                phrases[SLOTS[4] + person, place] = things[person, place]
        stream[0] = stream_of(keys[world["task"]], numbers[row], FILLER_STREAM)
        out[0], at, total = t.BOS, ONE, out.size - 1 - np.int64(stop)
        filled, told, sentence, story_end, telling = 0, 0, 0, 0, story_starts.size > 1
        while True:
            while told < count and positions[row, told] * total <= filled:
                at, told = _copy_fact(spoken, ends[told], ends[told + 1], out, at), told + 1
            if filled == total:
                break
            if telling:
                if sentence == story_end:
                    story = below(stream, story_starts.size - 1)
                    sentence, story_end = story_starts[story], story_starts[story + 1]
                    deal(stream, cast, roles[:cast])
                telling = _can_fill(total - filled - sentence_sizes[sentence])
            if telling:
                for place in range(sentence_starts[sentence], sentence_starts[sentence + 1]):
                    token = story_tokens[place]
                    if token < 0:
                        at = _spell(things, roles[~token % cast], out, at)
                    else:
                        out[at], at = token, at + ONE
                filled, sentence = filled + sentence_sizes[sentence], sentence + 1
                continue
            # Any sentence fits until the next fact is due, or the row is nearly full.
            due, start = (positions[row, told] if told < count else 1.0) * total, at
            while filled < due and filled < total - 3 * LEAST_FILLER:
                end = _grammar_sentence(next_word(stream), phrases, cast, out, at)
                filled, at = filled + int(np.int64(end - at)), end
            if at == start:  # aside, as it may be too long
                end = _grammar_sentence(next_word(stream), phrases, cast, spoken, stop)
                if _can_fill(total - filled - np.int64(end - stop)):
                    filled += int(np.int64(end - stop))
                    at = _copy(spoken, stop, end, out, at)
        _copy(spoken, ends[count], stop, out, at)

        first = answer_starts[row] = out.size - np.int64(stop - answer_start)
        for place in range(out.size):
            labels[row, place] = IGNORED_LABEL
        _copy(out, u64(first), u64(out.size), labels[row], u64(first))


def write_rows(
    worlds: Worlds, numbers: Array, keys: Array, length: int, removed: bool, stories: Stories
) -> tuple[Array, Array, Array]:
    """Ids, labels, and where each answer starts."""
    count, facts = worlds.positions.shape
    scratch = (
        np.empty(1, u64),
        np.empty(LONGEST_FACT * facts + LONGEST_ENDING + 2 * LEAST_FILLER, np.int32),
        np.empty(facts + 1, u64),
        np.empty(worlds.things.shape[1], np.int64),
        np.concatenate([t.tables().phrases, np.full((worlds.things.shape[1], WIDTH), 3, np.int32)]),
    )
    ids, labels = allocate(np.int32, 2, count, length)
    columns = ids, labels, np.empty(count, np.int32)
    tables = tuple(t.tables())
    _write_rows(numbers, keys, removed, tuple(worlds), tables, tuple(stories), scratch, columns)
    return columns
