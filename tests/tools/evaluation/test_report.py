import json

import pandas as pd
import pytest
from support import ROOT, cli

import synthsets

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")


def results(right, rows=100, **columns):
    """For each length, that many right rows."""
    return [
        {"corpus": "c", "task": "t", "floor": 0.1, "length": length, "id": f"row{row}"}
        | {"reward": float(row < count), "depth": row / rows}
        | columns
        for length, count in right.items()
        for row in range(rows)
    ]


def test_a_table_of_prompts_with_rewards():
    frames = [
        synthsets.prompts(
            "cogito_probe_bits", f"strict-seq{length}-fixed", "test", rows=20, evidence=evidence
        )
        .to_table()
        .to_pandas()
        .assign(reward=[1] * right + [0] * (20 - right))
        for length, evidence, right in [
            (16384, "present", 5),
            (4096, "present", 10),
            (4096, "removed", 1),
        ]
    ]
    report = synthsets.report(pd.concat(frames))
    first, last = report.table.to_dict("records")
    expected = {"length": 4096, "rows": 20, "score": 0.5, "floor": 1 / 32, "control": 0.05}
    expected |= {"low": 0.2993, "high": 0.7007, "unreadable": 0}  # Wilson's
    assert {name: first[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert last["length"] == 16384 and pd.isna(last["control"])
    assert report.effective_length == {"cogito_probe_bits": 4096}
    assert "4096 20 0.500 0.299 0.701 0.031 0.050" in " ".join(str(report).split())


@pytest.mark.parametrize(
    ("right", "length"),
    [
        ({1: 90, 2: 78, 4: 77}, 2),  # 85% of the margin over the floor, and not of the score
        ({1: 90, 2: 10, 4: 90}, 1),
        ({1: 25, 2: 25}, 2),
        ({1: 21, 2: 90}, None),
        ({1: 0, 2: 0}, None),
    ],
)
def test_effective_length(right, length):
    assert synthsets.report(results(right)).effective_length == {"c": length}


def test_a_few_lucky_rows_give_no_effective_length():
    assert synthsets.report(results({1: 2}, rows=2, floor=0.5)).effective_length == {"c": None}


def test_models_and_setups_are_kept_apart_and_tries_at_one_row_are_not():
    rows = results({1: 90}, model="a") * 2 + results({1: 10}, model="b")
    report = synthsets.report(rows)
    assert report.effective_length == {("a", "c"): 1, ("b", "c"): None}
    assert report.table["rows"].tolist() == [100, 100]
    rows = results({1: 90}, config="easy") + results({1: 10}, config="hard")
    assert synthsets.report(rows).table["score"].tolist() == [0.9, 0.1]


@pytest.mark.parametrize(("status", "remedy"), [("cut_off", "more room"), ("unreadable", "rank")])
def test_what_was_not_measured_says_so(status, remedy):
    for faults in (20, 21):
        rows = results({1: 79}, status="answered")
        rows[-faults:] = [row | {"status": status} for row in rows[-faults:]]
        report = synthsets.report(rows)
        assert ("not measured\n" in str(report)) == (remedy in str(report)) == (faults == 21)
        assert report.effective_length == {"c": None if faults == 21 else 1}


def test_saved_rows_give_the_same_report_and_picture(tmp_path):
    rows = results({512: 90, 1024: 50}, model="NA") + results(
        {512: 9}, model="NA", evidence="removed"
    )
    report, saved, picture = synthsets.report(rows), tmp_path / "rows.csv", tmp_path / "a.png"
    report.save(saved)
    for _ in range(2):
        assert cli("report", saved, "--plot", picture).stdout == f"{report}\n"
    assert json.loads(cli("report", saved, "--json").stdout)["table"][0]["control"] == 0.09
    scores, depths = report.plot().axes
    drawn = [line.get_ydata().tolist() for line in scores.lines]
    assert pytest.approx([0.1, 0.1]) in drawn and [0.9, 0.5] in drawn
    assert depths.images[0].get_array().tolist() == [[1, 1], [1, 1], [1, 0], [0.6, 0]]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_saved_rows_as_a_spreadsheet_saves_them_again(separator, tmp_path):
    report = synthsets.report(results({512: 90}, model="a, b; c", setup="ranked v2"))
    report.save(tmp_path / "rows.csv")
    frame = pd.read_csv(tmp_path / "rows.csv")
    frame.loc[0, "setup"] = "ranked\N{NO-BREAK SPACE}v2 "
    frame.to_csv(tmp_path / "AGAIN.CSV", sep=separator, index=False, encoding="utf-8-sig")
    assert str(synthsets.report(tmp_path / "AGAIN.CSV")) == str(report)


@pytest.mark.parametrize(("flag", "name"), [("--plot", "mine.png"), ("--save", "mine.csv")])
def test_another_file_is_never_replaced(flag, name, tmp_path):
    synthsets.report(results({1: 1})).save(tmp_path / "rows.csv")
    (tmp_path / name).write_text("mine")
    result = cli("report", tmp_path / "rows.csv", flag, tmp_path / name)
    assert result.exit_code == 2 and (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "no results"),
        ("no/such", "there is no file or folder"),
        (ROOT / "examples", "only with --log_samples"),
        ([{"corpus": "c", "task": "t", "floor": 0}], "reward"),
        (results({1: 1}, reward=2), "reward must be a number from 0 to 1"),
        (results({1: 1}, status="late"), "unknown status 'late'"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(ValueError, match=message):
        synthsets.report(given)


def test_an_empty_file(tmp_path):
    (tmp_path / "rows.csv").touch()
    with pytest.raises(ValueError, match="the file is empty"):
        synthsets.report(tmp_path / "rows.csv")
