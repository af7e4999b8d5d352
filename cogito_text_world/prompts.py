"""A row as a question for a language model: its facts, at their positions, in its own filler."""

import re
from collections.abc import Callable
from functools import partial

from synthsets.arrays import Array
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.rows import Batch
from synthsets.prompting import Item

INSTRUCTIONS = (
    "Read the text, and then answer the question about it. Many of its sentences do not matter. "
    "Moves are told in the order in which they happen, and each mention of a trip is another trip."
)
REPLY_TOKENS = 24
COLUMNS = ("id", "task", "question", "prefix", "floor")


def _filler(batch_of: Callable[[Array], Batch], index: Array, tokens: int) -> list[str]:
    """The control's sentences. A model's tokenizer may take fewer tokens for them than ours."""
    batch = batch_of(index)
    (text,) = batch.spelled(batch.written(2 * tokens + 128, removed=True)[0]).to_pylist()
    return re.findall(r" [^.?!]+[.?!]+", " " + text.partition(lang.QUESTION_MARK)[0])


def items(batch_of: Callable[[Array], Batch], indices: Array, short: bool = False) -> list[Item]:
    """A `short` one is a shot, which has no filler."""
    batch, made = batch_of(indices), []
    columns, (about, things, facts, positions) = batch.columns(COLUMNS), batch.worlds
    spelled = batch.spelled(things.reshape(-1, 4)).to_pylist()
    kinds, removed = list(lang.FORMS), batch.config.evidence == "removed"
    for row, world in enumerate(about):
        words, told = spelled[row * things.shape[1] :][: things.shape[1]], []
        for kind, *pair in facts[row, : world["facts"]].tolist():
            slots = dict(zip(lang.SLOTS[kinds[kind]], (words[at] for at in pair), strict=True))
            told.append(lang.filled(lang.FORMS[kinds[kind]][world["form"] - 1], slots))
        item = Item(
            **{name: columns[name][row] for name in COLUMNS},
            instructions=INSTRUCTIONS,
            facts=[""] * len(told) if removed else told,
            answer=words[world["answer"]],
            meta={"answer": words[world["answer"]]},
            choices=words[world["cast"] : world["cast"] + world["values"]],
            evidence=[int(world["earliest"])],
            asked=int(batch.config.ask == "other"),
            reply_tokens=REPLY_TOKENS,
        )
        stretched = item._replace(
            window=batch.config.shape.length,
            depths=positions[row, : len(told)].tolist(),
            filler=partial(_filler, batch_of, indices[row : row + 1]),
        )
        made.append(item if short else stretched)
    return made
