"""The functions that the Hub tests run in a client process, through `hub.call(name, ...)`.

That process's `huggingface_hub` points at the stand-in, so it cannot reach the real Hub.
"""

import os
import socket
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import datasets
import xarray
from huggingface_hub import HfFileSystem, constants, snapshot_download, try_to_load_from_cache
from stand_in_hub import REPO_ID
from support import cli, make_reversed_columns, rows_digest
from their_package import importable

import synthsets
from synthsets.hub import retries, stores
from synthsets.zoology_multihop import ZoologyMultihop

RECORDED_WAITS = []


def call(name, cache, token, /, *arguments, **keywords):
    """Call a function of this module with this cache and token. Retries do not sleep."""
    assert constants.ENDPOINT.startswith("http://127.0.0.1:")
    HfFileSystem.clear_instance_cache()
    if name != "recorded_waits":
        RECORDED_WAITS.clear()
    with (
        patch.dict(os.environ, HF_TOKEN=token),
        patch.object(retries, "sleep", RECORDED_WAITS.append),
        patch.multiple(datasets.config, HF_DATASETS_CACHE=cache, USE_PARQUET_EXPORT=False),
    ):
        return globals()[name](*arguments, **keywords)


def call_in(folder, name, /, *arguments):
    """Call a function of this module, with `folder` as the working directory."""
    with chdir(folder):
        return globals()[name](*arguments)


def call_with_package(folder, name, /, *arguments):
    """Call a function of this module, with the package of `their_package.py` installed."""
    with importable(folder):
        return globals()[name](*arguments)


def call_with_edited_generator(name, /, *arguments, **keywords):
    with patch.object(ZoologyMultihop, "make_columns", make_reversed_columns):
        return globals()[name](*arguments, **keywords)


def recorded_waits():
    """Return the seconds that each retry of the previous call would have slept."""
    return RECORDED_WAITS


def command(*arguments):
    result = cli(*arguments)
    return result.exit_code, result.output


def push(corpus, *arguments, **keywords):
    return synthsets.push(corpus, REPO_ID, *arguments, **keywords)


def push_concurrently(corpus, pushes):
    with ThreadPoolExecutor(len(pushes)) as threads:
        return list(threads.map(lambda keywords: push(corpus, **keywords), pushes))


def load(config=None, **keywords):
    """Return the digest of each split, as `datasets.load_dataset` reads it."""
    splits = datasets.load_dataset(REPO_ID, config, **keywords)
    return {split: rows_digest(rows.data.table) for split, rows in splits.items()}


def load_recipe(config=None, offline=False, name=REPO_ID, **keywords):
    """Return the digest of each split, as `synthsets.load` generates it."""
    with patch.object(constants, "HF_HUB_OFFLINE", offline):
        splits = synthsets.load(name, config, **keywords)
    return {split: rows_digest(rows.data.table) for split, rows in splits.items()}


def load_recipe_with_no_connection():
    """Return what `load_recipe` gives, and its warnings, when no host's name can be looked up."""
    no_name_server = socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
    with (
        patch.object(socket, "getaddrinfo", side_effect=no_name_server),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        return load_recipe(), [str(warning.message) for warning in caught]


def cached_manifest():
    return Path(try_to_load_from_cache(REPO_ID, "synthsets.json", repo_type="dataset"))


def load_with_code(code, count):
    """Run a card's code block, and return the first rows of its `dataset`."""
    namespace = {}
    exec(code, namespace)
    return list(islice(namespace["dataset"], count))


def first_row(function_name, *arguments, **keywords):
    return getattr(synthsets, function_name)(REPO_ID, *arguments, **keywords)[0]


def load_downloaded(config, split):
    """Download the repo, and return the first row that `datasets` streams from that folder."""
    folder = snapshot_download(REPO_ID, repo_type="dataset")
    return next(iter(datasets.load_dataset(folder, config, split=split, streaming=True)))


def run_zarr_card(code):
    """Run the code block of a Zarr repo's card, and return its store and its folder."""
    namespace = {}
    exec(code, namespace)
    return namespace["store"].load(), namespace["folder"]


def open_store(name):
    return xarray.open_zarr(f"hf://datasets/{REPO_ID}/{name}", chunks=None).load()


def load_everything(**keywords):
    """Return the digest of every split of every config, by "<config>/<split>"."""
    configs = datasets.get_dataset_config_names(REPO_ID, **keywords)
    return {
        f"{config}/{split}": digest
        for config in configs
        for split, digest in load(config, **keywords).items()
    }


def add_split(config, split):
    """Push the first three rows of the test split as `split`, with `Dataset.push_to_hub`."""
    rows = datasets.load_dataset(REPO_ID, config, split="test")
    rows.select(range(3)).push_to_hub(REPO_ID, config, split=split)


def set_chunks_per_commit(count):
    """Set the limit, and return its previous value."""
    previous = stores.MAX_CHUNKS_PER_COMMIT
    stores.MAX_CHUNKS_PER_COMMIT = count
    return previous
