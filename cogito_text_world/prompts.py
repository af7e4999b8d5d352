"""Turns a row into a question for a language model, with the row's own facts and filler.

The row's words are bound by its closed vocabulary. A prompt is not, so it explains its task, and
departs from the row where a pretrained model would be misled.
"""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from synthsets.arrays import Array
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.rows import Batch
from synthsets.cogito_text_world.tokens import ENTITY_WIDTH
from synthsets.prompting import Item

INSTRUCTIONS = (
    "Read the text, and then answer the question about it. Many of its sentences do not matter."
)
LOOK_ALIKES = "Some names look alike, but different names are different people."
TASK_INSTRUCTIONS = {
    "quote": "Give the banner's four words in their order.",
    "lookup": "Give the name of the town.",
    "keyed": f"{LOOK_ALIKES} Give the name of the town.",
    "latest": "Moves are told in the order in which they happen. Give the name of the town.",
    "compose": "To study under someone is to have them as a tutor. Give the name of the town.",
    "count": (
        f"{LOOK_ALIKES} Each sentence in which someone goes to or visits a place is one more trip, "
        "even if it repeats an earlier one. Give the number in digits."
    ),
    "deduce": (
        "The made-up words in lower case are nouns for kinds of people, and one kind may be part "
        "of another. What is true of a kind is true of everyone in it. Give one English adjective."
    ),
}
# The row asks which word describes N, and N's kind would be a fair answer to that.
DEDUCE_QUESTION = "Going by the kinds that N belongs to, which adjective describes N?"
DEDUCE_PREFIX = "The adjective that describes N is"
# In `latest`, a person's moves stretch over this many people's shares of the text, so that they
# are mixed with the moves of others.
SHARES_PER_HISTORY = 2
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


def _spread_last_moves(people: Array, positions: Array) -> Array:
    """Return new positions for the facts of `latest`, given the person that each is about.

    A row shuffles all moves together, so nearly everyone's last move is near its end. Here each
    person's last move falls in an equal share of the text of its own, and their other moves come
    before it, in order. This does not depend on who is asked, so it gives no answer away.
    """
    histories = [np.flatnonzero(people == person) for person in np.unique(people)]
    histories.sort(key=lambda history: history[-1])
    spread = np.empty_like(positions)
    for rank, history in enumerate(histories):
        last_position = positions[history[-1]]
        # A row puts fact j of F at (j + u) / F. We reuse the uniform random number u.
        uniform = last_position * len(positions) % 1
        end = (rank + uniform) / len(histories)
        span = min(end, SHARES_PER_HISTORY / len(histories))
        spread[history] = end - span * (1 - positions[history] / last_position)
    return spread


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
        row_facts = facts[row, :fact_count]
        depths = positions[row, :fact_count]
        evidence = int(world["first_evidence"])
        copied = {name: columns[name][row] for name in COPIED_COLUMNS}
        task = copied["task"]
        answer = entity_texts[world["answer"]]
        choices = entity_texts[world["cast"] : world["cast"] + world["candidate_count"]]

        if task == "latest":
            depths = _spread_last_moves(row_facts[:, 1], depths)
            order = depths.argsort(kind="stable")
            row_facts = row_facts[order]
            depths = depths[order]
            evidence = order.tolist().index(evidence)
        elif task == "count":
            # Pretrained models write counts in digits, and give number words little probability.
            answer = str(lang.NUMBERS.index(answer))
            choices = [str(lang.NUMBERS.index(word)) for word in choices]
        elif task == "deduce":
            name = {"N": entity_texts[world["asked"]]}
            copied["question"] = lang.fill_template(DEDUCE_QUESTION, name)
            copied["prefix"] = lang.fill_template(DEDUCE_PREFIX, name)

        if config.evidence == "removed":
            sentences = [""] * fact_count
        else:
            sentences = _fact_sentences(row_facts, world["template_number"], entity_texts)
        item = Item(
            **copied,
            instructions=f"{INSTRUCTIONS} {TASK_INSTRUCTIONS[task]}",
            facts=sentences,
            answer=answer,
            meta={"answer": answer},
            choices=choices,
            evidence=[evidence],
            asked=1 if config.ask == "other" else 0,
            reply_tokens=REPLY_TOKENS,
        )
        if with_filler:
            item = item._replace(
                window=config.shape.length,
                depths=depths.tolist(),
                filler=partial(_filler_sentences, make_batch, indices[row : row + 1]),
            )
        items.append(item)
    return items
