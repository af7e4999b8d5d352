import pickle
from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import synthsets


def view(rows, config="N8-H2-V4096"):
    return synthsets.view("zoology_multihop", config, "train", rows=rows)


def labels(mixture):
    return mixture.select_columns(["source", "sample_id"])[range(len(mixture))]


@given(
    lengths=st.lists(st.integers(4, 300), min_size=1, max_size=7),
    seed=st.integers(0, 2**70),
    block=st.integers(1, 4),
)
def test_each_view_is_read_whole_in_its_own_order(lengths, seed, block):
    views = [view(length).shuffle(number) for number, length in enumerate(lengths)]
    weights = [length // block for length in lengths]
    found = labels(synthsets.mix(views, weights, seed=seed, block=block))
    for number, each in enumerate(views):
        expected = each["sample_id"][: weights[number] * block]
        assert np.array_equal(found["sample_id"][found["source"] == number], expected)
    assert not np.ptp(found["source"].reshape(-1, block), axis=1).any()


def test_rows_are_their_views_rows():
    views = [view(50), view(50, "N16-H4-V4096").shuffle(2), view(50, "N2-H1-V16")[::-1]]
    mixture = synthsets.mix(views).shuffle(0)
    batch = mixture[range(150)]
    assert isinstance(batch["targets"], list)
    for at in range(150):
        (place,) = np.flatnonzero(views[batch["source"][at]]["sample_id"] == batch["sample_id"][at])
        for name, value in views[batch["source"][at]][place].items():
            assert np.array_equal(batch[name][at], value)
    assert np.array_equal(mixture[7]["targets"], batch["targets"][7])


@pytest.mark.parametrize("weights", [[1, 1], [0.6, 0.4], [63, 1], [5, 3, 1, 1], [1] * 8])
def test_every_stretch_and_every_rank_holds_the_weights(weights):
    mixture = synthsets.mix([view(10**12)] * len(weights), weights)
    shares = np.array(weights) / sum(weights)
    for start in (0, 10**12 - 4000):
        counts = np.bincount(mixture[start : start + 4000]["source"])
        assert np.abs(counts - 4000 * shares).max() <= 10
    for ranks in (2, 3, 4, 5, 8, 64, 96, 1000, 4096):
        for rank in (0, ranks - 1):
            counts = np.bincount(mixture.shard(ranks, rank)[:4000]["source"])
            assert (np.abs(counts - 4000 * shares) < 4.5 * np.sqrt(4000 * shares)).all()


def test_a_tiny_weight_is_honoured():
    sources = synthsets.mix([view(10**6), view(10**6)], [1, 1e-5])["source"]
    assert np.bincount(sources).tolist() == [10**6, 10]


def test_the_order_is_pinned_and_follows_the_seed():
    views = [view(10**12)] * 3
    mixture = synthsets.mix(views, [3, 2, 1])
    assert len(mixture) == 2 * 10**12
    found = labels(pickle.loads(pickle.dumps(mixture))[10**12 :][:6])
    assert found["source"].tolist() == [0, 1, 2, 0, 1, 0]
    assert found["sample_id"][:2].tolist() == [500000000000, 333333333334]
    other = synthsets.mix(views, [3, 2, 1], seed=1, rows=100)
    assert other["source"].tolist() != mixture[:100]["source"].tolist()


def test_the_length_is_what_the_weights_allow():
    views = [view(700), view(300), view(5)]
    assert len(synthsets.mix(views[:2])) == 600
    assert len(synthsets.mix(views, [0.7, 0.3, 0])) == 1000
    assert set(synthsets.mix(views, [0, 1, 0])["source"]) == {1}
    assert len(synthsets.mix(views[:2], rows=599, block=10)) == 599
    with pytest.raises(ValueError, match=r"view 1, View\(zoo.* 300 rows\), runs out after 600"):
        synthsets.mix(views[:2], rows=601)
    with pytest.raises(
        ValueError, match=r"view 2, .* after 0 rows of this mixture, in blocks of 8"
    ):
        synthsets.mix(views, block=8)


def test_a_curriculum_and_nesting():
    easy, hard = view(4, "N2-H1-V16"), view(6)
    curriculum = synthsets.concatenate([easy, easy[:0], hard[::-1]])
    assert curriculum.column_names == easy.column_names
    assert curriculum["sample_id"].tolist() == [0, 1, 2, 3, 5, 4, 3, 2, 1, 0]
    inner = synthsets.mix([easy, hard])
    twice = synthsets.concatenate([inner, inner])
    assert twice["source"].tolist() == inner["source"].tolist() * 2
    assert "source" not in synthsets.concatenate([easy, inner]).column_names
    outer = synthsets.mix([curriculum, inner])
    assert outer.column_names == inner.column_names
    assert np.array_equal(outer["sample_id"][outer["source"] == 1], inner["sample_id"])
    assert list(accumulate(map(len, outer.batch(6, lambda batch: batch["source"])))) == [6, 12, 16]


@pytest.mark.parametrize("join", [synthsets.mix, synthsets.concatenate])
def test_what_cannot_be_joined_is_named(join):
    games = synthsets.view("metaothello", "classic-boards", "test")
    with pytest.raises(ValueError, match="views 0 and 1 differ in the columns board_state;"):
        join([games, synthsets.view("metaothello", "classic", "test")])
    with pytest.raises(ValueError, match="item 1 must be a synthsets view, not list"):
        join([games, [1]])
    for views in ([], games):
        with pytest.raises(ValueError, match="a list of one or more views"):
            join(views)


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan], [1, np.inf], ["1", "2"], 3])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights must"):
        synthsets.mix([view(5), view(5)], weights)


def test_the_fingerprint_follows_all_that_decides_the_rows():
    a, b = view(40), view(40).shuffle(0)
    settings = [{}, {"seed": 1}, {"block": 2}, {"weights": [1, 3]}, {"rows": 9}]
    unions = [synthsets.mix([a, b], **each) for each in settings]
    unions += [synthsets.mix([b, a]), synthsets.concatenate([a, b]), synthsets.concatenate([b, a])]
    assert len({union.fingerprint for union in unions}) == len(unions)
    assert synthsets.mix([a, b]).fingerprint == unions[0].fingerprint


def test_nesting_and_many_views_cost_in_proportion(monkeypatch):
    calls, nested = Counter(), view(1000)
    for owner, name in ((type(nested.builder), "fingerprint"), (Fraction, "__add__")):
        counted = partial(
            lambda *a, f, n: calls.update([n]) or f(*a), f=getattr(owner, name), n=name
        )
        monkeypatch.setattr(owner, name, lambda *arguments, counted=counted: counted(*arguments))
    for _ in range(12):
        nested = synthsets.concatenate([nested[:500], nested[500:]])
    assert nested.fingerprint and nested[700]["sample_id"] == 700
    assert calls["fingerprint"] == 2
    assert len(synthsets.mix([nested] * 300)) == 300_000
    assert calls["__add__"] < 1000
