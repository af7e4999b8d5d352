"""What a report's picture shows."""

import itertools

import numpy as np
import pytest
from graded_rows import graded
from matplotlib import pyplot
from matplotlib.colors import to_hex

import synthsets
from synthsets.zoology_mqar import ZoologyMqar


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def curves(ax):
    """Return the heights of each solid line."""
    solid = [line for line in ax.lines if line.get_linestyle() == "-"]
    return [np.asarray(line.get_ydata()).tolist() for line in solid]


def ticks(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def assert_points_are_inside(ax):
    points = np.concatenate([line.get_xydata() for line in ax.lines])
    assert ax.viewLim.count_contains(points) == len(points)


def remembering(pairs, view):
    """Report an MQAR model that keeps only its first records."""

    def predict(ids):
        matches = ids[:, :, None] == ids[:, None, : 2 * pairs : 2]
        return np.take_along_axis(ids, 2 * matches.argmax(axis=2) + 1, axis=1)

    return synthsets.evaluate(predict, view, model=f"keeps {pairs}", batch_size=2)


def test_a_length_sweep_has_its_floor_control_and_grid_of_depths(tmp_path):
    report = synthsets.report(graded({512: 90, 1024: 50}) + graded({512: 9}, evidence="removed"))
    for _ in range(2):  # The second picture replaces the first.
        figure = report.plot(tmp_path / "picture.png")
    scores, depths = figure.axes
    heights = [line.get_ydata().tolist() for line in scores.lines]
    assert curves(scores) == [[0.9, 0.5]] and pytest.approx([0.1, 0.1]) in heights
    assert legend(figure) == ["model", "floor", "control"]
    assert depths.images[0].get_array().tolist() == [[1, 1], [1, 1], [1, 0], [0.6, 0]]


def test_a_sweep_of_several_tasks_without_depths_has_a_grid_of_tasks():
    rows = graded({1: 100, 2: 0}, task="a", depth=None) + graded(
        {1: 50, 2: 10}, task="b", depth=None
    )
    grid = synthsets.report(rows).plot().axes[1]
    assert grid.images[0].get_array().tolist() == [[1, 0], [0.5, 0.1]]


def test_twelve_models_have_twelve_colors_inside_one_panel():
    rows = [graded({512: 100, 1024: 8 * n, 2048: 0}, model=f"org/m{n}") for n in range(12)]
    figure = synthsets.report(list(itertools.chain(*rows))).plot()
    (ax,) = figure.axes
    assert len({to_hex(line.get_color()) for line in ax.lines if line.get_linestyle() == "-"}) == 12
    assert legend(figure) == [*(f"m{n}" for n in range(12)), "floor"]
    assert_points_are_inside(ax)


def test_the_listed_configs_of_mqar_give_one_capacity_curve():
    views = [
        synthsets.sequences("zoology_mqar", name, "test", rows=2)
        for name in ZoologyMqar.builder_configs
    ]
    figure = remembering(4, synthsets.concatenate(views)).plot()
    (ax,) = figure.axes
    pairs = [4, 8, 16, 32, 64, 128, 256]
    assert (ax.get_xlabel(), ticks(ax)) == ("N", list(map(str, pairs)))
    assert curves(ax) == [[4 / count for count in pairs]]
    assert "length=1024" in legend(figure)
    assert_points_are_inside(ax)


@pytest.mark.parametrize(
    ("x", "titles"), [(None, ["delay=0", "delay=50"]), ("delay", ["N=4", "N=8", "N=16"])]
)
def test_a_sweep_whose_length_follows_from_its_parameters(x, titles):
    views = [
        synthsets.sequences("zoology_mqar", f"L{4 * n + delay}-N{n}-V256", "test", delay=delay)[:2]
        for n, delay in itertools.product((4, 8, 16), (0, 50))
    ]
    axes = remembering(4, synthsets.concatenate(views)).plot(x=x).axes
    assert [ax.get_title() for ax in axes] == [f"zoology_mqar\n{title}" for title in titles]
    assert {ax.get_xlabel() for ax in axes} == {x or "N"}


def test_the_best_learning_rate_gives_one_curve_against_a_tag():
    right = {(32, 0.1): 40, (32, 0.2): 20, (64, 0.1): 30, (64, 0.2): 90}
    rows = [graded({1: count}, width=width, lr=lr) for (width, lr), count in right.items()]
    rows.append(graded({1: 15}, model="baseline"))
    report = synthsets.report(list(itertools.chain(*rows)), by=["width", "lr"])
    (ax,) = report.best("lr").plot(x="width").axes
    assert ticks(ax) == ["32", "64"]
    assert [curve for curve in curves(ax) if curve] == [[0.15, 0.15], [0.4, 0.9]]
    assert legend(report.plot(x="width"))[1:3] == ["model, lr=0.1", "model, lr=0.2"]
    with pytest.raises(ValueError, match="unknown x 'depth'; choose from length, task, model, lr"):
        report.plot(x="depth")


def test_a_line_that_was_not_measured_is_no_part_of_the_curve():
    figure = synthsets.report(graded({1: 90}) + graded({2: 50}, status="cut_off")).plot()
    assert np.isnan(curves(figure.axes[0])[0][1]) and "not measured" in legend(figure)


@pytest.mark.parametrize("lengths", [{1: 90}, {1: 90, 2: 50}])
def test_names_stay_text_in_a_picture(lengths, tmp_path):
    names = ["run_$SEED_$LR", "_base", "a\x1b[0m"]
    rows = [graded(lengths, model=name, corpus="$x_$") for name in names]
    figure = synthsets.report(list(itertools.chain(*rows))).plot(tmp_path / "picture.svg")
    labels = legend(figure) + ticks(figure.axes[0])
    assert {r"run_\$SEED_\$LR", "_base", r"a\x1b[0m"} <= set(labels)


@pytest.mark.parametrize("x", [None, "L"])
def test_each_task_is_one_curve_though_its_name_holds_a_number_or_a_range_of_lengths(x):
    configs = ["S3-L16", "S3-L32", "S5-L16", "S5-L32", "parity-L32-32", "parity-L60-61"]
    views = [synthsets.sequences("state_tracking", name, "test", rows=8) for name in configs]
    figure = synthsets.evaluate(np.zeros_like, synthsets.concatenate(views)).plot(x=x)
    assert {ax.get_title(): ticks(ax) for ax in figure.axes} == {
        "state_tracking\nS3": ["16", "32"],
        "state_tracking\nS5": ["16", "32"],
        "state_tracking\nparity": ["32", "60"],  # 61 is too close to be labelled
    }
    assert legend(figure) == ["zeros_like", "floor"]
