"""What the tests of `push` run in a process whose `huggingface_hub` knows only the stand-in."""

import os
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import datasets
from huggingface_hub import HfFileSystem, constants
from stand_in_hub import REPO_ID
from support import cli, rows_digest

import synthsets
from synthsets.hub import repo


def call(name, cache, token, *arguments, **keywords):
    assert constants.ENDPOINT.startswith("http://127.0.0.1:")
    HfFileSystem.clear_instance_cache()
    with (
        patch.dict(os.environ, HF_TOKEN=token),
        patch.object(repo, "FIRST_WAIT", 0.01),
        patch.multiple(datasets.config, HF_DATASETS_CACHE=cache, USE_PARQUET_EXPORT=False),
    ):
        return globals()[name](*arguments, **keywords)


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
