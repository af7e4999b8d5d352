import os
import shutil
import tempfile
from functools import cache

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
}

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


def pytest_runtest_setup(item):
    if item.get_closest_marker("network") and (reason := why_the_hub_is_out_of_reach()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def pytest_unconfigure():
    if OWNS_CACHE:
        shutil.rmtree(os.environ["HF_DATASETS_CACHE"])
