"""MQAR a draw at a time, on Python's integers."""

import math
from itertools import accumulate

from synthsets.seeds import derive

MASK, GOLDEN = 2**64 - 1, 0x9E3779B97F4A7C15


class Stream:
    def __init__(self, state):
        self.state = state

    @classmethod
    def of(cls, parts, index, label):
        high, low = divmod(derive(*parts), 2**64)
        return cls(cls((cls(high + index * GOLDEN).word() ^ low) + label * GOLDEN).word())

    def word(self):
        word = self.state = self.state + GOLDEN & MASK
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & MASK
        word = (word ^ word >> 27) * 0x94D049BB133111EB & MASK
        return word ^ word >> 31

    def below(self, count):
        return (self.word() >> 24) * count >> 40

    def choice(self, items):
        return items[self.below(len(items))]

    def different(self, pool, count):
        found = {}
        while len(found) < count:
            found[self.choice(pool)] = None
        return list(found)

    def dealt(self, items, count=None):
        items = list(items)
        for at in range(len(items) if count is None else count):
            other = at + self.below(len(items) - at)
            items[at], items[other] = items[other], items[at]
        return items[:count]


def records_of(draw, pairs, size, updates, key_tokens):
    if key_tokens == 2:
        third, side = size // 3, math.isqrt(pairs)
        firsts = draw.different(range(1, third), side)
        seconds = draw.different(range(third, 2 * third), side)
        values = draw.different(range(2 * third, size), pairs)
        return list(zip(draw.dealt((a, b) for a in firsts for b in seconds), values, strict=True))
    keys = [(key,) for key in draw.different(range(1, size // 2), pairs)]
    values = draw.different(range(size // 2, size), pairs)
    rewritten = [
        (key, draw.choice([value for value in range(size // 2, size) if value != values[at]]))
        for at, key in enumerate(draw.dealt(keys, updates))
    ]
    return [*zip(keys, values, strict=True), *rewritten]


def row(config, split, seed, index, **options):
    length, pairs, size = (int(part[1:]) for part in config.split("-"))
    parts, width = ("zoology-mqar-v1", config, split, seed), options.get("key_tokens", 1) + 1
    draw, place, deal, noise = (Stream.of(parts, index, label) for label in range(4))
    records = records_of(draw, pairs, size, options.get("updates", 0), width - 1)
    halves = [half for _ in range(length // 2 + 1) for half in divmod(noise.word(), 2**32)]
    ids = [0 if options.get("filler") == "zero" else half * size >> 32 for half in halves[:length]]
    ids[: width * len(records)] = [token for key, value in records for token in (*key, value)]
    stands = {key: width * at + width - 1 for at, (key, _) in enumerate(records)}

    starts = range(width * len(records) + options.get("delay", 0), length - width + 1, width)
    power = options.get("power", 0.01)
    weights = [round(2**32 * (slot + 1) ** (power - 1)) for slot in range(len(starts))]
    queries = []
    for key in deal.dealt(stands) if options.get("order") == "shuffled" else stands:
        point = int((place.word() >> 12) / 2**52 * sum(weights))
        slot = next(slot for slot, total in enumerate(accumulate(weights)) if total > point)
        weights[slot], ids[starts[slot] : starts[slot] + width - 1] = 0, key
        queries.append((starts[slot] + width - 2, stands[key]))
    queries.sort()
    return {
        "sample_id": index,
        "input_ids": ids,
        "query_positions": [at for at, _ in queries],
        "targets": [ids[source] for _, source in queries],
        "distances": [at - source for at, source in queries],
    }
