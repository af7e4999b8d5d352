"""Each corpus with AVX2 alone, which is all that many clusters have."""

from collections.abc import Iterator

from benchmarks.measure import Line, in_new_process, speedup

# With the name alone, Numba still uses every feature of the machine that it runs on.
AVX2_ALONE = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
ROWS = {
    "zoology_multihop": 20_000,
    "metaothello": 30_000,
    **{f"cogito_probe_{family}": 300 for family in ("arith", "bits", "bind", "props")},
}
TIMES = f"""
import timeit
from concurrent.futures import ThreadPoolExecutor
from synthsets.extremal.solver import solve_next
def solve():
    solved = []
    with ThreadPoolExecutor(1) as pool:
        while len(solved) < 105: solved.append(solve_next(solved, pool))
print(min(timeit.repeat(solve, number=1, repeat=2)))
for corpus, rows in {ROWS!r}.items():
    make = lambda: synthsets.generate(corpus, None, "train", range(rows))
    print(min(timeit.repeat(make, number=1, repeat=40)) / rows)
"""


def run() -> Iterator[Line]:
    rounds = [[in_new_process(TIMES, **env) for env in (AVX2_ALONE, {})] for _ in range(3)]
    names = ["the solver, every n up to 105", *(f"{corpus}, per row" for corpus in ROWS)]
    for at, name in enumerate(names):
        ours, native = (min(float(each[side][at]) for each in rounds) for side in (0, 1))
        yield speedup(name, ours, "this processor's own code", native)
