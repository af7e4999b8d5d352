"""The text world's prompts, and how replies to them are graded."""

import json
import re

import numpy as np
import pytest
from text_world_helpers import CORPUS, NAME

import synthsets
from synthsets.adapters.eval_datasets import eval_dataset
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.filler_words import ACTIONS
from synthsets.tokenizers.counting import DefaultCounter

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")


def prompts(config="id-seq2048", **settings):
    """Return two prompts of each task."""
    return list(synthsets.prompts(CORPUS, config, "test", **{"rows": 2} | settings))


def document_of(prompt):
    return prompt["prompt"].split("\n\n")[1]


def facts_in(document):
    sentences = document.removesuffix(".").split(". ")
    return [text for text in sentences if not any(action in text for action in ACTIONS)]


def histories_in(facts):
    """Return each person's facts, in their order."""
    histories = {}
    for fact in facts:
        histories.setdefault(re.search(NAME, fact)[0], []).append(fact)
    return histories


def test_a_prompt_holds_its_rows_facts_and_a_control_none():
    rows = synthsets.view(CORPUS, "id-seq2048", "test", rows=2)
    for row, prompt, control in zip(rows, prompts(), prompts(evidence="removed"), strict=True):
        facts = facts_in(row["text"].partition("\n")[0])
        assert facts
        assert facts_in(document_of(control)) == []
        for name in ("prefix", "depth", "floor", "answer", "choices"):
            assert prompt[name] == control[name]
        assert prompt["floor"] == row["floor"]
        assert json.loads(prompt["meta"])["version"] == "2.2"

        if row["task"] == "latest":
            assert histories_in(facts_in(document_of(prompt))) == histories_in(facts)
        else:
            assert facts_in(document_of(prompt)) == facts
            assert prompt["depth"] == row["depth"]
        if row["task"] != "deduce":
            assert row["question"] in prompt["prompt"]
            assert prompt["prefix"] == row["prefix"]
        if row["task"] != "count":
            assert (prompt["answer"], prompt["choices"]) == (row["answer"], row["candidates"])
        if row["task"] == "lookup":
            document = document_of(prompt)
            depth = document.index(row["answer"]) / len(document)
            assert depth == pytest.approx(row["depth"], abs=0.03)


def test_the_last_move_is_spread_over_the_text():
    depths = []
    for row in prompts("id-seq4096-latest", rows=200):
        document = document_of(row)
        name = re.search(NAME, row["prefix"])[0]
        last_move = histories_in(facts_in(document))[name][-1]
        assert row["answer"] in last_move
        depths.append(document.index(last_move) / len(document))
        assert depths[-1] == pytest.approx(row["depth"], abs=0.06)
    shares = np.histogram(depths, 4, (0, 1))[0] / len(depths)
    assert shares.tolist() == pytest.approx([0.25] * 4, abs=0.08)


def test_the_order_of_the_moves_depends_on_neither_the_question_nor_the_length():
    def facts_of(config, **settings):
        return [facts_in(document_of(row)) for row in prompts(config, rows=8, **settings)]

    facts = facts_of("id-seq2048-latest")
    assert facts_of("id-seq2048-latest", ask="other") == facts
    assert facts_of("id-seq4096-latest") == facts


def test_deduce_asks_for_an_adjective():
    for row in prompts("id-seq2048-deduce", shots=1, style="completion"):
        questions = re.findall(r"^Question: .*", row["prompt"], re.MULTILINE)
        assert [" which adjective describes " in question for question in questions] == [True] * 2
        assert row["prefix"].startswith("The adjective that describes ")
        assert row["answer"] in lang.ADJECTIVES


def test_the_default_config_holds_every_task():
    view = synthsets.prompts(CORPUS, None, "test")
    assert set(view[:70]["config"]) == {"id-seq2048"}
    assert all(view[:70]["prompt"])


def test_a_prompt_and_its_reply_nearly_fill_the_window():
    for row in prompts():
        reply_tokens = json.loads(row["meta"])["reply_tokens"]
        assert 0.97 * 2048 < DefaultCounter().prompt(row["prompt"]) + reply_tokens <= 2048


def test_shots_are_of_the_rows_own_task():
    for row in prompts("id-seq4096", shots=2):
        questions = re.findall(r"^Question: .*", row["prompt"], re.MULTILINE)
        assert len(questions) == 3
        # The questions of one task differ only in the name and the spot.
        templates = {re.sub("|".join([NAME, *lang.SPOTS]), "_", text) for text in questions}
        assert len(templates) == 1
        assert questions[0].endswith("in the end?") == (row["task"] == "latest")


def test_a_reply_earns_1_for_the_answer_alone():
    for row in prompts():
        answer = row["answer"]
        other = next(choice for choice in row["choices"] if choice != answer)
        assert synthsets.reward(f"<answer>{answer.swapcase()}</answer>", row) == 1
        assert synthsets.reward(f"<answer>{other}</answer>", row) == 0
        assert synthsets.reward(f"<answer>{other} and {answer}</answer>", row) == 0


def test_a_count_is_in_digits():
    (row,) = prompts("id-seq2048-count", rows=1, shots=1)
    count = lang.NUMBERS.index(synthsets.view(CORPUS, "id-seq2048-count", "test")[0]["answer"])
    assert row["answer"] == str(count)
    assert set(row["choices"]) == set(map(str, range(11)))
    assert re.search(r"Reply: <answer>\d+</answer>", row["prompt"])
    assert synthsets.reward(f"{count}", row) == 1
    assert synthsets.reward(f"{(count + 1) % 11}", row) == 0
    assert synthsets.reward(f"Answer: {count}.5", row) == 0
    assert synthsets.reward(f"Answer: -{count}", row) == 0


def test_a_harness_scores_each_task_at_each_length_that_can_hold_it(caplog):
    groups = eval_dataset(CORPUS, [512, 2048], rows=2, lenient=True)["group"]
    assert list(groups) == [f"{task}_2048" for task in lang.TASKS] * 2
    assert "leaves out id-seq512" in caplog.text
