"""The Salem-Spencer solver against two simpler searches, and loading from an empty cache."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

from benchmarks import plain_searches
from benchmarks.measure import Line, duration, in_new_process, peak_megabytes, seconds, speedup
from synthsets.arrays import Array
from synthsets.extremal.solver import solve_next

LOAD_ALL = """
from synthsets.extremal import Extremal
start = time.perf_counter()
for config in Extremal.BUILDER_CONFIGS:
    synthsets.load("extremal", config.name)
print(time.perf_counter() - start)
"""


def solve_uncached(max_n: int, threads: int) -> Array:
    solved: list[Array] = []
    with ThreadPoolExecutor(threads) as pool:
        while len(solved) < max_n:
            solved.append(solve_next(solved, pool))
    return solved[-1]


def run() -> Iterator[Line]:
    expected_shape = (plain_searches.textbook_set_count(50), plain_searches.bit_mask_r3(50))
    if solve_uncached(50, threads=1).shape != expected_shape:
        raise RuntimeError("the searches disagree")

    ours = seconds(lambda: solve_uncached(70, threads=1))
    peer = seconds(lambda: plain_searches.textbook_set_count(70), repeats=1)
    yield speedup("every n up to 70, one thread", ours, "compiled textbook search", peer)

    one_thread = seconds(lambda: solve_uncached(120, threads=1), repeats=2)
    two_threads = seconds(lambda: solve_uncached(120, threads=2), repeats=2)
    peer = seconds(lambda: plain_searches.bit_mask_r3(120), repeats=1)
    yield speedup("every n up to 120, one thread", one_thread, "its method, node by node", peer)
    yield speedup("every n up to 120, two threads", two_threads, "one thread", one_thread)

    with TemporaryDirectory() as cache:
        peak = peak_megabytes(LOAD_ALL, HF_DATASETS_CACHE=cache)
    with TemporaryDirectory() as cache:
        total = float(in_new_process(LOAD_ALL, HF_DATASETS_CACHE=cache)[0])
    yield Line("all five configs from an empty cache", duration(total))
    yield Line("peak memory of that", f"{peak:.0f} MB")
