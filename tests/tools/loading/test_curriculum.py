import json
import pickle
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, run

import synthsets


def views(rows=10**6):
    return [
        synthsets.view("zoology_mqar", f"L{4 * n}-N{n}-V8192", "train", rows=rows) for n in (4, 8)
    ]


WEIGHTS = st.lists(st.integers(0, 9), min_size=2, max_size=2).filter(any)


@given(st.lists(st.tuples(st.integers(1, 40), WEIGHTS), min_size=1, max_size=4), st.integers(1, 5))
def test_each_view_carries_on_and_each_stage_holds_its_weights(stages, block):
    stages = [(blocks * block, weights) for blocks, weights in stages]
    made = pickle.loads(pickle.dumps(synthsets.curriculum(views(), stages, block=block)))
    sources, ids, start = made["source"], made["sample_id"], 0
    for number in range(2):
        assert np.array_equal(ids[sources == number], np.arange((sources == number).sum()))
    for rows, weights in stages:
        assert abs(sources[start : start + rows].sum() - rows * weights[1] / sum(weights)) < block
        start += rows
    assert start == len(made) and not np.ptp(sources.reshape(-1, block), axis=1).any()


def test_a_curriculums_order_is_pinned_and_follows_its_seed():
    def order(seed):
        made = synthsets.curriculum(views(), [(12, [2, 1]), (12, [1, 2])], seed=seed)
        return "".join(map(str, made["source"]))

    assert order(0) == "100010010010110011110101" != order(1)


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
def test_bad_stages(stages, message):
    with pytest.raises(ValueError, match=message):
        synthsets.curriculum(views(20), stages, block=4)


def test_a_concatenation_that_shifts_blocks_warns_and_keeps_its_rows():
    first, _ = both = views()
    mixture = synthsets.mix(both, block=4, rows=16)
    with pytest.warns(UserWarning, match="blocks of 4 does not start"):
        joined = synthsets.concatenate([first[:2], mixture])
    assert joined["sample_id"].tolist() == [0, 1, *mixture["sample_id"]]


@pytest.mark.filterwarnings("ignore:a mixture with blocks")
@pytest.mark.parametrize(
    ("change", "size", "cuts"),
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
def test_batches_warn_just_when_they_cut_across_blocks(change, size, cuts):
    rows = change(synthsets.mix(views(), block=4, rows=64))
    with warnings.catch_warnings(record=True, action="always") as caught:
        batches = rows.batch(size)
    assert bool(caught) == any(isinstance(batch["targets"], list) for batch in batches) == cuts


@pytest.mark.slow
def test_the_manuals_ways_work_on_two_ranks(tmp_path):
    pytest.importorskip("accelerate", reason="needs the train extra")
    launch = "-m torch.distributed.run --nproc-per-node 2 --standalone --local-addr 127.0.0.1"
    program = ROOT / "tests" / "two_ranks.py"
    run(sys.executable, *launch.split(), program, cwd=tmp_path, env={"GLOO_SOCKET_IFNAME": "lo"})
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    # `block` is one step's rows on all ranks, so the ranks also meet the same length.
    assert first["steps"] == second["steps"] and first["steps"][:4] == [[16]] * 4
    assert sorted(first["steps"][4:]) == [[32], [32], [64], [64]]
    for corpus in ("zoology_multihop", "zoology_mqar"):
        assert first[corpus]["gathered"] == first[corpus]["alone"] == second[corpus]["gathered"]
    assert first["picked by one rank"] == [2, 16]  # as wide as the labels, with no waiting
    assert first["report"] == second["report"] == first["whole report"]
    for way in ("prepared", "sharded"):
        assert sorted(first[way] + second[way]) == first["every batch"]
