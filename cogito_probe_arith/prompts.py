"""A row as one question about one person's expression: that which the scripts get least often."""

import numpy as np

from synthsets.arrays import Row
from synthsets.cogito_probe_arith import guessing, scripts
from synthsets.cogito_probe_arith.problems import MAX_QUESTIONS
from synthsets.probes.prompting.items import OTHER_FACTS_IN_A_SHOT, spread
from synthsets.probes.prompting.words import NAMES
from synthsets.prompting import Item
from synthsets.seeds import derive, order_of

INSTRUCTIONS = (
    "Read the text, and then answer the question about it with one whole number. In the "
    "arithmetic expressions, each operation (+, - or *) has its own pair of brackets, and (), [] "
    "and {} mean the same."
)
# A question and its answer's prefix.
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


def _hardest(rows: list[Row], queries: list[guessing.Query], firsts: list[str]) -> list[int]:
    asked, answers = np.zeros((2, len(rows), MAX_QUESTIONS), np.int64)
    for at, (row, query) in enumerate(zip(rows, queries, strict=True)):
        asked[at, : len(query.asked)] = query.asked
        answers[at, : len(query.asked)] = _answers(row)[: len(query.asked)]
    counts, tasks = np.array([len(q.asked) for q in queries]), np.array([q.task for q in queries])
    chosen, codes = np.zeros(len(rows), np.int64), scripts.as_codes(firsts)
    for task in set(tasks[counts > 1].tolist()):
        own = (tasks == task) & (counts > 1)
        right = scripts.hits(task, codes[own], asked[own], answers[own])
        chosen[own] = scripts.hardest(right, counts[own])
    return list(chosen.tolist())


def _answers(row: Row) -> list[int]:
    return list(map(int, row["answer"].replace(" ", "").split(".")))


def items(rows: list[Row], shots: bool, removed: bool) -> list[Item]:
    queries = list(map(guessing.query_of, rows))
    expressions = [row["facts"].replace(" ", "").split(".")[:-1] for row in rows]
    chosen = _hardest(rows, queries, [each[0] for each in expressions])
    made = []
    for at, (row, query, asked) in enumerate(zip(rows, queries, chosen, strict=True)):
        key = derive(row["facts"], row["query"])
        count = 1 + OTHER_FACTS_IN_A_SHOT if shots else len(expressions[at])
        listed = NAMES.for_shot(count, at) if shots else NAMES.first(count)
        names = [listed[place] for place in order_of(count, "names", key)]
        order, number = spread(count, [0], row, key), query.asked[asked] if query.asked else 0
        question, prefix = (
            text.format(name=names[0], number=number) for text in WORDINGS[query.task]
        )
        floors = scripts.floors(query.strict, query.task, query.most_asked)
        answer = str(_answers(row)[asked])
        item = Item(
            row["id"],
            row["task"],
            INSTRUCTIONS,
            [f"{names[each]}'s expression is {expressions[at][each]}." for each in order],
            question,
            answer,
            (floors.constant if removed else floors.one)[number],
            {"answer": answer},
            prefix=prefix,
            evidence=[order.index(0)],
            window=row["seq_len"],
            asked=asked,
        )
        made.append(item)
    return made
