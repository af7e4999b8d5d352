"""Rows and helpers that the tests of this corpus share."""

from reference_impl.zoology import encode_row

import synthsets

# Two chains, 10 -> 11 -> 12 and 20 -> 21 -> 22. A query is (key, target, distance).
RECORDS = [(10, 11), (11, 12), (20, 21), (21, 22)]
QUERIES = [(10, 12, 2), (11, 12, 1), (20, 22, 2), (21, 22, 1)]


def small_row(records=RECORDS, queries=QUERIES):
    """Return a row of N4-H2, which is valid by default."""
    return encode_row(records, queries)


def generate_rows(config, indices, split="train", **options):
    return synthsets.generate("zoology_multihop", config, split, indices, **options).to_pylist()


def first_rows(n_and_h, count):
    """Return a view of the first test rows of a config such as "N8-H2", with V4096."""
    return synthsets.view("zoology_multihop", f"{n_and_h}-V4096", "test")[:count]


def mixture_of_configs():
    return synthsets.mix([first_rows(n_and_h, 1500) for n_and_h in ("N8-H2", "N16-H4", "N8-H1")])


def pad_lists(lists, value=0):
    width = max(map(len, lists))
    return [list(items) + [value] * (width - len(items)) for items in lists]
