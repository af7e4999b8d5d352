"""The intervals and the effective length, by worked cases and by seeded simulation."""

import numpy as np
import pandas as pd
import pytest
from graded_rows import graded
from scipy.special import expit

import synthsets

TRIALS = 600


def simulated(chances, axes, floor=0.05, **columns):
    """Report rewards drawn with these chances. The first axis is the trial, and `axes` the rest."""
    rewards = np.random.default_rng(0).random(chances.shape) < chances
    table = pd.DataFrame(np.indices(chances.shape).reshape(chances.ndim, -1).T)
    table = table.set_axis(["model", *axes], axis="columns")
    return synthsets.report(
        table.assign(corpus="c", task="t", floor=floor, reward=rewards.ravel(), **columns)
    )


def coverage(report, truth):
    return ((report.table["low"] <= truth) & (truth <= report.table["high"])).mean()


@pytest.mark.parametrize("names_seeds", [True, False])
def test_the_interval_covers_two_seeds_that_disagree(names_seeds):
    runs = [
        synthsets.report(graded({1: right}, rows=500, **({"seed": right} if names_seeds else {})))
        for right in (415, 280)
    ]
    (line,) = synthsets.report(runs).table.to_dict("records")
    assert (line["rows"], line["runs"], line["score"]) == (500, 2, pytest.approx(0.695))
    assert line["low"] <= 0.56 and line["high"] >= 0.83


@pytest.mark.parametrize(("seed_spread", "row_spread"), [(0.5, 0), (0.5, 1), (0.3, 0.5)])
@pytest.mark.parametrize("run_axis", ["seed", "attempt_of_unknown_kind"])
def test_three_seeds_cover_the_true_mean_in_about_95_percent(seed_spread, row_spread, run_axis):
    """Seeds differ in skill and rows in difficulty. By symmetry the true mean is 0.5."""
    rng = np.random.default_rng(1)
    skill = seed_spread * rng.standard_normal((TRIALS, 3, 1))
    difficulty = row_spread * rng.standard_normal((TRIALS, 1, 200))
    columns = {} if run_axis == "seed" else {run_axis: 0}
    report = simulated(expit(skill - difficulty), [run_axis, "id"], **columns)
    assert set(report.table["runs"]) == {3}
    assert 0.93 <= coverage(report, 0.5) <= 0.985


def test_questions_about_one_context_widen_the_interval_only_if_contexts_differ():
    def report(context_spread):
        skill = context_spread * np.random.default_rng(1).standard_normal((TRIALS, 8, 1))
        chances = np.broadcast_to(expit(skill), (TRIALS, 8, 16))
        return simulated(chances, ["context", "id"], id=np.arange(chances.size))

    assert 0.92 <= coverage(report(1.0), 0.5) <= 0.98
    alike = report(0.0).table
    assert (alike["high"] - alike["low"]).median() == pytest.approx(0.171, abs=0.005)  # 128 rows


def test_repeating_rows_with_the_same_results_changes_no_figure():
    rows = graded({1: 30})
    once = synthsets.report(rows).table[["rows", "score", "low", "high"]]
    for repeated in (rows, rows[:4]):
        twice = synthsets.report(rows + repeated).table
        assert twice[once.columns].iloc[0].tolist() == pytest.approx(once.iloc[0].tolist())


def test_every_seed_has_the_same_weight():
    rows = graded({1: 100}, seed=0) + graded({1: 0}, rows=20, seed=1)
    assert synthsets.report(rows).table["score"].item() == pytest.approx(0.5)


@pytest.mark.parametrize("accuracy", [0.3, 0.5, 0.7])
def test_noise_alone_seldom_shortens_the_effective_length(accuracy):
    chances = np.full((200, 6, 64), accuracy)
    report = simulated(chances, ["length", "id"], length=lambda table: 512 * 2 ** table["length"])
    assert np.mean([length != 16384 for length in report.effective_length.values()]) <= 0.1


def test_a_real_drop_is_found():
    chances = np.broadcast_to(np.array([0.7, 0.7, 0.7, 0.25, 0.2, 0.2])[:, None], (200, 6, 64))
    report = simulated(chances, ["length", "id"], length=lambda table: 512 * 2 ** table["length"])
    assert np.mean([length == 2048 for length in report.effective_length.values()]) >= 0.9


@pytest.mark.parametrize(
    ("right", "rows", "printed"),
    [
        # 85% of the margin over the floor is 0.78 here, where 85% of the score would be 0.765.
        ({1: 45000, 2: 39000, 4: 38500}, 50000, "2"),
        ({1: 90, 2: 78, 4: 72}, 100, "at least 4"),
        ({1: 90, 2: 10, 4: 90}, 100, "1"),
        ({1: 25, 2: 25}, 100, "at least 2"),
        ({1: 19, 2: 90}, 100, "none"),
        ({1: 0, 2: 0}, 100, "none"),
        ({1: 1, 2: 1}, 1, "none"),
    ],
)
def test_effective_length(right, rows, printed):
    report = synthsets.report(graded(right, rows))
    assert str(report).partition("Effective length:\n  c: ")[2].split(" (")[0] == printed
    length = None if printed == "none" else int(printed.split()[-1])
    assert report.effective_length == {"c": length}
