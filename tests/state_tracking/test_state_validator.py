"""Each rule of the validator, broken by a row that is otherwise right."""

from itertools import product

import pytest
from reference_impl import state_tracking as reference

import synthsets
from synthsets.state_tracking import StateTracking

BRACKETS_TOKENS = "01234+-*()="


def validate(config, input_ids, targets, **options):
    row = {"sample_id": 0, "input_ids": input_ids, "targets": targets}
    StateTracking.recipe(config, **options).validate([row])


def brackets(text):
    return [BRACKETS_TOKENS.index(token) for token in text]


@pytest.mark.parametrize(
    ("config", "options", "input_ids", "targets", "rule"),
    [
        ("parity-L3-4", {}, [], [1], "from 2 to 3 tokens"),
        ("parity-L3-4", {}, [1, 1, 1, 1], [1], "from 2 to 3 tokens"),
        ("parity-L3-4", {}, [1, 0], [1], "well-formed"),
        ("parity-L3-4", {}, [1, 2], [1], "the expression's value"),
        ("parity-L3-4", {}, [1, 2], [2, 2], r"targets must have the shape \[1\]"),
        ("arithmetic-L6-8", {}, [5, 4], [5], "from 4 to 6 tokens"),
        ("arithmetic-L3-9", {}, [5, 1, 4], [5], "well-formed"),
        ("arithmetic-L3-9", {}, [5, 1, 5, 1], [5], "well-formed"),
        ("arithmetic-L3-9", {}, [5, 4, 5, 4], [5], "well-formed"),
        ("arithmetic-L3-9", {}, [10, 4], [5], "well-formed"),
        ("arithmetic-L3-9", {}, [6, 1, 6, 3, 7, 4], [9], "value"),  # 1 + 1 * 2, from the left
        ("brackets-L9-20", {}, brackets("(1)="), [1], "from 7 to 18 tokens"),
        ("brackets-L3-20", {"multiply": False}, brackets("(1*1)="), [1], "well-formed"),
        ("brackets-L3-20", {}, brackets("(1-2)="), [1], "value"),
        *(
            ("brackets-L3-20", {}, brackets(text), [1], "well-formed")
            for text in ["((1))=", "1+0=", "(1+0+0)=", "(1+0=", "(1+0))=", "--1=", "-(4)=", "(1)"]
        ),
        ("S3-L2", {}, [6, 1, 2], [1, 4], "start with BOS"),
        ("S3-L2", {}, [7, 1, 6], [1, 1], "an element must be in the group"),
        ("S3-L2", {}, [7, -1, 2], [5, 3], "an element must be in the group"),
        ("S3-L2", {}, [7, 1, 2], [1, 6], "a target must be in the group"),
        ("S3-L2", {}, [7, 1, 2], [1, 3], "the product"),  # the other order of composition
        ("S3-L2", {"moved": 2}, [7, 3, 0], [3, 3], "at most 2 points"),
        ("S3-L3", {"spacing": 2}, [7, 1, 0, 2], [0, 1, 1], "only spacers"),
        ("S3-L3", {"spacing": 2}, [7, 1, 6, 2], [1, 1, 1], "only at a last spacer"),
        ("S3-L3", {"spacing": 2}, [7, 1, 6, 2], [0, 1, 4], "only at a last spacer"),
        ("Z2xZ3-L2", {}, [7, 4, 4], [4, 5], "the product"),  # wrong in the first factor
        ("Z2xZ3-L2", {}, [7, 4, 4], [4, 1], "the product"),  # wrong in the second
    ],
)
def test_a_broken_rule_is_named(config, options, input_ids, targets, rule):
    with pytest.raises(synthsets.InvalidRow, match=rule):
        validate(config, input_ids, targets, **options)


def test_of_all_short_strings_the_parser_accepts_just_those_that_the_generator_can_write():
    def is_accepted(ids):
        try:
            builder.validate([{"sample_id": 0, "input_ids": ids, "targets": [0]}])
        except synthsets.InvalidRow:
            return False
        return True

    builder = StateTracking.recipe("brackets-L3-20")
    for length in (2, 3, 4):
        written, _ = reference.brackets(lambda limit: 0, length + 3)
        strings = [brackets([*tokens, "="]) for tokens in product("0-()", repeat=length)]
        assert list(filter(is_accepted, strings)) == [written]
