"""Helpers that the tests of `build` and `verify` share."""

import json
import time

import datasets
from support import snapshot

import synthsets

CORPUS = "zoology_multihop"
CONFIG = "N8-H2-V4096"
# This command runs for long enough that a test can interrupt it.
LONG_BUILD = ["build", CORPUS, CONFIG, "--split", "train", "--max-shard-size", "3MB"]
LONG_BUILD_SHARDS = 118


def build_zoology(out, configs=CONFIG, **keywords):
    """Build 100 rows of each split, which is three shards of `CONFIG`."""
    defaults = {"rows": 100, "max_shard_bytes": 12_000}
    return synthsets.build(CORPUS, configs, out=out, **defaults | keywords)


def build_othello(out, format, **keywords):
    """Build 30 test games of the `iago` config, which has all three formats."""
    defaults = {"splits": "test", "rows": 30, "max_shard_bytes": 2500, "zarr_boards": "int8"}
    return synthsets.build("metaothello", "iago", out=out, format=format, **defaults | keywords)


def load_built(out, format="parquet", config=CONFIG):
    if format == "parquet":
        return datasets.load_dataset(str(out), config)
    return datasets.load_from_disk(out / config)


def shard_times(out):
    """Return the modification time of each shard, by its name."""
    files = snapshot(out)
    return {name: files[name] for name in files if name.endswith((".parquet", ".arrow"))}


def wait_for_shards(out, process, count=5):
    while len(list(out.glob("*/*.parquet"))) < count:
        assert process.poll() is None
        time.sleep(0.01)


def assert_long_build_is_complete(out):
    assert synthsets.verify(out).problems == []
    result = synthsets.verify(out, CORPUS, CONFIG)
    assert result.findings == ["train: 1,000,000 valid rows; they equal ours"]


def edit_manifest(out, edit):
    """Call `edit` with the manifest's JSON and its first part, and save the result."""
    manifest = json.loads((out / "synthsets.json").read_text())
    edit(manifest, next(iter(manifest["parts"].values())))
    (out / "synthsets.json").write_text(json.dumps(manifest))


def only_problem(out):
    """Return the problem that `verify` finds, and fail unless there is exactly one."""
    (problem,) = synthsets.verify(out).problems
    return problem
