"""props against the published statistics and its card. tests/cogito_probes/ has the rest."""

import pytest
from probe_helpers import assert_published_totals, score_perfect_model


def test_the_published_totals():
    assert_published_totals(
        "props",
        task_counts={"prop_color": 10_240},
        gap_mean_min_max=(6482.68720703125, 945, 32707),
        mean_prize_bits=50.75,
        mean_asked=10.15,
    )


def test_a_strict_floor_is_four_guesses_among_16_words():
    scores = score_perfect_model("props", "strict-seq256-fixed")
    assert scores.floor.tolist() == pytest.approx([1 / (16 * 15 * 14 * 13)] * 3)
