"""`PromptContract`: the tests that a corpus's prompts, floors and grading must pass."""

import json
import pickle
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pytest

import synthsets
from synthsets.loading.prompts import SCHEMA
from synthsets.loading.view import View
from synthsets.testing.baselines import assert_floors_hold, audit
from synthsets.testing.cases import ParametrizedByCases, PromptCase, rows_digest

# What the model sees, and what counts as right. The other columns may gain details in any release.
PINNED_COLUMNS = ["id", "prompt", "prefix", "choices", "answer"]
SAMPLE_ROWS = 24
SEVERAL_QUESTIONS = 4
# The ways in which models give an answer, which goes in the braces.
REPLY_TEMPLATES = (
    "{}",
    "  {}.\n",
    "Let me work through it step by step.\n\nThe answer is {}.",
    "Answer: **{}**",
    "```\n{}\n```",
    "Here you go:\n```text\n{}\n```",
    "<answer>{}</answer>",
    "It may be 3. No: <answer>7</answer>. Wait.\n<ANSWER> {} </ANSWER>\nHope that helps!",
    "So we get $\\boxed{{{}}}$.",
    "<think>Perhaps 7, 8 or a1? No: the answer is 3.</think>\n{}",
    "Perhaps the answer is 3.</think>{}",
)
DENIAL_TEMPLATES = ("<answer>It isn't {}</answer>", "The answer is anything except {}.")
REPLIES_WITHOUT_AN_ANSWER: tuple[Any, ...] = (
    None,
    "",
    " \n",
    "asdf",
    "\x00\ud800",
    "\\boxed{",
    7.5,
    b"1",
    {},
    [],
    [None],
)
# A degenerate reply repeats one of these so often that grading in quadratic time would take hours.
REPEATED_FRAGMENTS = (
    "1 ",
    "{",
    "\\boxed{",
    "<think>",
    "**",
    "```",
    "a1, ",
    "answer: ",
    "9",
    "-",
    " ",
    "\n",
    "1.\n",
    "<answer>",
    "<|end|>",
)
REPETITIONS = 100_000


def _sample_prompts(case: PromptCase, **settings: Any) -> View:
    view = synthsets.prompts(case.corpus, case.config, case.split, **settings, **case.settings)
    return view[:: max(1, len(view) // SAMPLE_ROWS)][:SAMPLE_ROWS]


def _with_several_questions(case: PromptCase) -> PromptCase:
    return replace(case, options={"questions": SEVERAL_QUESTIONS, **case.options})


def _all_prompts(case: PromptCase) -> View:
    return synthsets.prompts(case.corpus, case.config, case.split, **case.settings)


def _echoes_of(prompt: str) -> list[str]:
    """Return replies that only copy the prompt: cut off at several points, or reformatted."""
    truncated = [prompt[:stop] for stop in np.linspace(60, len(prompt), num=9, dtype=int)]
    return [*truncated, prompt.upper(), " ".join(prompt.split())]


@pytest.mark.filterwarnings("ignore:no tokenizer was given")
class PromptContract(ParametrizedByCases):
    """The tests of a corpus's prompts, floors and grading.

    Inherit it in a class whose name starts with `Test`.

    Attributes:
        CASES: The list of `PromptCase`s to test. Your subclass sets it.
    """

    def test_prompts_are_pinned(self, case: PromptCase) -> None:
        view = _sample_prompts(case)
        assert view.column_names == SCHEMA.names
        version = json.loads(view[0]["meta"])["version"]
        digest = rows_digest(view.to_table().select(PINNED_COLUMNS))
        assert (version, digest) == (case.version, case.digest)

    def test_prompts_do_not_depend_on_the_route(self, case: PromptCase) -> None:
        view = _sample_prompts(case)
        rows = view.to_table().to_pylist()
        assert pickle.loads(pickle.dumps(view))[5] == rows[5]
        assert view.to_dataset().to_list() == rows

    def test_ids_floors_and_choices_are_well_formed(self, case: PromptCase) -> None:
        rows = _sample_prompts(case).to_table().to_pylist()
        assert len({row["id"] for row in rows}) == len(rows)
        for row in rows:
            assert 0 <= row["floor"] <= 1
            assert row["prefix"] == row["prefix"].strip()
            choices = row["choices"]
            assert choices == sorted(set(choices))
            if choices:
                rewarded = [choice for choice in choices if synthsets.reward(choice, row)]
                assert rewarded == [row["answer"]]

    def test_questions_about_one_context_share_its_text(self, case: PromptCase) -> None:
        view = _all_prompts(_with_several_questions(case))[:SAMPLE_ROWS]
        rows = view.to_table().to_pylist()
        assert view[-1:].to_table().to_pylist() == rows[-1:]
        assert len({row["id"] for row in rows}) == len(rows)
        contexts = [list(group) for _, group in groupby(rows, lambda row: row["context"])]
        assert len(contexts) == len({row["context"] for row in rows})
        for context in contexts:
            assert len({row["prompt"].rpartition("Question:")[0] for row in context}) == 1
            for row in context:
                assert synthsets.reward(row["answer"], row) == 1

    def test_shots_add_solved_examples(self, case: PromptCase) -> None:
        pairs = zip(_sample_prompts(case), _sample_prompts(case, shots=2), strict=True)
        for without_shots, with_shots in pairs:
            assert with_shots["prompt"].count("\nReply: ") == 2
            assert json.loads(with_shots["meta"]) == json.loads(without_shots["meta"]) | {
                "shots": 2
            }
            changed = {"prompt": "", "meta": ""}
            assert with_shots | changed == without_shots | changed

    def test_the_right_answer_earns_1_as_models_write_it(self, case: PromptCase) -> None:
        for row in _sample_prompts(case):
            answer = row["answer"]
            replies = [
                *(template.format(answer) for template in REPLY_TEMPLATES),
                answer.upper(),
                f"{row['prompt']}\n{answer}",
                f"{row['prefix']} {answer}.",
                [{"role": "assistant", "content": answer}],
            ]
            for reply in replies:
                assert synthsets.reward(reply, row) == 1, reply
            assert synthsets.reward(answer, json.dumps(row)) == 1
            assert synthsets.reward(answer, row["meta"]) == 1

    def test_no_answer_earns_0(self, case: PromptCase) -> None:
        for row in _sample_prompts(case):
            thinking = f"<think>The answer is {row['answer']}"
            for reply in (*REPLIES_WITHOUT_AN_ANSWER, thinking, f"{thinking}</think>"):
                assert synthsets.reward(reply, row) == 0, reply

    def test_an_echo_of_the_prompt_earns_0(self, case: PromptCase) -> None:
        for shots in (0, 2):
            for row in _sample_prompts(case, shots=shots):
                for reply in _echoes_of(row["prompt"]):
                    assert synthsets.reward(reply, row) == 0, reply[-300:]

    def test_a_list_of_many_rows_answers_earns_0(self, case: PromptCase) -> None:
        rows = list(_sample_prompts(case))
        answers = [row["answer"] for row in rows]
        if len(set(answers)) == 1:
            pytest.skip("every row has the same answer, so listing them is no hedge")
        listed = ", ".join(answers)
        for row in rows:
            for reply in (listed, f"<answer>{listed}</answer>"):
                assert synthsets.reward(reply, row) == 0, reply[-300:]

    def test_an_answer_that_is_denied_earns_0(self, case: PromptCase) -> None:
        for row in _sample_prompts(case):
            for template in DENIAL_TEMPLATES:
                reply = template.format(row["answer"])
                assert synthsets.reward(reply, row) == 0, reply

    def test_no_baseline_beats_the_floor(self, case: PromptCase) -> None:
        assert_floors_hold(audit(case))
        # Several questions are chosen in another way than one is, so their floors may differ.
        with_several = _with_several_questions(case)
        if len(_all_prompts(with_several)) > len(_all_prompts(case)):
            assert_floors_hold(audit(with_several))

    def test_a_very_long_reply_is_graded(self, corpus: str) -> None:
        case = next(case for case in self.CASES if case.corpus == corpus)
        row = _sample_prompts(case)[-1]
        for fragment in REPEATED_FRAGMENTS:
            assert synthsets.reward(fragment * REPETITIONS, row) == 0, fragment
        rambling = "Let me see. " * REPETITIONS
        assert synthsets.reward(f"{rambling}Answer: {row['answer']}", row) == 1
