import os
import shutil
import tempfile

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


def pytest_unconfigure():
    if OWNS_CACHE:
        shutil.rmtree(os.environ["HF_DATASETS_CACHE"])
