"""`score`, `mad_score`, `evaluate`, and the floors beside their figures."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mad_helpers import configs_with_options
from reference_impl import mad as reference

import synthsets
from synthsets.kit import Collator, pick_answers
from synthsets.mad import SWEEP, Mad, mad_score, score
from synthsets.mad.tasks import BASE_CONFIGS
from synthsets.testing import audit_sequences
from synthsets.testing.baselines import assert_floors_hold

CAUSAL_TASKS = [task for task in BASE_CONFIGS if task != "compress"]


def reference_baseline(task, ids, targets):
    """Return the reference implementation's guesses at a row's targets, and the row's floor."""
    tokens = [*ids, targets[-1]]
    answers = [target for target in targets if target != -100]
    if task.name == "fuzzy":
        return reference.recall_baseline(reference.fuzzy_pairs(tokens, task.vocab_size))
    if task.name == "copy":
        return reference.copy_baseline(answers)
    if task.name == "compress":
        guesses, floor = reference.copy_baseline(answers[:-1])
        return [*guesses, task.vocab_size - 1], floor
    slots = zip(tokens[::2], tokens[1::2], strict=True)
    pairs = [((key,), (value,)) for key, value in slots if key < task.values_end]
    return reference.recall_baseline(pairs)


@pytest.mark.filterwarnings("ignore:.*so few lists")
@pytest.mark.parametrize("name", [task for task in BASE_CONFIGS if task != "memorize"])
@settings(max_examples=20)
@given(data=st.data())
def test_floors_equal_the_reference_implementation(name, data):
    config, options = data.draw(configs_with_options(name))
    task = Mad.recipe(config, **options).config.task
    rows = synthsets.generate("mad", config, "test", range(12), **options).to_pylist()
    baselines = [reference_baseline(task, row["input_ids"], row["targets"]) for row in rows]
    targets = [[target for target in row["targets"] if target != -100] for row in rows]
    fallback = min(map(min, targets))
    guesses = [[fallback if guess is None else guess for guess in row] for row, _ in baselines]
    floors = [floor for _, floor in baselines]

    scores = score(rows, guesses)
    assert scores.mad_accuracy == pytest.approx([reference.mad_accuracy(guesses, targets)] * 2)
    assert scores.token_accuracy.value == scores.token_accuracy.floor
    assert scores.answer_accuracy.floor == pytest.approx(np.mean(floors), rel=1e-9, abs=0)
    if name != "compress":
        sequences = synthsets.sequences("mad", config, "test", rows=12, **options)
        assert sequences["floor"] == pytest.approx(floors, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("task", "mad_floor", "answer_floor"),
    [
        ("recall", 0.333, 0.335),
        ("noisy", 0.343, 0.346),
        ("fuzzy", 0.535, 0.209),
        ("copy", 0.203, 0),
        ("compress", 0.210, 0),
        ("memorize", 1 / 127, 1 / 127),
    ],
)
def test_floors_are_those_measured_on_the_originals_rows(task, mad_floor, answer_floor):
    rows = synthsets.view("mad", BASE_CONFIGS[task], "test")
    scores = score(rows, rows["targets"])
    assert [figure.value for figure in scores] == [1, 1, 1]
    assert scores.mad_accuracy.floor == pytest.approx(mad_floor, rel=0.03)
    assert scores.answer_accuracy.floor == pytest.approx(answer_floor, rel=0.03, abs=1e-9)


def test_a_hand_worked_score():
    rows = {"input_ids": [[0, 0, 1, 3], [0, 0, 0, 3]], "targets": [[0, 0, 1, 3], [0, 0, 0, 3]]}
    scores = score(rows, [[0, 0, 2, 3], [0, 0, 0, 3]])
    # Ids 0 and 3 score 1. Id 1 is missed, and id 2 is predicted but is never a target.
    assert [figure.value for figure in scores] == [2 / 4, 7 / 8, 1 / 2]


def test_mad_accuracy_averages_batches_of_128_rows():
    rows = synthsets.view("mad", "memorize-L32-V512", "test")[range(300)]
    targets = rows["targets"][:, 1::2]
    predicted = np.where(np.arange(300)[:, None] % 7 < 3, targets, targets // 2)
    expected = reference.mad_accuracy(predicted.tolist(), targets.tolist())
    assert score(rows, predicted).mad_accuracy.value == pytest.approx(expected)


@pytest.mark.parametrize("task", CAUSAL_TASKS)
def test_every_form_of_rows_and_predictions_scores_as_evaluate_does(task):
    config = BASE_CONFIGS[task]
    view = synthsets.view("mad", config, "test", rows=40)
    sequences = synthsets.sequences("mad", config, "test", rows=40)
    batch = Collator()(sequences)
    assert (batch["input_ids"][:, :-1] == view["input_ids"]).all()
    assert (batch["labels"][:, 1:] == view["targets"]).all()
    outputs = np.roll(batch["labels"], -1, axis=1).clip(0)
    outputs[::2, -3::-5] = 1

    expected = score(view, outputs[:, :-1])
    assert 0.4 < expected.answer_accuracy.value < 1
    answers = pick_answers(outputs, batch["labels"])
    gathered = np.pad(
        answers, [(0, 0), (0, len(outputs[0]) - len(answers[0]))], constant_values=-100
    )
    assert score(sequences, np.eye(sequences.vocab_size, dtype=np.float32)[outputs]) == expected
    assert score(batch, answers) == score(batch, gathered) == expected
    assert score(iter(view), outputs[:, :-1].tolist()) == expected

    report = synthsets.evaluate(lambda ids: outputs, sequences, check_causal=False)
    (line,) = report.table.itertuples()
    assert (line.score, line.floor) == pytest.approx(expected.answer_accuracy)
    assert (line.task, f"L{line.length}") == (task, config.split("-")[1])


def test_next_token_rows_are_not_scored():
    train = synthsets.sequences("mad", "fuzzy-L128-V16", "train", rows=8)
    assert (train["labels"][:, 1:] == train["input_ids"][:, 1:]).all()
    assert not train["floor"].any()
    mixture = synthsets.concatenate([synthsets.sequences("mad", None, "test", rows=8), train])
    with pytest.raises(ValueError, match=r'fuzzy-L128-V16: .* pass train_labels="answers"'):
        synthsets.evaluate(lambda ids: ids, mixture)
    with pytest.raises(ValueError, match="label every next token"):
        score(train, train["input_ids"])

    for config, options in [
        ("fuzzy-L128-V16", {"train_labels": "answers"}),
        (BASE_CONFIGS["copy"], {}),
    ]:
        train = synthsets.sequences("mad", config, "train", rows=8, **options)
        assert synthsets.evaluate(lambda ids: ids, train).table["score"].tolist() == [0]


def first_rows(config):
    return synthsets.generate("mad", config, "test", range(8)).to_pylist()


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("recall-L128-V16", "recall-L256-V16", "one config at a time"),
        ("recall-L128-V16", "recall-L128-V32", "from one config"),
        ("fuzzy-L128-V16", "fuzzy-L128-V32", "from one config"),
        ("copy-L256-V16-C16", "copy-L256-V16-C32", "from one config"),
        ("compress-L32-V256", "memorize-L32-V256", "from one config"),
    ],
)
def test_rows_of_two_configs_are_refused(first, second, message):
    rows = first_rows(first) + first_rows(second)
    with pytest.raises(ValueError, match=message):
        score(rows, [row["targets"] for row in rows])


def test_padded_rows_and_misaligned_predictions_are_refused():
    sequences = synthsets.sequences("mad", "recall-L128-V16", "test", rows=8)
    padded = Collator(length=130)(sequences)
    with pytest.raises(ValueError, match="with no padding"):
        score(padded, padded["input_ids"])
    with pytest.raises(ValueError, match=r"in the shape \(8, 127\)"):
        score(sequences, sequences["input_ids"][:7])
    with pytest.raises(ValueError, match=r"in the shape \(8, 127\)"):
        score(sequences, sequences["input_ids"][:, 2:])
    with pytest.raises(ValueError, match="not shifted"):
        score(sequences, sequences["labels"])
    with pytest.raises(ValueError, match="hold -1 where there is a target"):
        score(sequences, np.full((8, 128), -1))
    with pytest.raises(ValueError, match="one or more rows"):
        score(sequences[:0], [])


@pytest.mark.slow
@pytest.mark.parametrize(
    "config", ["recall-L128-V128", "noisy-L128-V32-P80", "fuzzy-L128-V16", "copy-L256-V16-C16"]
)
def test_no_baseline_of_the_audit_beats_a_floor(config):
    options = {} if config.startswith("copy") else {"train_labels": "answers"}
    assert_floors_hold(audit_sequences("mad", config, rows=1000, **options), 0.01)


def runs_with(accuracy_of):
    return [
        {"config": config, "train_rows": rows, "mad_accuracy": accuracy_of(config)}
        for config, rows in SWEEP
    ]


def test_mad_score_takes_each_settings_best_run_and_weighs_the_tasks_equally():
    runs = runs_with(lambda config: 0.1) + runs_with(lambda config: 0.7 * ("memorize" in config))
    runs.append({"config": "noisy-L128-V32-P20", "train_rows": 800, "mad_accuracy": 0.8})
    result = mad_score(runs)
    assert result.by_task["noisy"].value == pytest.approx((13 * 0.1 + 0.8) / 14)
    assert result.overall.value == pytest.approx((4 * 0.1 + 0.15 + 0.7) / 6)
    assert result.table["runs"].sum() == len(runs)
    assert "memorize  0.700 (floor 0.00252)" in str(result)
    for container in (pd.DataFrame(runs), pa.Table.from_pylist(runs), iter(runs)):
        assert mad_score(container).overall == result.overall

    # These were measured on the original's rows.
    floors = {"recall": 0.282, "noisy": 0.302, "fuzzy": 0.501, "copy": 0.169, "compress": 0.169}
    assert {task: result.by_task[task].floor for task in floors} == pytest.approx(floors, abs=0.01)


def test_mad_score_takes_another_metric_from_the_result_of_score():
    rows = first_rows("recall-L128-V16")
    scores = score(rows, [row["targets"] for row in rows])
    runs = [{"config": config, "train_rows": count, **scores._asdict()} for config, count in SWEEP]
    fuzzy = mad_score(runs, "answer_accuracy").by_task["fuzzy"]
    assert fuzzy.value == 1
    assert fuzzy.floor < 0.2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train_rows": 800}, r"1 of the 66 settings have no run, such as \('recall-L128-V16', 12"),
        ({"train_rows": 100}, "is not a setting of SWEEP"),
        ({"mad_accuracy": 94.1}, "from 0 to 1, not 94.1"),
        ({"mad_accuracy": float("nan")}, "from 0 to 1, not nan"),
        ({"model": "gru"}, "once for each model"),
        ({"seed": 1}, "once for each seed"),
    ],
)
def test_mad_score_refuses_what_is_not_one_whole_sweep(change, message):
    runs = [run | {"model": "attention", "seed": 0} for run in runs_with(lambda config: 0.5)]
    runs[0] |= change
    with pytest.raises(ValueError, match=message):
        mad_score(runs)
