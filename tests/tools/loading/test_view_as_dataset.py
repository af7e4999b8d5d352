"""Turning a view into a `Dataset` or an `IterableDataset`."""

import pytest
from datasets.distributed import split_dataset_by_node
from support import python, rows_of

import synthsets


def make_view(rows, **options):
    return synthsets.view("zoology_multihop", "N8-H2-V4096", "train", rows=rows, **options)


def arrow_write_times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.arrow")}


def test_a_dataset_is_cached_under_the_views_fingerprint(tmp_path):
    base = make_view(30)
    views = [
        base,
        base[:9],
        base.shuffle(0),
        base.shuffle(1),
        base.select_columns("targets"),
        make_view(30, seed=1),
        synthsets.mix([base, base]),
        synthsets.mix([base, base], seed=1),
    ]
    for view in [*views, base[:0]]:  # the empty one stores nothing
        dataset = view.to_dataset(tmp_path)
        assert dataset.features == view.features
        assert rows_of(dataset) == view.to_table().to_pylist()
    write_times = arrow_write_times(tmp_path)
    assert len(write_times) == len(views)
    make_view(30).shuffle(1).to_dataset(tmp_path)
    assert arrow_write_times(tmp_path) == write_times


def test_an_iterable_dataset_has_features_and_shards():
    view = synthsets.mix([make_view(150).shuffle(0), make_view(150, seed=1)])
    stream = view.to_iterable_dataset()
    assert (stream.features, stream.num_shards) == (view.features, 96)
    assert list(stream) == view.to_table().to_pylist()
    assert [len(list(split_dataset_by_node(stream, rank, 4))) for rank in range(4)] == [75] * 4


@pytest.mark.slow
def test_from_generator_on_a_view_hits_its_cache_in_another_process(tmp_path):
    code = """
import sys, datasets, synthsets
view = synthsets.view("zoology_multihop", None, "test", rows=5)
def rows(view):
    yield from view
for _ in range(2):
    datasets.Dataset.from_generator(rows, gen_kwargs={"view": view}, cache_dir=sys.argv[1])
"""
    for _ in range(2):
        python(code, tmp_path)
    assert len(list(tmp_path.rglob("*.arrow"))) == 1
