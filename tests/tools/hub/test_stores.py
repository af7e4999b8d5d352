"""Pushes Zarr stores to the stand-in Hub."""

import json
import re
from collections import Counter

import pytest
import xarray
from pushing import push, staged_files, write_files
from stand_in_hub import Failure, intercept_nothing

import synthsets
from synthsets.hub.retries import MAX_TRIES

pytestmark = [pytest.mark.slow, pytest.mark.floors]
STORE = "val_iago_5k.zarr"


def push_stores(hub, *flags, rows=5000, boards="int8", status=0):
    options = ["--rows", rows, "--set", f"zarr_boards={boards}", "--format", "zarr"]
    return push(
        hub, "iago", "--split", "val", *options, *flags, corpus="metaothello", status=status
    )


def build_store(folder, **options):
    options = {"rows": 5000, "zarr_boards": "int8"} | options
    synthsets.build("metaothello", "iago", splits="val", format="zarr", out=folder, **options)
    return xarray.open_zarr(folder / STORE, chunks=None).load()


def has_zarr_metadata(files):
    return any(name.rpartition("/")[2].startswith(".z") for name in files)


@pytest.fixture
def one_chunk_per_commit(hub):
    previous = hub.call("set_chunks_per_commit", 1)
    yield
    hub.call("set_chunks_per_commit", previous)


def test_the_cards_code_opens_and_downloads_the_store_that_build_makes(hub, tmp_path):
    hub.files = {"README.md": b"Their words.\n"}
    assert re.search(rf"{STORE}: 100%.*3/3", push_stores(hub))
    card = hub.files["README.md"].decode()
    assert card.endswith("Their words.\n")
    code = re.search("```python\n(.*?)```", card, re.DOTALL)[1]
    store, folder = hub.call("run_zarr_card", code)
    built = build_store(tmp_path / "built")
    assert store.identical(built)
    assert xarray.open_zarr(f"{folder}/{STORE}", chunks=None).identical(built)
    assert json.loads(hub.files[f"{STORE}/board_state/.zarray"])["chunks"][0] == 4096
    assert synthsets.verify(write_files(hub.files, tmp_path / "download")).problems == []
    commits = len(hub.history)
    push_stores(hub)
    assert len(hub.history) == commits
    assert staged_files(tmp_path) == {}


@pytest.mark.usefixtures("one_chunk_per_commit")
def test_no_commit_leaves_a_store_that_opens_with_chunks_missing_or_mixed(hub, tmp_path):
    for seed, flags in ((1, []), (2, ["--overwrite"])):
        hub.history.clear()
        hub.uploads.clear()
        # The second commit fails.
        hub.intercept = lambda _, path: 400 if "/commit/" in path and hub.history else None
        push_stores(hub, "--seed", seed, *flags, status=1)
        with pytest.raises((FileNotFoundError, KeyError)):
            hub.call("open_store", STORE)
        assert b"No Zarr store has finished uploading yet" in hub.files["README.md"]
        hub.intercept = intercept_nothing
        # The progress bar starts from the chunk that is already there.
        assert "| 0/3 [" not in push_stores(hub, "--seed", seed, *flags)
        assert [has_zarr_metadata(files) for files in hub.history] == [False, False, False, True]
        assert len(hub.uploads) == 3
        assert hub.call("open_store", STORE).identical(build_store(tmp_path / f"{seed}", seed=seed))
    assert "overwrite it" in push_stores(hub, boards="none", status=2)
    push_stores(hub, "--overwrite", boards="none")
    assert not any("board_state" in name for name in hub.files)
    assert list(hub.call("open_store", STORE)) == ["seqs"]


@pytest.mark.usefixtures("one_chunk_per_commit")
def test_a_push_that_makes_progress_keeps_retrying(hub):
    tries_by_commit = Counter()

    def rate_limit_every_commit(method, path):
        if "/commit/" not in path:
            return None
        commit_number = len(hub.history)
        tries_by_commit[commit_number] += 1
        return Failure(429) if tries_by_commit[commit_number] < MAX_TRIES - 1 else None

    hub.intercept = rate_limit_every_commit
    push_stores(hub)
    assert len(hub.call("recorded_waits")) > 2 * MAX_TRIES


def test_stores_are_staged_one_at_a_time(hub, tmp_path):
    stores_at_each_commit = []

    def record_staged_stores(method, path):
        if "/commit/" in path:
            stores = {re.search(r"[^/]+\.zarr", name)[0] for name in staged_files(tmp_path)}
            stores_at_each_commit.append(stores)

    hub.intercept = record_staged_stores
    push_stores(hub, "--split", "train", rows=9)
    # Each store takes two commits: one for its chunks, and one for its metadata.
    assert stores_at_each_commit == [{"val_iago_9.zarr"}] * 2 + [{"train_iago_9.zarr"}] * 2


def test_refusals_come_before_any_work(hub, tmp_path):
    assert "limit of 10,000 files" in push_stores(hub, rows=41_000_000, status=2)
    assert "no Zarr" in push(hub, "--format", "zarr", status=2)
    assert not hub.exists
    hub.files = {f"{STORE}/notes.txt": b""}
    assert "did not write it" in push_stores(hub, "--overwrite", status=2)
    hub.files = {".gitignore": b"*.zmetadata"}
    assert ".gitignore" in push_stores(hub, status=2)
    assert hub.history == []
    assert staged_files(tmp_path) == {}
