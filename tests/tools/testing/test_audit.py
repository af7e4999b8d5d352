from dataclasses import replace

import audits
import pytest
from support import ROOT

import synthsets
from synthsets.testing import PromptCase, PromptContract


@pytest.mark.slow
@pytest.mark.parametrize("corpus", synthsets.corpora())
def test_no_script_beats_a_floor_and_each_card_tabulates_them(corpus):
    card = (ROOT / corpus / "README.md").read_text(encoding="utf-8")
    assert audits.TABLE.findall(card) == [audits.table(corpus)], "run tests/audits.py"


def test_a_script_over_the_floor_fails_the_contract_and_sees_no_answer():
    case = PromptCase("zoology_multihop", "N8-H2-V4096", "test", "", {"rows": 80}, "2.1")
    check = PromptContract().test_no_blind_script_beats_the_floor
    check(case)
    with pytest.raises(AssertionError, match="following one link"):
        check(replace(case, scripts=audits.PARTIAL_READERS["zoology_multihop"]))
    with pytest.raises(KeyError, match="answer"):
        check(replace(case, scripts={"peeking": lambda row: row["answer"]}))
    with pytest.raises(ValueError, match="of the prompts was removed"):
        replace(case, version="1.1")
