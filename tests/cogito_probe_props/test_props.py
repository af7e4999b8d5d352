import pytest
from sibling_rows import assert_published_totals, floors


def test_the_published_totals():
    gaps = (6482.68720703125, 945, 32707)
    assert_published_totals("props", {"prop_color": 10_240}, gaps, 50.75, 10.15)


def test_the_floors_are_the_cards():
    strict = floors("props", "strict-seq256-fixed")
    assert strict.floor.tolist() == pytest.approx([1 / (16 * 15 * 14 * 13)] * 3)
