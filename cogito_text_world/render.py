"""Writes a world's facts, its filler and its question as a row of exactly the config's length.

The helpers here write token ids to `out` from the index `cursor`, and return the index after them.
Indices are `u64`, which spares Numba's test for negative ones.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as u64

from synthsets._core.buffers import allocate
from synthsets._core.lazy_rows import LazyRows
from synthsets.arrays import Array
from synthsets.cogito_text_world.config import MIN_FILLER_TOKENS
from synthsets.cogito_text_world.language import SYLLABLES_PER_NAME, TEMPLATES_PER_RELATION
from synthsets.cogito_text_world.stories import Stories
from synthsets.cogito_text_world.tokens import (
    BOS,
    ENTITY_WIDTH,
    IDS,
    PAD,
    PHRASE_WIDTH,
    SLOT_STARTS,
    SUBJECT,
    tables,
)
from synthsets.cogito_text_world.worlds import FILLER_STREAM, Worlds
from synthsets.jit import inline, kernel
from synthsets.jit.instructions import copy_32_bytes
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.rng.counted import below, next_word, sample_into, stream_of

FULL_STOP = IDS["."]
MAX_FACT_TOKENS = 18
MAX_ENDING_TOKENS = 68  # the question and the answer
PHRASES_PER_FACT = 3
# While more filler than this is left to write, any sentence of the grammar leaves a fillable gap.
SAFE_GAP = 3 * MIN_FILLER_TOKENS

GRAMMAR_SLOTS = 4
FIRST_PHRASE_OF_SLOT = np.array(SLOT_STARTS)
FIRST_NAME_PHRASE = SLOT_STARTS[-1]  # The cast's names follow the grammar's phrases.
# Each slot is chosen by 16 bits of a random word, less the lowest.
BITS_PER_SLOT = 16
SLOT_MASK = u64(0xFFFE)
ONE = u64(1)


class TokenColumns(NamedTuple):
    input_ids: Array
    answer_start: Array

    @property
    def labels(self) -> LazyRows:
        write = partial(_write_labels, self.input_ids, self.answer_start)
        count, length = self.input_ids.shape
        return LazyRows(write, range(count), length, np.int32)


@kernel
def _write_labels(input_ids: Array, answer_starts: Array, first_row: int, out: Array) -> None:
    """Fill `out` with the labels of whole rows, end to end. Only the answer is labelled."""
    for index in range(out.size):
        out[index] = IGNORED_LABEL
    length = input_ids.shape[1]
    for count in range(out.size // length):
        row = first_row + count
        for index in range(answer_starts[row], length):
            out[count * length + index] = input_ids[row, index]


@inline
def _can_fill(gap: Any) -> Any:
    """Return whether the grammar will soon find sentences that fill the gap exactly.

    Its commonest sentences have 8 to 12 tokens.
    """
    return gap >= MIN_FILLER_TOKENS or 8 <= gap <= 12 or gap == 0


@inline
def _write_entity(entities: Array, entity: Any, out: Array, cursor: Any) -> Any:
    for index in range(ENTITY_WIDTH):
        token = entities[entity, index]
        # To save a branch, padding is written too, and the next token overwrites it.
        out[cursor] = token
        cursor += u64(token != PAD)
    return cursor


@inline
def _write_question(
    template: Array, entities: Array, person: Any, spot: Any, out: Array, cursor: Any
) -> Any:
    for token in template:
        if token == PAD:
            break
        if token < 0:
            cursor = _write_entity(entities, person if token == SUBJECT else spot, out, cursor)
        else:
            out[cursor] = token
            cursor += ONE
    return cursor


@inline
def _copy(source: Array, start: Any, stop: Any, out: Array, cursor: Any) -> Any:
    for index in range(u64(start), u64(stop)):
        out[cursor] = source[index]
        cursor += ONE
    return cursor


@inline
def _copy_fact(source: Array, start: Any, stop: Any, out: Array, cursor: Any) -> Any:
    """Copy a fact in three fixed blocks, with no branch on its length, if they fit in the row."""
    if cursor + u64(3 * PHRASE_WIDTH) > u64(out.size):
        return _copy(source, start, stop, out, cursor)
    for block in range(3):
        offset = u64(block * PHRASE_WIDTH)
        copy_32_bytes(source, start + offset, out, cursor + offset)
    return cursor + stop - start


@inline
def _write_phrase(phrases: Array, phrase: Any, out: Array, cursor: Any) -> Any:
    """Copy the phrase's whole row. Whatever is written next overwrites the excess."""
    copy_32_bytes(phrases, phrase * u64(PHRASE_WIDTH), out, cursor)
    return cursor + u64(phrases[phrase, PHRASE_WIDTH - 1])


@inline
def _write_grammar_sentence(bits: Any, phrases: Array, cast: Any, out: Array, cursor: Any) -> Any:
    """Write the filler sentence that 64 random bits choose.

    If the lowest bit is set, the name of one of the cast takes the first slot.
    """
    name = u64(FIRST_NAME_PHRASE) + (((bits & SLOT_MASK) * u64(cast)) >> u64(BITS_PER_SLOT))
    for slot in range(GRAMMAR_SLOTS):
        slot_bits = (bits >> u64(BITS_PER_SLOT * slot)) & SLOT_MASK
        slot_size = u64(FIRST_PHRASE_OF_SLOT[slot + 1] - FIRST_PHRASE_OF_SLOT[slot])
        phrase = u64(FIRST_PHRASE_OF_SLOT[slot]) + ((slot_bits * slot_size) >> u64(BITS_PER_SLOT))
        # This is 0 or 1. A branch on it would be mispredicted half of the time.
        use_name = bits & u64(slot == 0)
        cursor = _write_phrase(phrases, phrase + use_name * (name - phrase), out, cursor)
    return cursor


@kernel
def _write_rows(
    world_numbers: Array,
    keys: Array,
    remove_facts: bool,
    worlds: tuple[Array, ...],
    language: tuple[Array, ...],
    stories: tuple[Array, ...],
    scratch: tuple[Array, ...],
    columns: tuple[Array, ...],
) -> None:
    headers, all_entities, facts, positions = worlds
    fact_phrases, object_first, questions = language
    story_tokens, sentence_starts, sentence_sizes, story_starts = stories
    stream, draft, fact_starts, person_of_character, filler_phrases = scratch
    input_ids, answer_starts = columns
    for row in range(world_numbers.size):
        world = headers[row]
        entities = all_entities[row]
        out = input_ids[row]
        fact_count = 0 if remove_facts else world["fact_count"]
        cast = world["cast"]

        # Write the facts, the question and the answer to `draft`, to learn how long they are.
        cursor = u64(0)
        fact_starts[0] = cursor
        for fact in range(fact_count):
            relation = facts[row, fact, 0]
            template = u64(TEMPLATES_PER_RELATION * relation + world["template_number"] - 1)
            first_phrase = u64(PHRASES_PER_FACT) * template
            for part in range(2):
                cursor = _write_phrase(fact_phrases, first_phrase + u64(part), draft, cursor)
                # Column 1 is the subject, and column 2 is the object.
                entity = np.int64(facts[row, fact, 1 + (part ^ object_first[template])])
                cursor = _write_entity(entities, entity, draft, cursor)
            cursor = _write_phrase(fact_phrases, first_phrase + u64(2), draft, cursor)
            fact_starts[fact + 1] = cursor
        question = questions[world["task"], world["steps"]]
        question_end = _write_question(
            question, entities, world["asked"], world["spot"], draft, cursor
        )
        draft_end = _write_entity(entities, world["answer"], draft, question_end) + ONE
        draft[draft_end - ONE] = FULL_STOP

        # Write the document: filler, with each fact copied in once its position is reached.
        for person in range(cast):
            for index in range(SYLLABLES_PER_NAME):
                filler_phrases[FIRST_NAME_PHRASE + person, index] = entities[person, index]
        stream[0] = stream_of(keys[world["task"]], world_numbers[row], FILLER_STREAM)
        out[0] = BOS
        cursor = ONE
        filler_total = out.size - 1 - np.int64(draft_end)
        filler_done = 0
        next_fact = 0
        sentence = 0
        story_end = 0
        use_stories = story_starts.size > 1
        while True:
            while (
                next_fact < fact_count and positions[row, next_fact] * filler_total <= filler_done
            ):
                cursor = _copy_fact(
                    draft, fact_starts[next_fact], fact_starts[next_fact + 1], out, cursor
                )
                next_fact += 1
            if filler_done == filler_total:
                break

            # Use stories until a sentence does not fit. The grammar then fills the last gap.
            if use_stories:
                if sentence == story_end:
                    story = below(stream, story_starts.size - 1)
                    sentence = story_starts[story]
                    story_end = story_starts[story + 1]
                    sample_into(stream, cast, person_of_character[:cast])
                use_stories = _can_fill(filler_total - filler_done - sentence_sizes[sentence])
            if use_stories:
                for index in range(sentence_starts[sentence], sentence_starts[sentence + 1]):
                    token = story_tokens[index]
                    if token < 0:  # The story's character number k is stored as ~k.
                        actor = person_of_character[~token % cast]
                        cursor = _write_entity(entities, actor, out, cursor)
                    else:
                        out[cursor] = token
                        cursor += ONE
                filler_done += sentence_sizes[sentence]
                sentence += 1
                continue

            # Any sentence fits until the next fact's position, or until the row is nearly full.
            next_position = positions[row, next_fact] if next_fact < fact_count else 1.0
            filler_before_fact = next_position * filler_total
            run_start = cursor
            while filler_done < filler_before_fact and filler_done < filler_total - SAFE_GAP:
                end = _write_grammar_sentence(next_word(stream), filler_phrases, cast, out, cursor)
                filler_done += int(np.int64(end - cursor))
                cursor = end
            if cursor == run_start:
                # The row is nearly full, so try a sentence in the spare end of `draft` first.
                bits = next_word(stream)
                end = _write_grammar_sentence(bits, filler_phrases, cast, draft, draft_end)
                if _can_fill(filler_total - filler_done - np.int64(end - draft_end)):
                    filler_done += int(np.int64(end - draft_end))
                    cursor = _copy(draft, draft_end, end, out, cursor)

        # End with the question and the answer.
        _copy(draft, fact_starts[fact_count], draft_end, out, cursor)
        answer_starts[row] = out.size - np.int64(draft_end - question_end)


def write_rows(
    worlds: Worlds,
    world_numbers: Array,
    keys: Array,
    length: int,
    remove_facts: bool,
    stories: Stories,
) -> TokenColumns:
    """Write each world as a row of `length` tokens."""
    count, max_facts = worlds.positions.shape
    max_entities = worlds.entities.shape[1]
    language = tables()

    stream = np.empty(1, u64)
    # After the facts and the ending, there is space for one trial sentence of filler.
    draft_size = MAX_FACT_TOKENS * max_facts + MAX_ENDING_TOKENS + 2 * MIN_FILLER_TOKENS
    draft = np.empty(draft_size, np.int32)
    fact_starts = np.empty(max_facts + 1, u64)
    person_of_character = np.empty(max_entities, np.int64)
    # The kernel writes the names into these rows, whose last column keeps their length.
    name_phrases = np.full((max_entities, PHRASE_WIDTH), SYLLABLES_PER_NAME, np.int32)
    filler_phrases = np.concatenate([language.filler_phrases, name_phrases])

    columns = TokenColumns(allocate(np.int32, count, length), np.empty(count, np.int32))
    _write_rows(
        world_numbers,
        keys,
        remove_facts,
        tuple(worlds),
        (language.fact_phrases, language.object_first, language.questions),
        tuple(stories),
        (stream, draft, fact_starts, person_of_character, filler_phrases),
        tuple(columns),
    )
    return columns
