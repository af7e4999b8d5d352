"""The real `huggingface_hub` client, in processes that can reach only a stand-in on loopback."""

import json
import sys
from threading import Thread

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from stand_in_hub import REPO_ID, StandInHub
from support import COMMAND, ROOT, python, rows_digest, run, snapshot

import synthsets

CORPUS, CONFIG, OTHER = "zoology_multihop", "N8-H2-V4096", "N32-H4-V4096"
SCRIPT = [sys.executable, ROOT / CORPUS / "push_zoology_multihop_dataset.py", "--repo-id", REPO_ID]
LOAD_EVERYTHING = """
import hashlib, json, sys
sys.modules["synthsets"] = None
import datasets
datasets.config.USE_PARQUET_EXPORT = False
digests = {}
for config in datasets.get_dataset_config_names(sys.argv[1]):
    for split, rows in datasets.load_dataset(sys.argv[1], config).items():
        content = json.dumps(rows.data.table.to_pylist()).encode()
        digests[f"{config}/{split}"] = hashlib.sha256(content).hexdigest()[:16]
print(json.dumps(digests))
"""


@pytest.fixture
def hub(tmp_path):
    with StandInHub() as server:
        server.env = {
            "HF_ENDPOINT": server.url,
            "HF_HOME": tmp_path / "home",
            "HF_DATASETS_CACHE": tmp_path / "cache",
            "HF_TOKEN": "hf_stand_in",
            "HF_HUB_DISABLE_XET": 1,
        }
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def push(hub, *arguments, corpus=CORPUS, status=0):
    done = run(*COMMAND, "push", corpus, REPO_ID, *arguments, env=hub.env, status=status)
    assert "Traceback" not in done.stderr
    return done


def loaded_back(hub):
    return json.loads(python(LOAD_EVERYTHING, REPO_ID, env=hub.env))


def digests(configs, count, splits=("train", "validation", "test"), corpus=CORPUS, **options):
    return {
        f"{config}/{split}": rows_digest(
            synthsets.generate(corpus, config, split, range(count), **options)
        )
        for config in configs
        for split in splits
    }


def parquet_bytes(table):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def test_configs_are_merged_with_those_already_there(hub):
    theirs = pa.table({"x": [1]})
    card = {
        "license": "mit",
        "configs": [{"config_name": "theirs", "data_files": "theirs/*.parquet"}],
    }
    hub.files = {
        "README.md": f"---\n{yaml.safe_dump(card)}---\nTheir words.\n".encode(),
        "theirs/rows.parquet": parquet_bytes(theirs),
    }
    assert (
        push(hub, CONFIG, "--rows", 50, "--private").stdout.strip()
        == f"{hub.url}/datasets/{REPO_ID}"
    )
    push(hub, OTHER, "--rows", 20, "--split", "test")
    assert "'seed': 44" in push(hub, CONFIG, "--rows", 9, "--split", "test", status=2).stderr
    push(hub, CONFIG, "--rows", 9, "--split", "test", "--overwrite")

    assert loaded_back(hub) == {
        "theirs/train": rows_digest(theirs),
        **digests([CONFIG], 50) | digests([CONFIG], 9, ["test"]) | digests([OTHER], 20, ["test"]),
    }
    assert hub.private
    assert sum(name.endswith(".parquet") for name in hub.files) == 5
    assert hub.files["builder/generate.py"] == (ROOT / CORPUS / "generate.py").read_bytes()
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
    push(hub, config, "--rows", 6, "--split", *splits, corpus=corpus)
    assert loaded_back(hub) == digests([config], 6, splits, corpus)


def test_a_failed_upload_keeps_its_files_and_resumes(hub, tmp_path):
    arguments = [CONFIG, "--rows", 200, "--max-shard-size", "20kB"]
    hub.intercept = lambda method, path: 403 if method == "PUT" and len(hub.uploads) >= 3 else None
    push(hub, *arguments, status=1)
    staged = {
        name: at for name, at in snapshot(tmp_path / "cache").items() if name.endswith(".parquet")
    }
    assert (len(staged), hub.files) == (12, {})
    assert 3 <= len(hub.uploads) < 12

    hub.intercept = lambda method, path: 500 if "/commit/" in path else None
    push(hub, *arguments, status=1)
    assert staged.items() < snapshot(tmp_path / "cache").items()

    hub.intercept = lambda method, path: None
    push(hub, *arguments)
    assert (len(hub.uploads), snapshot(tmp_path / "cache")) == (12, {})
    assert loaded_back(hub) == digests([CONFIG], 200)


def test_a_commit_by_someone_else_is_not_lost(hub):
    hub.intercept = lambda _, path: (
        hub.files.update({"README.md": b"Theirs."}) if "/commit/" in path else None
    )
    push(hub, CONFIG, "--rows", 5, status=1)
    assert hub.files == {"README.md": b"Theirs."}


def test_refusals_come_before_any_work(hub, tmp_path):
    hub.exists = True
    assert "exists and is public" in push(hub, "--private", status=2).stderr
    hub.files = {"builder/builder.py": b"mine"}
    assert "synthsets did not write it" in push(hub, status=2).stderr
    hub.env["HF_TOKEN"] = ""
    assert "not logged in" in push(hub, status=2).stderr
    assert not (tmp_path / "cache").exists()


def test_a_recipe_uploads_no_data_and_loads_once_downloaded(hub):
    push(hub, "--recipe-only")
    assert not hub.uploads
    assert b"snapshot_download" in hub.files["README.md"]
    code = """
import sys, datasets, huggingface_hub
folder = huggingface_hub.snapshot_download(sys.argv[1], repo_type="dataset")
print(next(iter(datasets.load_dataset(folder, "N8-H2-V4096", streaming=True)["train"]))["targets"])
"""
    assert json.loads(python(code, REPO_ID, env=hub.env)) == [
        3532,
        1087,
        1129,
        116,
        1087,
        3532,
        116,
        1129,
    ]
    assert "as recipe, not" in push(hub, CONFIG, status=2).stderr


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
    assert "which synthsets did not write" in push(hub, OTHER, "--rows", 7, status=2).stderr
