"""A row as a question for a language model: where does its first query's chain end?"""

from synthsets.arrays import Array
from synthsets.prompting import Item
from synthsets.zoology_multihop.tokens import parse_query_keys, parse_records

INSTRUCTIONS = (
    'You are given a list of links between numbers, in no particular order. The link "A -> B" '
    "leads from A to B, and never back. To follow a chain, take the link that leads from the "
    "starting number, then the link that leads from the number you reached, and so on. The chain "
    "ends at the first number from which no link leads."
)
REPLY_TOKENS = 48


def make_items(item_ids: list[str], columns: tuple[Array, ...], offset: int = 0) -> list[Item]:
    """Return an item for each row of `generate_rows`, with `offset` added to every number.

    A row's queries are shuffled, so the first is equally likely to have any hop distance.
    """
    contexts, queries, targets, distances = columns
    items = []
    for row, item_id in enumerate(item_ids):
        records = (parse_records(contexts[row]) + offset).tolist()
        key = int(parse_query_keys(queries[row])[0]) + offset
        end = int(targets[row, 0]) + offset
        successors = dict(records)
        terminals = {value for _, value in records}.difference(successors)
        item = Item(
            id=item_id,
            task=f"hop{distances[row, 0]}",
            instructions=INSTRUCTIONS,
            facts=[f"{source} -> {value}" for source, value in records],
            question=f"Follow the chain that starts at {key}. At which number does it end?",
            answer=str(end),
            floor=1 / len(terminals),
            meta={"key": key, "end": end},
            prefix=f"The chain that starts at {key} ends at",
            choices=list(map(str, terminals)),
            reply_tokens=REPLY_TOKENS,
        )
        items.append(item)
    return items
