"""`synthsets.curriculum`: mixtures in stages."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import synthsets

WEIGHTS = st.lists(st.integers(0, 9), min_size=2, max_size=2).filter(any)
STAGES_IN_BLOCKS = st.lists(st.tuples(st.integers(1, 40), WEIGHTS), min_size=1, max_size=4)


def two_views(rows=10**6):
    configs = ("L16-N4-V8192", "L32-N8-V8192")
    return [synthsets.view("zoology_mqar", config, "train", rows=rows) for config in configs]


@given(STAGES_IN_BLOCKS, st.integers(1, 5))
def test_each_view_continues_and_each_stage_follows_its_weights(stages_in_blocks, block):
    stages = [(blocks * block, weights) for blocks, weights in stages_in_blocks]
    curriculum = pickle.loads(pickle.dumps(synthsets.curriculum(two_views(), stages, block=block)))
    sources = curriculum["source"]
    for number in range(2):
        ids = curriculum["sample_id"][sources == number]
        assert np.array_equal(ids, np.arange(len(ids)))

    start = 0
    for rows, weights in stages:
        rows_of_second_view = sources[start : start + rows].sum()
        assert abs(rows_of_second_view - rows * weights[1] / sum(weights)) < block
        start += rows
    assert start == len(curriculum)

    blocks = sources.reshape(-1, block)
    assert (blocks == blocks[:, :1]).all()


def test_a_small_weight_gets_its_rows_over_many_short_stages():
    curriculum = synthsets.curriculum(two_views(), [(512, [0.95, 0.05])] * 100, block=64)
    assert curriculum["source"].sum() == 2560


def test_a_ramp_of_one_block_a_stage_stays_within_half_a_block_of_its_weights():
    shares = np.linspace(0, 1, 200)
    stages = [(4, [1 - share, share]) for share in shares]
    sources = synthsets.curriculum(two_views(), stages, block=4)[::4]["source"]
    assert np.abs(np.cumsum(sources) - np.cumsum(shares)).max() <= 0.5


def test_a_view_that_is_owed_rows_gets_none_while_its_weight_is_0():
    views = two_views() * 2
    stages = [(1, [3, 2, 0, 0]), (1, [0, 0, 1, 1])] * 10
    sources = synthsets.curriculum(views, stages)["source"]
    assert np.bincount(sources[::2]).tolist() == [6, 4]
    assert np.bincount(sources[1::2]).tolist() == [0, 0, 5, 5]


def test_a_curriculums_order_is_pinned_and_follows_its_seed():
    def order(seed):
        curriculum = synthsets.curriculum(two_views(), [(12, [2, 1]), (12, [1, 2])], seed=seed)
        return "".join(map(str, curriculum["source"]))

    assert order(0) == "100010010010110011110101"
    assert order(1) != order(0)


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([(8, [1, 1]), (6, [1, 1])], "stage 1 has 6 rows, which would split a block"),
        ([(16, [1, 0]), (8, [1, 0])], "view 0, .* runs out in stage 1, .* 8 .* 4 left"),
        ([], "one or more"),
        ((8, [1, 1]), "stage 0 must be a pair"),
        ([([1, 1], 8)], "stage 0's rows must be an integer"),
        ([(8, [1])], "weights must be 2"),
    ],
)
def test_bad_stages_are_refused(stages, message):
    with pytest.raises(ValueError, match=message):
        synthsets.curriculum(two_views(rows=20), stages, block=4)


def test_concatenating_mixtures_as_stages_is_refused_if_rows_would_repeat():
    views = two_views(rows=100)
    first = synthsets.mix(views, [1, 0], rows=10)
    with pytest.raises(ValueError, match=r"mixtures 0 and 1 both start .* synthsets\.curriculum"):
        synthsets.concatenate([first, synthsets.mix(views, [1, 3], rows=20)])
    later_rows = [view[10:] for view in views]
    for second in (first, synthsets.mix(views, [0, 1]), synthsets.mix(later_rows, [1, 3])):
        assert len(synthsets.concatenate([first, second])) == 10 + len(second)
