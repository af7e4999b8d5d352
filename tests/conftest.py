"""The settings of the whole test run: a temporary cache, and skips where there is no network."""

import gc
import importlib.util
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

# These are set before `datasets` is imported. pytest's workers and subprocesses inherit them.
IS_MAIN_PROCESS = "PYTEST_XDIST_WORKER" not in os.environ
if IS_MAIN_PROCESS:
    os.environ["HF_DATASETS_CACHE"] = tempfile.mkdtemp(prefix="synthsets-tests-")
os.environ |= {
    "MPLBACKEND": "Agg",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",  # pytest's workers already fill the cores
}
# With PyTorch and Numba loaded, each full collection walks millions of objects, so make them rare.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@cache
def network_skip_reason():
    """Return why the tests that need the Hub cannot run, or None if they can."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from tiny_models import TOKENIZER

    try:
        get_hf_file_metadata(hf_hub_url(TOKENIZER, "tokenizer_config.json"), timeout=20)
    except Exception as error:  # its type depends on the release of `huggingface_hub`
        return f"needs a tokenizer from the Hub, which cannot be reached ({type(error).__name__})"
    return None


@pytest.fixture
def harness_without_its_own_tasks(tmp_path_factory, monkeypatch):
    """Give subprocesses a copy of lm-eval without its 14,000 task files, which are slow to read."""
    spec = importlib.util.find_spec("lm_eval")
    if spec is None:
        pytest.skip("needs the lm-eval extra")
    installed = Path(spec.origin).parent
    tasks = installed / "tasks"
    task_folders = [path.name for path in tasks.glob("[!_]*") if path.is_dir()]

    def names_to_ignore(folder, names):
        return task_folders if Path(folder) == tasks else []

    copy = tmp_path_factory.mktemp("harness")
    shutil.copytree(installed, copy / "lm_eval", ignore=names_to_ignore)
    monkeypatch.setenv("PYTHONPATH", str(copy), prepend=os.pathsep)


def pytest_runtest_setup(item):
    if not item.get_closest_marker("network"):
        return
    reason = network_skip_reason()
    if reason and os.environ.get("CI"):
        pytest.fail(reason)
    if reason:
        pytest.skip(reason)


def pytest_unconfigure():
    if IS_MAIN_PROCESS:
        shutil.rmtree(os.environ["HF_DATASETS_CACHE"])
