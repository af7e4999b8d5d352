"""A row's records as questions for a language model: what is the value of one key?"""

from collections import Counter

from synthsets.prompting import Item
from synthsets.prompting.spread import spread_choice
from synthsets.seeds import derive

INSTRUCTIONS = "Below are keys and their values. If a key is given several, the last one counts."
RECORD_PREFIX = "The value of the key {} is"


def _choose_keys(records: list[tuple[str, str]], count: int) -> dict[int, str]:
    """Return the keys to ask for, by their numbers. Every key is equally likely.

    A hash chooses them, because the row's first queries tend to be early records.
    """
    seed = derive(str(records))
    last_positions = {key: position for position, (key, _) in enumerate(records)}
    keys = list(last_positions)
    if count == 1:
        return {0: keys[seed % len(keys)]}
    keys.sort(key=last_positions.__getitem__)
    return {number: keys[number] for number in spread_choice(len(keys), count, seed)}


def make_items(item_id: str, records: list[tuple[str, str]], count: int) -> list[Item]:
    """Return up to `count` questions about one row's records, which are keys and values."""
    latest_values = dict(records)
    commonest_count = max(Counter(latest_values.values()).values())
    facts = [f"{RECORD_PREFIX.format(key)} {value}." for key, value in records]
    choices = sorted({value for _, value in records})
    return [
        Item(
            id=item_id,
            task="recall",
            instructions=INSTRUCTIONS,
            facts=facts,
            question=f"What is the value of the key {key}?",
            answer=latest_values[key],
            floor=commonest_count / len(latest_values),
            meta={"value": latest_values[key]},
            prefix=RECORD_PREFIX.format(key),
            choices=choices,
            asked=asked,
        )
        for asked, key in _choose_keys(records, count).items()
    ]
