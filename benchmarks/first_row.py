"""Each corpus's first row with no compiled kernels."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.measure import Line, duration, in_new_process, in_turn, slowdown
from benchmarks.released import CORPORA, NAME, released

FIRST_ROW = """
synthsets.path({corpus!r})  # imports the corpus
start = time.perf_counter()
synthsets.view({corpus!r}, None, "train")[0]
print(time.perf_counter() - start)
"""


def first_row(corpus: str, env: dict[str, str]) -> float:
    with TemporaryDirectory() as cache:
        empty = {"NUMBA_CACHE_DIR": cache, "HF_DATASETS_CACHE": cache}
        return float(in_new_process(FIRST_ROW.format(corpus=corpus), **env | empty)[0])


def run() -> Iterator[Line]:
    times = []
    with released() as before:
        for corpus in CORPORA:
            ours, peer = in_turn(
                *(partial(first_row, corpus, env) for env in ({}, before)), repeats=2
            )
            times.append((ours, peer))
            yield slowdown(corpus, ours, NAME, peer)
    ours, peer = map(sum, zip(*times, strict=True))
    yield slowdown("their sum", ours, NAME, peer, "≤ 0.6, aim 0.4")
    yield Line("cogito_probe_bind", duration(first_row("cogito_probe_bind", {})))
