import pytest
from sibling_rows import assert_published_totals, floors


def test_the_published_totals():
    assert_published_totals("bits", {"recall_packed": 10_240}, (6412.546875, 935, 32709), 89, 17.8)


def test_the_floors_are_the_cards():
    bits = floors("bits", "seq1024-fixed").iloc[0]
    assert (bits.blind_accuracy, bits.blind_bits) == (1 / 32, 0)
    assert (bits.bag_accuracy, bits.bag_bits) == pytest.approx((0.173, 13.8), rel=0.06)
