"""Release 0.1.0 as a peer, from this clone's history."""

import io
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import in_new_process

COMMIT, NAME = "7789e74", "release 0.1.0"
CORPORA = ("zoology_multihop", "cogito_probe_arith", "extremal", "metaothello")


@contextmanager
def released() -> Iterator[dict[str, str]]:
    """The environment in which a new process imports that release as `synthsets`."""
    command = ["git", "-C", str(Path(__file__).parents[1]), "archive", COMMIT, "common", *CORPORA]
    with TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(command))) as tar:
            tar.extractall(folder, filter="data")
        package = Path(folder, "common").rename(Path(folder, "synthsets"))
        for corpus in CORPORA:
            Path(folder, corpus).rename(package / corpus)
        env = {"PYTHONPATH": folder, "NUMBA_CACHE_DIR": folder}
        in_new_process(f"assert synthsets.__file__.startswith({folder!r})", **env)
        yield env
