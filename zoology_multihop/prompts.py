"""A row as questions for a language model: where does one query's chain end?"""

from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.checks import MAX_NAMES, bounded_list, check_integer
from synthsets.prompting import Item
from synthsets.prompting.spread import spread_choice
from synthsets.seeds import derive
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


def _choose_queries(
    records: list[list[int]], keys: list[int], eligible: list[int], count: int
) -> list[int]:
    """Choose up to `count` of the eligible queries. Each of them is equally likely."""
    if count == 1:
        return eligible[:1]  # The row has shuffled its queries.
    positions = {key: position for position, (key, _) in enumerate(records)}
    in_text_order = sorted(eligible, key=lambda query: positions[keys[query]])
    chosen = spread_choice(len(eligible), count, derive(str(records)))
    return [in_text_order[number] for number in chosen]


def make_contexts(
    item_ids: list[str],
    columns: tuple[Array, ...],
    offset: int,
    hops: tuple[int, ...] | None,
    count: int,
) -> list[list[Item]]:
    """Return up to `count` items for each row of `generate_rows`, with `offset` added to numbers.

    They ask for queries at the distances `hops`, or at any if that is None. Each of those
    distances, and each chain, is equally likely.
    """
    contexts = []
    for item_id, context, query, targets, distances in zip(item_ids, *columns, strict=True):
        records = (parse_records(context) + offset).tolist()
        keys = (parse_query_keys(query) + offset).tolist()
        eligible = [
            number for number, hop in enumerate(distances.tolist()) if hops is None or hop in hops
        ]
        facts = [f"{source} -> {value}" for source, value in records]
        terminals = {value for _, value in records}.difference(keys)
        choices = list(map(str, terminals))
        items = []
        for asked in _choose_queries(records, keys, eligible, count):
            key = keys[asked]
            end = int(targets[asked]) + offset
            item = Item(
                id=item_id,
                task=f"hop{distances[asked]}",
                instructions=INSTRUCTIONS,
                facts=facts,
                question=f"Follow the chain that starts at {key}. At which number does it end?",
                answer=str(end),
                floor=1 / len(terminals),
                meta={"key": key, "end": end},
                prefix=f"The chain that starts at {key} ends at",
                choices=choices,
                asked=asked,
                reply_tokens=REPLY_TOKENS,
            )
            items.append(item)
        contexts.append(items)
    return contexts
