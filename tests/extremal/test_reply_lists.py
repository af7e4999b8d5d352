"""Extracting a list of numbers from the text of an answer."""

import pytest

from synthsets.extremal.reply_lists import read_numbers


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("-5, 7", [-5, 7]),
        ("[\u22125, 7].", [-5, 7]),
        ("1. -5\n2. 7", [-5, 7]),
        ("The 2 values are -5 and 7.", [-5, 7]),
        ("12 -> 45 -> 77", [77]),
        ("The answer is 77 because 12 leads to 45", [77]),
        ("The answer is 45. No, wait. Final answer: 77", [77]),
        ("**Step 1**: go to 45.\nThen we reach 77", [77]),
        ("It is **77**, after 2 hops.", [77]),
        ("\\boxed{\\text{77}} in 2 hops", [77]),
        ("77.5", []),
        ("x77", []),
    ],
)
def test_the_list_that_a_reply_gives(reply, expected):
    assert read_numbers(reply) == expected
