"""Times each corpus with AVX2 alone, which is all that many clusters have."""

from collections.abc import Iterator

from benchmarks.measure import Line, in_new_process, speedup

# With only the processor's name, Numba would still use every feature of this machine.
AVX2_ALONE = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
REPEATS = 3
ROWS = {
    "zoology_multihop": 20_000,
    "metaothello": 30_000,
    **{f"cogito_probe_{family}": 300 for family in ("arith", "bits", "bind", "props")},
}
# This prints the solver's seconds, and then each corpus's seconds per row.
PRINT_TIMES = f"""
import timeit
from concurrent.futures import ThreadPoolExecutor
from synthsets.extremal.solver import solve_next

def solve():
    solved = []
    with ThreadPoolExecutor(1) as pool:
        while len(solved) < 105:
            solved.append(solve_next(solved, pool))

print(min(timeit.repeat(solve, number=1, repeat=2)))
for corpus, rows in {ROWS!r}.items():
    generate = lambda: synthsets.generate(corpus, None, "train", range(rows))
    print(min(timeit.repeat(generate, number=1, repeat=40)) / rows)
"""


def run() -> Iterator[Line]:
    avx2_runs = []
    native_runs = []
    for _ in range(REPEATS):
        avx2_runs.append(in_new_process(PRINT_TIMES, **AVX2_ALONE))
        native_runs.append(in_new_process(PRINT_TIMES))
    names = ["the solver, every n up to 105", *(f"{corpus}, per row" for corpus in ROWS)]
    for index, name in enumerate(names):
        avx2 = min(float(times[index]) for times in avx2_runs)
        native = min(float(times[index]) for times in native_runs)
        yield speedup(name, avx2, "this processor's own code", native)
