"""An argument that is huge or endless is refused quickly, and does not exhaust the memory."""

import itertools

import pytest

import synthsets
from synthsets import extremal, zoology_multihop
from synthsets import metaothello as othello

HUGE = range(10**12)


def multihop_rows():
    return synthsets.view("zoology_multihop", "N4-H2-V64", "test")[:5]


def extremal_rows():
    return synthsets.view("extremal", "salem_spencer", "train", max_n=12)[-4:]


@pytest.mark.parametrize(
    "call",
    [
        lambda: othello.Variant(black=HUGE),
        lambda: othello.Variant(directions=itertools.count()),
        lambda: othello.Variant(token_map=HUGE),
        lambda: othello.boards([[20]], HUGE),
        lambda: extremal.check_set(HUGE, 9),
        lambda: extremal.score(extremal_rows(), HUGE),
        lambda: synthsets.mix([multihop_rows()], HUGE),
        lambda: synthsets.concatenate(itertools.repeat(multihop_rows())),
        lambda: multihop_rows().select_columns(HUGE),
        lambda: zoology_multihop.score(HUGE, [[1]]),
        lambda: synthsets.build("extremal", HUGE, out="never"),
    ],
)
def test_a_huge_or_endless_iterable_is_refused(call):
    with pytest.raises(ValueError, match="must hold at most"):
        call()
