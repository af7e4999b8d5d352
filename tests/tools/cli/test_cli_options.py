"""Parses the values of `--max-shard-size` and `--set`."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from synthsets.cli.options import corpus_options, parse_size
from synthsets.config import CorpusConfig


@pytest.mark.parametrize(
    ("text", "size"),
    [("500000000", 5 * 10**8), ("64B", 64), ("64MB", 64 * 10**6), ("0.5 GiB", 2**29)],
)
def test_an_unambiguous_size_is_parsed(text, size):
    assert parse_size(text) == size


def test_an_option_may_be_given_twice_with_the_same_value():
    assert corpus_options("zoology_multihop", 5, None, ["rows=5"]) == {"rows": 5}


@pytest.fixture
def parse_assignment(monkeypatch):
    """Return a function that parses one `--set` for a corpus with an option of each type."""

    @dataclass
    class Config(CorpusConfig):
        noisy: bool = True
        rate: float = 0.5
        label: str = "a"
        extra: object = None

    corpus = SimpleNamespace(BUILDER_CONFIG_CLASS=Config)
    monkeypatch.setattr("synthsets.cli.options.builder_class", lambda _: corpus)

    def parse(assignment):
        (value,) = corpus_options("theirs", None, None, [assignment]).values()
        return value

    return parse


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("noisy=false", False),
        ("noisy=True", True),
        ("rate=0.25", 0.25),
        ("rate=1e-3", 0.001),
        ("rate=.5", 0.5),
        ("extra=-3", -3),
        ("extra=[1, 2]", [1, 2]),
        ("extra=null", None),
        ('extra="1.5"', "1.5"),
        ("extra=a/b", "a/b"),
        ("label=false", "false"),
        ("label=007", "007"),
    ],
)
def test_a_value_is_parsed_unless_its_option_is_text(parse_assignment, assignment, expected):
    # Compare the reprs, because False == 0 and -3 == -3.0.
    assert repr(parse_assignment(assignment)) == repr(expected)


@pytest.mark.parametrize(
    ("assignment", "expected"), [("noisy=no", "true or false"), ("rate=0,5", "a number")]
)
def test_text_is_refused_for_a_flag_or_a_number(parse_assignment, assignment, expected):
    with pytest.raises(ValueError, match=f"must be {expected}, not"):
        parse_assignment(assignment)
