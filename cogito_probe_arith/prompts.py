"""Turning a row into one question about one person's expression.

Of the row's questions, a prompt asks the one that the fewest baselines get right.
"""

import numpy as np

from synthsets.arrays import Row
from synthsets.cogito_probe_arith import baselines
from synthsets.cogito_probe_arith.guessing import Query, query_of
from synthsets.cogito_probe_arith.problems import MAX_QUESTIONS
from synthsets.probes.prompting.items import DISTRACTORS_PER_SHOT, shuffle_facts
from synthsets.probes.prompting.words import NAMES
from synthsets.prompting import Item
from synthsets.seeds import derive, random_order

INSTRUCTIONS = (
    "Read the text, and then answer the question about it with one whole number. In the "
    "arithmetic expressions, each operation (+, - or *) has its own pair of brackets, and (), [] "
    "and {} mean the same."
)
# For each task, its question and the prefix of its answer.
WORDINGS = {
    "eval": ("What is the value of {name}'s expression?", "The value of {name}'s expression is"),
    "subexpr": (
        "Number the operations of {name}'s expression from 0, in the order in which their brackets "
        "close. What is the value of operation {number}?",
        "The value of operation {number} is",
    ),
    "match": (
        "Number the opening brackets of {name}'s expression from 0, left to right. Positions count "
        "all of its characters from 0. At which position does bracket {number} close?",
        "Bracket {number} closes at position",
    ),
}


def _answers(row: Row) -> list[int]:
    return [int(number) for number in row["answer"].replace(" ", "").split(".")]


def _expressions(row: Row) -> list[str]:
    return list(row["facts"].replace(" ", "").split(".")[:-1])


def _hardest_questions(rows: list[Row], queries: list[Query]) -> list[int]:
    """Return the index of the question to ask, for each row."""
    asked = np.zeros((len(rows), MAX_QUESTIONS), np.int64)
    answers = np.zeros_like(asked)
    for index, (row, query) in enumerate(zip(rows, queries, strict=True)):
        count = len(query.asked)
        asked[index, :count] = query.asked
        answers[index, :count] = _answers(row)[:count]
    texts = baselines.to_ascii([_expressions(row)[0] for row in rows])
    tasks = np.array([query.task for query in queries])
    question_counts = np.array([len(query.asked) for query in queries])
    has_several = question_counts > 1

    hardest = np.zeros(len(rows), np.int64)
    for task in set(tasks[has_several].tolist()):
        group = (tasks == task) & has_several
        correct = baselines.run_baselines(task, texts[group], asked[group], answers[group])
        hardest[group] = baselines.hardest_question(correct, question_counts[group])
    return list(hardest.tolist())


def _make_item(row: Row, query: Query, asked: int, shot: int | None, removed: bool) -> Item:
    expressions = _expressions(row)
    if shot is None:
        unshuffled_names = NAMES.first(len(expressions))
    else:
        expressions = expressions[: 1 + DISTRACTORS_PER_SHOT]
        unshuffled_names = NAMES.for_shot(len(expressions), shot)
    seed = derive(row["facts"], row["query"])
    names = [unshuffled_names[index] for index in random_order(len(expressions), "names", seed)]
    order = shuffle_facts(len(expressions), [0], row, seed)  # the evidence is the first expression

    number = query.asked[asked] if query.asked else 0
    question, prefix = WORDINGS[query.task]
    answer = str(_answers(row)[asked])
    floors = baselines.floors(query.strict, query.task, query.max_questions)
    return Item(
        id=row["id"],
        task=row["task"],
        instructions=INSTRUCTIONS,
        facts=[f"{names[index]}'s expression is {expressions[index]}." for index in order],
        question=question.format(name=names[0], number=number),
        answer=answer,
        floor=floors.control_prompt[number] if removed else floors.prompt[number],
        meta={"answer": answer},
        prefix=prefix.format(name=names[0], number=number),
        evidence=[order.index(0)],
        window=row["seq_len"],
        asked=asked,
    )


def make_items(rows: list[Row], as_shots: bool, removed: bool) -> list[Item]:
    queries = [query_of(row) for row in rows]
    hardest = _hardest_questions(rows, queries)
    items = []
    for index, row in enumerate(rows):
        shot = index if as_shots else None
        items.append(_make_item(row, queries[index], hardest[index], shot, removed))
    return items
