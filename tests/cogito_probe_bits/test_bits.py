"""bits against the published statistics and its card. tests/cogito_probes/ has the rest."""

import pytest
from probe_helpers import assert_published_totals, score_perfect_model


def test_the_published_totals():
    assert_published_totals(
        "bits",
        task_counts={"recall_packed": 10_240},
        gap_mean_min_max=(6412.546875, 935, 32709),
        mean_prize_bits=89,
        mean_asked=17.8,
    )


def test_the_floors_match_the_card():
    scores = score_perfect_model("bits", "seq1024-fixed").iloc[0]
    assert (scores.blind_accuracy, scores.blind_bits) == (1 / 32, 0)
    assert (scores.bag_accuracy, scores.bag_bits) == pytest.approx((0.173, 13.8), rel=0.06)
