"""`build` writes, rebuilds and resumes splits, and never overwrites other people's files."""

import json
import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from building import (
    CONFIG,
    CORPUS,
    LONG_BUILD,
    LONG_BUILD_SHARDS,
    assert_long_build_is_complete,
    build_zoology,
    load_built,
    shard_times,
    wait_for_shards,
)
from filelock import FileLock
from support import COMMAND, ROOT, cli, python, rows_of, run, snapshot

import synthsets
from synthsets.zoology_multihop import ZoologyMultihop


@pytest.mark.slow
def test_parquet_loads_without_synthsets(tmp_path):
    synthsets.build("metaothello", "iago-boards", out=tmp_path, rows=5)
    code = """
import sys
sys.modules["synthsets"] = None
import datasets
rows = datasets.load_dataset(sys.argv[1], "iago-boards")["test"]
print(rows.with_format("numpy")[4]["board_state"].shape)
"""
    assert python(code, tmp_path).strip() == "(60, 8, 8)"


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_rebuilding_one_split_leaves_the_others(format, tmp_path):
    build_zoology(tmp_path, [CONFIG, "N4-H1-V99"], format=format)
    before = snapshot(tmp_path)
    old_rows = rows_of(load_built(tmp_path, format)["test"])
    with pytest.raises(
        ValueError, match=r"holds N8-H2-V4096 test made with .*'seed': 44.*--overwrite"
    ):
        build_zoology(tmp_path, splits="test", format=format, seed=1)
    assert snapshot(tmp_path) == before

    build_zoology(tmp_path, splits="test", format=format, seed=1, rows=40, overwrite=True)
    loaded = load_built(tmp_path, format)
    assert loaded.num_rows == {"train": 100, "validation": 100, "test": 40}
    new_rows = synthsets.generate(CORPUS, CONFIG, "test", range(40), seed=1).to_pylist()
    assert rows_of(loaded["test"]) == new_rows
    assert new_rows != old_rows[:40]
    assert load_built(tmp_path, format, "N4-H1-V99")["test"].num_rows == 100
    after = shard_times(tmp_path)
    untouched = [name for name in after if after[name] == before.get(name)]
    # These are two splits of three shards, and the other config's three splits of two shards.
    assert len(untouched) == 2 * 3 + 3 * 2
    assert len(after) == len(untouched) + 2
    assert synthsets.verify(tmp_path).ok


def test_the_manifest_records_what_was_built(tmp_path):
    build_zoology(tmp_path, splits=["test"], seed={"test": 9})
    manifest = json.loads((tmp_path / "synthsets.json").read_text())
    assert manifest["corpus"] == CORPUS
    assert manifest["data_version"] == 1
    part = manifest["parts"][f"{CONFIG}/test"]
    assert part["options"] == {"rows": 100, "seed": 9}
    assert part["complete"] is True
    assert [shard["rows"] for shard in part["shards"]] == [34, 34, 32]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([CORPUS, "--max-shard-size", "64B"], "a shard size of 64 bytes would cut"),
        (["extremal", "gemma4_ssset_repairs", "--set", "max_n=5"], "would have 0 rows"),
    ],
)
def test_tiny_shards_and_empty_splits_are_refused_before_any_work(arguments, message, tmp_path):
    result = cli("build", *arguments, "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_build_and_verify_use_one_thread_for_each_usable_core(tmp_path, monkeypatch):
    pool_sizes = []
    original_init = ThreadPoolExecutor.__init__

    def record_size(pool, size):
        pool_sizes.append(size)
        original_init(pool, 1)

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {4, 5, 9}, raising=False)
    monkeypatch.setattr(ThreadPoolExecutor, "__init__", record_size)
    build_zoology(tmp_path, splits="test")
    assert synthsets.verify(tmp_path).ok
    assert pool_sizes == [3, 3]


def test_other_peoples_files_are_never_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(ValueError, match=r"holds 'README\.md', which synthsets did not write"):
        build_zoology(tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]

    out = tmp_path / "out"
    build_zoology(out, splits="test", format="arrow")
    for split in ("test", "train"):
        (out / CONFIG / split).mkdir(exist_ok=True)
        (out / CONFIG / split / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="in the way"):
        build_zoology(out, splits="train", format="arrow", overwrite=True)
    with pytest.raises(ValueError, match=f"holds {CORPUS} v1 as arrow, not {CORPUS} v1 as parquet"):
        build_zoology(out, overwrite=True)
    build_zoology(out, splits="test", format="arrow", seed=1, overwrite=True)
    assert [path.read_text() for path in out.rglob("notes.txt")] == ["mine", "mine"]


def test_a_manifest_cannot_point_outside_its_folder(tmp_path):
    build_zoology(tmp_path, splits="test")
    manifest = tmp_path / "synthsets.json"
    manifest.write_text(manifest.read_text().replace(f'"{CONFIG}/test-', '"../test-'))
    with pytest.raises(OSError, match="outside its folder"):
        build_zoology(tmp_path, splits="test", seed=1, overwrite=True)


def test_a_build_is_refused_while_another_has_the_lock(tmp_path):
    build_zoology(tmp_path, splits="test")
    with FileLock(tmp_path / ".synthsets" / "lock"):
        result = cli("build", CORPUS, CONFIG, "--out", tmp_path, "--split", "train", "--rows", 9)
    assert result.exit_code == 1
    assert "another build is writing" in result.stderr
    assert synthsets.verify(tmp_path).findings == [f"{CONFIG}/test: 100 rows, intact and valid"]


@pytest.mark.slow
@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_build_resumes_without_redoing_shards(stop_signal, tmp_path):
    process = subprocess.Popen(
        [*COMMAND, *LONG_BUILD, "--out", tmp_path],
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background ignores SIGINT, and the build would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for_shards(tmp_path, process)
    process.send_signal(stop_signal)
    _, stderr = process.communicate()
    assert "Traceback" not in stderr
    finished = shard_times(tmp_path)
    verified = cli("verify", tmp_path)
    assert verified.exit_code == 1
    assert "00117-of-00118.parquet is missing" in verified.stderr

    resumed = cli(*LONG_BUILD, "--out", tmp_path)
    remaining = LONG_BUILD_SHARDS - len(finished)
    assert f"{remaining} of {LONG_BUILD_SHARDS} shards written" in resumed.stdout
    assert finished.items() < shard_times(tmp_path).items()
    assert_long_build_is_complete(tmp_path)


@pytest.mark.slow
def test_a_build_resumes_after_the_disk_refuses_a_write(tmp_path):
    out = tmp_path / "out"
    arguments = ["build", CORPUS, CONFIG, "N128-H8-V4096", "--out", out]
    arguments += ["--rows", "1000", "--workers", "1"]
    # Compile the kernels first, so that the limit does not hit Numba's cache.
    build_zoology(tmp_path / "warm-up")
    # Only the shards of the first config are below this size.
    max_file_bytes = 400_000
    failed = subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes,) * 2),
    )
    assert failed.returncode == 1
    assert "File too large" in failed.stderr
    assert "Traceback" not in failed.stderr
    finished = shard_times(out)
    assert len(finished) == 3
    assert cli(*arguments).exit_code == 0
    assert finished.items() < shard_times(out).items()
    assert synthsets.verify(out).ok


def test_rows_are_validated_as_they_are_written(tmp_path, monkeypatch):
    make_columns = ZoologyMultihop.make_columns

    def corrupt_row_50(self, split, indices):
        columns = make_columns(self, split, indices)
        return columns | {"sample_id": np.where(indices == 50, -1, indices)}

    monkeypatch.setattr(ZoologyMultihop, "make_columns", corrupt_row_50)
    with pytest.raises(synthsets.InvalidRow, match="row 50: sample_id"):
        build_zoology(tmp_path, splits="test")
    assert not list(tmp_path.glob("*/*-00001-of-*"))


@pytest.mark.slow
def test_the_zoology_script_builds_locally(tmp_path):
    script = [sys.executable, ROOT / CORPUS / "push_zoology_multihop_dataset.py"]
    script += ["--n-values", 8, 16, "--h-values", 2]
    output = run(*script, "--dry-run", "--max-decoded-items", 3, cwd=tmp_path).stdout
    assert output.count("Preflight of") == 2
    assert "… and 13 more" in output
    assert list(tmp_path.iterdir()) == []

    script += ["--output-dir", tmp_path]
    script += ["--train-size", 30, "--validation-size", 0, "--test-size", 9]
    run(*script)
    assert "overwrite" in run(*script, "--test-seed", 5, status=2).stderr
    run(*script, "--local-only", "--test-seed", 5, "--overwrite-local")
    loaded = load_built(tmp_path, "arrow", "N16-H2-V4096")
    assert loaded.num_rows == {"train": 30, "test": 9}
    expected = synthsets.generate(CORPUS, "N16-H2-V4096", "test", range(9), seed=5)
    assert rows_of(loaded["test"]) == expected.to_pylist()
    assert "need --repo-id" in run(*script, "--push", status=2).stderr
