"""Each corpus with AVX2 alone, which is all that many clusters have."""

from collections.abc import Iterator

from benchmarks.measure import Line, in_new_process, speedup
from benchmarks.released import NAME, released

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
    if corpus in CORPORA:
        make = lambda: synthsets.generate(corpus, None, "train", range(rows))
        print(min(timeit.repeat(make, number=1, repeat=40)) / rows)
"""
# What 0.6 and 0.7 of the speed with AVX-512 come to, as that release ran at 0.43 and 0.53 of it.
TARGETS = {"metaothello, per row": "≥ 1.4", "the solver, every n up to 105": "≥ 1.32"}


def times(corpora: list[str], env: dict[str, str]) -> dict[str, float]:
    names = ["the solver, every n up to 105", *(f"{corpus}, per row" for corpus in corpora)]
    printed = in_new_process(f"CORPORA = {corpora!r}\n{TIMES}", **env)
    return dict(zip(names, map(float, printed), strict=True))


def run() -> Iterator[Line]:
    with released() as env:
        sides = [(list(ROWS), AVX2_ALONE), (list(ROWS), {}), (list(ROWS)[:3], env | AVX2_ALONE)]
        rounds = [[times(*side) for side in sides] for _ in range(3)]
    ours, native, before = (
        {name: min(each[name] for each in tries) for name in tries[0]}
        for tries in zip(*rounds, strict=True)
    )
    for name, time in ours.items():
        yield speedup(name, time, "this processor's own code", native[name])
    for name, time in before.items():
        yield speedup(name, ours[name], f"{NAME}, AVX2 alone", time, TARGETS.get(name, ""))
