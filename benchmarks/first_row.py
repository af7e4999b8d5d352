"""Each corpus's first row with no compiled kernels."""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

import synthsets
from benchmarks.measure import Line, in_new_process, slowdown

FIRST_ROW = """
synthsets.path({corpus!r})  # imports the corpus
start = time.perf_counter()
synthsets.view({corpus!r}, None, {split!r})[0]
print(time.perf_counter() - start)
"""


def run() -> Iterator[Line]:
    for corpus in synthsets.corpora():
        code = FIRST_ROW.format(corpus=corpus, split="train" if corpus == "extremal" else "test")
        with TemporaryDirectory() as cache:
            folders = {"NUMBA_CACHE_DIR": cache, "HF_DATASETS_CACHE": cache}
            first, later = (float(in_new_process(code, **folders)[0]) for _ in range(2))
        yield slowdown(corpus, first, "in the next process", later)
