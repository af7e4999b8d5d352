import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray
from filelock import FileLock
from support import COMMAND, ROOT, cli, python, rows_of, run, snapshot

import synthsets
from synthsets.zoology_multihop import ZoologyMultihop

CORPUS, CONFIG = "zoology_multihop", "N8-H2-V4096"
LONG_BUILD = ["build", CORPUS, CONFIG, "--split", "train", "--max-shard-size", "3MB"]
every_table_format = pytest.mark.parametrize("format", ["parquet", "arrow"])


def build(out, configs=CONFIG, **keywords):
    return synthsets.build(
        CORPUS, configs, out=out, **{"rows": 100, "max_shard_bytes": 12_000} | keywords
    )


def load(out, format="parquet", config=CONFIG):
    return (
        datasets.load_dataset(str(out), config)
        if format == "parquet"
        else datasets.load_from_disk(out / config)
    )


def shards(out):
    return {name: at for name, at in snapshot(out).items() if name.endswith((".parquet", ".arrow"))}


def wait_for_shards(out, process, count=5):
    while len(list(out.glob("*/*.parquet"))) < count:
        assert process.poll() is None
        time.sleep(0.01)


def assert_whole_train_split(out):
    assert synthsets.verify(out).problems == []
    report = synthsets.verify(out, CORPUS, CONFIG)
    assert report.findings == ["train: 1,000,000 valid rows; they equal ours"]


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


@every_table_format
def test_rebuilding_one_split_leaves_the_others(format, tmp_path):
    build(tmp_path, [CONFIG, "N4-H1-V99"], format=format)
    before, old = snapshot(tmp_path), rows_of(load(tmp_path, format)["test"])
    with pytest.raises(ValueError, match=r"holds N8-H2-V4096 test made with .*'seed': 44"):
        build(tmp_path, splits="test", format=format, seed=1)
    assert snapshot(tmp_path) == before

    build(tmp_path, splits="test", format=format, seed=1, rows=40, overwrite=True)
    loaded = load(tmp_path, format)
    assert loaded.num_rows == {"train": 100, "validation": 100, "test": 40}
    assert (
        rows_of(loaded["test"])
        == synthsets.generate(CORPUS, CONFIG, "test", range(40), seed=1).to_pylist()
        != old[:40]
    )
    assert load(tmp_path, format, "N4-H1-V99")["test"].num_rows == 100
    kept = {name: at for name, at in shards(tmp_path).items() if before.get(name) == at}
    assert (len(kept), len(shards(tmp_path))) == (3 * 2 + 2 * 3, 3 * 2 + 2 * 3 + 2)
    assert synthsets.verify(tmp_path).ok


def test_the_manifest_records_what_was_built(tmp_path):
    build(tmp_path, splits=["test"], seed={"test": 9})
    manifest = json.loads((tmp_path / "synthsets.json").read_text())
    assert (manifest["corpus"], manifest["data_version"]) == (CORPUS, 1)
    part = manifest["parts"][f"{CONFIG}/test"]
    assert (part["options"], part["complete"]) == ({"rows": 100, "seed": 9}, True)
    assert [shard["rows"] for shard in part["shards"]] == [34, 34, 32]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([CORPUS, "--max-shard-size", "64B"], "a shard size of 64 bytes would cut"),
        (["extremal", "gemma4_ssset_repairs", "--set", "max_n=5"], "would have 0 rows"),
    ],
)
def test_a_senseless_plan_is_refused_before_the_folder_is_made(arguments, message, tmp_path):
    result = cli("build", *arguments, "--out", tmp_path / "out")
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_threads_number_the_cores_that_the_job_may_use(tmp_path, monkeypatch):
    counts, start = [], ThreadPoolExecutor.__init__
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {4, 5, 9}, raising=False)
    monkeypatch.setattr(
        ThreadPoolExecutor, "__init__", lambda pool, count: counts.append(count) or start(pool, 1)
    )
    build(tmp_path, splits="test")
    assert (synthsets.verify(tmp_path).ok, counts) == (True, [3, 3])


def test_the_migration_pages_stores_build_beside_the_papers_files(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "migrating.md").read_text(encoding="utf-8")
    commands = [line.split() for line in re.findall(r"`synthsets (build metaothello .*?)`", page)]
    assert len(commands) >= 2
    monkeypatch.chdir(tmp_path)
    for words in commands:
        out = tmp_path / words[words.index("--out") + 1]
        (out / "ckpts").mkdir(parents=True, exist_ok=True)
        for name in ("train_config.json", "README.md", "ckpts/epoch_1.ckpt"):
            (out / name).write_text("theirs")
        before = snapshot(out)
        for flags in ([], ["--seed", 1, "--overwrite"]):
            assert cli(*words, "--rows", 7, *flags).exit_code == 0
        assert before.items() < snapshot(out).items()
        assert synthsets.verify(out).ok

        store = min(out.glob("*_7.zarr"))
        shutil.copytree(store, out / store.name.replace("_7", "_8"), dirs_exist_ok=True)
        assert "is in the way" in cli(*words, "--rows", 8, "--overwrite").stderr


def test_what_is_not_ours_is_never_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(ValueError, match=r"holds 'README\.md', which synthsets did not write"):
        build(tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]

    out = tmp_path / "out"
    build(out, splits="test", format="arrow")
    for split in ("test", "train"):
        (out / CONFIG / split).mkdir(exist_ok=True)
        (out / CONFIG / split / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="in the way"):
        build(out, splits="train", format="arrow", overwrite=True)
    with pytest.raises(
        ValueError, match="holds zoology_multihop v1 as arrow, not zoology_multihop v1 as parquet"
    ):
        build(out, overwrite=True)
    build(out, splits="test", format="arrow", seed=1, overwrite=True)
    assert [path.read_text() for path in out.rglob("notes.txt")] == ["mine"] * 2


def test_a_manifest_cannot_point_outside_its_folder(tmp_path):
    build(tmp_path, splits="test")
    manifest = tmp_path / "synthsets.json"
    manifest.write_text(manifest.read_text().replace(f'"{CONFIG}/test-', '"../test-'))
    with pytest.raises(OSError, match="outside its folder"):
        build(tmp_path, splits="test", seed=1, overwrite=True)


def test_a_second_build_is_turned_away(tmp_path):
    build(tmp_path, splits="test")
    with FileLock(tmp_path / ".synthsets" / "lock"):
        result = cli("build", CORPUS, CONFIG, "--out", tmp_path, "--split", "train", "--rows", 9)
    assert (result.exit_code, "another build is writing" in result.stderr) == (1, True)
    assert synthsets.verify(tmp_path).findings == [f"{CONFIG}/test: 100 rows, intact and valid"]


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_build_resumes_without_redoing_shards(stop, tmp_path):
    process = subprocess.Popen(
        [*COMMAND, *LONG_BUILD, "--out", tmp_path],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for_shards(tmp_path, process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    finished, checked = shards(tmp_path), cli("verify", tmp_path)
    assert (checked.exit_code, "00117-of-00118.parquet is missing" in checked.stderr) == (1, True)

    assert (
        f"{118 - len(finished)} of 118 shards written" in cli(*LONG_BUILD, "--out", tmp_path).stdout
    )
    assert finished.items() < shards(tmp_path).items()
    assert_whole_train_split(tmp_path)


@pytest.mark.slow
def test_a_build_resumes_after_the_disk_refuses_a_write(tmp_path):
    arguments = [
        "build",
        CORPUS,
        CONFIG,
        "N128-H8-V4096",
        "--rows",
        "1000",
        "--workers",
        "1",
        "--out",
        tmp_path,
    ]
    build(tmp_path.with_name("warm"))  # so that the limit does not hit the compile cache
    failed = subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)),
    )
    assert (failed.returncode, "File too large" in failed.stderr, "Traceback" in failed.stderr) == (
        1,
        True,
        False,
    )
    finished = shards(tmp_path)
    assert len(finished) == 3
    assert cli(*arguments).exit_code == 0
    assert finished.items() < shards(tmp_path).items()
    assert synthsets.verify(tmp_path).ok


def test_rows_are_validated_as_they_are_written(tmp_path, monkeypatch):
    make_columns = ZoologyMultihop.make_columns

    def faulty(self, split, indices):
        return make_columns(self, split, indices) | {
            "sample_id": np.where(indices == 50, -1, indices)
        }

    monkeypatch.setattr(ZoologyMultihop, "make_columns", faulty)
    with pytest.raises(synthsets.InvalidRow, match="row 50: sample_id"):
        build(tmp_path, splits="test")
    assert not list(tmp_path.glob("*/*-00001-of-*"))


@pytest.mark.parametrize("damage", ["flip", "delete"])
@pytest.mark.parametrize(
    ("format", "pattern"),
    [
        ("parquet", "*/*.parquet"),
        ("arrow", "*/*/*.arrow"),
        ("arrow", "*/*/state.json"),
        ("zarr", "*/seqs/0.0"),
    ],
)
def test_verify_names_a_damaged_file_and_build_repairs_it(format, pattern, damage, tmp_path):
    arguments = [
        "build",
        "metaothello",
        "--split",
        "test",
        "--rows",
        300,
        "--format",
        format,
        "--out",
        tmp_path,
    ]
    cli(*arguments)
    (path,) = tmp_path.glob(pattern)
    content = path.read_bytes()
    path.unlink() if damage == "delete" else path.write_bytes(content[:99] + b"?" + content[100:])
    result = cli("verify", tmp_path)
    assert (result.exit_code, str(path.relative_to(tmp_path)) in result.stderr) == (1, True)
    cli(*arguments)
    assert (path.read_bytes(), cli("verify", tmp_path).exit_code) == (content, 0)


@pytest.mark.parametrize(
    ("boards", "count"), [("float64", 17_000), ("int8", 300), ("none", 40_000)]
)
def test_built_stores_equal_virtual_ones(boards, count, tmp_path):
    options = {"zarr_boards": boards}
    (built,) = synthsets.build(
        "metaothello",
        "delflank",
        out=tmp_path,
        splits="val",
        format="zarr",
        rows=count,
        max_shard_bytes=1,
        **options,
    )
    assert built.location == f"val_delflank_{count if count < 1000 else f'{count // 1000}k'}.zarr"
    stored = xarray.open_zarr(tmp_path / built.location, chunks=None, consolidated=True)
    virtual = xarray.open_zarr(
        f"synthsets://metaothello/{built.location}",
        chunks=None,
        storage_options={"options": options},
    )
    picks = {"game": [0, 256, count - 1]}
    assert (stored.dtypes, stored.sizes) == (virtual.dtypes, virtual.sizes)
    assert stored.isel(picks).equals(virtual.isel(picks))
    assert synthsets.verify(tmp_path).ok


def test_what_users_append_to_a_store_survives_later_builds(tmp_path):
    def build_store(**keywords):
        synthsets.build(
            "metaothello", out=tmp_path, splits="test", format="zarr", rows=9, **keywords
        )
        return xarray.open_zarr(tmp_path / "test_classic_9.zarr", chunks=None)

    build_store()
    appended = xarray.Dataset({"activations": ("game", np.ones(9))}, attrs={"layer": 3})
    appended.to_zarr(tmp_path / "test_classic_9.zarr", mode="a")
    assert synthsets.verify(tmp_path).ok
    assert set(build_store()) == {"activations", "seqs", "board_state"}
    store = build_store(zarr_boards="none", overwrite=True)
    assert (set(store), store.attrs) == ({"activations", "seqs"}, {"layer": 3})


def test_data_made_elsewhere_is_validated_and_compared(tmp_path):
    def verify(path, *flags):
        result = cli("verify", path, "--corpus", CORPUS, "--config", CONFIG, *flags)
        return result.exit_code, result.stdout + result.stderr

    theirs = synthsets.load(CORPUS, CONFIG, rows=50)
    theirs.save_to_disk(tmp_path / "arrow")
    assert verify(tmp_path / "arrow")[1].count("50 valid rows; they equal the first of our") == 3
    assert (
        "they differ from ours in context_input_ids" in verify(tmp_path / "arrow", "--seed", 1)[1]
    )

    download = tmp_path / "download" / CONFIG
    download.mkdir(parents=True)
    rows = rows_of(theirs["test"])
    rows[30]["targets"][0] += 1
    for number in range(2):
        part = datasets.Dataset.from_list(rows[25 * number :][:25])  # all int64
        pq.write_table(part.data.table, download / f"test-0000{number}-of-00002.parquet")
    status, said = verify(download.parent)
    assert (status, "test-00001-of-00002.parquet: row 30: a target must be" in said) == (1, True)
    rows[27]["targets"] = None
    pq.write_table(pa.Table.from_pylist(rows[25:]), download / "test-00001-of-00002.parquet")
    assert "row 27: targets must hold no nulls" in verify(download.parent)[1]
    (download / "test-00000-of-00002.parquet").rename(tmp_path / "rows.parquet")
    assert (
        "test: 25 valid rows; they equal ours"
        in verify(tmp_path / "rows.parquet", "--split", "test", "--rows", 25)[1]
    )
    (tmp_path / "rows.parquet").write_text("version https://git-lfs.github.com/spec/v1")
    assert verify(tmp_path / "rows.parquet")[0] == 1


def test_a_store_made_elsewhere_is_validated_and_compared(tmp_path):
    def verify(store, name):
        store.drop_encoding().to_zarr(tmp_path / name / "train_iago_1M.zarr", zarr_format=2)
        return synthsets.verify(tmp_path / name, "metaothello", "iago")

    ours = xarray.open_zarr("synthsets://metaothello/train_iago_40.zarr", chunks=None).load()
    assert verify(ours, "same").equals_ours
    other = verify(ours.isel(game=slice(1, None)), "shifted")
    assert (other.ok, other.equals_ours) == (True, False)
    ours.board_state[7, 3, 0, 0] = 1
    assert "row 7: slot 3" in verify(ours, "wrong").problems[0]
    assert "row 0: board_state must hold" in verify(ours.where(ours != 0), "nans").problems[0]


@pytest.mark.slow
def test_a_cluster_finishes_though_a_worker_is_killed(tmp_path):
    def dask(*arguments):
        return subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "dask",
                *map(str, arguments),
                "--no-dashboard",
                "--host",
                "127.0.0.1",
                "--scheduler-file",
                tmp_path / "scheduler.json",
            ],
            cwd=tmp_path,
        )

    from distributed import Client

    out, processes = (
        tmp_path / "out",
        [dask("scheduler", "--port", 0, "--dashboard-address", "127.0.0.1:0")],
    )
    try:
        processes += [dask("worker", "--no-nanny", "--nthreads", 1) for _ in range(2)]
        with Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        building = subprocess.Popen(
            [*COMMAND, *LONG_BUILD, "--out", "out", "--scheduler", address], cwd=tmp_path
        )
        processes.append(building)
        wait_for_shards(out, building, 10)
        processes[1].kill()
        assert len(shards(out)) < 118
        assert building.wait(120) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert_whole_train_split(out)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda patch: patch.setattr(ZoologyMultihop, "data_version", 2),
            "has zoology_multihop v2, not v1",
        ),
        (
            lambda patch: patch.setattr(ZoologyMultihop, "identity", lambda *_: {}),
            "would make other rows for N8-H2-V4096/test",
        ),
    ],
)
def test_a_build_waits_for_a_worker_and_checks_the_one_that_comes(
    change, message, tmp_path, monkeypatch, capsys
):
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        ThreadPoolExecutor(1) as thread,
        LocalCluster(n_workers=0, processes=False, **loopback) as cluster,
    ):
        building = thread.submit(
            build, tmp_path, splits="test", scheduler=cluster.scheduler_address
        )
        said, deadline = "", time.monotonic() + 120
        while "Waiting for a worker" not in said or not cluster.scheduler.tasks:
            assert not building.done() and time.monotonic() < deadline
            said += capsys.readouterr().err
            time.sleep(0.01)
        change(monkeypatch)  # the plan is made, so only the worker sees this
        cluster.scale(1)
        with pytest.raises(OSError, match=message):
            building.result(120)
    assert not shards(tmp_path)


@pytest.mark.slow
def test_the_pipeline_script_runs_locally(tmp_path):
    script = [
        sys.executable,
        ROOT / CORPUS / "push_zoology_multihop_dataset.py",
        "--n-values",
        8,
        16,
        "--h-values",
        2,
    ]
    said = run(*script, "--dry-run", "--max-decoded-items", 3, cwd=tmp_path).stdout
    assert (said.count("Preflight of"), "… and 13 more" in said, list(tmp_path.iterdir())) == (
        2,
        True,
        [],
    )

    script += [
        "--output-dir",
        tmp_path,
        "--train-size",
        30,
        "--validation-size",
        0,
        "--test-size",
        9,
    ]
    run(*script)
    assert "overwrite" in run(*script, "--test-seed", 5, status=2).stderr
    run(*script, "--local-only", "--test-seed", 5, "--overwrite-local")
    loaded = load(tmp_path, "arrow", "N16-H2-V4096")
    assert loaded.num_rows == {"train": 30, "test": 9}
    assert (
        rows_of(loaded["test"])
        == synthsets.generate(CORPUS, "N16-H2-V4096", "test", range(9), seed=5).to_pylist()
    )
    assert "need --repo-id" in run(*script, "--push", status=2).stderr
