"""The scores, their floors, and their heat map."""

import random

import numpy as np
import pytest
from multihop_helpers import generate_rows, mixture_of_configs, small_row

import synthsets
from synthsets import zoology_multihop as multihop


@pytest.fixture(scope="module")
def mixture():
    return mixture_of_configs()


def baseline_answers(rows, follow_one_hop):
    """Guess among the terminals, unless following one record first reaches a terminal."""
    rng = random.Random(0)
    answers = []
    for row in rows:
        successors = dict(multihop.parse_records(row["context_input_ids"]).tolist())
        terminals = sorted(set(successors.values()) - set(successors))
        nodes = multihop.parse_query_keys(row["query_input_ids"]).tolist()
        if follow_one_hop:
            nodes = [successors[node] for node in nodes]
        answers.append([node if node in terminals else rng.choice(terminals) for node in nodes])
    return answers


def assert_accuracy_is_near(scores, column):
    for table in (scores.table, scores.by_config):
        assert table["accuracy"].tolist() == pytest.approx(table[column].tolist(), abs=0.015)


def test_scores_by_hop():
    scores = multihop.score([small_row()] * 2, [[12, 12, 22, 22], [99, 12, 22, 22]])
    assert scores.accuracy == (7 / 8, 0.5)
    assert scores.exact_match == pytest.approx((0.5, 1 / 6))
    assert scores.by_hop == {1: (1, 0.5), 2: (0.75, 0.5)}
    with pytest.raises(ValueError, match=r"shape \(1, 4\), not \(4,\)"):
        multihop.score([small_row()], [12, 12, 22, 22])


def test_guessing_the_order_of_the_terminals_earns_both_floors():
    view = synthsets.view("zoology_multihop", "N8-H4-V4096", "test")
    guesses = np.sort([row["targets"] for row in view], axis=1)
    scores = multihop.ZoologyMultihop.score(view, guesses)
    assert scores.accuracy.value == pytest.approx(scores.accuracy.floor, abs=0.01)
    assert scores.exact_match.value == pytest.approx(scores.exact_match.floor, abs=0.004)


def test_the_tables_have_a_row_for_each_config_and_each_hop(mixture):
    scores = multihop.score(mixture, mixture["targets"])
    assert scores.by_config[["N", "H", "rows", "floor", "one_hop"]].to_numpy().tolist() == [
        [8, 1, 1500, 0.125, 1],
        [8, 2, 1500, 0.25, 0.625],
        [16, 4, 1500, 0.25, 0.4375],
    ]
    assert scores.table["hop"].tolist() == [1, 1, 2, 1, 2, 3, 4]


def test_guessing_a_terminal_earns_the_floor(mixture):
    scores = multihop.score(mixture, baseline_answers(mixture, follow_one_hop=False))
    assert_accuracy_is_near(scores, "floor")
    assert scores.accuracy.value == pytest.approx(scores.accuracy.floor, abs=0.005)
    assert scores.by_hop[1].value == pytest.approx(scores.by_hop[1].floor, abs=0.008)


def test_one_hop_and_then_a_guess_earns_the_one_hop_baseline(mixture):
    scores = multihop.score(mixture, baseline_answers(mixture, follow_one_hop=True))
    assert_accuracy_is_near(scores, "one_hop")
    assert scores.accuracy.value == pytest.approx(scores.one_hop, abs=0.005)
    assert scores.by_hop[1].value == pytest.approx(1)


def test_pooled_scores_count_every_query_and_row_once():
    rows = [small_row(), small_row(), *generate_rows("N8-H2-V4096", [0])]
    scores = multihop.score(rows, [[12, 12, 22, 22], [12, 0, 22, 22], [0] * 8])
    assert scores.accuracy == pytest.approx((7 / 16, 0.375))
    assert scores.exact_match == pytest.approx((1 / 3, (2 / 6 + 1 / 2520) / 3))
    assert scores.by_hop == {1: (3 / 8, 0.375), 2: (0.5, 0.375)}
    assert "4  2    1     2     0.750  0.500    1.000" in str(scores)


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([[12] * 8, [12] * 4], "row 0 has 4 queries"),
        ([[12] * 8, [12] * 8], "row 0 has 4 queries"),
        ([[12] * 4, [12] * 4], "row 1 has 8 queries"),
        ([[12] * 4], r"shape \(2, 8\)"),
        ([["12"] * 4, ["12"] * 8], "must hold numbers"),
    ],
)
def test_predictions_that_do_not_line_up_are_refused(predictions, message):
    with pytest.raises(ValueError, match=message):
        multihop.score([small_row(), *generate_rows("N8-H2-V4096", [0])], predictions)


def test_the_heat_map_shows_each_row_of_the_tables(mixture):
    rows = mixture[:60]
    scores = multihop.score(rows, baseline_answers(rows, follow_one_hop=True))
    ax = multihop.plot_grid(scores).axes[0]
    image = ax.images[0].get_array()
    assert image[:, :-1].compressed().tolist() == scores.table["accuracy"].tolist()
    assert image[:, -1].tolist() == scores.by_config["accuracy"].tolist()
    assert ax.get_yticklabels()[2].get_text() == "N16-H4\nfloor 0.25"
    assert "(0.44)" in [text.get_text() for text in ax.texts]
