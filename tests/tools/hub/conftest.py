"""The real `huggingface_hub` client, in a process that can reach only a stand-in on loopback."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import hub_client
import pytest
from stand_in_hub import WRITE_TOKEN, enter, serving


@pytest.fixture(scope="session")
def connected(tmp_path_factory):
    """The stand-in, and one process for all the tests to push and load in."""
    with (
        serving(tmp_path_factory.mktemp("hub")) as server,
        ProcessPoolExecutor(1, get_context("spawn"), enter, [server.env]) as process,
    ):
        yield server, process


@pytest.fixture
def hub(connected, tmp_path):
    server, process = connected
    server.reset()
    server.token = WRITE_TOKEN

    def call(name, /, *arguments, **keywords):
        cache = tmp_path / ("loaded" if name.startswith(("load", "add")) else "cache")
        job = process.submit(hub_client.call, name, cache, server.token, *arguments, **keywords)
        return job.result(300)

    server.call = call
    return server
