"""Reading the numbers in a config's name."""

import pytest

from synthsets.config import parse_config_name

FORM = "a.b-L<low>-<high>"


def test_the_numbers_come_in_order():
    assert parse_config_name("a.b-L0-40", FORM, example="a.b-L3-40") == (0, 40)


@pytest.mark.parametrize(
    "name", ["axb-L3-40", "a.b-L03-40", "a.b-L3", "a.b-L3-40\n", "a.b-L3-4\u0660"]
)
def test_any_other_name_is_refused_with_the_form(name):
    with pytest.raises(ValueError, match=r"unknown config .*; write a\.b-L<low>-<high>, as in a"):
        parse_config_name(name, FORM, example="a.b-L3-40")
