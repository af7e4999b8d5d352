"""Runs `Contract` on the tasks that differ in how they are loaded. The others have digests too."""

from synthsets.testing import Case, Contract

COUNTS = {"train": 12_800, "validation": 1280, "test": 1280}
CASES = [
    Case(
        "mad",
        "fuzzy-L128-V16",
        COUNTS,
        "14d03dbe0891cd68",
        "input_ids",
        changes=[{"seed": 1}, {"key_tokens": 2}, {"value_tokens": 2}],
        free=("sample_id", "input_ids"),  # the last key may be one that the row never showed
    ),
    Case(
        "mad",
        "compress-L32-V16",
        COUNTS,
        "28c0f6f659eb1d19",
        "input_ids",
        free=("sample_id",),
        has_sequences=False,
    ),
    Case(
        "mad",
        "memorize-L32-V256",
        COUNTS | {"train": 256},
        "2be0237afba427e7",
        "input_ids",
        changes=[{"seed": 1}, {"map_seed": 1}],
        free=("sample_id",),
        solvers=["what followed the last three tokens"],  # a table of the keys is the task
    ),
]


class TestMad(Contract):
    CASES = CASES
