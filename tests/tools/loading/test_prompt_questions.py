"""`prompts(..., questions=k)`: several questions about one context."""

import json
import re
from collections import Counter
from itertools import groupby

import audits
import numpy as np
import pytest

import synthsets
from synthsets.cogito_probe_bits.builder import CogitoProbeBitsConfig
from synthsets.probes.writing import Asking
from synthsets.testing import PromptContract
from synthsets.tokenizers.counting import DefaultCounter
from synthsets.zoology_mqar import ZoologyMqar

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
BITS, BIND, PROPS = (f"cogito_probe_{name}" for name in ("bits", "bind", "props"))
STRICT = "strict-seq1024-fixed"


def contexts_of(corpus, config, **settings):
    rows = synthsets.prompts(corpus, config, "test", **settings)
    return [list(group) for _, group in groupby(rows, lambda row: row["context"])]


def text_of(row):
    return row["prompt"].rpartition("Question:")[0]


def read_answer(row):
    """Answer from the text alone. Return the answer, and where its earliest evidence starts."""
    text = text_of(row)
    if row["corpus"] == "zoology_multihop":
        links = dict(re.findall(r"(\d+) -> (\d+)", text))
        chain = re.findall(r"\d+", row["prefix"])
        while chain[-1] in links:
            chain.append(links[chain[-1]])
        assert row["task"] == f"hop{len(chain) - 1}"
        return chain[-1], text.index(f"\n{chain[0]} ->")
    prefix = row["prefix"]
    starts = []
    if row["task"] == "hop_friend_place":
        friend = re.search(rf"\b{prefix.removesuffix(' lives in')} is (\w+)", text)
        starts.append(friend.start())
        prefix = f"{friend[1]} lives in"
    *_, last = re.finditer(rf"\b{prefix} (\w+)\.", text)
    return last[1], min([*starts, last.start()])


@pytest.mark.parametrize("case", audits.SEVERAL_QUESTIONS, ids=lambda case: case.corpus)
def test_the_prompts_are_pinned(case):
    PromptContract().test_prompts_are_pinned(case)


@pytest.mark.parametrize(
    ("corpus", "config", "options", "counts"),
    [
        (BITS, STRICT, {}, [32] * 6),
        (BITS, "seq4096", {}, [32] * 6 + [16] * 6),
        (BIND, STRICT, {}, [16] * 6),
        (BIND, "seq1024-fixed", {}, [8] * 6),
        (PROPS, STRICT, {}, [16] * 6),
        (PROPS, "seq1024-fixed", {}, [8] * 6),
        ("zoology_mqar", "L64-N8-V32", {"updates": 8}, [8] * 6),
        ("zoology_multihop", "N32-H4-V4096", {}, [32] * 6),
        ("zoology_multihop", "N32-H4-V4096", {"hops": [2, 4]}, [16] * 6),
    ],
)
def test_every_fact_can_be_asked_and_the_best_constant_earns_the_floor(
    corpus, config, options, counts
):
    contexts = contexts_of(corpus, config, questions=100, rows=6, **options)
    assert list(map(len, contexts)) == counts
    for rows in contexts:
        assert len({row["prompt"] for row in rows}) == len(rows)
        best_constant = max(Counter(row["answer"] for row in rows).values()) / len(rows)
        for row in rows:
            assert read_answer(row)[0] == row["answer"]
            assert row["answer"] in row["choices"]
            assert row["floor"] == best_constant


@pytest.mark.parametrize(
    ("corpus", "config"),
    [(BITS, STRICT), ("zoology_mqar", "L256-N32-V8192"), ("zoology_multihop", "N32-H4-V4096")],
)
def test_the_questions_are_evenly_spaced_and_favour_no_fact(corpus, config):
    settings = {"rows": 40, "style": "completion"}
    positions = []
    for every_question, four in zip(
        contexts_of(corpus, config, questions=32, **settings),
        contexts_of(corpus, config, questions=4, **settings),
        strict=True,
    ):
        in_order = [
            row["prefix"] for row in sorted(every_question, key=lambda r: read_answer(r)[1])
        ]
        positions.append([in_order.index(row["prefix"]) for row in four])
    assert (np.diff(np.sort(positions)) == 8).all()
    assert set(np.ravel(positions)) == set(range(32))
    # The first question is not always the earliest, so cutting a context short favours no depth.
    assert set(np.array(positions)[:, 0] // 8) == {0, 1, 2, 3}


@pytest.mark.parametrize("corpus", [BITS, BIND, PROPS])
def test_each_question_has_its_own_depth(corpus):
    for row in synthsets.prompts(corpus, "strict-seq8192-fixed", "test", questions=8, rows=3):
        position = read_answer(row)[1] / len(text_of(row))
        assert position == pytest.approx(row["depth"], abs=0.02)


@pytest.mark.parametrize("corpus", [BITS, BIND, PROPS])
def test_a_control_and_another_length_ask_the_same_questions(corpus):
    def table(config, **options):
        view = synthsets.prompts(corpus, config, "test", questions=8, rows=3, **options)
        return view.to_table()

    rows = table(STRICT)
    control = table(STRICT, evidence="removed")
    same = ["prefix", "answer", "choices", "depth", "floor"]
    assert rows.select(same) == control.select(same) == table("strict-seq2048-fixed").select(same)
    for row in control.to_pylist():
        assert json.loads(row["meta"])["evidence"] == "removed"
        assert set(re.findall(r"\w+", text_of(row))).isdisjoint(row["choices"])


def test_a_control_has_the_floor_of_a_guess_among_the_choices():
    settings = {"questions": 4, "rows": 3, "evidence": "removed"}
    for row in synthsets.prompts(BITS, "seq1024-fixed", "test", **settings):
        assert row["floor"] == 1 / len(row["choices"])


def test_the_longest_question_fits_with_its_reply(monkeypatch):
    make_contexts = ZoologyMqar.make_contexts

    def with_a_long_last_question(builder, split, indices, count):
        contexts = []
        for items in make_contexts(builder, split, indices, count):
            items[-1] = items[-1]._replace(question="Why? " * 50, reply_tokens=100)
            contexts.append([item._replace(window=builder.window) for item in items])
        return contexts

    monkeypatch.setattr(ZoologyMqar, "make_contexts", with_a_long_last_question)
    monkeypatch.setattr(ZoologyMqar, "window", 1024, raising=False)
    for rows in contexts_of("zoology_mqar", None, questions=3, rows=2):
        tokens = [
            DefaultCounter().prompt(row["prompt"]) + json.loads(row["meta"])["reply_tokens"]
            for row in rows
        ]
        assert 1000 < max(tokens) <= 1024
    monkeypatch.setattr(ZoologyMqar, "window", 640)
    with pytest.raises(ValueError, match="cannot fit in 640 tokens"):
        synthsets.prompts("zoology_mqar", None, "test", questions=3, rows=2)


@pytest.mark.parametrize(
    ("corpus", "config", "per_row"), [(BIND, "seq4096", 16 + 8), ("cogito_text_world", None, 77)]
)
def test_a_huge_split_has_its_length_at_once_and_any_question_can_be_read(corpus, config, per_row):
    view = synthsets.prompts(corpus, config, "test", questions=16, rows=10**12)
    assert len(view) == per_row * 10**12
    indices = [len(view) - 1, 20, 16 * 10**12, 21, 16 * 10**12 - 1, 20]
    assert view[indices]["prompt"] == [view[index]["prompt"] for index in indices]
    assert re.search(r"/999999999999/q(7|11)$", view[-1]["id"])


def test_a_corpus_with_one_question_gives_one():
    def table(questions):
        view = synthsets.prompts("cogito_probe_arith", STRICT, "test", questions=questions, rows=3)
        return view.to_table().drop_columns("meta")

    assert table(16) == table(1)


def test_a_report_keeps_numbers_of_questions_apart_and_knows_the_contexts():
    def graded(questions, seed):
        view = synthsets.prompts(BITS, STRICT, "test", questions=questions, rows=4, seed=seed)
        dataset = view.to_dataset()
        first_contexts = sorted(set(dataset["context"]))[:2]
        return [row | {"reward": float(row["context"] in first_contexts)} for row in dataset]

    report = synthsets.report([*graded(1, 0), *graded(1, 1), *graded(16, 0), *graded(16, 1)])
    assert report.rows["context"].nunique() == 8
    lines = report.table.set_index("questions")
    assert lines["rows"].to_dict() == {1: 8, 16: 128}
    # Each context is all right or all wrong, so 16 questions say no more than one.
    assert lines["low"][16] == pytest.approx(lines["low"][1], abs=0.02)


def test_a_probe_asks_no_question_that_has_two_answers(monkeypatch):
    task = CogitoProbeBitsConfig.QUERIES["recall_packed"]
    backwards = task._replace(asking=Asking("Whose password is {}?", "{}", path="VK"))
    monkeypatch.setitem(CogitoProbeBitsConfig.QUERIES, "recall_packed", backwards)
    for row in synthsets.prompts(BITS, "seq1024-fixed", "test", questions=3, rows=10):
        assert re.findall(rf"the (\w+) is {row['prefix']}\.", row["prompt"]) == [row["answer"]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda items: [], "must give 1 to 3 questions for a row, not 0"),
        (lambda items: items * 2, "must give 1 to 3 questions for a row, not 6"),
        (lambda items: items[:1] * 2, "repeats a question about test-0"),
        (lambda items: [items[0], items[1]._replace(facts=["Other."])], "differ in their facts"),
        (lambda items: items[: 2 if items[0].id == "test-1" else 3], "must give equally many"),
    ],
)
def test_a_corpus_whose_questions_cannot_share_a_text_is_refused(change, message, monkeypatch):
    make_contexts = ZoologyMqar.make_contexts
    monkeypatch.setattr(
        ZoologyMqar, "make_contexts", lambda *given: list(map(change, make_contexts(*given)))
    )
    with pytest.raises(ValueError, match=message):
        synthsets.prompts("zoology_mqar", None, "test", questions=3, rows=2).to_table()
