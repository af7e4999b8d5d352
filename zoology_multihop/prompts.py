"""A row as a question for a language model: where does its first query's chain end?"""

from collections.abc import Mapping
from typing import Any

from synthsets.arrays import Array
from synthsets.prompting import Item, Question
from synthsets.prompting.lists import INTEGER, read_items
from synthsets.zoology_multihop.tokens import FIRST_ENTITY, parse_query_keys, parse_records

INSTRUCTIONS = (
    'You are given a list of links between numbers, in no particular order. The link "A -> B" '
    "leads from A to B, and never back. To follow a chain, take the link that leads from the "
    "starting number, then the link that leads from the number you reached, and so on. The chain "
    "ends at the first number from which no link leads."
)


def questions(ids: list[str], columns: tuple[Array, ...]) -> list[Question]:
    """Version 1, for rows of `generate_rows`. Queries are shuffled, so each hop is as likely."""
    contexts, queries, targets, distances = columns
    made = []
    for row, name in enumerate(ids):
        records, key = parse_records(contexts[row]), int(parse_query_keys(queries[row])[0])
        links = (f"{source} -> {value}" for source, value in records.tolist())
        made.append(
            Question(
                id=name,
                task=f"hop{distances[row, 0]}",
                instructions=INSTRUCTIONS,
                evidence="\n".join(["Links:", *links]),
                request=(
                    f"Follow the chain that starts at {key}. At which number does it end? "
                    "Reply with that number alone."
                ),
                answer=str(targets[row, 0]),
                floor=int(distances[row].max()) / len(records),
                meta={"key": key, "end": int(targets[row, 0])},
            )
        )
    return made


def items(ids: list[str], columns: tuple[Array, ...], offset: int = 0) -> list[Item]:
    """Version 2. An `offset` is added to every number, which keeps shots clear of any row."""
    contexts, queries, targets, distances = columns
    made = []
    for row, name in enumerate(ids):
        records = (parse_records(contexts[row]) + offset).tolist()
        key, end = int(parse_query_keys(queries[row])[0]) + offset, int(targets[row, 0]) + offset
        terminals = {value for _, value in records}.difference(dict(records))
        made.append(
            Item(
                id=name,
                task=f"hop{distances[row, 0]}",
                instructions=INSTRUCTIONS,
                facts=[f"{source} -> {value}" for source, value in records],
                question=f"Follow the chain that starts at {key}. At which number does it end?",
                answer=str(end),
                floor=1 / len(terminals),
                meta={"key": key, "end": end},
                prefix=f"The chain that starts at {key} ends at",
                choices=list(map(str, terminals)),
                reply_tokens=48,
            )
        )
    return made


def grade(reply: str, meta: Mapping[str, Any]) -> float:
    # A number too small to be an entity counts steps, as in "after 3 links".
    found = read_items(
        reply, INTEGER, 1, keep=lambda item: int(item) >= FIRST_ENTITY, labels=[str(meta["key"])]
    )
    return float([int(item) for item in found] == [meta["end"]])
