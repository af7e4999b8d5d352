import json

import numpy as np
import pandas as pd
import pytest
import text_world_baselines as readers
from support import ROOT

import synthsets
from synthsets.adapters.eval_datasets import eval_dataset
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world import score, vocabulary
from synthsets.cogito_text_world.filler_words import GRAMMAR
from synthsets.testing.baselines import OVER_CHOICES
from synthsets.tokenizers.counting import DefaultCounter

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
CORPUS, SIZE = "cogito_text_world", len(vocabulary())
TWINS = [{}, {"ask": "other"}, {"evidence": "removed"}]


def exam(lengths=(96,), twins=TWINS, rows=40):
    return synthsets.concatenate(
        synthsets.view(CORPUS, f"id-seq{length}-lookup", "test", cast=4, rows=rows, **twin)
        for length in lengths
        for twin in twins
    )


def knowing(rows, knows):
    """A model that gives the answer on those rows, and elsewhere the first candidate's start."""
    made = {}
    for row in rows:
        guess = np.full(row["seq_len"], row["candidate_ids"][0])
        made[tuple(row["input_ids"])] = np.roll(row["input_ids"], -1) if knows(row) else guess

    def predict(ids):
        tops = [np.resize(made[tuple(each[each > 0])], len(each)) for each in ids]
        return np.array(tops)[..., None] == np.arange(SIZE)

    return lambda ids: predict(ids).astype(np.float32)


def reads(row):
    return row["evidence"] == "present"


def test_exact_pick_both_and_depth():
    rows = exam()
    scores = score(rows, knowing(rows, lambda row: reads(row) and row["depth"] >= 2 / 3))
    (line,), own = scores.table.to_dict("records"), list(exam(twins=[{}]))
    late = np.array([row["depth"] >= 2 / 3 for row in own])
    lucky = np.array([row["answer"] == row["candidates"][0] for row in own])
    both = (late & (exam(twins=TWINS[1:2])["depth"] >= 2 / 3)).mean()
    expected = {"rows": 40, "exact": late.mean(), "pick": (late | lucky).mean(), "both": both}
    expected |= {"exact_error": late.std() / 40**0.5, "floor": 1 / 4, "both_floor": 1 / 12}
    expected |= {"control": 0, "early": 0, "middle": 0, "late": 1}
    assert {name: line[name] for name in expected} == pytest.approx(expected)
    assert synthsets.report(scores.rows).table[["score", "control"]].to_numpy().tolist() == [
        [late.mean(), 0]
    ]
    assert synthsets.metrics(scores)["table/id/lookup/length_96/late"] == 1


@pytest.mark.parametrize(
    ("right", "leaked", "learned", "passed"),
    [
        (18, 0, False, False),
        (19, 0, True, False),
        (29, 0, True, False),
        (30, 15, True, True),
        (40, 16, True, False),
    ],
)
def test_learned_and_passed(right, leaked, learned, passed):
    rows = exam(twins=TWINS[::2])
    predict = knowing(rows, lambda row: row["world"] < (right if reads(row) else leaked))
    assert score(rows, predict).table[["learned", "passed"]].to_numpy().tolist() == [
        [learned, passed]
    ]


@pytest.mark.parametrize(("failed", "reach"), [(None, 160), (128, 96), (96, None)])
def test_reach_needs_every_shorter_length(failed, reach):
    rows = exam((160, 96, 128), [{}], 8)
    scores = score(rows.to_table(), knowing(rows, lambda row: row["seq_len"] != failed))
    assert scores.reach == {"id": {"lookup": reach}} and f"lookup {reach or 'none'}" in str(scores)


def test_lengths_of_other_tasks_make_no_ladder():
    rows = [exam(twins=[{}]), synthsets.view(CORPUS, "id-seq695", "test", rows=1)]
    lines = synthsets.report(score(synthsets.concatenate(rows), abs).rows).by_length
    assert lines["config"].tolist() == ["id-seq96-lookup", "id-seq695"]
    assert lines["setup"].nunique() == 2


def test_what_was_not_measured_is_left_out_or_marked():
    rows = exam(twins=[{}])
    line = score(rows, lambda ids: ids).table.iloc[0]
    assert line[["pick", "both", "control"]].isna().all() and line["exact"] == 0
    assert score(rows, lambda ids: np.zeros((*ids.shape, SIZE))).table["pick"].item() == 1 / 4
    assert not score(rows, lambda ids: np.full((*ids.shape, SIZE), np.nan)).table["measured"].item()
    with pytest.raises(ValueError, match="given twice"):
        score(exam(twins=[{}, {"seed": 1}]), abs)
    with pytest.raises(ValueError, match="nothing to measure"):
        score(exam(twins=TWINS[1:]), abs)


def prompts(config="id-seq2048", **settings):
    return list(synthsets.prompts(CORPUS, config, "test", rows=2, **settings))


def test_a_prompt_holds_its_rows_facts_in_order_at_their_depths():
    filler = "|".join(GRAMMAR[2])
    rows = synthsets.view(CORPUS, "id-seq2048", "test")
    for row, prompt, control in zip(rows, prompts(), prompts(evidence="removed"), strict=False):
        texts = (
            row["text"].partition("\n")[0],
            *(each["prompt"].split("\n\n")[1] for each in (prompt, control)),
        )
        split = [pd.Series(text.removesuffix(".").split(". ")) for text in texts]
        own, posed, none = (each[~each.str.contains(filler)] for each in split)
        assert own.tolist() == posed.tolist() != none.tolist() == []
        assert row["question"] in prompt["prompt"] and prompt["choices"] == row["candidates"]
        assert all(
            row[name] == prompt[name] == control[name]
            for name in ("prefix", "depth", "floor", "answer")
        )
        if row["task"] == "lookup":
            assert texts[1].index(row["answer"]) / len(texts[1]) == pytest.approx(
                row["depth"], abs=0.03
            )
        assert (
            0.97 * 2048
            < DefaultCounter().prompt(prompt["prompt"]) + json.loads(prompt["meta"])["reply_tokens"]
            <= 2048
        )


def test_shots_are_of_the_rows_own_task():
    for row in prompts("id-seq4096", shots=2):
        questions = {
            line.split()[1] + line[-4:]
            for line in row["prompt"].splitlines()
            if "Question:" in line
        }
        assert len({question[:2] for question in questions}) == 1
        assert row["prompt"].count("in the end?") == 3 * (row["task"] == "latest")


def test_a_reply_earns_1_for_the_answer_alone():
    rows = prompts()
    for row in rows:
        other = next(each for each in row["choices"] if each != row["answer"])
        replies = [f"It is {row['answer'].swapcase()}", other, f"{other} and {row['answer']}"]
        assert [synthsets.reward(f"<answer>{each}</answer>", row) for each in replies] == [1, 0, 0]
    count, digit = rows[5], lang.NUMBERS.index(rows[5]["answer"])
    replies = [
        f"{digit}",
        f"Answer: {digit} trips.",
        f"{(digit + 1) % 11}",
        f"Answer: {digit}.5",
        f"Answer: -{digit}",
    ]
    assert [synthsets.reward(reply, count) for reply in replies] == [1, 1, 0, 0, 0]


def test_a_harness_scores_each_task_at_each_length_that_can_hold_it(caplog):
    groups = eval_dataset(CORPUS, [512, 2048], rows=2, lenient=True)["group"]
    assert list(groups) == [f"{task}_2048" for task in lang.TASKS] * 2
    assert "leaves out id-seq512" in caplog.text


def over_the_floor(config, seed, scripts):
    earned = []
    for row in synthsets.view(CORPUS, config, "test", rows=200, seed=seed):
        seen = row | {"prompt": row["text"].partition("\nAnswer")[0], "choices": row["candidates"]}
        earned.append({"task": row["task"], "floor": row["floor"]})
        earned[-1] |= {name: script(seen) == row["answer"] for name, script in scripts.items()}
    means = pd.DataFrame(earned).groupby("task").mean()
    bar = means["floor"] + 3 * (means["floor"] * (1 - means["floor"]) / 200) ** 0.5
    return {(task, name) for name in scripts for task in means.index[means[name] > bar]}


@pytest.mark.slow
@pytest.mark.parametrize("config", ["id-seq695", "paraphrase-seq800", "harder-seq1667"])
def test_no_shortcut_beats_the_floor_on_two_seeds_running(config):
    reader = {"reading": readers.script(lambda read, _: read.said.get(read.name, [""])[-1])}
    scripts = readers.SHORTCUTS | OVER_CHOICES
    over = over_the_floor(config, 1, scripts | reader)
    assert {task for task, name in over if name == "reading"} == set(lang.TASKS[:4])
    suspects = {name: scripts[name] for _, name in over if name in scripts}
    assert not suspects or not over & over_the_floor(config, 2, suspects)


@pytest.mark.slow
def test_the_card_tabulates_the_partial_readers():
    assert "\n".join(readers.partial_lines()) in (ROOT / CORPUS / "README.md").read_text("utf-8")
