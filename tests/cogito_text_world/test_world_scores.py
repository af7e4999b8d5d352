"""The text world's own `score`."""

import numpy as np
import pytest
from text_world_helpers import CORPUS

import synthsets
from synthsets.cogito_text_world import score, vocabulary

VOCAB_SIZE = len(vocabulary())
MAIN = {}
PAIRED = {"ask": "other"}
CONTROL = {"evidence": "removed"}


def lookup_rows(*conditions, lengths=(96,), rows=40):
    """Return rows of `lookup` among four people, under each of these sets of options."""
    return synthsets.concatenate(
        synthsets.view(CORPUS, f"id-seq{length}-lookup", "test", cast=4, rows=rows, **condition)
        for length in lengths
        for condition in conditions
    )


def make_model(rows, is_right):
    """Return a model that is right where `is_right(row)` holds.

    On the other rows it predicts the first token of the first candidate at every position.
    """
    top_ids_of_input = {}
    for row in rows:
        if is_right(row):
            top_ids = np.roll(row["input_ids"], -1)
        else:
            top_ids = np.full(row["seq_len"], row["candidate_ids"][0])
        top_ids_of_input[tuple(row["input_ids"])] = top_ids

    def predict(batch):
        logits = np.zeros((*batch.shape, VOCAB_SIZE), np.float32)
        for index, ids in enumerate(batch):
            top_ids = top_ids_of_input[tuple(ids[ids > 0])]
            logits[index, np.arange(len(top_ids)), top_ids] = 1
        return logits

    return predict


def echo(ids):
    return ids


def constant_logits(value):
    return lambda ids: np.full((*ids.shape, VOCAB_SIZE), value)


def has_facts(row):
    return row["evidence"] == "present"


def test_exact_pick_both_and_depth():
    rows = lookup_rows(MAIN, PAIRED, CONTROL)
    scores = score(
        rows,
        make_model(rows, lambda row: has_facts(row) and row["depth"] >= 2 / 3),
        check_causal=False,
    )

    main_rows = lookup_rows(MAIN)
    is_late = main_rows["depth"] >= 2 / 3
    paired_is_late = lookup_rows(PAIRED)["depth"] >= 2 / 3
    is_lucky = np.array([row["answer"] == row["candidates"][0] for row in main_rows])
    expected = {
        "rows": 40,
        "floor": 1 / 4,
        "exact": is_late.mean(),
        "exact_error": is_late.std() / 40**0.5,
        "pick": (is_late | is_lucky).mean(),
        "both": (is_late & paired_is_late).mean(),
        "both_floor": 1 / 12,
        "control": 0,
        "early": 0,
        "middle": 0,
        "late": 1,
        "late_floor": min(1, 1 / 4 / is_late.mean()),
    }
    (line,) = scores.table.to_dict("records")
    assert {name: line[name] for name in expected} == pytest.approx(expected)

    (report_line,) = synthsets.report(scores.rows).table.to_dict("records")
    assert report_line["score"] == is_late.mean()
    assert report_line["control"] == 0
    assert synthsets.metrics(scores)["table/id/lookup/length_96/late"] == 1


@pytest.mark.parametrize(
    ("right", "right_in_control", "learned", "passed"),
    [
        (18, 0, False, False),
        (19, 0, True, False),
        (29, 0, True, False),
        (30, 15, True, True),
        (40, 16, True, False),
    ],
)
def test_learned_and_passed(right, right_in_control, learned, passed):
    def is_right(row):
        return row["world"] < (right if has_facts(row) else right_in_control)

    rows = lookup_rows(MAIN, CONTROL)
    table = score(rows, make_model(rows, is_right), check_causal=False).table
    assert table["learned"].item() == learned
    assert table["passed"].item() == passed


@pytest.mark.parametrize(("failed_length", "reach"), [(None, 160), (128, 96), (96, None)])
def test_reach_needs_every_shorter_length(failed_length, reach):
    rows = lookup_rows(MAIN, CONTROL, lengths=(160, 96, 128), rows=8)
    scores = score(
        rows.to_table(),
        make_model(rows, lambda row: has_facts(row) and row["seq_len"] != failed_length),
        check_causal=False,
    )
    assert scores.reach == {"id": {"lookup": reach}}
    assert f"lookup {reach or 'none'}" in str(scores)


def test_a_model_that_reads_the_answer_does_not_pass_without_a_control():
    scores = score(lookup_rows(MAIN), lambda ids: np.roll(ids, -1, axis=1), check_causal=False)
    assert scores.table["exact"].item() == 1
    assert scores.table["passed"].isna().all()
    assert scores.reach == {"id": {}}
    assert 'add the rows with evidence="removed"' in str(scores)
    assert synthsets.metrics(scores).get("table/id/lookup/length_96/passed") != 1
    assert score(lookup_rows(MAIN), echo).reach == {"id": {"lookup": None}}


def test_copying_the_last_fact_does_not_beat_the_floor_of_the_late_third():
    def last_town_is_the_answer(row):
        document = row["text"].rpartition("Question:")[0]
        return max(row["candidates"], key=document.rfind) == row["answer"]

    rows = lookup_rows(MAIN, rows=200)
    scores = score(rows, make_model(rows, last_town_is_the_answer), check_causal=False)
    line = scores.table.iloc[0]
    assert line["late"] > 2 * line["floor"]
    assert line["late"] == pytest.approx(line["late_floor"], abs=0.15)


def test_lengths_with_different_tasks_are_not_one_length_sweep():
    all_tasks = synthsets.view(CORPUS, "id-seq695", "test", rows=1)
    scores = score(synthsets.concatenate([lookup_rows(MAIN), all_tasks]), echo)
    report = synthsets.report(scores.rows)
    assert report.by_length["config"].tolist() == ["id-seq96-lookup", "id-seq695"]
    assert list(report.effective_length) == [(CORPUS, "id-seq-lookup"), (CORPUS, "id-seq")]


def test_what_was_not_measured_is_left_out_or_marked():
    rows = lookup_rows(MAIN)
    line = score(rows, echo).table.iloc[0]
    assert line[["pick", "both", "control"]].isna().all()
    assert line["exact"] == 0
    assert score(rows, constant_logits(0.0)).table["pick"].item() == 1 / 4
    assert not score(rows, constant_logits(np.nan)).table["measured"].item()


def test_repeated_rows_and_missing_main_rows_are_refused():
    with pytest.raises(ValueError, match="given twice"):
        score(lookup_rows(MAIN, {"seed": 1}), echo)
    with pytest.raises(ValueError, match="nothing to measure"):
        score(lookup_rows(PAIRED, CONTROL), echo)
