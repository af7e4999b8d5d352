"""Which results share a line of the report, and which lines count as measured."""

import json

import numpy as np
import pandas as pd
import pytest
from graded_rows import graded, one_line, values
from support import ROOT, cli

import synthsets

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")


def scored(
    reward, corpus="cogito_text_world", config="id-seq1024-compose", split="test", **options
):
    table = synthsets.prompts(corpus, config, split, rows=8, **options).to_table().to_pandas()
    return table.assign(reward=reward)


def test_a_table_of_prompts_with_rewards():
    def bits(length, evidence, right):
        view = synthsets.prompts(
            "cogito_probe_bits", f"strict-seq{length}-fixed", "test", rows=20, evidence=evidence
        )
        return view.to_table().to_pandas().assign(reward=[1] * right + [0] * (20 - right))

    frames = [bits(16384, "present", 0), bits(4096, "present", 10), bits(4096, "removed", 1)]
    report = synthsets.report(pd.concat(frames))
    first, last = report.table.to_dict("records")
    expected = {"length": 4096, "rows": 20, "score": 0.5, "floor": 1 / 32, "control": 0.05}
    expected |= {"low": 0.2993, "high": 0.7007, "unreadable": 0}  # Wilson's interval
    assert {name: first[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert last["length"] == 16384 and pd.isna(last["control"])
    assert report.effective_length == {"cogito_probe_bits": 4096}
    assert "4096 20 0.500 0.299 0.701 0.031 0.050" in one_line(report)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("steps", 1, 3),
        ("split", "train", "validation"),
        ("shots", 0, 2),
        ("style", "chat", "completion"),
        ("reply_tokens", 20, 90),
    ],
)
def test_prompts_that_differ_in_a_setting_get_a_line_each(name, right, wrong):
    shared = {"config": "train-seq2048-compose", "split": "train"}
    frames = [scored(1, **shared | {name: right}), scored(0, **shared | {name: wrong})]
    report = synthsets.report(pd.concat(frames).drop(columns="prompt"))
    assert values(report.table, name, "rows", "score") == [[right, 8, 1], [wrong, 8, 0]]
    assert name in str(report) and "cast" not in report.table  # All the lines share `cast`.


def test_prompts_of_another_seed_are_further_rows():
    report = synthsets.report([scored(1), scored(0, seed=1)])
    assert values(report.table, "rows", "runs", "score") == [[16, 1, 0.5]]


def test_a_file_counts_by_its_content_and_its_path_stays_private(tmp_path):
    def run(story, reward, name="private.txt"):
        text = "\n\n".join(f"Tom {story} number {n}. It was {story} again." for n in range(300))
        (tmp_path / name).write_text(text)
        named = {"rows": 4, "stories": tmp_path / name}
        view = synthsets.sequences("cogito_text_world", "id-seq256-lookup", "test", **named)
        return [synthsets.evaluate(lambda ids: ids, view), scored(reward, stories=tmp_path / name)]

    runs = zip(run("sang", 1), run("slept", 0), run("slept", 0, "copy.txt"), strict=True)
    for report in map(synthsets.report, runs):
        assert sorted(report.table["runs"]) == [1, 2]
        report.save(tmp_path / "results.csv")
        saved = (tmp_path / "results.csv").read_text()
        assert tmp_path.name not in saved and "private" not in saved


def sweep():
    right = {(32, 0.01): 40, (32, 1e-5): 20, (64, 0.01): 30, (64, 1e-5): 90}
    return [
        row
        for (width, lr), count in right.items()
        for seed, offset in enumerate((-5, 5))
        for row in graded({512: count + offset}, width=width, lr=lr, seed=seed)
    ]


def test_a_column_that_tells_runs_apart_is_never_dropped_in_silence():
    with pytest.raises(ValueError, match=r"'width', 'lr'.*by=\['width', 'lr'\]"):
        synthsets.report(sweep())
    with pytest.raises(ValueError, match=r"values in 'lr'.*by=\['width', 'lr'\]"):
        synthsets.report(sweep(), by="width")
    with pytest.raises(ValueError, match=r"no column id.*'width', 'lr'"):
        synthsets.report(pd.DataFrame(sweep()).drop(columns="id"))
    assert values(synthsets.report(sweep(), by=[]).table, "score") == [[0.45]]
    table = synthsets.report(sweep(), by=["width", "lr"]).table
    assert values(table, "width", "lr", "runs", "score") == [
        [32, 1e-5, 2, 0.2],
        [64, 1e-5, 2, 0.9],
        [32, 0.01, 2, 0.4],
        [64, 0.01, 2, 0.3],
    ]


def test_a_column_that_differs_only_between_rows_is_no_obstacle():
    rows = [row | {"reply": f"text {number}"} for number, row in enumerate(graded({1: 30}))]
    assert values(synthsets.report(rows).table, "score") == [[0.3]]


def test_best_keeps_one_value_for_each_line_by_its_mean_over_the_seeds():
    lucky_seed = (
        graded({512: 100}, width=32, lr=1.0, seed=0)
        + graded({512: 0}, width=32, lr=1.0, seed=1)
        + graded({512: 0}, width=32, lr=1.0, seed=2)
    )
    not_measured = graded({512: 100}, width=64, lr=1.0, seed=0, status="failed")
    report = synthsets.report(sweep() + lucky_seed + not_measured, by=["width", "lr"])
    best = report.best("lr")
    assert values(best.table, "width", "lr", "score") == [[32, 0.01, 0.4], [64, 1e-5, 0.9]]
    assert values(best.best("width").table, "width", "lr", "score") == [[64, 1e-5, 0.9]]
    with pytest.raises(ValueError, match="unknown tag 'rate'; choose from lr, width"):
        report.best("rate")
    with pytest.raises(ValueError, match="seeds are averaged"):
        report.best("seed")


def test_a_length_sweep_stays_whole_when_its_best_value_differs_by_length():
    rows = graded({1: 90, 2: 10}, lr=0.1) + graded({1: 10, 2: 90}, lr=0.2)
    assert synthsets.report(rows, by="lr").best("lr").effective_length == {"c": 2}


def test_a_tag_keeps_its_name_beside_an_option_of_that_name():
    table = pd.concat([scored(1, steps=1), scored(0, steps=2)]).assign(steps=500)
    lines = synthsets.report(table, by="steps").table
    assert values(lines, "steps", "option_steps") == [[500, 1], [500, 2]]


def test_the_id_0_is_an_id():
    table = {"corpus": ["c"] * 4, "task": ["t"] * 4, "floor": [0.1] * 4}
    report = synthsets.report(table | {"id": [0, 1, 2, 3], "reward": [1, 1, 0, 0]})
    assert values(report.table, "rows", "score") == [[4, 0.5]]


def test_models_and_configs_are_kept_apart_and_repeats_are_not():
    report = synthsets.report(graded({1: 90}, model="a") * 2 + graded({1: 10}, model="b"))
    assert report.effective_length == {("a", "c"): 1, ("b", "c"): None}
    assert values(report.table, "rows", "runs") == [[100, 2], [100, 1]]
    rows = graded({1: 90}, config="easy") + graded({1: 10}, config="hard")
    assert synthsets.report(rows).table["score"].tolist() == [0.9, 0.1]


def test_a_config_with_many_lengths_is_reported_in_bins_that_double():
    rows = graded(dict.fromkeys(range(5, 41), 1), rows=1)
    rows = [row | {"id": row["length"]} for row in rows]
    lines = synthsets.report(rows).table
    assert values(lines, "length", "rows") == [[8, 4], [16, 8], [32, 16], [40, 8]]


@pytest.mark.parametrize(
    ("status", "remedy"),
    [
        ("cut_off", "Allow a longer reply"),
        ("unreadable", "Rank the choices"),
        ("failed", "see the errors"),
        ("tied", "appends no end token"),
    ],
)
@pytest.mark.parametrize(("count", "is_measured"), [(20, True), (21, False)])
def test_a_line_with_too_few_answers_is_not_measured(status, remedy, count, is_measured):
    rows = graded({1: 79})
    rows[-count:] = [row | {"status": status} for row in rows[-count:]]
    report = synthsets.report(rows)
    assert report.table["measured"].item() == is_measured
    assert (f"not measured ({status})" not in str(report)) == is_measured
    assert (remedy not in str(report)) == is_measured
    assert report.effective_length == {"c": 1 if is_measured else None}


@pytest.mark.parametrize(
    ("right", "rows", "leaks"),
    [(21, 100, True), (190, 1000, False), (3, 10, False)],
    ids=["a leak", "within 0.1", "within three errors"],
)
def test_a_control_that_beats_the_floor_spoils_the_whole_sweep(right, rows, leaks):
    control = graded({2: right}, rows, evidence="removed")
    report = synthsets.report(graded({1: 90, 2: 90, 4: 90}) + control)
    assert report.table["measured"].tolist() == [not leaks] * 3
    assert report.effective_length == {"c": None if leaks else 4}
    assert ("check that the model is causal" in str(report)) == leaks


def test_json_has_the_lines_and_says_whether_a_drop_was_found(tmp_path):
    pd.DataFrame(graded({1: 90, 2: 90}, lr=1e-12)).to_csv(tmp_path / "own.csv", index=False)
    content = json.loads(cli("report", tmp_path / "own.csv", "--by", "lr", "--json").stdout)
    assert [(line["lr"], line["score"]) for line in content["table"]] == [(1e-12, 0.9)] * 2
    assert [(sweep["length"], sweep["at_least"]) for sweep in content["effective_length"]] == [
        (2, True)
    ]


def test_metrics_name_the_measured_lines_by_what_differs():
    rows = graded({1: 90, 2: 50}, step=7) + graded({4: 9}, step=7, status="failed")
    metrics = synthsets.metrics(synthsets.report(rows, by="step"), prefix="eval/")
    scores = {name: value for name, value in metrics.items() if name.endswith("score")}
    assert scores == {"eval/c/t/length=1/score": 0.9, "eval/c/t/length=2/score": 0.5}
    assert metrics["eval/c/t/length=1/floor"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("results", "by", "message"),
    [
        ([], None, "no results"),
        ("no/such", None, "there is no file or folder"),
        (ROOT / "examples", None, "only with --log_samples"),
        ([{"corpus": "c", "task": "t", "floor": 0}], None, "reward"),
        (graded({1: 1}, reward=2), None, "reward must be a number from 0 to 1, not 2"),
        (graded({1: 1}, reward=np.nan), None, "row 1 has no reward"),
        (graded({1: 1}, status="late"), None, "unknown status 'late'"),
        (graded({1: 1}, options=["a", "b"]), None, "'options' must hold JSON objects"),
        (graded({1: 1}), "width", "the column 'width' is missing"),
        (graded({1: 1}, score=1), "score", "has its own column 'score'"),
    ],
)
def test_bad_input(results, by, message):
    with pytest.raises(ValueError, match=message):
        synthsets.report(results, by)


def test_best_chooses_on_validation_rows_for_the_test_lines_too():
    def answers_at_most(rows, count):
        """Make a model that answers the first rows of a batch, and no others."""
        labels = np.array(rows["labels"])
        labels[count:] = 0
        return lambda ids: np.roll(labels.clip(0), -1, axis=1)

    reports = []
    for lr, right_rows in {
        0.1: {"validation": 6, "test": 3},
        0.2: {"validation": 2, "test": 7},
    }.items():
        for split, count in right_rows.items():
            rows = synthsets.sequences("zoology_mqar", "L64-N4-V8192", split, rows=10)
            model = answers_at_most(rows, count)
            reports.append(synthsets.evaluate(model, rows, tags={"lr": lr}, check_causal=False))
    chosen = synthsets.report(reports).best("lr").table[["split", "lr", "score"]]
    assert chosen.to_numpy().tolist() == [["test", 0.1, 0.3], ["validation", 0.1, 0.6]]
    assert synthsets.report(reports[1::2]).best("lr").table["lr"].tolist() == [0.2]


def test_a_control_with_fewer_rows_says_how_many():
    rows = [
        {"corpus": "c", "task": "t", "id": index, "floor": 0.5, "reward": 0, "evidence": evidence}
        for evidence in ("present", "removed")
        for index in range(10)
    ]
    assert "control_rows" not in str(synthsets.report(rows))
    header, line = str(synthsets.report(rows[:13])).splitlines()
    assert dict(zip(header.split(), line.split(), strict=True))["control_rows"] == "3"


def test_best_refuses_validation_rows_of_another_config():
    reports = []
    for config, split in (("L64-N4-V8192", "validation"), ("L64-N8-V8192", "test")):
        rows = synthsets.sequences("zoology_mqar", config, split, rows=4)
        reports += [synthsets.evaluate(lambda ids: ids, rows, tags={"lr": lr}) for lr in (1, 2)]
    with pytest.raises(ValueError, match="no validation rows of zoology_mqar L64-N8-V8192"):
        synthsets.report(reports).best("lr")
