"""For each rule of the validator, a row that breaks it."""

from typing import NamedTuple

import pytest

import synthsets


class ValidRow(NamedTuple):
    config: str
    options: dict
    row: dict


WITH_UPDATE = ValidRow(
    "L20-N3-V8192",
    {"updates": 1, "filler": "zero", "delay": 1},
    {
        "sample_id": 0,
        "input_ids": [
            *[1, 5001, 2, 5002, 3, 5003],  # the records
            *[2, 5004],  # the update
            *[0],  # the delay
            *[3, 0, 0, 0, 2, 0, 1, 0, 0, 0, 0],  # the slots
        ],
        "query_positions": [9, 13, 15],
        "targets": [5003, 5004, 5001],
        "distances": [4, 6, 14],
    },
)
TWO_TOKEN_KEYS = ValidRow(
    "L24-N4-V300",
    {"key_tokens": 2},
    {
        "sample_id": 0,
        "input_ids": [
            *[1, 101, 201, 2, 102, 202, 2, 101, 203, 1, 102, 204],  # the records
            *[1, 102, 9, 2, 102, 9, 1, 101, 9, 2, 101, 9],  # the slots
        ],
        "query_positions": [13, 16, 19, 22],
        "targets": [204, 202, 201, 203],
        "distances": [2, 11, 17, 14],
    },
)


@pytest.mark.parametrize(
    ("valid", "changed_tokens", "changed_columns", "message"),
    [
        (WITH_UPDATE, {19: 8192}, {}, "below V"),
        (WITH_UPDATE, {0: 0}, {}, "own pool"),
        (WITH_UPDATE, {1: 4095}, {}, "own pool"),
        (WITH_UPDATE, {0: 3}, {}, "share a key"),
        (WITH_UPDATE, {1: 5003}, {}, "share a value"),
        (WITH_UPDATE, {6: 4}, {}, "must rewrite"),
        (WITH_UPDATE, {7: 5001}, {}, "value of record j"),
        (WITH_UPDATE, {}, {"query_positions": [9, 13, 19]}, "in a slot"),
        (WITH_UPDATE, {}, {"query_positions": [9, 15, 13]}, "ascend"),
        (WITH_UPDATE, {15: 2}, {}, "asked once"),
        (WITH_UPDATE, {}, {"targets": [5003, 5002, 5001]}, "last value"),
        (WITH_UPDATE, {}, {"distances": [4, 10, 14]}, "distance"),
        (WITH_UPDATE, {8: 7}, {}, "all 0"),
        (TWO_TOKEN_KEYS, {0: 3, 18: 3}, {}, "whole grid"),
        (TWO_TOKEN_KEYS, {12: 2}, {}, "asked once"),
    ],
)
def test_the_validator_names_the_broken_rule(valid, changed_tokens, changed_columns, message):
    ids = list(valid.row["input_ids"])
    for position, token in changed_tokens.items():
        ids[position] = token
    broken_row = valid.row | changed_columns | {"input_ids": ids}
    with pytest.raises(synthsets.InvalidRow, match=f"row 1: .*{message}"):
        synthsets.validate("zoology_mqar", valid.config, [valid.row, broken_row], **valid.options)
