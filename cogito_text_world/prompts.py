"""Turns a row into questions for a language model, with the row's own facts and filler.

The row's words are bound by its closed vocabulary. A prompt is not, so it explains its task, and
departs from the row where a pretrained model would be misled.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from synthsets.arrays import Array
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.questions import Question, all_questions, drawn_question
from synthsets.cogito_text_world.rows import Batch
from synthsets.cogito_text_world.tokens import ENTITY_WIDTH
from synthsets.prompting import Item
from synthsets.prompting.spread import spread_choice
from synthsets.seeds import derive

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


class World:
    """One row's world as a prompt tells it, about which any question can then be asked."""

    def __init__(self, batch: Batch, row: int, row_id: str, entity_texts: list[str]) -> None:
        self.config = batch.config
        self.id = row_id
        self.task = batch.tasks[row]
        self.floor = float(batch.floors[row])
        self.header = batch.headers[row]
        self.entity_texts = entity_texts
        fact_count = int(self.header["fact_count"])
        facts = batch.worlds.facts[row, :fact_count]
        depths = batch.worlds.positions[row, :fact_count]
        if self.task == "latest":
            depths = _spread_last_moves(facts[:, 1], depths)
            order = depths.argsort(kind="stable")
            facts = facts[order]
            depths = depths[order]
        self.depths = depths.tolist()
        self.questions = all_questions(self.task, self.header, facts)
        if self.config.evidence == "removed":
            self.sentences = [""] * fact_count
        else:
            self.sentences = _fact_sentences(facts, self.header["template_number"], entity_texts)

    def _candidate_text(self, entity: int) -> str:
        text = self.entity_texts[entity]
        # Pretrained models write counts in digits, and give number words little probability.
        return str(lang.NUMBERS.index(text)) if self.task == "count" else text

    def ask(self, question: Question, asked: int) -> Item:
        """Return the item for one of the world's questions, without filler."""
        header = self.header
        if self.task == "deduce":
            templates = DEDUCE_QUESTION, DEDUCE_PREFIX
        else:
            templates = lang.question_and_prefix(
                self.task, header["template_number"], header["steps"]
            )
        words = {"N": self.entity_texts[question.person], "S": self.entity_texts[question.spot]}
        question_text, prefix = (lang.fill_template(template, words) for template in templates)
        answer = self._candidate_text(question.answer)
        candidates = range(header["cast"], header["cast"] + header["candidate_count"])
        return Item(
            id=self.id,
            task=self.task,
            instructions=f"{INSTRUCTIONS} {TASK_INSTRUCTIONS[self.task]}",
            facts=self.sentences,
            question=question_text,
            answer=answer,
            floor=self.floor,
            meta={"answer": answer},
            prefix=prefix,
            choices=list(map(self._candidate_text, candidates)),
            evidence=[question.first_evidence],
            asked=asked,
            reply_tokens=REPLY_TOKENS,
        )

    def own_item(self) -> Item:
        """Return the item for the question that the row itself asks."""
        question = drawn_question(self.questions, self.header)
        return self.ask(question, asked=1 if self.config.ask == "other" else 0)

    def several_items(self, count: int) -> list[Item]:
        """Return up to `count` items, whose evidence is spread through the text."""
        # The cast of a training world varies, and every world of a task must give equally many.
        smallest_cast = self.config.shape.difficulties[self.task].cast.min
        questions_per_person = len(self.questions) // int(self.header["cast"])
        count = min(count, smallest_cast * questions_per_person)
        # The names are the same at every length, so the questions are too.
        seed = derive(*self.entity_texts[: self.header["cast"]])
        chosen = spread_choice(len(self.questions), count, seed)
        return [self.ask(self.questions[asked], asked) for asked in chosen]


def _worlds(batch: Batch) -> Iterator[World]:
    entities = batch.worlds.entities
    per_row = entities.shape[1]
    texts = batch.decode(entities.reshape(-1, ENTITY_WIDTH)).to_pylist()
    for row, row_id in enumerate(batch.columns(["id"])["id"]):
        yield World(batch, row, row_id, texts[row * per_row : (row + 1) * per_row])


def make_shots(batch: Batch) -> list[Item]:
    """Make an item of each row, without filler."""
    return [world.own_item() for world in _worlds(batch)]


def make_contexts(
    make_batch: Callable[[Array], Batch], indices: Array, count: int
) -> list[list[Item]]:
    """Make up to `count` items of each row. If `count` is 1, that is the row's own question."""
    contexts = []
    for row, world in enumerate(_worlds(make_batch(indices))):
        items = [world.own_item()] if count == 1 else world.several_items(count)
        window = world.config.shape.length
        filler = partial(_filler_sentences, make_batch, indices[row : row + 1])
        contexts.append(
            [item._replace(window=window, depths=world.depths, filler=filler) for item in items]
        )
    return contexts
