"""Loading rows with `synthsets.load` and `datasets.load_dataset`, into a cache or as a stream."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import datasets
import numpy as np
import pyarrow as pa
import pytest
from datasets.distributed import split_dataset_by_node
from support import ROOT, python, rows_of, snapshot

import synthsets
from synthsets.zoology_multihop import ZoologyMultihop

CORPUS = "zoology_multihop"
CONFIG = "N8-H2-V4096"


def expected_rows(split, indices):
    return synthsets.generate(CORPUS, CONFIG, split, indices).to_pylist()


def stored_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.arrow"))


def arrow_write_times(folder):
    return {name: time for name, time in snapshot(folder).items() if name.endswith(".arrow")}


@pytest.fixture
def small_disk(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000_000))


@pytest.mark.floors
@pytest.mark.slow
@pytest.mark.parametrize("num_proc", [None, 2])
def test_load_dataset_on_a_corpus_folder(num_proc, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    loaded = datasets.load_dataset(
        f"./{CORPUS}", CONFIG, cache_dir=str(tmp_path), num_proc=num_proc
    )
    assert loaded.num_rows == {"train": 1_000_000, "validation": 5000, "test": 10_000}
    assert np.array_equal(loaded["train"].data["sample_id"], np.arange(1_000_000))
    indices = [0, 10_416, 999_999]
    assert rows_of(loaded["train"].select(indices)) == expected_rows("train", indices)
    shutil.rmtree(tmp_path)


@pytest.mark.slow
def test_load_dataset_with_no_config_loads_the_default(tmp_path):
    loaded = datasets.load_dataset(str(ROOT / "extremal"), cache_dir=str(tmp_path))
    assert loaded.num_rows == {"train": 115}


def test_one_split_is_made_alone_and_stored_once(tmp_path):
    loaded = synthsets.load(CORPUS, CONFIG, split="test", cache_dir=tmp_path)
    assert (len(loaded), str(loaded.split)) == (10_000, "test")
    assert stored_bytes(tmp_path) == pytest.approx(loaded.data.nbytes, rel=0.01)
    write_times = arrow_write_times(tmp_path)
    # Neither another way to name the split, nor another split's seed, makes it again.
    synthsets.load(CORPUS, CONFIG, split=datasets.Split.TEST, cache_dir=tmp_path, seed={"train": 1})
    assert arrow_write_times(tmp_path) == write_times


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("split", "parts"),
    [
        ("train[:1000]", [("train", range(1000))]),
        ("train[-3:]", [("train", range(999_997, 10**6))]),
        ("validation[1%:2%]", [("validation", range(50, 100))]),
        ("test[:2]+train[5:6]", [("test", range(2)), ("train", [5])]),
        ("test[9:2]", []),
        (datasets.ReadInstruction("test", to=4), [("test", range(4))]),
    ],
)
def test_slices_make_only_their_rows(split, parts, streaming, tmp_path):
    loaded = synthsets.load(CORPUS, CONFIG, split=split, streaming=streaming, cache_dir=tmp_path)
    assert list(loaded) == [row for part in parts for row in expected_rows(*part)]
    assert stored_bytes(tmp_path) < 400_000


def test_the_result_has_the_form_of_the_request(tmp_path):
    def load(**keywords):
        return synthsets.load(
            CORPUS,
            "N6-H3-V100",
            rows={"train": 5, "validation": 0, "test": 2},
            cache_dir=tmp_path,
            **keywords,
        )

    assert load().num_rows == {"train": 5, "validation": 0, "test": 2}
    assert list(map(len, load(split=["test", "all"]))) == [2, 7]
    assert load(split={"small": "train[:1]"}).num_rows == {"small": 1}
    assert isinstance(load(streaming=True), datasets.IterableDatasetDict)
    with pytest.raises(ValueError, match=r"cannot read the split 'train\[a\]'"):
        load(split="train[a]")
    with pytest.raises(ValueError, match="unknown corpus 'zoo'; choose from cogito_probe_arith"):
        synthsets.load("zoo")


def test_name_is_the_config():
    loaded = synthsets.load(CORPUS, name=CONFIG, split="test[:2]", streaming=True)
    assert list(loaded) == expected_rows("test", range(2))


def test_keep_in_memory_copies_new_and_cached_rows(tmp_path, monkeypatch):
    def is_in_memory(**keywords):
        loaded = synthsets.load(CORPUS, CONFIG, split="test[:2]", cache_dir=tmp_path, **keywords)
        assert rows_of(loaded) == expected_rows("test", range(2))
        return not loaded.cache_files

    assert is_in_memory(keep_in_memory=True)
    assert not is_in_memory()
    assert is_in_memory(keep_in_memory=True)
    monkeypatch.setattr(datasets.config, "IN_MEMORY_MAX_SIZE", 10**6)
    assert is_in_memory()
    assert not is_in_memory(keep_in_memory=False)


@pytest.mark.parametrize(
    ("download_mode", "regenerates"),
    [
        ("force_redownload", True),
        (datasets.DownloadMode.REUSE_CACHE_IF_EXISTS, True),
        ("reuse_dataset_if_exists", False),
    ],
)
def test_download_mode_says_whether_stored_rows_are_made_again(
    download_mode, regenerates, tmp_path, monkeypatch
):
    keywords = {"split": "test[:50]+train[:0]", "cache_dir": tmp_path}
    synthsets.load(CORPUS, CONFIG, **keywords)
    # Edit the generator in one row, which is not among those that a cached load compares.
    make_columns = ZoologyMultihop.make_columns
    monkeypatch.setattr(
        ZoologyMultihop,
        "make_columns",
        lambda self, split, rows: make_columns(self, split, rows + 5 * (rows == 1)),
    )
    for mode in (download_mode, None):
        loaded = synthsets.load(CORPUS, CONFIG, download_mode=mode, **keywords)
        assert loaded[1]["sample_id"] == (6 if regenerates else 1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"name": "N8-H1-V4096"}, "the config is given twice"),
        ({"keep_in_memory": "no"}, "keep_in_memory must be True, False or None"),
        ({"download_mode": "force"}, "unknown download_mode 'force'; .*force_redownload"),
    ],
)
def test_bad_arguments_of_load_dataset_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        synthsets.load(CORPUS, CONFIG, streaming=True, **keywords)


def test_validate_takes_the_options_that_generate_took():
    table = synthsets.generate(CORPUS, CONFIG, "test", range(5), rows=5)
    synthsets.validate(CORPUS, CONFIG, table, rows=5)
    for arguments, keywords in [([table], {"rows": 5}), ([], {"rows": table})]:
        with pytest.raises(synthsets.InvalidRow):
            synthsets.validate(CORPUS, "N8-H1-V4096", *arguments, **keywords)
    with pytest.raises(ValueError, match="rows must be a view"):
        synthsets.validate(CORPUS, CONFIG, rows=5)


def test_rows_do_not_depend_on_workers(tmp_path):
    loaded = synthsets.load(CORPUS, "N128-H8-V4096", split="test", num_proc=2, cache_dir=tmp_path)
    assert len(loaded.cache_files) == 2
    whole = synthsets.generate(CORPUS, "N128-H8-V4096", "test", range(10_000))
    assert loaded.data.table.equals(whole)


def test_work_that_cannot_fit_is_refused_with_the_sizes(tmp_path, small_disk):
    with pytest.raises(OSError, match=r"needs about 357\.3 MB .* has 100\.0 MB free"):
        synthsets.load(CORPUS, CONFIG, cache_dir=tmp_path)
    with pytest.raises(OSError, match=r"needs about 70\d\.\d MB .* has 100\.0 MB free"):
        datasets.load_dataset(synthsets.path(CORPUS), CONFIG, cache_dir=str(tmp_path))
    with pytest.raises(OSError, match="Not enough disk space"):
        ZoologyMultihop(str(tmp_path), config_name=CONFIG, rows=10**13).download_and_prepare()
    with pytest.raises(OSError, match=r"has 100\.0 MB free"):
        synthsets.build(CORPUS, CONFIG, out=tmp_path / "out", format="arrow")
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) == 0


def test_a_large_split_streams_in_96_shards_and_a_huge_one_starts_at_once():
    assert synthsets.load(CORPUS, split="train", streaming=True).num_shards == 96
    huge = synthsets.load(CORPUS, split="train", streaming=True, rows=10**15)
    assert next(iter(huge))["sample_id"] == 0


@pytest.mark.floors
@pytest.mark.slow
def test_loading_works_offline_and_with_an_unwritable_default_cache(tmp_path):
    code = """
import sys, datasets, synthsets
print(len(synthsets.load("zoology_multihop", split="test[:5]", cache_dir=sys.argv[1])))
folder = synthsets.path("zoology_multihop")
stream = datasets.load_dataset(folder, streaming=True, cache_dir=sys.argv[1])
print(next(iter(stream["test"]))["sample_id"])
print(synthsets.view("zoology_multihop", None, "test")[7]["sample_id"])
"""
    (tmp_path / "file").touch()  # nobody, not even root, can make a folder inside a file
    env = {"HF_HUB_OFFLINE": 1, "HF_DATASETS_CACHE": tmp_path / "file" / "cache"}
    assert python(code, tmp_path / "cache", env=env).split() == ["5", "0", "7"]


@pytest.mark.slow
def test_streaming_needs_no_writable_cache(tmp_path):
    code = """
import synthsets
print(next(iter(synthsets.load("zoology_multihop", split="test[3:]", streaming=True)))["sample_id"])
print(len(list(synthsets.view("metaothello", None, "test")[:5].to_iterable_dataset())))
"""
    (tmp_path / "file").touch()  # nobody, not even root, can make a folder inside a file
    env = {"HF_DATASETS_CACHE": tmp_path / "file" / "cache"}
    assert python(code, env=env).split() == ["3", "5"]


@pytest.mark.parametrize(("rows", "shards"), [(10_000, 96), (1000, 96), (40, 40)])
def test_ranks_get_equal_shares_of_a_stream(rows, shards):
    stream = synthsets.load("metaothello", "classic", split="test", streaming=True, rows=rows)
    assert stream.num_shards == shards
    for ranks in (2, 5, 8):
        shares = (split_dataset_by_node(stream, rank, ranks) for rank in range(ranks))
        counts = [sum(map(len, share.with_format("arrow").iter(1000))) for share in shares]
        assert counts == [rows // ranks] * ranks


def truncate_after_the_schema(path):
    schema = pa.ipc.open_stream(pa.OSFile(str(path))).schema
    path.write_bytes(path.read_bytes()[: len(schema.serialize())])


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.arrow", Path.unlink),
        ("*.arrow", lambda path: path.write_bytes(path.read_bytes()[:5000])),
        ("*.arrow", lambda path: path.write_bytes(b"")),
        ("*.arrow", truncate_after_the_schema),
        ("dataset_info.json", Path.unlink),
        ("dataset_info.json", lambda path: path.write_bytes(path.read_bytes()[:50])),
    ],
)
def test_a_damaged_cache_is_made_again(pattern, damage, tmp_path):
    synthsets.load(CORPUS, CONFIG, split="test[:99]", cache_dir=tmp_path)
    damage(*tmp_path.rglob(pattern))
    loaded = synthsets.load(CORPUS, CONFIG, split="test[:99]", cache_dir=tmp_path)
    assert rows_of(loaded) == expected_rows("test", range(99))


@pytest.mark.floors
@pytest.mark.slow
def test_ctrl_c_with_workers_is_an_interrupt(tmp_path):
    code = """
import os, pathlib, signal, sys, threading, time, synthsets
os.setsid()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
def interrupt():
    while not list(pathlib.Path(sys.argv[1]).rglob("*.arrow")):
        time.sleep(0.01)
    os.killpg(0, signal.SIGINT)
threading.Thread(target=interrupt, daemon=True).start()
try:
    synthsets.load("zoology_multihop", split="train", cache_dir=sys.argv[1], num_proc=2)
except BaseException as error:
    print(type(error).__name__)
"""
    assert python(code, tmp_path).split() == ["KeyboardInterrupt"]


@pytest.mark.floors
@pytest.mark.slow
def test_a_disk_that_fills_while_storing_is_named(tmp_path):
    code = """
import resource, sys, synthsets
from synthsets.zoology_multihop import ZoologyMultihop
corpus, folder = "zoology_multihop", sys.argv[1]
view = synthsets.view(corpus, None, "test", rows=3000)
view[0]
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
for store in (
    lambda: synthsets.load(corpus, split="test", cache_dir=folder),
    lambda: synthsets.load(corpus, split="train[:100000]", cache_dir=folder, num_proc=2),
    lambda: view.to_dataset(folder),
    ZoologyMultihop(folder, rows=100).download_and_prepare,
):
    try:
        store()
    except Exception as error:
        print(error)
"""
    messages = python(code, tmp_path).splitlines()
    assert len(messages) == 4
    assert all(str(tmp_path) in line and "File too large" in line for line in messages), messages
