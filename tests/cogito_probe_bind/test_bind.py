"""bind against the published statistics and its card. tests/cogito_probes/ has the rest."""

import pytest
from probe_helpers import assert_published_totals, score_perfect_model


def test_the_published_totals():
    assert_published_totals(
        "bind",
        task_counts={"attr_color": 3494, "who_place": 3491, "hop_friend_place": 3255},
        gap_mean_min_max=(6389.6, 887, 32631),
        mean_prize_bits=58.38125,
        mean_asked=12.6,
    )


def test_the_floors_match_the_card():
    hop = score_perfect_model("bind", "seq1024-fixed").loc["hop_friend_place"]
    assert (hop.token_accuracy, hop.prize_bits) == (1, 40)
    accuracies = [hop.blind_accuracy, hop.bag_accuracy, hop.no_links_accuracy]
    assert accuracies == pytest.approx([0.035, 0.340, 0.449], abs=5e-4)
    bits = [hop.blind_bits, hop.bag_bits, hop.no_links_bits]
    assert bits == pytest.approx([1.4, 24.7, 27.7], abs=0.05)
