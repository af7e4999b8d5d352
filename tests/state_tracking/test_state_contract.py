"""Pins the rows of the tasks on which the whole `Contract` does not run."""

import pytest

from synthsets.testing import Case, Contract


@pytest.mark.parametrize(
    ("config", "train_rows", "digest"),
    [
        ("parity-L40-256", 5_120_000, "8ae3989af379e6e2"),
        ("arithmetic-L40-256", 5_120_000, "abe0eb1c86b2dee0"),
        ("S5-L128", 1_600_000, "f7416160fecb2b40"),
        ("A4xZ5-L20", 1_600_000, "2c6e7e6b2c0a5a02"),
    ],
)
def test_the_other_tasks_are_pinned(config, train_rows, digest):
    counts = {"train": train_rows, "validation": 8192, "test": 8192}
    case = Case("state_tracking", config, counts, digest, "input_ids")
    Contract().test_schema_counts_and_size(case)
    Contract().test_digests_are_pinned(case)
