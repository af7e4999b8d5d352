import gc
import importlib.util
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

# Set before `datasets` is imported, and inherited by pytest's workers and by subprocesses.
OWNS_CACHE = "PYTEST_XDIST_WORKER" not in os.environ
if OWNS_CACHE:
    os.environ["HF_DATASETS_CACHE"] = tempfile.mkdtemp(prefix="synthsets-tests-")
os.environ |= {
    "MPLBACKEND": "Agg",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",  # pytest's workers already fill the cores
}
# With PyTorch and Numba loaded, each full collection walks millions of objects.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@cache
def why_the_hub_is_out_of_reach():
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from tiny_models import TOKENIZER

    try:
        get_hf_file_metadata(hf_hub_url(TOKENIZER, "tokenizer_config.json"), timeout=20)
    except Exception as error:  # its releases use different HTTP clients
        return f"needs a tokenizer from the Hub, which cannot be reached ({type(error).__name__})"
    return None


@pytest.fixture
def harness_without_its_own_tasks(tmp_path_factory, monkeypatch):
    """For subprocesses: the command `lm_eval` otherwise first reads 14,000 files of tasks."""
    if not (spec := importlib.util.find_spec("lm_eval")):
        pytest.skip("needs the lm-eval extra")
    installed, folder = Path(spec.origin).parent, tmp_path_factory.mktemp("harness")
    tasks = installed / "tasks"
    own = [path.name for path in tasks.glob("[!_]*") if path.is_dir()]
    shutil.copytree(installed, folder / "lm_eval", ignore=lambda at, _: own * (Path(at) == tasks))
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


def pytest_runtest_setup(item):
    if item.get_closest_marker("network") and (reason := why_the_hub_is_out_of_reach()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def pytest_unconfigure():
    if OWNS_CACHE:
        shutil.rmtree(os.environ["HF_DATASETS_CACHE"])
