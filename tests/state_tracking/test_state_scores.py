"""`sequences`, `evaluate` and `score`, on models whose results are known."""

import numpy as np
import pytest
from reference_impl import state_tracking as reference

import synthsets
from synthsets.kit import Collator, pick_answers
from synthsets.state_tracking import score

CORPUS = "state_tracking"
pytestmark = pytest.mark.filterwarnings("ignore:about .* also occur in its train split")


def view(config, rows=40, **options):
    return synthsets.view(CORPUS, config, "test", rows=rows, **options)


def sequences(config, rows=40, **options):
    return synthsets.sequences(CORPUS, config, "test", rows=rows, **options)


def tracking(group_name, steps):
    """Return a causal model that tracks the state for so many steps, and then gives a spacer."""
    group = reference.group_named(group_name)
    order = len(group.elements)

    def predict(ids):
        states = np.zeros_like(ids)
        for step in range(1, ids.shape[1]):
            elements = np.where(ids[:, step] < order, ids[:, step], 0)
            states[:, step] = list(map(group.multiply, states[:, step - 1], elements))
        states[:, steps + 1 :] = order
        return states

    return predict


def parity_up_to(bits):
    def predict(ids):
        right = 1 + (ids == 2).cumsum(axis=1) % 2
        return np.where(np.arange(ids.shape[1]) < bits, right, 3 - right)

    return predict


@pytest.mark.parametrize(
    ("config", "options", "pad", "vocab_size"),
    [
        ("parity-L3-40", {}, 0, 3),
        ("arithmetic-L3-40", {"modulus": 7}, 0, 12),
        ("brackets-L3-40", {"modulus": 7}, 13, 14),
        ("S4-L9", {"spacing": 2}, 24, 26),
    ],
)
def test_a_sequence_is_its_row_and_a_pad_with_no_target_in_the_input(
    config, options, pad, vocab_size
):
    tokens = sequences(config, **options)
    assert tokens.vocab_size == vocab_size
    for row, sequence in zip(view(config, **options), tokens, strict=True):
        ids, targets = [*row["input_ids"], pad], row["targets"].tolist()
        assert sequence["input_ids"].tolist() == ids
        assert sequence["labels"].tolist() == [-100] * (len(ids) - len(targets)) + targets


def test_a_report_gives_a_groups_sequence_accuracy_at_the_configs_length():
    test = synthsets.concatenate(sequences(f"A5-L{length}") for length in (4, 5, 6, 8))
    report = synthsets.evaluate(tracking("A5", steps=6), test)
    assert report.table[["task", "length", "score", "token_accuracy"]].to_numpy().tolist() == [
        ["A5", 4, 1, 1],
        ["A5", 5, 1, 1],
        ["A5", 6, 1, 1],
        ["A5", 8, 0, pytest.approx(0.75)],
    ]
    assert report.effective_length == {CORPUS: 6}


def test_a_report_bins_many_lengths_and_joins_a_protocols_configs_in_one_sweep():
    test = synthsets.concatenate(sequences(f"parity-L{span}", 1000) for span in ("3-40", "40-256"))
    report = synthsets.evaluate(parity_up_to(127), test)
    assert report.table["length"].tolist() == [4, 8, 16, 32, 40, 64, 128, 256]
    assert report.table["score"].tolist() == [1] * 7 + [0]
    assert report.effective_length == {CORPUS: 128}


def test_one_lucky_seed_gives_no_effective_length_beyond_what_any_seed_solves():
    test = synthsets.concatenate(sequences(f"S3-L{length}") for length in (8, 16))
    reports = [
        synthsets.evaluate(tracking("S3", steps), test, tags={"seed": seed})
        for seed, steps in enumerate([8, 0, 0])
    ]
    assert synthsets.report(reports).effective_length == {CORPUS: None}


def test_expressions_are_scored_overall_scaled_and_by_length():
    batch = Collator()(sequences("parity-L3-40", 500))
    rows = view("parity-L3-40", 500)
    scores = score(rows, pick_answers(parity_up_to(15)(batch["input_ids"]), batch["labels"]))
    share = np.mean([len(ids) <= 15 for ids in rows["input_ids"]])
    assert scores.accuracy == pytest.approx((share, 0.5))
    assert scores.scaled_accuracy == pytest.approx((2 * share - 1, 0))
    assert scores.by_length == {4: (1, 0.5), 8: (1, 0.5), 16: (1, 0.5), 32: (0, 0.5), 64: (0, 0.5)}
    assert "up to 32 tokens  0.000 (floor 0.5)" in str(scores)


def test_scaled_accuracy_has_the_floor_of_always_answering_0():
    rows = view("brackets-L40-256", 4000)
    assert score(rows, rows["targets"]).scaled_accuracy == pytest.approx((1, 0.1315), abs=0.001)


def test_a_group_is_scored_by_position_and_by_prefix_over_rows_of_several_lengths():
    rows = [*view("S3-L2", 1), *view("S3-L4", 2)]
    predictions = [row["targets"].copy() for row in rows]
    predictions[2][1] = 6
    scores = score(rows, predictions)
    assert scores.token_accuracy == pytest.approx((9 / 10, (3 + 7 / 6) / 10))
    assert scores.sequence_accuracy == pytest.approx((2 / 3, (1 / 6 + 2 / 36) / 3))
    assert [value for value, _ in scores.by_position.values()] == [1, 2 / 3, 1, 1]
    assert [value for value, _ in scores.by_prefix.values()] == [1, 2 / 3, 1 / 2, 1 / 2]
    assert "correct up to step 4  0.500 (floor 0.0278)" in str(scores)


@pytest.mark.parametrize(
    ("config", "floor"),
    [
        ("Z2-L1", 1),
        ("Z5-L1", 1),
        ("parity-L2-2", 0.5),
        ("parity-L3-3", 0.5),
        ("arithmetic-L3-3", 0.2),
    ],
)
def test_the_shortest_rows_of_each_task_are_told_apart(config, floor):
    rows = view(config)
    overall = next(iter(vars(score(rows, rows["targets"])).values()))
    assert overall == pytest.approx((1, floor))


def test_any_container_gives_the_same_scores():
    rows = view("arithmetic-L3-40")
    expected = score(rows, [[5]] * len(rows))
    table = rows.to_table()
    for container in (table, table.to_pandas(), table.to_pylist(), rows.to_dataset()):
        assert score(container, np.full(len(rows), 5)) == expected


@pytest.mark.parametrize(
    ("config", "options", "wrong_options"),
    [
        ("arithmetic-L40-256", {"modulus": 7}, {}),
        ("arithmetic-L40-256", {"modulus": 4}, {}),
        ("brackets-L40-256", {"modulus": 4}, {}),
        ("brackets-L40-256", {"multiply": False}, {}),
        ("brackets-L40-256", {}, {"multiply": False}),
        ("S5-L32", {"moved": 2}, {}),
        ("S5-L32", {"moved": 2}, {"moved": 3}),
        ("S5-L32", {"spacing": 2}, {}),
    ],
)
def test_options_that_would_give_a_wrong_floor_are_refused(config, options, wrong_options):
    rows = view(config, **options)
    score(rows, rows["targets"], **options)
    (option,) = options | wrong_options
    with pytest.raises(ValueError, match=f"not made with {option}=.*give score their own value"):
        score(rows, rows["targets"], **wrong_options)


@pytest.mark.parametrize(
    "configs", [("parity-L3-40", "arithmetic-L3-40"), ("S3-L8", "S4-L8"), ("Z2-L8", "parity-L3-40")]
)
def test_a_mixture_of_tasks_is_refused(configs):
    rows = synthsets.concatenate(map(view, configs))
    with pytest.raises(ValueError, match="score each task by itself"):
        score(rows, rows["targets"])


def test_rows_or_predictions_that_do_not_fit_are_refused():
    rows = view("S3-L8")
    with pytest.raises(ValueError, match=r"predictions must have the shape \(40, 8\)"):
        score(rows, rows["input_ids"])
    with pytest.raises(ValueError, match="one or more rows"):
        score(rows[:0], [])
    with pytest.raises(ValueError, match="unknown option 'move'"):
        score(rows, rows["targets"], move=2)
    with pytest.raises(ValueError, match="symmetric groups, and not of these rows"):
        score(view("A5-L8"), rows["targets"], moved=2)
