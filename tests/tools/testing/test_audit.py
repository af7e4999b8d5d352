"""The audit of floors: that every corpus passes it, and that it can fail."""

from dataclasses import replace

import audits
import numpy as np
import pytest
from baselines import PARTIAL_SOLVERS
from support import CORPORA_WITH_PROMPTS, ROOT

from synthsets.extremal import prompts as extremal_prompts
from synthsets.kit import Sequences
from synthsets.testing import Case, PromptCase, PromptContract, audit, audit_sequences
from synthsets.testing.baselines import _folds, assert_floors_hold
from synthsets.testing.sequence_contract import check_sequences
from synthsets.zoology_mqar import ZoologyMqar
from synthsets.zoology_multihop import ZoologyMultihop

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
CASE = PromptCase("zoology_multihop", "N8-H2-V4096", "test", digest="", options={"rows": 80})


@pytest.mark.slow
@pytest.mark.parametrize("corpus", CORPORA_WITH_PROMPTS)
def test_no_baseline_beats_a_floor_and_each_card_shows_their_scores(corpus):
    card = (ROOT / corpus / "README.md").read_text(encoding="utf-8")
    assert audits.CARD_TABLE.findall(card) == [audits.card_table(corpus)], "run tests/audits.py"


@pytest.mark.slow
@pytest.mark.parametrize("case", audits.SEVERAL_QUESTIONS, ids=lambda case: case.corpus)
def test_no_baseline_beats_a_floor_of_several_questions(case, monkeypatch):
    # The text world's seven tasks share the rows, so it needs them all.
    if case.corpus != "cogito_text_world":
        monkeypatch.setattr("synthsets.testing.baselines.MAX_ROWS", 200)
    assert_floors_hold(audit(case))


def test_the_contract_finds_a_hint_that_only_several_questions_give(monkeypatch):
    make_contexts = ZoologyMqar.make_contexts

    def ask_the_first_records(builder, split, indices, count):
        contexts = make_contexts(builder, split, indices, builder.config.shape.pairs)
        return [sorted(items, key=lambda item: item.asked)[:count] for items in contexts]

    monkeypatch.setattr(ZoologyMqar, "make_contexts", ask_the_first_records)
    case = PromptCase("zoology_mqar", "L256-N32-V8192", "test", "", {"rows": 30})
    with pytest.raises(AssertionError, match="a baseline beats the floor"):
        PromptContract().test_no_baseline_beats_the_floor(case)


def test_with_one_split_no_context_is_both_learned_from_and_scored(monkeypatch):
    monkeypatch.setattr(PromptCase, "splits", ["test"])
    training_contexts = []
    case = replace(CASE, options={"rows": 10, "questions": 4})
    for training_rows, rows in _folds(case):
        training_contexts.append({row["context"] for row in training_rows})
        assert training_contexts[-1].isdisjoint(row["context"] for row in rows)
    assert list(map(len, training_contexts)) == [5, 5]


def test_a_baseline_above_the_floor_fails_the_contract():
    check = PromptContract().test_no_baseline_beats_the_floor
    check(CASE)
    with pytest.raises(AssertionError, match="following one link"):
        check(replace(CASE, scripts=PARTIAL_SOLVERS["zoology_multihop"]))


def test_a_baseline_cannot_see_the_answer():
    cheating = replace(CASE, scripts={"peeking": lambda row: row["answer"]})
    with pytest.raises(KeyError, match="answer"):
        PromptContract().test_no_baseline_beats_the_floor(cheating)


def test_features_cannot_see_the_answer():
    with pytest.raises(KeyError, match="answer"):
        audit(replace(CASE, features=lambda row: {row["answer"]: []}))


def test_a_floor_that_a_constant_answer_beats_fails_even_with_one_split(monkeypatch):
    case = PromptCase("extremal", "gemma4_ssset_roots", "train", "", {"max_n": 22})
    monkeypatch.setattr("synthsets.testing.baselines.MAX_ROWS", 80)
    scores = audit(case)["larger_set"]
    assert scores["floor"] >= scores["the best constant answer"] > 0.6
    assert scores["the best constant answer"] >= scores["the most common answer in training"]
    monkeypatch.setattr(extremal_prompts, "best_constant_size", lambda roots, rows: None)
    with pytest.raises(AssertionError, match="a baseline beats the floor"):
        PromptContract().test_no_baseline_beats_the_floor(case)


def test_the_learned_model_finds_a_hint_that_no_other_baseline_uses(monkeypatch):
    make_items = ZoologyMultihop.make_items

    def mark_the_answer(builder, split, indices):
        return [
            item._replace(
                facts=[f"{fact} !" if fact.endswith(item.answer) else fact for fact in item.facts]
            )
            for item in make_items(builder, split, indices)
        ]

    monkeypatch.setattr(ZoologyMultihop, "make_items", mark_the_answer)
    scores = audit(CASE).drop("rows")
    assert scores.loc["a logistic regression on surface features"].min() > 0.9
    assert scores.drop("a logistic regression on surface features").max(axis=None) < 0.5


def test_the_learned_model_is_scored_on_rows_that_it_has_not_seen():
    def by_heart(row):
        return {choice: [(choice, row["prompt"])] for choice in row["choices"]}

    scores = audit(replace(CASE, features=by_heart))
    assert scores.loc["a logistic regression on surface features"].max() < 0.5


def test_a_floor_of_sequences_that_ignores_the_order_fails_the_contract(monkeypatch):
    case = Case("zoology_mqar", "L32-N8-V8192", {"test": 3000}, digest="", content="targets")
    monkeypatch.setattr("synthsets.zoology_mqar.builder.sequence_floors", lambda *_: 1 / 8)
    with pytest.raises(AssertionError, match="a baseline beats the floor"):
        check_sequences(case)


def test_each_baseline_for_sequences_finds_its_own_shortcut(monkeypatch):
    def rows_with_shortcuts(builder, split, indices):
        """Each row has one answer of two tokens, at one of three positions."""
        tasks = np.array(["constant", "next", "position", "number"])[indices % 4]
        ids = np.random.default_rng(builder.config.seed_of(split)).integers(1000, size=(200, 16))
        ids = ids[indices].astype(np.int32)
        labels = np.full_like(ids, -100)
        for row, (task, index) in enumerate(zip(tasks, indices, strict=True)):
            start = 10 + index // 4 % 3
            if task == "next":
                ids[row, start - 1] = index // 4 % 5
            answer = {
                "constant": [7, 8],
                "next": ids[row, start - 1] + np.array([10, 20]),
                "position": ids[row, start - 9 : start - 7],
                "number": ids[row, 3:5],
            }[task]
            ids[row, start : start + 2] = labels[row, start : start + 2] = answer
        return Sequences(tasks.tolist(), ids, labels, 0.0)

    monkeypatch.setattr(ZoologyMqar, "make_sequences", rows_with_shortcuts)
    scores = audit_sequences("zoology_mqar", rows=200).drop(["rows", "floor"])
    assert {task: list(scores.index[scores[task] == 1]) for task in scores} == {
        "constant": ["the best constant answer"],
        "next": ["what followed the last three tokens"],
        "position": ["copying, by the answer's position"],
        "number": ["copying, by the answer's number"],
    }


def test_an_audit_of_sequences_needs_rows():
    with pytest.raises(ValueError, match="raise rows"):
        audit_sequences("zoology_mqar", rows=0)


def test_a_case_of_the_removed_version_is_refused():
    with pytest.raises(ValueError, match="of the prompts was removed"):
        replace(CASE, version="1.1")
