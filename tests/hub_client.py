"""What the tests of `push` run in a process whose `huggingface_hub` knows only the stand-in."""

import os
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import datasets
import xarray
from huggingface_hub import HfFileSystem, constants, snapshot_download
from stand_in_hub import REPO_ID
from support import cli, rows_digest

import synthsets
from synthsets.hub import retries, stores

WAITS = []


def call(name, cache, token, /, *arguments, **keywords):
    assert constants.ENDPOINT.startswith("http://127.0.0.1:")
    HfFileSystem.clear_instance_cache()
    if name != "waits":
        WAITS.clear()
    with (
        patch.dict(os.environ, HF_TOKEN=token),
        patch.object(retries, "sleep", WAITS.append),
        patch.multiple(datasets.config, HF_DATASETS_CACHE=cache, USE_PARQUET_EXPORT=False),
    ):
        return globals()[name](*arguments, **keywords)


def waits():
    """Those that the last call asked for, and was spared."""
    return WAITS


def command(*arguments):
    result = cli(*arguments)
    return result.exit_code, result.output


def push(corpus, *arguments, **keywords):
    return synthsets.push(corpus, REPO_ID, *arguments, **keywords)


def push_at_once(corpus, pushes):
    with ThreadPoolExecutor(len(pushes)) as threads:
        return list(threads.map(lambda keywords: push(corpus, **keywords), pushes))


def load(config=None, **keywords):
    splits = datasets.load_dataset(REPO_ID, config, **keywords)
    return {split: rows_digest(rows.data.table) for split, rows in splits.items()}


def load_recipe(config=None, offline=False, name=REPO_ID, **keywords):
    with patch.object(constants, "HF_HUB_OFFLINE", offline):
        splits = synthsets.load(name, config, **keywords)
    return {split: rows_digest(rows.data.table) for split, rows in splits.items()}


def first_row(route, *arguments, **keywords):
    return getattr(synthsets, route)(REPO_ID, *arguments, **keywords)[0]


def load_downloaded(config, split):
    folder = snapshot_download(REPO_ID, repo_type="dataset")
    return next(iter(datasets.load_dataset(folder, config, split=split, streaming=True)))


def run_card(code):
    """Of Zarr stores."""
    names = {}
    exec(code, names)
    return names["store"].load(), names["folder"]


def open_store(name):
    return xarray.open_zarr(f"hf://datasets/{REPO_ID}/{name}", chunks=None).load()


def load_everything(**keywords):
    configs = datasets.get_dataset_config_names(REPO_ID, **keywords)
    return {
        f"{config}/{split}": digest
        for config in configs
        for split, digest in load(config, **keywords).items()
    }


def add_split(config, split):
    """The first rows of the test split again, through `datasets`."""
    rows = datasets.load_dataset(REPO_ID, config, split="test")
    rows.select(range(3)).push_to_hub(REPO_ID, config, split=split)


def set_chunks_per_commit(count):
    stores.MAX_CHUNKS_PER_COMMIT = count
