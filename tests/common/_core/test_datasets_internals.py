"""These fail if `datasets` changes a behaviour that `_core.datasets_internals` relies on."""

import json
import pickle
from pathlib import Path

import datasets
import filelock
import pyarrow as pa
import pytest
import yaml

import synthsets
from synthsets._core import datasets_internals as internals
from synthsets.zoology_multihop import ZoologyMultihop


def test_a_cards_features_read_back_as_the_schema(tmp_path):
    pair = pa.struct({"name": pa.string(), "sizes": pa.list_(pa.float32())})
    schema = pa.schema(
        {
            "flag": pa.bool_(),
            "long_text": pa.large_string(),
            "fixed": pa.list_(pa.int32(), 3),
            "nested": pa.list_(pa.list_(pa.float64())),
            "large": pa.large_list(pa.int64()),
            "pair": pair,
            "pairs": pa.list_(pair),
            "many_pairs": pa.large_list(pair),
            "board": datasets.Array3D((2, 8, 8), "int8")(),
        }
    )
    header = {"dataset_info": {"features": internals.features_yaml(schema)}}
    (tmp_path / "README.md").write_text(f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n")
    (tmp_path / "train.jsonl").write_text("{}")
    builder = datasets.load_dataset_builder(str(tmp_path), cache_dir=str(tmp_path / ".cache"))
    assert builder.info.features.arrow_schema.remove_metadata() == schema


def test_our_state_file_is_what_save_to_disk_writes(tmp_path):
    datasets.Dataset.from_dict({"x": [1]}, split="test").save_to_disk(tmp_path)
    expected = json.loads((tmp_path / "state.json").read_text())
    names = [path.name for path in tmp_path.glob("*.arrow")]
    assert internals.saved_state(names, expected["_fingerprint"], "test") == expected


def test_only_the_splits_that_are_named_are_counted():
    instruction = datasets.ReadInstruction.from_spec("train[10%:-5%]+test[7:3]")
    counts = {"train": 200, "test": 9}
    assert internals.absolute_ranges(instruction, counts.__getitem__) == [
        ("train", range(20, 190)),
        ("test", range(7, 7)),
    ]


def test_a_builder_with_no_cache_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    builder = ZoologyMultihop(internals.NO_CACHE, rows=2)
    assert len(list(builder.as_streaming_dataset("test"))) == 2
    assert not list(tmp_path.iterdir())


def test_builders_pickle_with_or_without_a_cache(tmp_path):
    without_cache = pickle.loads(pickle.dumps(ZoologyMultihop.recipe(rows=2)))
    with_cache = pickle.loads(pickle.dumps(ZoologyMultihop(str(tmp_path), rows=2)))
    with_cache.download_and_prepare()
    assert list(with_cache.as_dataset("test")) == without_cache.table("test", [0, 1]).to_pylist()


def test_no_lock_is_taken_beside_the_source(tmp_path, monkeypatch):
    locked = []
    acquire = filelock.BaseFileLock.acquire

    def record_and_acquire(lock, *arguments, **keywords):
        locked.append(Path(lock.lock_file))
        return acquire(lock, *arguments, **keywords)

    monkeypatch.setattr(filelock.BaseFileLock, "acquire", record_and_acquire)
    ZoologyMultihop(str(tmp_path))
    synthsets.load("zoology_multihop", split="test[:1]", cache_dir=tmp_path)
    assert locked
    assert all(path.is_relative_to(tmp_path) for path in locked)


def test_an_error_becomes_an_interrupt_only_if_one_caused_it():
    with pytest.raises(KeyboardInterrupt), internals.interruptible():
        try:
            raise KeyboardInterrupt
        finally:
            raise TimeoutError
    with pytest.raises(TimeoutError), internals.interruptible():
        raise TimeoutError
