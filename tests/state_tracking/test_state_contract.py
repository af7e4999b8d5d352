"""`Contract`, on an expression task and on a group. The other tasks' rows are pinned beside it."""

import pytest

from synthsets.testing import Case, Contract

HELD_OUT = {"validation": 8192, "test": 8192}
SETTINGS = {"content": "input_ids", "free": ("sample_id",)}


def expression_case(config, digest, changes=()):
    counts = {"train": 5_120_000, **HELD_OUT}
    changes = [{"seed": 1}, *changes]
    return Case("state_tracking", config, counts, digest, changes=changes, **SETTINGS)


def group_case(config, digest, changes=()):
    counts = {"train": 1_600_000, **HELD_OUT}
    changes = [{"seed": 1}, *changes]
    return Case("state_tracking", config, counts, digest, changes=changes, **SETTINGS)


class TestStateTracking(Contract):
    CASES = [
        expression_case(
            "brackets-L40-256", "b1dc849caf4b121c", [{"modulus": 7}, {"multiply": False}]
        ),
        group_case("S5-L32", "0153707d69a9cb52", [{"moved": 2}, {"spacing": 4}]),
    ]


@pytest.mark.parametrize(
    "case",
    [
        expression_case("parity-L40-256", "8ae3989af379e6e2"),
        expression_case("arithmetic-L40-256", "abe0eb1c86b2dee0"),
        group_case("S5-L128", "f7416160fecb2b40"),
        group_case("A4xZ5-L20", "2c6e7e6b2c0a5a02"),
    ],
    ids=lambda case: case.config,
)
def test_the_other_tasks_are_pinned(case):
    Contract().test_schema_counts_and_size(case)
    Contract().test_digests_are_pinned(case)
