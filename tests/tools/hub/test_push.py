"""Pushing Parquet."""

import json
import re
import sys
from fnmatch import filter as matching
from threading import Barrier

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from pushing import CONFIG, CORPUS, OTHER, digests, downloaded, header_of, push, staged
from stand_in_hub import READ_TOKEN, REPO_ID, WRITE_TOKEN, Failure
from support import ROOT, rows_digest, run, snapshot

import synthsets

pytestmark = [pytest.mark.slow, pytest.mark.floors]
SCRIPT = [sys.executable, ROOT / CORPUS / "push_zoology_multihop_dataset.py", "--repo-id", REPO_ID]
THEIRS = pa.table({"x": [1]})


def loaded_back(hub, **keywords):
    return hub.call("load_everything", **keywords)


def card_of(*configs, **keys):
    return f"---\n{yaml.safe_dump(keys | {'configs': list(configs)})}---\nTheir words.\n".encode()


def shards_in(files):
    return sorted(name for name in files if name.endswith(".parquet"))


def parquet_bytes(table):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def test_configs_are_merged_with_those_already_there(hub):
    hub.files = {
        "README.md": card_of({"config_name": "theirs", "data_files": "theirs/*"}, license="mit"),
        "theirs/rows.parquet": parquet_bytes(THEIRS),
    }
    hub.private = True
    assert f"{hub.url}/datasets/{REPO_ID}\n" in push(hub, CONFIG, "--rows", 50, "--private")
    push(hub, OTHER, "--rows", 20, "--split", "test")
    assert "'seed': 44" in push(hub, CONFIG, "--rows", 9, "--split", "test", status=2)
    push(hub, CONFIG, "--rows", 9, "--split", "test", "--overwrite")

    assert loaded_back(hub) == {
        "theirs/train": rows_digest(THEIRS),
        **digests([CONFIG], 50) | digests([CONFIG], 9, ["test"]) | digests([OTHER], 20, ["test"]),
    }
    assert sum(name.endswith(".parquet") for name in hub.files) == 5
    # This install is editable, so nothing says which other files are the package's.
    assert matching(hub.files, "builder/*") == ["builder/builder.py"]
    assert hub.files["builder/builder.py"] == (ROOT / CORPUS / "builder.py").read_bytes()
    assert b"license: mit" in hub.files["README.md"]
    assert hub.files["README.md"].endswith(b"Their words.\n")


@pytest.mark.parametrize(
    ("corpus", "config", "splits"),
    [
        ("metaothello", "iago-boards", ["test"]),
        ("cogito_probe_arith", "strict-seq1024-fixed", ["test"]),
        ("extremal", "gemma4_ssset_rules", ["validation"]),
    ],
)
def test_every_corpus_loads_back(hub, corpus, config, splits):
    push(hub, config, "--rows", 6, "--split", *splits, "--private", corpus=corpus)
    assert loaded_back(hub) == digests([config], 6, splits, corpus)
    assert hub.private
    shard = pq.ParquetFile(pa.BufferReader(hub.files[shards_in(hub.files)[0]]))
    assert shard.metadata.row_group(0).column(0).has_offset_index


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("data/train-00000-of-00001.parquet", None),
        ("rows [1].parquet", None),
        ("theirs/rows.parquet", {"config_name": "theirs", "data_dir": "theirs"}),
    ],
)
def test_what_a_repo_loaded_by_default_it_still_loads(hub, name, config):
    hub.files = {name: parquet_bytes(THEIRS)} | ({"README.md": card_of(config)} if config else {})
    push(hub, OTHER, "--rows", 5, "--split", "train")  # our own default
    assert hub.call("load") == {"train": rows_digest(THEIRS)}
    assert list(loaded_back(hub).values()) == [
        rows_digest(THEIRS),
        *digests([OTHER], 5, ["train"]).values(),
    ]


@pytest.mark.parametrize(
    ("name", "config", "message"),
    [
        ("train.csv", None, "not Parquet"),
        ("a.csv", {"config_name": "theirs", "data_files": "a.csv"}, "not Parquet"),
        ("a/b.parquet", {"config_name": "theirs", "data_files": "*/*.parquet"}, "match our files"),
        ("a.parquet", {"config_name": "theirs"}, "match our files"),
        ("a/b.parquet", {"config_name": CONFIG, "data_dir": "a"}, "synthsets did not write"),
        ("a.parquet", {"config_name": CONFIG, "data_files": "a.parquet"}, "not with our columns"),
        ("a/b.parquet", {"config_name": CONFIG, "data_dir": "a", "data_files": "*"}, "data_dir"),
        (".gitignore", None, r"\.gitignore of someone/corpus excludes N8-H2-V4096/test-"),
        ("builder/builder.py", None, "synthsets did not write it"),
    ],
)
def test_a_push_that_would_do_harm_is_refused_before_any_work(hub, tmp_path, name, config, message):
    hub.files = {name: b"*.parquet"} | ({"README.md": card_of(config)} if config else {})
    assert re.search(message, push(hub, CONFIG, "--split", "test", "--rows", 5, status=2))
    assert (hub.history, (tmp_path / "cache").exists()) == ([], False)


def test_overwrite_lists_ours_in_place_of_a_data_dir(hub):
    config = {"config_name": CONFIG, "data_dir": "old"}
    hub.files = {"README.md": card_of(config), "old/rows.parquet": parquet_bytes(THEIRS)}
    push(hub, CONFIG, "--split", "test", "--rows", 5, "--overwrite")
    assert loaded_back(hub) == digests([CONFIG], 5, ["test"])
    assert "old/rows.parquet" in hub.files


def test_a_config_named_default_does_not_displace_theirs(hub):
    config = {"config_name": "theirs", "data_files": "rows.parquet"}
    hub.files = {"README.md": card_of(config), "rows.parquet": parquet_bytes(THEIRS)}
    said = push(hub, "default", "--rows", 1, corpus="cogito_probe_arith", status=2)
    assert "has theirs as its default" in said


def rows_listed(files):
    """The rows in the files that the card names. With no config, a reader takes every file."""
    configs = header_of(files)["configs"]
    assert configs
    listings = (config["data_files"] for config in configs if config["config_name"] == CONFIG)
    names = [name for listing in listings for name in matching(files, listing[0]["path"])]
    return sum(pq.read_metadata(pa.BufferReader(files[name])).num_rows for name in names)


def test_many_shards_take_several_commits_and_no_reader_sees_half(hub):
    def push_rows(count, *flags, size="1B", status=0):
        hub.history.clear()
        arguments = [CONFIG, "--split", "test", "--rows", count, "--max-shard-size", size]
        push(hub, *arguments, *flags, status=status)
        return [rows_listed(files) for files in hub.history]

    hub.intercept = lambda _, path: 400 if "/commit/" in path and len(hub.history) == 1 else None
    assert push_rows(110, status=1) == [0]
    with pytest.raises(FileNotFoundError, match="run-the-push-again"):
        hub.call("load")
    hub.intercept = lambda method, path: None
    assert push_rows(110) == [0, 110]
    assert (len(hub.uploads), header_of(hub.files)["configs"][0]["config_name"]) == (110, CONFIG)
    assert push_rows(110) == []  # the card and the manifest lie past the listing's first page
    assert push_rows(60, "--overwrite") == [110, 60, 60, 60]
    assert len(shards_in(hub.files)) == 60

    del hub.files[shards_in(hub.files)[7]]
    assert push_rows(60, "--out", hub.env["HF_HOME"] + "/kept", size="1MB") == [0, 60]
    assert len(shards_in(hub.files)) == 1
    assert "unlisted" not in json.loads(hub.files["synthsets.json"])
    assert loaded_back(hub) == digests([CONFIG], 60, ["test"])


def test_passing_failures_are_tried_again(hub, tmp_path):
    faults = {
        "/create": [503],
        "/tree/": [502],
        "validate-yaml": [504],
        "/commit/": [429, 503, 412],
    }

    def fail(method, path):
        return next((left.pop() for key, left in faults.items() if key in path and left), None)

    hub.intercept, hub.answer_commit = fail, lambda: False
    assert "Trying the Hub again" in push(hub, CONFIG, "--rows", 5)
    assert (any(faults.values()), len(hub.history), staged(tmp_path)) == (False, 1, {})
    assert loaded_back(hub) == digests([CONFIG], 5)


@pytest.mark.parametrize(
    ("headers", "text", "wait"),
    [
        ({"RateLimit": '"api";r=0;t=217'}, "", 218),
        ({"RateLimit": '"pages";r=9;t=280, "api";r=0;t=20', "Retry-After": 5}, "", 21),
        ({"RateLimit": '"api";r=400;t=217', "Retry-After": 5}, "", 5),
        ({"RateLimit": '"api";r=0;t=9'}, "You can retry this action in about 1 hour.", 3600),
        ({}, "Too many commits (128 per hour). You can retry this action in 42 minutes.", 2520),
    ],
)
def test_a_limit_on_commits_is_waited_out(hub, headers, text, wait):
    failures = [Failure(429, {"error": text}, headers)]
    hub.intercept = lambda _, path: failures.pop() if failures and "/commit/" in path else None
    said = push(hub, CONFIG, "--rows", 5, "--split", "test")
    assert (hub.call("waits"), len(hub.history)) == ([wait], 1)
    assert (f"{wait / 60:.0f} minutes. You may stop" if wait > 120 else f"in {wait} s") in said


def test_published_paths_hold_copies_but_never_over_anothers_file(hub, tmp_path):
    def push_rules(*flags):
        push(hub, "salem_spencer", rules, "--set", "max_n=12", *flags, corpus="extremal")

    rules, theirs = "gemma4_ssset_rules", "gemma4_ssset/rules/val.parquet"
    copies = {
        "salem_spencer.parquet": "salem_spencer/train-*",
        "gemma4_ssset/rules/train.parquet": f"{rules}/train-*",
    }
    config = {"config_name": "theirs", "data_files": "rows.parquet"}
    hub.files = dict.fromkeys((theirs, "rows.parquet"), parquet_bytes(THEIRS))
    hub.files["README.md"] = card_of(config)
    for rows in (9, 5):
        push_rules("--rows", rows, "--overwrite")
        for copy, shards in copies.items():
            assert [hub.files[copy]] == [hub.files[name] for name in matching(hub.files, shards)]
    assert hub.files[theirs] == parquet_bytes(THEIRS)
    assert len(loaded_back(hub)) == 4
    assert synthsets.verify(downloaded(hub.files, tmp_path / "download")).problems == []
    # A split of several shards has no one file, and the last copy would be stale.
    push_rules("--rows", 6, "--overwrite", "--max-shard-size", "1B")
    assert not copies.keys() & hub.files.keys()


def test_files_staged_for_a_commit_that_landed_unheard_are_cleared(hub, tmp_path):
    hub.intercept = lambda method, path: 400 if hub.history else None
    push(hub, CONFIG, "--rows", 5, status=1)
    assert len(shards_in(staged(tmp_path))) == 3
    hub.intercept = lambda method, path: None
    push(hub, CONFIG, "--rows", 5)
    assert (len(hub.history), staged(tmp_path)) == (1, {})


def test_shards_that_did_not_land_are_neither_claimed_nor_cleared(hub, tmp_path):
    hub.loses = lambda name: name.startswith(f"{CONFIG}/test-")
    assert f"not its change to {CONFIG}/test-" in push(hub, CONFIG, "--rows", 5, status=1)
    assert len(shards_in(staged(tmp_path))) == 3
    hub.loses = lambda name: False
    push(hub, CONFIG, "--rows", 5)
    assert loaded_back(hub) == digests([CONFIG], 5)


def test_two_pushes_at_once_both_land(hub):
    both_ready = Barrier(2, timeout=120)

    def hold_first_commits(method, path):
        if "/commit/" in path and not hub.history:
            both_ready.wait()

    hub.intercept = hold_first_commits
    pushes = [{"configs": config, "rows": 4, "splits": "test"} for config in (CONFIG, OTHER)]
    hub.call("push_at_once", CORPUS, pushes)
    # These two would be staged in one folder.
    pushes = [{"configs": CONFIG, "rows": 4, "splits": split} for split in ("train", "validation")]
    hub.call("push_at_once", CORPUS, pushes)
    assert loaded_back(hub) == digests([CONFIG], 4) | digests([OTHER], 4, ["test"])


def test_datasets_can_add_a_split_and_we_can_push_after_it(hub):
    push(hub, CONFIG, "--rows", 8, "--split", "test")
    hub.call("add_split", CONFIG, "extra")
    push(hub, CONFIG, "--rows", 6, "--split", "train")
    extra = {f"{CONFIG}/extra": digests([CONFIG], 3, ["test"])[f"{CONFIG}/test"]}
    ours = digests([CONFIG], 8, ["test"]) | digests([CONFIG], 6, ["train"])
    assert loaded_back(hub) == ours | extra
    (info,) = header_of(hub.files)["dataset_info"]
    counts = {split["name"]: split["num_examples"] for split in info["splits"]}
    assert counts == {"train": 6, "test": 8, "extra": 3}
    assert info["download_size"] == sum(len(hub.files[name]) for name in shards_in(hub.files))

    hub.call("add_split", CONFIG, "train")  # their rows, in our split's place
    assert "did not write" in push(hub, CONFIG, "--rows", 6, "--split", "train", status=2)


def test_pushing_again_adds_the_counts_that_a_released_push_left_out(hub):
    folder = ROOT / "tests" / "reference" / "built_v1"
    hub.files = {name: (folder / name).read_bytes() for name in snapshot(folder)}
    for _ in range(2):
        push(hub, CONFIG, "--rows", 5, "--split", "test")
    assert (len(hub.history), hub.uploads) == (1, [])
    assert header_of(hub.files)["dataset_info"][0]["splits"][0]["num_examples"] == 5


def test_a_revision_is_made_and_main_is_left_alone(hub):
    hub.files = {"README.md": b"Mine."}
    for split in ("test", "train"):
        url = hub.call("push", CORPUS, CONFIG, splits=split, rows=5, revision="trial-2")
    assert (url, hub.files) == (
        f"{hub.url}/datasets/{REPO_ID}/tree/trial-2",
        {"README.md": b"Mine."},
    )
    assert loaded_back(hub, revision="trial-2") == digests([CONFIG], 5, ["train", "test"])


def test_no_local_path_is_uploaded(hub, tmp_path):
    witnesses = tmp_path / "witnesses.parquet"
    pq.write_table(synthsets.generate("extremal", None, "train", range(12), max_n=12), witnesses)

    def push_config(config):
        options = {"max_n": 12, "rows": 3, "witnesses": witnesses}
        hub.call("push", "extremal", config, splits="train", **options)
        assert str(tmp_path).encode() not in hub.files["synthsets.json"]
        return json.loads(hub.files["synthsets.json"])

    manifest = push_config("gemma4_ssset_roots")
    # As release 0.1.0 recorded it, and the file is gone.
    manifest["parts"]["gemma4_ssset_roots/train"]["options"]["witnesses"] = f"{tmp_path}/gone"
    hub.files["synthsets.json"] = json.dumps(manifest).encode()
    assert len(push_config("salem_spencer")["parts"]) == 2
    witnesses.unlink()
    assert synthsets.verify(downloaded(hub.files, tmp_path / "download")).problems == []


def test_a_failed_upload_keeps_its_files_and_resumes(hub, tmp_path):
    arguments = [CONFIG, "--rows", 200, "--max-shard-size", "20kB"]
    hub.intercept = lambda method, path: 403 if method == "PUT" and len(hub.uploads) >= 3 else None
    push(hub, *arguments, status=1)
    kept = {name: at for name, at in staged(tmp_path).items() if name.endswith(".parquet")}
    assert (len(kept), hub.files) == (12, {})
    assert 3 <= len(hub.uploads) < 12

    hub.intercept = lambda method, path: 500 if "/commit/" in path else None
    assert "the Hub failed 8 times" in push(hub, *arguments, status=1)
    assert kept.items() < staged(tmp_path).items()

    hub.intercept = lambda method, path: None
    push(hub, *arguments)
    assert (len(hub.uploads), staged(tmp_path)) == (12, {})
    assert loaded_back(hub) == digests([CONFIG], 200)


def test_a_commit_by_someone_else_is_not_lost(hub):
    hub.intercept = lambda _, path: (
        hub.files.update({"README.md": b"Theirs."}) if "/commit/" in path else None
    )
    push(hub, CONFIG, "--rows", 5)
    assert hub.files["README.md"].endswith(b"---\nTheirs.")
    assert loaded_back(hub) == digests([CONFIG], 5)


def test_refusals_come_before_any_work(hub, tmp_path):
    assert "64 bytes" in push(hub, "--max-shard-size", "64B", status=2)
    assert not hub.exists
    hub.token = READ_TOKEN
    for hub.exists in (False, True):
        assert "your token may not write to someone/corpus" in push(hub, status=2)
    hub.token = WRITE_TOKEN
    assert "exists and is public" in push(hub, "--private", status=2)
    hub.token = ""
    assert "not logged in" in push(hub, status=2)
    assert not (tmp_path / "cache").exists()


def test_the_pipeline_script_pushes_and_rebuilds_the_card(hub, tmp_path):
    sizes = [flag for split in ("train", "validation", "test") for flag in (f"--{split}-size", 7)]
    flags = ["--n-values", 8, "--h-values", 2, "--cache-dir", tmp_path / "staging", *sizes]
    run(*SCRIPT, "--push", *flags, "--output-dir", tmp_path / "out", env=hub.env)
    assert (snapshot(tmp_path / "staging"), (tmp_path / "out").exists()) == ({}, False)

    del hub.files["README.md"]
    original = parquet_bytes(synthsets.generate(CORPUS, OTHER, "test", range(7)))
    hub.files[f"{OTHER}/test-00000-of-00001.parquet"] = original
    hub.files[f"{OTHER}/train-00000-of-00002.parquet"] = original  # its sibling never arrived
    run(*SCRIPT, "--sync-hub-metadata", env=hub.env)
    assert loaded_back(hub) == digests([CONFIG], 7) | digests([OTHER], 7, ["test"])
    assert "which synthsets did not write" in push(hub, OTHER, "--rows", 7, status=2)
