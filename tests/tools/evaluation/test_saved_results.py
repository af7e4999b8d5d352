"""The CSV file of a report, and names that must stay text."""

import csv
import shutil

import pandas as pd
import pytest
from graded_rows import graded, values
from support import ROOT, cli

import synthsets

NAMES = [
    *("=1+1", "@SUM(A1)", "-x", "'quoted", "NA", "1e3", "a, b; c", " two  spaces "),
    *("run_$SEED_$LR", "_base", "\x1b[31mred", "a\rb", "a\nb", 'back\\slash "é"', "=é\\n"),
]


def test_saved_rows_give_the_same_report(tmp_path):
    rows = graded({512: 90, 1024: 50}, lr=1e-4, seed=0) + graded({512: 60}, lr=1e-4, seed=1)
    rows += graded({512: 9}, lr=1e-4, seed=0, evidence="removed")
    report = synthsets.report(rows, by="lr")
    for _ in range(2):  # The second call replaces the first file.
        report.save(tmp_path / "rows.csv")
    pd.testing.assert_frame_equal(synthsets.report(tmp_path / "rows.csv").table, report.table)
    assert cli("report", tmp_path / "rows.csv").stdout == f"{report}\n"


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text_in_the_file_and_in_the_terminal(name, tmp_path):
    report = synthsets.report(graded({1: 90, 2: 90}, model=name, task=name, note=name), by="note")
    report.save(tmp_path / "rows.csv")
    lines = synthsets.report(tmp_path / "rows.csv").table
    assert values(lines, "model", "task", "note") == [[name] * 3] * 2
    with (tmp_path / "rows.csv").open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))] == []
    printed = str(synthsets.report([report, synthsets.report(graded({1: 9}))]))
    assert printed.replace("\n", "").isprintable() and len(printed.splitlines()) == 7


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_saved_rows_as_a_spreadsheet_saves_them_again(separator, tmp_path):
    report = synthsets.report(graded({512: 90}, model="a, b; c"))
    report.save(tmp_path / "rows.csv")
    frame = pd.read_csv(tmp_path / "rows.csv")
    frame.loc[0, "model"] = "a,\N{NO-BREAK SPACE}b; c "
    frame.to_csv(tmp_path / "AGAIN.CSV", sep=separator, index=False, encoding="utf-8-sig")
    assert str(synthsets.report(tmp_path / "AGAIN.CSV")) == str(report)


@pytest.mark.parametrize(("flag", "name"), [("--plot", "mine.png"), ("--save", "mine.csv")])
def test_another_file_is_never_replaced(flag, name, tmp_path):
    synthsets.report(graded({1: 1})).save(tmp_path / "rows.csv")
    (tmp_path / name).write_text("mine")
    result = cli("report", tmp_path / "rows.csv", flag, tmp_path / name)
    assert result.exit_code == 2 and (tmp_path / name).read_text() == "mine"


def test_a_file_with_an_added_column_is_read_and_never_replaced(tmp_path):
    report, path = synthsets.report(graded({1: 30})), tmp_path / "rows.csv"
    report.save(path)
    pd.read_csv(path).assign(notes="mine").to_csv(path, index=False)
    with pytest.raises(ValueError, match="a column that you added"):
        report.save(path)
    assert "mine" in path.read_text() and str(synthsets.report(path)) == str(report)


@pytest.mark.parametrize("lost", ["off\n", "cut_off\n", ",cut_off\n", "0,cut_off\n"])
def test_a_last_line_that_was_cut_short_is_refused(lost, tmp_path):
    path = tmp_path / "rows.csv"
    synthsets.report(graded({1: 0}, status="cut_off")).save(path)
    path.write_text(path.read_text().removesuffix(lost))
    with pytest.raises(ValueError, match=r"row 100 has no status|unknown status 'cut_'"):
        synthsets.report(path)


def test_an_empty_file_is_named(tmp_path):
    (tmp_path / "rows.csv").touch()
    with pytest.raises(ValueError, match="the file is empty"):
        synthsets.report(tmp_path / "rows.csv")


def test_a_folder_of_saved_files_is_read(tmp_path):
    for model in "ab":
        synthsets.report(graded({1: 30}, model=model)).save(tmp_path / f"{model}.csv")
    (tmp_path / "losses.csv").write_text("step,loss\n1,2.5\n")
    assert synthsets.report(tmp_path).table["model"].tolist() == ["a", "b"]


def test_a_file_of_0_3_0_opens_with_the_figures_that_it_gave(tmp_path):
    saved = shutil.copy(ROOT / "tests/reference/report_0.3.0/rows.csv", tmp_path)
    expected = pd.read_csv(ROOT / "tests/reference/report_0.3.0/table.csv")
    keys = ["model", "corpus", "config", "task", "score"]
    figures = [*keys, "length", "rows", "floor", "control", "measured"]
    for _ in range(2):  # The second time, the file is in the current format.
        report = synthsets.report(saved)
        lines, wanted = (
            table.sort_values(keys, ignore_index=True)[figures]
            for table in (report.table, expected)
        )
        pd.testing.assert_frame_equal(lines, wanted, check_dtype=False, atol=1e-5)
        report.save(saved)
    assert report.table["cause"][report.table["model"] == "diverged"].tolist() == ["failed"]
    assert report.effective_length["=1+1", "cogito_probe_bits"] == 512
    assert "/data" not in (tmp_path / "rows.csv").read_text()
