"""`synthsets.mix` and `synthsets.concatenate`."""

import itertools
import pickle
import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import synthsets


def make_view(rows, config="N8-H2-V4096"):
    return synthsets.view("zoology_multihop", config, "train", rows=rows)


def views_of_two_shapes():
    configs = ("L16-N4-V8192", "L32-N8-V8192")
    return [synthsets.view("zoology_mqar", config, "train", rows=10**6) for config in configs]


def sources_and_ids(mixture):
    columns = mixture.select_columns(["source", "sample_id"])[range(len(mixture))]
    return columns["source"], columns["sample_id"]


@given(
    lengths=st.lists(st.integers(4, 300), min_size=1, max_size=7),
    seed=st.integers(0, 2**70),
    block=st.integers(1, 4),
)
def test_each_view_is_read_whole_in_its_own_order(lengths, seed, block):
    views = [make_view(length).shuffle(number) for number, length in enumerate(lengths)]
    weights = [length // block for length in lengths]
    sources, ids = sources_and_ids(synthsets.mix(views, weights, seed=seed, block=block))
    for number, view in enumerate(views):
        expected = view["sample_id"][: weights[number] * block]
        assert np.array_equal(ids[sources == number], expected)
    blocks = sources.reshape(-1, block)
    assert (blocks == blocks[:, :1]).all()


def test_each_row_equals_its_views_row():
    views = [
        make_view(50),
        make_view(50, "N16-H4-V4096").shuffle(2),
        make_view(50, "N2-H1-V99")[::-1],
    ]
    mixture = synthsets.mix(views).shuffle(0)
    batch = mixture[range(150)]
    assert isinstance(batch["targets"], list)
    for index in range(150):
        view = views[batch["source"][index]]
        (position,) = np.flatnonzero(view["sample_id"] == batch["sample_id"][index])
        for name, value in view[position].items():
            assert np.array_equal(batch[name][index], value)
    assert np.array_equal(mixture[7]["targets"], batch["targets"][7])


@pytest.mark.parametrize("weights", [[1, 1], [0.6, 0.4], [63, 1], [5, 3, 1, 1], [1] * 8])
def test_every_stretch_and_every_rank_follows_the_weights(weights):
    mixture = synthsets.mix([make_view(10**12)] * len(weights), weights)
    rows = 4000
    expected = rows * np.array(weights) / sum(weights)
    for start in (0, 10**12 - rows):
        counts = np.bincount(mixture[start : start + rows]["source"])
        assert np.abs(counts - expected).max() <= 10
    # A rank's share is like a random sample, so allow it 4.5 standard deviations.
    for ranks in (2, 3, 4, 5, 8, 64, 96, 1000, 4096):
        for rank in (0, ranks - 1):
            counts = np.bincount(mixture.shard(ranks, rank)[:rows]["source"])
            assert (np.abs(counts - expected) < 4.5 * np.sqrt(expected)).all()


def test_a_tiny_weight_is_honoured():
    sources = synthsets.mix([make_view(10**6), make_view(10**6)], [1, 1e-5])["source"]
    assert np.bincount(sources).tolist() == [10**6, 10]


def test_many_unrelated_weights_give_the_counts_of_exact_fractions():
    weights = np.random.default_rng(0).random(60)
    mixture = synthsets.mix([make_view(1000)] * 60, weights)
    exact = [1000 * Fraction(weight) / Fraction(weights.max()) for weight in weights]
    assert len(mixture) == int(sum(exact))
    counts = np.bincount(mixture["source"])
    assert counts.max() == 1000
    assert np.abs(counts - len(mixture) * weights / weights.sum()).max() < 1


def test_endless_weights_are_not_read_to_their_end():
    weights = itertools.count(1)
    with pytest.raises(ValueError, match="weights must hold at most 2 items"):
        synthsets.mix([make_view(5), make_view(5)], weights)
    assert next(weights) == 4


def test_the_order_is_pinned_and_follows_the_seed():
    views = [make_view(10**12)] * 3
    mixture = synthsets.mix(views, [3, 2, 1])
    assert len(mixture) == 2 * 10**12
    sources, ids = sources_and_ids(pickle.loads(pickle.dumps(mixture))[10**12 :][:6])
    assert sources.tolist() == [0, 1, 2, 0, 1, 0]
    assert ids[:2].tolist() == [500000000000, 333333333334]
    reseeded = synthsets.mix(views, [3, 2, 1], seed=1, rows=100)
    assert reseeded["source"].tolist() != mixture[:100]["source"].tolist()


def test_the_length_is_what_the_weights_allow():
    views = [make_view(700), make_view(300), make_view(5)]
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


def test_concatenations_and_mixtures_nest():
    easy = make_view(4, "N2-H1-V99")
    hard = make_view(6)
    joined = synthsets.concatenate([easy, easy[:0], hard[::-1]])
    assert joined.column_names == easy.column_names
    assert joined["sample_id"].tolist() == [0, 1, 2, 3, 5, 4, 3, 2, 1, 0]

    inner = synthsets.mix([easy, hard])
    twice = synthsets.concatenate([inner, inner])
    assert twice["source"].tolist() == inner["source"].tolist() * 2
    assert "source" not in synthsets.concatenate([easy, inner]).column_names

    outer = synthsets.mix([joined, inner])
    assert outer.column_names == inner.column_names
    assert np.array_equal(outer["sample_id"][outer["source"] == 1], inner["sample_id"])
    assert [len(batch["source"]) for batch in outer.batch(6)] == [6, 6, 4]


def test_deep_nesting_and_many_views_keep_the_rows():
    # Each level holds the one below it twice. Any step that followed all 2**64 paths down to the
    # first view would never finish.
    original = make_view(1000)
    nested = original
    for _ in range(64):
        nested = synthsets.concatenate([nested[:500], nested[500:]])
    assert nested.to_table().equals(original.to_table())
    assert nested.fingerprint != original.fingerprint

    mixture = synthsets.mix([nested] * 300)
    assert len(mixture) == 300_000
    assert mixture[-1]["sample_id"] == 999


def test_a_concatenation_that_shifts_blocks_warns_and_keeps_its_rows():
    views = views_of_two_shapes()
    mixture = synthsets.mix(views, block=4, rows=16)
    with pytest.warns(UserWarning, match="blocks of 4 does not start"):
        joined = synthsets.concatenate([views[0][:2], mixture])
    assert joined["sample_id"].tolist() == [0, 1, *mixture["sample_id"]]


@pytest.mark.filterwarnings("ignore:a mixture with blocks")
@pytest.mark.parametrize(
    ("transform", "batch_size", "cuts_blocks"),
    [
        (lambda rows: rows, 4, False),
        (lambda rows: rows[4:-1], 2, False),
        (lambda rows: synthsets.concatenate([rows[:8], rows[:30]]), 4, False),
        (lambda rows: synthsets.curriculum([rows, rows], [(32, None)] * 2, block=8), 4, False),
        (lambda rows: rows, 6, True),
        (lambda rows: rows[2:], 4, True),
        (lambda rows: rows.shuffle(0), 4, True),
        (lambda rows: rows.shard(2, 0), 4, True),
        (lambda rows: synthsets.concatenate([rows[:2], rows]), 4, True),
        (lambda rows: synthsets.mix([rows, rows[4:]]), 4, True),
    ],
)
def test_batches_warn_exactly_when_they_cut_across_blocks(transform, batch_size, cuts_blocks):
    view = transform(synthsets.mix(views_of_two_shapes(), block=4, rows=64))
    with warnings.catch_warnings(record=True, action="always") as caught:
        batches = view.batch(batch_size)
    assert bool(caught) == cuts_blocks
    # Rows of two shapes cannot be stacked, so a batch that has both holds lists.
    assert any(isinstance(batch["targets"], list) for batch in batches) == cuts_blocks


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
        synthsets.mix([make_view(5), make_view(5)], weights)


def test_the_fingerprint_follows_all_that_decides_the_rows():
    views = [make_view(40), make_view(40).shuffle(0)]
    results = [
        synthsets.mix(views),
        synthsets.mix(views, seed=1),
        synthsets.mix(views, block=2),
        synthsets.mix(views, weights=[1, 3]),
        synthsets.mix(views, rows=9),
        synthsets.mix(views[::-1]),
        synthsets.concatenate(views),
        synthsets.concatenate(views[::-1]),
    ]
    assert len({result.fingerprint for result in results}) == len(results)
    assert synthsets.mix(views).fingerprint == results[0].fingerprint
