"""Pushing Zarr."""

import json
import re

import pytest
import xarray
from pushing import downloaded, push, staged
from stand_in_hub import Failure

import synthsets
from synthsets.hub.retries import MAX_TRIES

pytestmark = [pytest.mark.slow, pytest.mark.floors]
STORE = "val_iago_5k.zarr"


def push_stores(hub, *flags, rows=5000, boards="int8", status=0):
    options = ["--rows", rows, "--set", f"zarr_boards={boards}", "--format", "zarr"]
    return push(
        hub, "iago", "--split", "val", *options, *flags, corpus="metaothello", status=status
    )


def built(folder, **options):
    options = {"rows": 5000, "zarr_boards": "int8"} | options
    synthsets.build("metaothello", "iago", splits="val", format="zarr", out=folder, **options)
    return xarray.open_zarr(folder / STORE, chunks=None).load()


def opens(files):
    return any(name.rpartition("/")[2].startswith(".z") for name in files)


@pytest.fixture
def small_commits(hub):
    hub.call("set_chunks_per_commit", 1)
    yield
    hub.call("set_chunks_per_commit", 90)


def test_both_of_the_cards_ways_give_the_store_that_build_makes(hub, tmp_path):
    hub.files = {"README.md": b"Their words.\n"}
    assert re.search(rf"{STORE}: 100%.*3/3", push_stores(hub))
    card = hub.files["README.md"].decode()
    assert card.endswith("Their words.\n")
    store, folder = hub.call("run_card", re.search("```python\n(.*?)```", card, re.DOTALL)[1])
    ours = built(tmp_path / "built")
    assert store.identical(ours)
    assert xarray.open_zarr(f"{folder}/{STORE}", chunks=None).identical(ours)
    assert json.loads(hub.files[f"{STORE}/board_state/.zarray"])["chunks"][0] == 4096
    assert synthsets.verify(downloaded(hub.files, tmp_path / "download")).problems == []
    commits = len(hub.history)
    push_stores(hub)
    assert (len(hub.history), staged(tmp_path)) == (commits, {})


@pytest.mark.usefixtures("small_commits")
def test_no_commit_leaves_a_store_that_opens_with_chunks_missing_or_mixed(hub, tmp_path):
    for seed, flags in ((1, []), (2, ["--overwrite"])):
        hub.history.clear()
        hub.uploads.clear()
        hub.intercept = lambda _, path: 400 if "/commit/" in path and hub.history else None
        push_stores(hub, "--seed", seed, *flags, status=1)
        with pytest.raises((FileNotFoundError, KeyError)):
            hub.call("open_store", STORE)
        assert b"No store is whole yet" in hub.files["README.md"]
        hub.intercept = lambda method, path: None
        assert "| 0/3 [" not in push_stores(hub, "--seed", seed, *flags)
        assert [opens(files) for files in hub.history] == [False, False, False, True]
        assert len(hub.uploads) == 3
        assert hub.call("open_store", STORE).identical(built(tmp_path / f"{seed}", seed=seed))
    assert "overwrite it" in push_stores(hub, boards="none", status=2)
    push_stores(hub, "--overwrite", boards="none")
    assert not any("board_state" in name for name in hub.files)
    assert list(hub.call("open_store", STORE)) == ["seqs"]


@pytest.mark.usefixtures("small_commits")
def test_a_push_that_keeps_gaining_ground_never_gives_up(hub):
    tried = []

    def limit(method, path):
        if "/commit/" in path:
            tried.append(len(hub.history))
            return Failure(429) if tried.count(tried[-1]) < MAX_TRIES - 1 else None

    hub.intercept = limit
    push_stores(hub)
    assert len(hub.call("waits")) > 2 * MAX_TRIES


def test_stores_are_staged_one_at_a_time(hub, tmp_path):
    def look(method, path):
        if "/commit/" in path:
            seen.append({re.search(r"[^/]+\.zarr", name)[0] for name in staged(tmp_path)})

    seen, hub.intercept = [], look
    push_stores(hub, "--split", "train", rows=9)
    assert seen == [{"val_iago_9.zarr"}] * 2 + [{"train_iago_9.zarr"}] * 2


def test_refusals_come_before_any_work(hub, tmp_path):
    assert "limit of 10,000 files" in push_stores(hub, rows=41_000_000, status=2)
    assert "no Zarr" in push(hub, "--format", "zarr", status=2)
    assert not hub.exists
    hub.files = {f"{STORE}/notes.txt": b""}
    assert "did not write it" in push_stores(hub, "--overwrite", status=2)
    hub.files = {".gitignore": b"*.zmetadata"}
    assert ".gitignore" in push_stores(hub, status=2)
    assert (hub.history, staged(tmp_path)) == ([], {})
