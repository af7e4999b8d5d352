"""A row as a question for a language model: where does one query's chain end?"""

from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.checks import MAX_NAMES, bounded_list, check_integer
from synthsets.prompting import Item
from synthsets.zoology_multihop.tokens import parse_query_keys, parse_records

INSTRUCTIONS = (
    'You are given a list of links between numbers, in no particular order. The link "A -> B" '
    "leads from A to B, and never back. To follow a chain, take the link that leads from the "
    "starting number, then the link that leads from the number you reached, and so on. The chain "
    "ends at the first number from which no link leads."
)
REPLY_TOKENS = 48


def check_distances(hops: Any, chain_length: int) -> tuple[int, ...] | None:
    """Return the option `hops` as ascending distances, or None if it is not set."""
    if hops is None:
        return None
    is_list = np.iterable(hops) and not isinstance(hops, str)
    listed = bounded_list("hops", hops, MAX_NAMES) if is_list else [hops]
    distances = {check_integer("hops", hop, 1, chain_length) for hop in listed}
    if not distances:
        raise ValueError(f"hops must name at least one distance from 1 to {chain_length:,}")
    return tuple(sorted(distances))


def make_items(
    item_ids: list[str], columns: tuple[Array, ...], offset: int, hops: tuple[int, ...] | None
) -> list[Item]:
    """Return an item for each row of `generate_rows`, with `offset` added to every number.

    It asks the row's first query at one of the distances `hops`, or at any if that is None. The
    queries are shuffled, so each of those distances, and each chain, is equally likely.
    """
    contexts, queries, targets, distances = columns
    items = []
    for row, item_id in enumerate(item_ids):
        records = (parse_records(contexts[row]) + offset).tolist()
        asked = 0 if hops is None else int(np.isin(distances[row], hops).argmax())
        key = int(parse_query_keys(queries[row])[asked]) + offset
        end = int(targets[row, asked]) + offset
        successors = dict(records)
        terminals = {value for _, value in records}.difference(successors)
        item = Item(
            id=item_id,
            task=f"hop{distances[row, asked]}",
            instructions=INSTRUCTIONS,
            facts=[f"{source} -> {value}" for source, value in records],
            question=f"Follow the chain that starts at {key}. At which number does it end?",
            answer=str(end),
            floor=1 / len(terminals),
            meta={"key": key, "end": end},
            prefix=f"The chain that starts at {key} ends at",
            choices=list(map(str, terminals)),
            asked=asked,
            reply_tokens=REPLY_TOKENS,
        )
        items.append(item)
    return items
