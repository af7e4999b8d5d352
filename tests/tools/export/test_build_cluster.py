"""`build` runs on a Dask cluster, which these tests start on loopback."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from building import (
    LONG_BUILD,
    LONG_BUILD_SHARDS,
    assert_long_build_is_complete,
    build_zoology,
    shard_times,
    wait_for_shards,
)
from support import COMMAND, make_reversed_columns

from synthsets.zoology_multihop import ZoologyMultihop

TIMEOUT_SECONDS = 120


@pytest.mark.slow
def test_a_cluster_finishes_though_a_worker_is_killed(tmp_path):
    from distributed import Client

    out = tmp_path / "out"
    scheduler_file = str(tmp_path / "scheduler.json")
    processes = []

    def start(*command):
        process = subprocess.Popen(command, cwd=tmp_path)
        processes.append(process)
        return process

    def start_dask(*arguments):
        flags = ["--no-dashboard", "--host", "127.0.0.1", "--scheduler-file", scheduler_file]
        return start(sys.executable, "-P", "-m", "dask", *arguments, *flags)

    try:
        start_dask("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        workers = [start_dask("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        with Client(scheduler_file=scheduler_file, timeout=TIMEOUT_SECONDS) as client:
            client.wait_for_workers(2, timeout=TIMEOUT_SECONDS)
            address = client.scheduler.address
        build_process = start(*COMMAND, *LONG_BUILD, "--out", "out", "--scheduler", address)
        wait_for_shards(out, build_process, 10)
        workers[0].kill()
        assert len(shard_times(out)) < LONG_BUILD_SHARDS
        assert build_process.wait(TIMEOUT_SECONDS) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert_long_build_is_complete(out)


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("data_version", 2, "has zoology_multihop v2, not v1"),
        ("identity", lambda *_: {}, "would make other rows for N8-H2-V4096/test"),
        ("make_columns", make_reversed_columns, "would make other rows for N8-H2-V4096/test"),
    ],
)
def test_a_build_waits_for_a_worker_and_refuses_one_with_other_rows(
    attribute, value, message, tmp_path, monkeypatch, capsys
):
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        ThreadPoolExecutor(1) as thread,
        LocalCluster(n_workers=0, processes=False, **loopback) as cluster,
    ):
        future = thread.submit(
            build_zoology, tmp_path, splits="test", scheduler=cluster.scheduler_address
        )
        stderr = ""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while "Waiting for a worker" not in stderr or not cluster.scheduler.tasks:
            assert not future.done()
            assert time.monotonic() < deadline
            stderr += capsys.readouterr().err
            time.sleep(0.01)
        # The build is already planned, so only the worker sees this change.
        monkeypatch.setattr(ZoologyMultihop, attribute, value)
        cluster.scale(1)
        with pytest.raises(OSError, match=message):
            future.result(TIMEOUT_SECONDS)
    assert not shard_times(tmp_path)
