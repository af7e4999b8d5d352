"""Each corpus's first row with no compiled kernels, beside the released commit's."""

import io
import subprocess
import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Line, duration, in_new_process, in_turn

RELEASED = "7789e74"
SPLITS = {
    "zoology_multihop": "train",
    "cogito_probe_arith": "train",
    "extremal": "train",
    "metaothello": "train",
}
FIRST_ROW = """
assert synthsets.__file__.startswith({home!r}), synthsets.__file__
synthsets.path({corpus!r})  # imports the corpus
start = time.perf_counter()
synthsets.view({corpus!r}, None, {split!r})[0]
print(time.perf_counter() - start)
"""


def unpack_released(folder: Path) -> bool:
    """Lay the released commit out as the package `synthsets`, if this clone has it."""
    command = ["git", "-C", str(Path(__file__).parents[1]), "archive", RELEASED, "common", *SPLITS]
    try:
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return False
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
    package = (folder / "common").rename(folder / "synthsets")
    for corpus in SPLITS:
        (folder / corpus).rename(package / corpus)
    return True


def first_row(corpus: str, home: str = "") -> float:
    code = FIRST_ROW.format(corpus=corpus, split=SPLITS[corpus], home=home)
    with TemporaryDirectory() as cache:
        env = {"NUMBA_CACHE_DIR": cache, "HF_DATASETS_CACHE": cache}
        return float(in_new_process(code, **env, **({"PYTHONPATH": home} if home else {}))[0])


def line(measure: str, ours: float, released: float = 0, target: str = "") -> Line:
    if not released:
        return Line(measure, duration(ours), f"this clone lacks {RELEASED}")
    peer = f"released commit: {duration(released)}"
    return Line(measure, duration(ours), peer, f"{ours / released:.2f} as long", target)


def run() -> Iterator[Line]:
    with TemporaryDirectory() as folder:
        homes = ["", folder] if unpack_released(Path(folder)) else [""]
        times = []
        for corpus in SPLITS:
            times.append(in_turn(*(partial(first_row, corpus, home) for home in homes), repeats=2))
            yield line(f"first row of {corpus}, from empty caches", *times[-1])
    yield line("their sum", *map(sum, zip(*times, strict=True)), target="≤ 0.6, aim 0.4")
