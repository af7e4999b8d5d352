"""Pushes Parquet to a repo that already holds someone else's data, which must still load."""

import fnmatch
import re

import pytest
from pushing import (
    CONFIG,
    CORPUS,
    DEFAULT_CONFIG,
    THEIR_TABLE,
    expected_digests,
    load_everything,
    parquet_bytes,
    parquet_names,
    push,
    their_card,
)
from stand_in_hub import REPO_ID
from support import ROOT, rows_digest

pytestmark = [pytest.mark.slow, pytest.mark.floors]


def test_configs_are_merged_with_those_already_there(hub):
    hub.files = {
        "README.md": their_card({"config_name": "theirs", "data_files": "theirs/*"}, license="mit"),
        "theirs/rows.parquet": parquet_bytes(THEIR_TABLE),
    }
    hub.private = True
    assert f"{hub.url}/datasets/{REPO_ID}\n" in push(hub, CONFIG, "--rows", 50, "--private")
    push(hub, DEFAULT_CONFIG, "--rows", 20, "--split", "test")
    refusal = push(hub, CONFIG, "--rows", 9, "--split", "test", status=2)
    assert "made with {'rows': 50}, and you asked for {'rows': 9}" in refusal
    push(hub, CONFIG, "--rows", 9, "--split", "test", "--overwrite")

    assert load_everything(hub) == {
        "theirs/train": rows_digest(THEIR_TABLE),
        **expected_digests(CONFIG, 50, ["train", "validation"]),
        **expected_digests(CONFIG, 9, ["test"]),
        **expected_digests(DEFAULT_CONFIG, 20, ["test"]),
    }
    assert len(parquet_names(hub.files)) == 5
    # An editable install does not list its files, so only the builder's own module is pushed.
    assert fnmatch.filter(hub.files, "builder/*") == ["builder/builder.py"]
    assert hub.files["builder/builder.py"] == (ROOT / CORPUS / "builder.py").read_bytes()
    assert b"license: mit" in hub.files["README.md"]
    assert hub.files["README.md"].endswith(b"Their words.\n")


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("data/train-00000-of-00001.parquet", None),
        ("rows [1].parquet", None),
        ("theirs/rows.parquet", {"config_name": "theirs", "data_dir": "theirs"}),
    ],
)
def test_the_repos_default_data_stays_its_default(hub, name, config):
    hub.files = {name: parquet_bytes(THEIR_TABLE)}
    if config:
        hub.files["README.md"] = their_card(config)
    push(hub, DEFAULT_CONFIG, "--rows", 5, "--split", "train")
    assert hub.call("load") == {"train": rows_digest(THEIR_TABLE)}
    assert list(load_everything(hub).values()) == [
        rows_digest(THEIR_TABLE),
        *expected_digests(DEFAULT_CONFIG, 5, ["train"]).values(),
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
def test_a_conflicting_push_is_refused_before_any_work(hub, tmp_path, name, config, message):
    hub.files = {name: b"*.parquet"}  # the content matters only for .gitignore
    if config:
        hub.files["README.md"] = their_card(config)
    assert re.search(message, push(hub, CONFIG, "--split", "test", "--rows", 5, status=2))
    assert hub.history == []
    assert not (tmp_path / "cache").exists()


def test_overwrite_lists_ours_in_place_of_a_data_dir(hub):
    config = {"config_name": CONFIG, "data_dir": "old"}
    hub.files = {"README.md": their_card(config), "old/rows.parquet": parquet_bytes(THEIR_TABLE)}
    push(hub, CONFIG, "--split", "test", "--rows", 5, "--overwrite")
    assert load_everything(hub) == expected_digests(CONFIG, 5, ["test"])
    assert "old/rows.parquet" in hub.files


def test_a_config_named_default_does_not_displace_theirs(hub):
    config = {"config_name": "theirs", "data_files": "rows.parquet"}
    hub.files = {"README.md": their_card(config), "rows.parquet": parquet_bytes(THEIR_TABLE)}
    output = push(hub, "default", "--rows", 1, corpus="cogito_probe_arith", status=2)
    assert "has theirs as its default" in output
