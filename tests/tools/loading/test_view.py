import pickle
from itertools import islice

import datasets
import numpy as np
import pytest
from datasets.distributed import split_dataset_by_node
from hypothesis import given
from hypothesis import strategies as st

import synthsets
from synthsets.jit import kernel

CORPUS, CONFIG = "zoology_multihop", "N8-H2-V4096"


def view(rows):
    return synthsets.view(CORPUS, CONFIG, "train", rows=rows)


def ids(rows):
    return [int(row["sample_id"]) for row in rows]


def test_values_are_writable_numpy_of_the_declared_dtypes():
    row = view(9)[-1]
    assert {name: str(value.dtype) for name, value in row.items()} == {
        "sample_id": "int64",
        **dict.fromkeys(("context_input_ids", "query_input_ids", "targets"), "int32"),
        "hop_distances": "int16",
    }
    assert row["sample_id"] == 8
    boards = synthsets.view("metaothello", "iago-boards", "test")[np.int64(3)]["board_state"]
    assert (boards.shape, boards.dtype, boards.flags.writeable) == ((60, 8, 8), np.int8, True)
    for index in (9, -10):
        with pytest.raises(IndexError, match=f"index {index} is out of range"):
            view(9)[index]


@given(count=st.integers(0, 1200), seed=st.integers(0, 2**70), ranks=st.integers(1, 5))
def test_shuffled_shards_hold_each_row_once(count, seed, ranks):
    shuffled = view(2000)[:count].shuffle(seed)
    shards = [ids(shuffled.shard(ranks, rank)) for rank in range(ranks)]
    assert sorted(row for shard in shards for row in shard) == list(range(count))


def test_the_shuffle_is_pinned_and_mixes_well():
    shuffled = view(10**12).shuffle(0)
    assert ids(shuffled[:3]) == [329648890739, 274710355578, 543227322556]
    assert ids(pickle.loads(pickle.dumps(shuffled))[1:3]) == ids(shuffled[1:3])
    orders = [ids(view(500).shuffle(seed, epoch)) for seed in range(6) for epoch in range(6)]
    correlations = np.corrcoef([*orders, range(500)])[np.triu_indices(37, 1)]
    # Independent permutations of n correlate with a mean of 0 and a variance of 1 / (n - 1).
    assert np.mean(correlations**2) * 499 == pytest.approx(1, abs=0.2)


def test_kernels_run_where_no_cache_can_be_written():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # Numba finds no cache folder for this source
    assert kernel(namespace["double"])(21) == 42


def loader(dataset, start_method, **keywords):
    data = pytest.importorskip("torch.utils.data")
    return data.DataLoader(
        dataset,
        500,
        num_workers=2,
        multiprocessing_context=start_method,
        collate_fn=list,
        **keywords,
    )


def arrived(batches):
    return [row for batch in batches for row in ids(batch)]


@pytest.mark.slow
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_workers_and_ranks_get_each_row_of_a_view_once_and_resume_exactly(start_method):
    shuffled = view(4001).shuffle(seed=3, epoch=2)
    shuffled[0]  # the parent has run a kernel before it forks
    first = arrived(loader(shuffled.shard(2, 0), "fork"))
    interrupted = arrived(islice(loader(shuffled.shard(2, 1), "fork"), 2))
    restarted = view(4001).shuffle(seed=3, epoch=2).shard(2, 1)[len(interrupted) :]
    second = interrupted + arrived(loader(restarted, start_method))
    assert second == ids(shuffled.shard(2, 1))
    assert sorted(first + second) == list(range(4001))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "start_method", "ranks"),
    [
        ("stock", "fork", 3),
        ("stock", "spawn", 2),
        ("ours", "fork", 5),
        ("ours", "spawn", 2),
    ],
)
def test_workers_and_ranks_get_each_streamed_row_once(route, start_method, ranks):
    load, source = (
        (datasets.load_dataset, synthsets.path(CORPUS))
        if route == "stock"
        else (synthsets.load, CORPUS)
    )
    stream = load(source, "N128-H8-V4096", split="test", streaming=True).select_columns("sample_id")
    assert stream.num_shards == 96
    shares = [split_dataset_by_node(stream, rank, ranks) for rank in range(ranks)]
    loaders = [loader(shares[0], start_method), *(loader(share, "fork") for share in shares[1:])]
    rows = [row for batches in loaders for row in arrived(batches)]
    assert sorted(rows) == list(range(10_000))
