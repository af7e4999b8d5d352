"""The time to each corpus's first row, before and after its kernels are compiled and cached."""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

import synthsets
from benchmarks.measure import Line, in_new_process, slowdown

TIME_FIRST_ROW = """
synthsets.path({corpus!r})  # imports the corpus
start = time.perf_counter()
synthsets.view({corpus!r}, None, {split!r})[0]
print(time.perf_counter() - start)
"""


def run() -> Iterator[Line]:
    for corpus in synthsets.corpora():
        split = "train" if corpus == "extremal" else "test"
        code = TIME_FIRST_ROW.format(corpus=corpus, split=split)
        with TemporaryDirectory() as cache:
            folders = {"NUMBA_CACHE_DIR": cache, "HF_DATASETS_CACHE": cache}
            cold = float(in_new_process(code, **folders)[0])
            warm = float(in_new_process(code, **folders)[0])
        yield slowdown(corpus, cold, "in the next process", warm)
