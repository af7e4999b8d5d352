"""The audit of floors: that every corpus passes it, and that it can fail."""

from dataclasses import replace

import audits
import pytest
from baselines import PARTIAL_SOLVERS
from support import ROOT

import synthsets
from synthsets.testing import PromptCase, PromptContract

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
CASE = PromptCase("zoology_multihop", "N8-H2-V4096", "test", digest="", options={"rows": 80})


@pytest.mark.slow
@pytest.mark.parametrize("corpus", synthsets.corpora())
def test_no_baseline_beats_a_floor_and_each_card_shows_their_scores(corpus):
    card = (ROOT / corpus / "README.md").read_text(encoding="utf-8")
    assert audits.CARD_TABLE.findall(card) == [audits.card_table(corpus)], "run tests/audits.py"


def test_a_baseline_above_the_floor_fails_the_contract():
    check = PromptContract().test_no_baseline_beats_the_floor
    check(CASE)
    with pytest.raises(AssertionError, match="following one link"):
        check(replace(CASE, scripts=PARTIAL_SOLVERS["zoology_multihop"]))


def test_a_baseline_cannot_see_the_answer():
    cheating = replace(CASE, scripts={"peeking": lambda row: row["answer"]})
    with pytest.raises(KeyError, match="answer"):
        PromptContract().test_no_baseline_beats_the_floor(cheating)


def test_a_case_of_the_removed_version_is_refused():
    with pytest.raises(ValueError, match="of the prompts was removed"):
        replace(CASE, version="1.1")
