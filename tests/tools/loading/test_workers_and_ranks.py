"""Views and streams in a `DataLoader`'s worker processes, and on several ranks."""

import json
import sys
from itertools import islice

import datasets
import numpy as np
import pytest
from datasets.distributed import split_dataset_by_node
from support import ROOT, run

import synthsets

pytestmark = pytest.mark.slow
CORPUS = "zoology_multihop"


def make_view(rows, **options):
    return synthsets.view(CORPUS, "N8-H2-V4096", "train", rows=rows, **options)


def two_worker_loader(dataset, start_method, **keywords):
    data = pytest.importorskip("torch.utils.data")
    return data.DataLoader(dataset, num_workers=2, multiprocessing_context=start_method, **keywords)


def ids_through_workers(dataset, start_method, max_batches=None):
    loader = two_worker_loader(dataset, start_method, batch_size=500, collate_fn=list)
    return [int(row["sample_id"]) for batch in islice(loader, max_batches) for row in batch]


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_workers_and_ranks_get_each_row_of_a_view_once_and_resume_exactly(start_method):
    shuffled = make_view(4001).shuffle(seed=3, epoch=2)
    shuffled[0]  # so that the parent has run a kernel before it forks
    first_rank = ids_through_workers(shuffled.shard(2, 0), "fork")

    before_restart = ids_through_workers(shuffled.shard(2, 1), "fork", max_batches=2)
    resumed = make_view(4001).shuffle(seed=3, epoch=2).shard(2, 1)[len(before_restart) :]
    second_rank = before_restart + ids_through_workers(resumed, start_method)

    assert second_rank == shuffled.shard(2, 1)["sample_id"].tolist()
    assert sorted(first_rank + second_rank) == list(range(4001))


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_batches_of_a_mixture_go_through_workers(start_method):
    mixture = synthsets.mix([make_view(40).shuffle(0), make_view(40, seed=1)])
    loader = two_worker_loader(mixture.batch(16), start_method, batch_size=None)
    assert np.array_equal(np.vstack([batch["targets"] for batch in loader]), mixture["targets"])


@pytest.mark.parametrize(
    ("route", "start_method", "ranks"),
    [
        ("load_dataset", "fork", 3),
        ("load_dataset", "spawn", 2),
        ("load", "fork", 5),
        ("load", "spawn", 2),
    ],
)
def test_workers_and_ranks_get_each_streamed_row_once(route, start_method, ranks):
    config = "N128-H8-V4096"
    if route == "load_dataset":
        stream = datasets.load_dataset(synthsets.path(CORPUS), config, split="test", streaming=True)
    else:
        stream = synthsets.load(CORPUS, config, split="test", streaming=True)
    stream = stream.select_columns("sample_id")
    assert stream.num_shards == 96
    ids = []
    for rank in range(ranks):
        share = split_dataset_by_node(stream, rank, ranks)
        # Spawning is slow, so only the first rank tries it.
        ids += ids_through_workers(share, start_method if rank == 0 else "fork")
    assert sorted(ids) == list(range(10_000))


def test_the_manuals_ways_to_train_and_evaluate_work_on_two_ranks(tmp_path):
    pytest.importorskip("accelerate", reason="needs the train extra")
    launch = "-m torch.distributed.run --nproc-per-node 2 --standalone --local-addr 127.0.0.1"
    program = ROOT / "tests" / "two_ranks.py"
    run(sys.executable, *launch.split(), program, cwd=tmp_path, env={"GLOO_SOCKET_IFNAME": "lo"})
    first = json.loads((tmp_path / "0.json").read_text())
    second = json.loads((tmp_path / "1.json").read_text())

    # A block is one step's rows on all ranks, so in each step the ranks have the same length.
    lengths = first["lengths by step"]
    assert second["lengths by step"] == lengths
    assert lengths[:4] == [[16]] * 4
    assert sorted(lengths[4:]) == [[32], [32], [64], [64]]
    for corpus in ("zoology_multihop", "zoology_mqar"):
        assert first[corpus]["gathered"] == first[corpus]["alone"] == second[corpus]["gathered"]
    assert first["shape picked by one rank"] == [2, 16]  # as wide as the labels
    assert first["joined report"] == second["joined report"] == first["whole report"]
    for loader in ("prepared", "sharded"):
        assert sorted(first[loader] + second[loader]) == first["every batch"]
