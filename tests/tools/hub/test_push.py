"""Pushes Parquet to the stand-in Hub, and loads it back."""

import fnmatch
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pushing import (
    CONFIG,
    CORPUS,
    DEFAULT_CONFIG,
    THEIR_TABLE,
    card_yaml,
    expected_digests,
    load_everything,
    parquet_bytes,
    parquet_names,
    push,
    their_card,
    write_files,
)
from stand_in_hub import READ_TOKEN, REPO_ID, WRITE_TOKEN, intercept_nothing
from support import ROOT, run, snapshot

import synthsets

pytestmark = [pytest.mark.slow, pytest.mark.floors]
SCRIPT = [sys.executable, ROOT / CORPUS / "push_zoology_multihop_dataset.py", "--repo-id", REPO_ID]


@pytest.mark.parametrize(
    ("corpus", "config", "split"),
    [
        ("metaothello", "iago-boards", "test"),
        ("cogito_probe_arith", "strict-seq1024-fixed", "test"),
        ("extremal", "gemma4_ssset_rules", "validation"),
    ],
)
def test_other_corpora_load_back(hub, corpus, config, split):
    push(hub, config, "--rows", 6, "--split", split, "--private", corpus=corpus)
    assert load_everything(hub) == expected_digests(config, 6, [split], corpus)
    assert hub.private
    shard = pq.ParquetFile(pa.BufferReader(hub.files[parquet_names(hub.files)[0]]))
    assert shard.metadata.row_group(0).column(0).has_offset_index


def count_listed_rows(files):
    """Count the rows that the card lists for the first split of `CONFIG`."""
    configs = card_yaml(files)["configs"]
    assert configs  # with no config, a reader would load every file
    rows = 0
    for config in configs:
        if config["config_name"] == CONFIG:
            for name in fnmatch.filter(files, config["data_files"][0]["path"]):
                rows += pq.read_metadata(pa.BufferReader(files[name])).num_rows
    return rows


def test_many_shards_take_several_commits_and_no_reader_sees_half_a_split(hub):
    def push_rows(count, *flags, size="1B", status=0):
        """Return the number of rows that a reader would get after each commit."""
        hub.history.clear()
        arguments = [CONFIG, "--split", "test", "--rows", count, "--max-shard-size", size]
        push(hub, *arguments, *flags, status=status)
        return [count_listed_rows(files) for files in hub.history]

    def fail_second_commit(method, path):
        return 400 if "/commit/" in path and len(hub.history) == 1 else None

    hub.intercept = fail_second_commit
    assert push_rows(110, status=1) == [0]
    with pytest.raises(FileNotFoundError, match="run-the-push-again"):
        hub.call("load")

    hub.intercept = intercept_nothing
    assert push_rows(110) == [0, 110]
    assert len(hub.uploads) == 110
    assert card_yaml(hub.files)["configs"][0]["config_name"] == CONFIG
    # The card and the manifest are found even though they are not on the listing's first page.
    assert push_rows(110) == []
    assert push_rows(60, "--overwrite") == [110, 60, 60, 60]
    assert len(parquet_names(hub.files)) == 60

    # Repair a lost shard by pushing the same rows in shards of another size.
    del hub.files[parquet_names(hub.files)[7]]
    assert push_rows(60, "--out", hub.env["HF_HOME"] + "/kept", size="1MB") == [0, 60]
    assert len(parquet_names(hub.files)) == 1
    assert "unlisted" not in json.loads(hub.files["synthsets.json"])
    assert load_everything(hub) == expected_digests(CONFIG, 60, ["test"])


def test_published_paths_get_copies_unless_someone_elses_file_is_there(hub, tmp_path):
    rules_config = "gemma4_ssset_rules"
    their_path = "gemma4_ssset/rules/val.parquet"
    shard_pattern_by_copy = {
        "salem_spencer.parquet": "salem_spencer/train-*",
        "gemma4_ssset/rules/train.parquet": f"{rules_config}/train-*",
    }

    def push_both_configs(*flags):
        push(hub, "salem_spencer", rules_config, "--set", "max_n=12", *flags, corpus="extremal")

    hub.files = {
        their_path: parquet_bytes(THEIR_TABLE),
        "rows.parquet": parquet_bytes(THEIR_TABLE),
        "README.md": their_card({"config_name": "theirs", "data_files": "rows.parquet"}),
    }
    for rows in (9, 5):
        push_both_configs("--rows", rows, "--overwrite")
        for copy, pattern in shard_pattern_by_copy.items():
            (shard,) = fnmatch.filter(hub.files, pattern)
            assert hub.files[copy] == hub.files[shard]
    assert hub.files[their_path] == parquet_bytes(THEIR_TABLE)
    assert len(load_everything(hub)) == 4
    assert synthsets.verify(write_files(hub.files, tmp_path / "download")).problems == []

    # A split of several shards cannot be copied to one file, so the stale copies are deleted.
    push_both_configs("--rows", 6, "--overwrite", "--max-shard-size", "1B")
    assert not shard_pattern_by_copy.keys() & hub.files.keys()


def test_a_folder_is_pushed_as_its_corpus_and_is_left_alone(hub, tmp_path):
    folder = write_files({"README.md": (ROOT / CORPUS / "README.md").read_bytes()}, tmp_path / "my")
    push(hub, CONFIG, "--rows", 8, corpus=str(folder))
    assert load_everything(hub) == expected_digests(CONFIG, 8)
    assert [path.name for path in folder.iterdir()] == ["README.md"]
    assert "--overwrite" in push(hub, CONFIG, "--rows", 9, corpus=str(folder), status=2)


def test_datasets_can_add_a_split_and_we_can_push_after_it(hub):
    push(hub, CONFIG, "--rows", 8, "--split", "test")
    hub.call("add_split", CONFIG, "extra")
    push(hub, CONFIG, "--rows", 6, "--split", "train")
    assert load_everything(hub) == {
        **expected_digests(CONFIG, 8, ["test"]),
        **expected_digests(CONFIG, 6, ["train"]),
        f"{CONFIG}/extra": expected_digests(CONFIG, 3, ["test"])[f"{CONFIG}/test"],
    }
    (info,) = card_yaml(hub.files)["dataset_info"]
    counts = {split["name"]: split["num_examples"] for split in info["splits"]}
    assert counts == {"train": 6, "test": 8, "extra": 3}
    assert info["download_size"] == sum(len(hub.files[name]) for name in parquet_names(hub.files))

    hub.call("add_split", CONFIG, "train")  # replaces our split with their rows
    assert "did not write" in push(hub, CONFIG, "--rows", 6, "--split", "train", status=2)


def test_pushing_again_adds_the_counts_that_an_earlier_release_left_out(hub):
    folder = ROOT / "tests" / "reference" / "built_v1"
    hub.files = {name: (folder / name).read_bytes() for name in snapshot(folder)}
    for _ in range(2):
        push(hub, CONFIG, "--rows", 5, "--split", "test")
    assert len(hub.history) == 1
    assert hub.uploads == []
    assert card_yaml(hub.files)["dataset_info"][0]["splits"][0]["num_examples"] == 5


def test_a_branch_is_created_and_main_is_left_alone(hub):
    hub.files = {"README.md": b"Mine."}
    for split in ("test", "train"):
        url = hub.call("push", CORPUS, CONFIG, splits=split, rows=5, revision="trial-2")
    assert url == f"{hub.url}/datasets/{REPO_ID}/tree/trial-2"
    assert hub.files == {"README.md": b"Mine."}
    expected = expected_digests(CONFIG, 5, ["train", "test"])
    assert load_everything(hub, revision="trial-2") == expected


def test_no_local_path_is_uploaded(hub, tmp_path):
    witnesses = tmp_path / "witnesses.parquet"
    pq.write_table(synthsets.generate("extremal", None, "train", range(12), max_n=12), witnesses)

    def push_config(config):
        options = {"max_n": 12, "rows": 3, "witnesses": witnesses}
        hub.call("push", "extremal", config, splits="train", **options)
        assert str(tmp_path).encode() not in hub.files["synthsets.json"]
        return json.loads(hub.files["synthsets.json"])

    manifest = push_config("gemma4_ssset_roots")
    # Record a path, as release 0.1.0 did, to a file that has since been deleted.
    manifest["parts"]["gemma4_ssset_roots/train"]["options"]["witnesses"] = f"{tmp_path}/gone"
    hub.files["synthsets.json"] = json.dumps(manifest).encode()
    assert len(push_config("salem_spencer")["parts"]) == 2
    witnesses.unlink()
    assert synthsets.verify(write_files(hub.files, tmp_path / "download")).problems == []


def test_refusals_come_before_any_work(hub, tmp_path):
    assert "64 bytes" in push(hub, "--max-shard-size", "64B", status=2)
    assert not hub.exists
    hub.token = READ_TOKEN
    for exists in (False, True):
        hub.exists = exists
        assert "your token may not write to someone/corpus" in push(hub, status=2)
    hub.token = WRITE_TOKEN
    assert "exists and is public" in push(hub, "--private", status=2)
    hub.token = ""
    assert "not logged in" in push(hub, status=2)
    assert not (tmp_path / "cache").exists()


def test_the_zoology_script_pushes_and_rebuilds_the_card(hub, tmp_path):
    flags = ["--n-values", 8, "--h-values", 2, "--cache-dir", tmp_path / "staging"]
    flags += ["--train-size", 7, "--validation-size", 7, "--test-size", 7]
    run(*SCRIPT, "--push", *flags, "--output-dir", tmp_path / "out", env=hub.env)
    assert snapshot(tmp_path / "staging") == {}
    assert not (tmp_path / "out").exists()

    del hub.files["README.md"]
    # These are named as `push_to_hub` names them. The training split lacks its second shard.
    shard = parquet_bytes(synthsets.generate(CORPUS, DEFAULT_CONFIG, "test", range(7)))
    hub.files[f"{DEFAULT_CONFIG}/test-00000-of-00001.parquet"] = shard
    hub.files[f"{DEFAULT_CONFIG}/train-00000-of-00002.parquet"] = shard
    run(*SCRIPT, "--sync-hub-metadata", env=hub.env)
    expected = expected_digests(CONFIG, 7) | expected_digests(DEFAULT_CONFIG, 7, ["test"])
    assert load_everything(hub) == expected
    assert "which synthsets did not write" in push(hub, DEFAULT_CONFIG, "--rows", 7, status=2)


def test_an_edited_generator_needs_overwrite_and_then_replaces_the_rows(hub):
    arguments = ("call_with_edited_generator", "push", CORPUS, CONFIG)
    hub.call(*arguments, splits="test", rows=6)
    edited_files = parquet_names(hub.files)
    assert "the generator" in push(hub, CONFIG, "--split", "test", "--rows", 6, status=2)
    push(hub, CONFIG, "--split", "test", "--rows", 6, "--overwrite")
    assert set(edited_files).isdisjoint(hub.files)
    assert load_everything(hub) == expected_digests(CONFIG, 6, ["test"], CORPUS)
