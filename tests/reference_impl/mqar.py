"""A slow, plain reference implementation of MQAR, one draw at a time on Python's integers."""

import math
from itertools import accumulate

from synthsets.seeds import derive

WORD_MASK = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15
RECORDS_STREAM, SLOTS_STREAM, ORDER_STREAM, FILLER_STREAM = range(4)


class Stream:
    """A SplitMix64 random stream."""

    def __init__(self, state):
        self.state = state

    @classmethod
    def of(cls, parts, index, label):
        """Return a row's stream with this label, under the key that `parts` derive."""
        high, low = divmod(derive(*parts), 2**64)
        row_state = cls(high + index * GOLDEN).word() ^ low
        return cls(cls(row_state + label * GOLDEN).word())

    def word(self):
        self.state = (self.state + GOLDEN) & WORD_MASK
        word = self.state
        word = ((word ^ (word >> 30)) * 0xBF58476D1CE4E5B9) & WORD_MASK
        word = ((word ^ (word >> 27)) * 0x94D049BB133111EB) & WORD_MASK
        return word ^ (word >> 31)

    def below(self, count):
        return ((self.word() >> 24) * count) >> 40

    def choice(self, items):
        return items[self.below(len(items))]

    def distinct(self, pool, count):
        """Draw from the pool until there are `count` different items."""
        items = {}  # an ordered set
        while len(items) < count:
            items[self.choice(pool)] = None
        return list(items)

    def sample(self, items, count=None):
        """Sample `count` items without replacement, or shuffle them all."""
        items = list(items)
        for index in range(len(items) if count is None else count):
            other = index + self.below(len(items) - index)
            items[index], items[other] = items[other], items[index]
        return items[:count]


def draw_records(stream, pairs, vocabulary, updates, key_tokens):
    """Return the records and then the updates, each as a tuple of key tokens and a value."""
    if key_tokens == 2:
        third = vocabulary // 3
        side = math.isqrt(pairs)
        first_tokens = stream.distinct(range(1, third), side)
        second_tokens = stream.distinct(range(third, 2 * third), side)
        values = stream.distinct(range(2 * third, vocabulary), pairs)
        grid = [(first, second) for first in first_tokens for second in second_tokens]
        return list(zip(stream.sample(grid), values, strict=True))
    value_pool = range(vocabulary // 2, vocabulary)
    keys = [(key,) for key in stream.distinct(range(1, vocabulary // 2), pairs)]
    values = stream.distinct(value_pool, pairs)
    records = list(zip(keys, values, strict=True))
    for update, key in enumerate(stream.sample(keys, updates)):
        other_values = [value for value in value_pool if value != values[update]]
        records.append((key, stream.choice(other_values)))
    return records


def draw_filler(stream, length, vocabulary):
    tokens = []
    while len(tokens) < length:
        for half_word in divmod(stream.word(), 2**32):
            tokens.append((half_word * vocabulary) >> 32)
    return tokens[:length]


def draw_slot(stream, weights):
    point = int((stream.word() >> 12) / 2**52 * sum(weights))
    return next(slot for slot, total in enumerate(accumulate(weights)) if total > point)


def make_row(
    config,
    split,
    seed,
    index,
    power=0.01,
    filler="random",
    order="original",
    delay=0,
    updates=0,
    key_tokens=1,
):
    def stream(label):
        return Stream.of(("zoology-mqar-v1", config, split, seed), index, label)

    length, pairs, vocabulary = (int(part[1:]) for part in config.split("-"))
    width = key_tokens + 1
    records = draw_records(stream(RECORDS_STREAM), pairs, vocabulary, updates, key_tokens)
    if filler == "zero":
        ids = [0] * length
    else:
        ids = draw_filler(stream(FILLER_STREAM), length, vocabulary)
    value_positions = {}  # of each key's last value
    for number, (key, value) in enumerate(records):
        start = width * number
        ids[start : start + width] = [*key, value]
        value_positions[key] = start + key_tokens

    slot_starts = range(width * len(records) + delay, length - width + 1, width)
    weights = [round(2**32 * (slot + 1) ** (power - 1)) for slot in range(len(slot_starts))]
    keys = list(value_positions)
    if order == "shuffled":
        keys = stream(ORDER_STREAM).sample(keys)
    slots_stream = stream(SLOTS_STREAM)
    queries = []
    for key in keys:
        slot = draw_slot(slots_stream, weights)
        weights[slot] = 0
        start = slot_starts[slot]
        ids[start : start + key_tokens] = key
        queries.append((start + key_tokens - 1, value_positions[key]))
    queries.sort()
    return {
        "sample_id": index,
        "input_ids": ids,
        "query_positions": [position for position, _ in queries],
        "targets": [ids[value_position] for _, value_position in queries],
        "distances": [position - value_position for position, value_position in queries],
    }
