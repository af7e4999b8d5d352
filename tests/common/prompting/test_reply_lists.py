"""Extracting a list of numbers or words from a reply in free text."""

import pytest

from synthsets.prompting.lists import INTEGER, WORD, read_items


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("The chain from 12 ends at 77.", "77"),
        ("77 is where the chain from 12 ends", "77"),
        ("12 -> 45 -> 77", "77"),
        ("1. 12 → 45\n2. 45 → 77\n", "77"),
        ("The answer is 77 because 12 leads to 45", "77"),
        ("The answer is 45. No, wait. Final answer: 77", "77"),
        ("**Step 1**: go to 45.\nThen we reach 77", "77"),
        ("It is **77**, after 2 hops.", "77"),
        ("\\boxed{\\text{77}} in 2 hops", "77"),
        ("77 45 33", None),
        ("77, 45 or 33", None),
        ("- 77\n- 45", None),
        ("The answer is either 45 or 77.", None),
        ("77.5", None),
        ("x77", None),
        ("12", None),
    ],
)
def test_one_number(reply, expected):
    assert read_items(reply, INTEGER, 1, labels={"12"}) == ([expected] if expected else [])


@pytest.mark.parametrize(
    "reply",
    [
        "-5, 7",
        "[\u22125, 7].",
        "Node 2: -5\nNode 1: 7",
        "1. -5\n2. 7",
        "The 2 values are -5 and 7.",
    ],
)
def test_a_list_of_numbers(reply):
    assert read_items(reply, INTEGER, 2) == ["-5", "7"]


def test_words_among_prose():
    def read(reply):
        colours = {"red", "cat", "blue"}
        return read_items(reply, WORD, 2, keep=colours.__contains__, labels={"ann", "bo"})

    assert read("Ann is RED, and Bo's colour is cat.") == ["red", "cat"]
    assert read("ann: red\nbo: cat") == ["red", "cat"]
    assert read("red, cat, blue") == []
    assert read("red") == []
