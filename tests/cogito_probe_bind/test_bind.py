import pytest
from sibling_rows import assert_published_totals, floors


def test_the_published_totals():
    tasks = {"attr_color": 3494, "who_place": 3491, "hop_friend_place": 3255}
    assert_published_totals("bind", tasks, (6389.6, 887, 32631), 58.38125, 12.6)


def test_the_floors_are_the_cards():
    hop = floors("bind", "seq1024-fixed").loc["hop_friend_place"]
    assert (hop.token_accuracy, hop.prize_bits) == (1, 40)
    accuracies = [hop.blind_accuracy, hop.bag_accuracy, hop.no_links_accuracy]
    assert accuracies == pytest.approx([0.035, 0.340, 0.449], abs=5e-4)
    assert [hop.blind_bits, hop.bag_bits, hop.no_links_bits] == pytest.approx(
        [1.4, 24.7, 27.7], abs=0.05
    )
