"""`PromptContract` must catch a grader that pays for a non-answer, however high the floor is."""

import pytest

import synthsets
from synthsets.testing import PromptCase, PromptContract

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
CASE = PromptCase("extremal", "salem_spencer", "train", digest="", options={"max_n": 12})


class Checks(PromptContract):
    CASES = [CASE]


@pytest.mark.parametrize(
    ("check", "argument"),
    [
        (Checks.test_an_echo_of_the_prompt_earns_0, CASE),
        (Checks.test_a_list_of_many_rows_answers_earns_0, CASE),
        pytest.param(Checks.test_a_very_long_reply_is_graded, CASE.corpus, marks=pytest.mark.slow),
    ],
)
def test_a_grader_that_pays_the_floor_for_any_reply_is_caught(check, argument, monkeypatch):
    check(Checks(), argument)

    def generous_reward(reply, row):
        return max(synthsets.grade(reply, row).reward, row["floor"])

    monkeypatch.setattr(synthsets, "reward", generous_reward)
    with pytest.raises(AssertionError):
        check(Checks(), argument)
