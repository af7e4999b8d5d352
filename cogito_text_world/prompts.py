"""Turns a row into a question for a language model, with the row's own facts, depths and filler."""

import re
from collections.abc import Callable
from functools import partial

from synthsets.arrays import Array
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.rows import Batch
from synthsets.cogito_text_world.tokens import ENTITY_WIDTH
from synthsets.prompting import Item

INSTRUCTIONS = (
    "Read the text, and then answer the question about it. Many of its sentences do not matter. "
    "Moves are told in the order in which they happen, and each mention of a trip is another trip."
)
REPLY_TOKENS = 24
COPIED_COLUMNS = ("id", "task", "question", "prefix", "floor")
# A model's tokenizer may need fewer tokens than ours for the filler, so we write more of it.
FILLER_FACTOR = 2
FILLER_MARGIN = 128


def _filler_sentences(make_batch: Callable[[Array], Batch], index: Array, tokens: int) -> list[str]:
    """Return the sentences of one row without its facts, enough to fill that many tokens."""
    batch = make_batch(index)
    columns = batch.write_tokens(FILLER_FACTOR * tokens + FILLER_MARGIN, remove_facts=True)
    (text,) = batch.decode(columns.input_ids).to_pylist()
    document = text.partition(lang.QUESTION_MARK)[0]
    return re.findall(r" [^.?!]+[.?!]+", f" {document}")


def _fact_sentences(facts: Array, template_number: int, entity_texts: list[str]) -> list[str]:
    sentences = []
    for relation_index, subject, object_ in facts.tolist():
        relation = lang.RELATIONS[relation_index]
        subject_letter, object_letter = lang.PLACEHOLDERS[relation]
        words = {subject_letter: entity_texts[subject], object_letter: entity_texts[object_]}
        sentences.append(lang.fill_template(lang.template_of(relation, template_number), words))
    return sentences


def make_items(
    make_batch: Callable[[Array], Batch], indices: Array, with_filler: bool = True
) -> list[Item]:
    """Make an item of each row. Shots are made without filler."""
    batch = make_batch(indices)
    config = batch.config
    columns = batch.columns(COPIED_COLUMNS)
    headers, entities, facts, positions = batch.worlds
    entities_per_row = entities.shape[1]
    all_entity_texts = batch.decode(entities.reshape(-1, ENTITY_WIDTH)).to_pylist()

    items = []
    for row, world in enumerate(headers):
        entity_texts = all_entity_texts[row * entities_per_row : (row + 1) * entities_per_row]
        fact_count = int(world["fact_count"])
        if config.evidence == "removed":
            sentences = [""] * fact_count
        else:
            row_facts = facts[row, :fact_count]
            sentences = _fact_sentences(row_facts, world["template_number"], entity_texts)
        answer = entity_texts[world["answer"]]
        item = Item(
            **{name: columns[name][row] for name in COPIED_COLUMNS},
            instructions=INSTRUCTIONS,
            facts=sentences,
            answer=answer,
            meta={"answer": answer},
            choices=entity_texts[world["cast"] : world["cast"] + world["candidate_count"]],
            evidence=[int(world["first_evidence"])],
            asked=1 if config.ask == "other" else 0,
            reply_tokens=REPLY_TOKENS,
        )
        if with_filler:
            item = item._replace(
                window=config.shape.length,
                depths=positions[row, :fact_count].tolist(),
                filler=partial(_filler_sentences, make_batch, indices[row : row + 1]),
            )
        items.append(item)
    return items
