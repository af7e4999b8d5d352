"""The text world's prompts, and how replies to them are graded."""

import json
import re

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
    return list(synthsets.prompts(CORPUS, config, "test", rows=2, **settings))


def document_of(prompt):
    return prompt["prompt"].split("\n\n")[1]


def facts_in(document):
    sentences = document.removesuffix(".").split(". ")
    return [text for text in sentences if not any(action in text for action in ACTIONS)]


def test_a_prompt_holds_its_rows_facts_in_order_at_their_depths():
    rows = synthsets.view(CORPUS, "id-seq2048", "test", rows=2)
    for row, prompt, control in zip(rows, prompts(), prompts(evidence="removed"), strict=True):
        facts = facts_in(row["text"].partition("\n")[0])
        assert facts
        assert facts_in(document_of(prompt)) == facts
        assert facts_in(document_of(control)) == []
        assert row["question"] in prompt["prompt"]
        assert prompt["choices"] == row["candidates"]
        for name in ("prefix", "depth", "floor", "answer"):
            assert row[name] == prompt[name] == control[name]
        if row["task"] == "lookup":
            document = document_of(prompt)
            depth = document.index(row["answer"]) / len(document)
            assert depth == pytest.approx(row["depth"], abs=0.03)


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
        assert synthsets.reward(f"<answer>It is {answer.swapcase()}</answer>", row) == 1
        assert synthsets.reward(f"<answer>{other}</answer>", row) == 0
        assert synthsets.reward(f"<answer>{other} and {answer}</answer>", row) == 0


def test_a_count_may_be_in_digits():
    row = next(row for row in prompts() if row["task"] == "count")
    count = lang.NUMBERS.index(row["answer"])
    assert synthsets.reward(f"{count}", row) == 1
    assert synthsets.reward(f"Answer: {count} trips.", row) == 1
    assert synthsets.reward(f"{(count + 1) % 11}", row) == 0
    assert synthsets.reward(f"Answer: {count}.5", row) == 0
    assert synthsets.reward(f"Answer: -{count}", row) == 0


def test_a_harness_scores_each_task_at_each_length_that_can_hold_it(caplog):
    groups = eval_dataset(CORPUS, [512, 2048], rows=2, lenient=True)["group"]
    assert list(groups) == [f"{task}_2048" for task in lang.TASKS] * 2
    assert "leaves out id-seq512" in caplog.text
