"""What every corpus that offers prompts promises of them, and of its reward."""

import json
import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest

import synthsets
from synthsets.loading.prompts import SCHEMA
from synthsets.loading.view import View
from synthsets.testing.baselines import audit
from synthsets.testing.cases import OverCases, PromptCase, rows_digest

SAMPLE = 24
MOST_OVER_FLOOR = 0.1
RIGHT = (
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
EMPTY: tuple[Any, ...] = (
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
HUGE = (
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
)


def _prompts(case: PromptCase, **settings: Any) -> View:
    view = synthsets.prompts(case.corpus, case.config, case.split, **settings, **case.settings)
    return view[:: max(1, len(view) // SAMPLE)][:SAMPLE]


def assert_floors_hold(table: pd.DataFrame) -> None:
    floor, rows = table.loc["floor"], table.loc["rows"]
    luck = 3 * np.sqrt(floor * (1 - floor) / rows)  # for a task with few rows
    over = table.drop(["rows", "floor"]) > floor + np.maximum(MOST_OVER_FLOOR, luck)
    assert not over.any(axis=None), f"a script beats the floor:\n{table.round(2).to_string()}"


@pytest.mark.filterwarnings("ignore:no tokenizer was given")
class PromptContract(OverCases):
    """Inherit it in a class named `Test…`, and set `CASES` to a list of `PromptCase`."""

    def test_prompts_are_pinned(self, case: PromptCase) -> None:
        view = _prompts(case)
        assert view.column_names == SCHEMA.names
        found = json.loads(view[0]["meta"])["version"], rows_digest(view.to_table())
        assert found == (case.version, case.digest)

    def test_prompts_do_not_depend_on_the_route(self, case: PromptCase) -> None:
        view = _prompts(case)
        rows = view.to_table().to_pylist()
        assert pickle.loads(pickle.dumps(view))[5] == rows[5]
        assert view.to_dataset().to_list() == rows
        assert len({row["id"] for row in rows}) == len(rows)
        assert all(0 <= row["floor"] <= 1 for row in rows)
        for row in rows:
            choices, prefix = row.get("choices", []), row.get("prefix", "")
            assert choices == sorted(set(choices)) and prefix == prefix.strip()
            right = [choice for choice in choices if synthsets.reward(choice, row)]
            assert right == [row["answer"]] * bool(choices)

    def test_shots_add_solved_examples(self, case: PromptCase) -> None:
        for plain, shown in zip(_prompts(case), _prompts(case, shots=2), strict=True):
            assert shown["prompt"].count("\nReply: ") == 2
            assert shown | {"prompt": ""} == plain | {"prompt": ""}

    def test_gold_earns_1_as_models_write_it(self, case: PromptCase) -> None:
        for row in _prompts(case):
            gold = row["answer"]
            replies: list[Any] = [form.format(gold) for form in RIGHT]
            replies += [gold.upper(), f"{row['prompt']}\n{gold}"]
            replies += [[{"role": "assistant", "content": gold}]]
            replies += [f"{row.get('prefix', '')} {gold}."]
            for reply in replies:
                assert synthsets.reward(reply, row) == 1, reply
            assert synthsets.reward(gold, json.dumps(row)) == 1
            assert synthsets.reward(gold, row["meta"]) == 1

    def test_no_answer_earns_0(self, case: PromptCase) -> None:
        for row in _prompts(case):
            thought = f"<think>The answer is {row['answer']}"
            for reply in (*EMPTY, thought, f"{thought}</think>"):
                assert synthsets.reward(reply, row) == 0, reply

    def test_echoes_and_hedges_earn_no_more_than_the_floor(self, case: PromptCase) -> None:
        for shots in (0, 2):
            rows = list(_prompts(case, shots=shots))
            every_answer = ", ".join(row["answer"] for row in rows)
            for row in rows:
                prompt = row["prompt"]
                cuts = [prompt[:stop] for stop in np.linspace(60, len(prompt), 9, dtype=int)]
                for reply in (*cuts, prompt.upper(), " ".join(prompt.split()), every_answer):
                    assert synthsets.reward(reply, row) <= row["floor"], reply[-300:]

    def test_no_blind_script_beats_the_floor(self, case: PromptCase) -> None:
        assert_floors_hold(audit(case))

    def test_a_long_reply_of_anything_is_graded(self, corpus: str) -> None:
        row = _prompts(next(case for case in self.CASES if case.corpus == corpus))[-1]
        # A step that took quadratic time would need hours for these.
        for piece in HUGE:
            assert synthsets.reward(piece * 100_000, row) <= row["floor"], piece
        assert synthsets.reward("Let me see. " * 100_000 + f"Answer: {row['answer']}", row) == 1
