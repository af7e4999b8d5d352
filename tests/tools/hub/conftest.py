"""Runs the real `huggingface_hub` client in its own process, against a stand-in on loopback."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import hub_client
import pytest
from stand_in_hub import WRITE_TOKEN, configure_client, serving


@pytest.fixture(scope="session")
def server_and_client(tmp_path_factory):
    """Yield the stand-in, and one client process that all the tests share."""
    with (
        serving(tmp_path_factory.mktemp("hub")) as server,
        ProcessPoolExecutor(1, get_context("spawn"), configure_client, [server.env]) as process,
    ):
        yield server, process


@pytest.fixture
def hub(server_and_client, tmp_path):
    """Return an empty stand-in. `hub.call(name, ...)` runs a function of `hub_client`."""
    server, process = server_and_client
    server.reset()
    server.token = WRITE_TOKEN

    def call(name, /, *arguments, **keywords):
        # Readers get their own cache, so that "cache" holds only the files that a push has staged.
        is_reader = name.startswith(("load", "add"))
        cache = tmp_path / ("loaded" if is_reader else "cache")
        job = process.submit(hub_client.call, name, cache, server.token, *arguments, **keywords)
        return job.result(timeout=300)

    server.call = call
    return server
