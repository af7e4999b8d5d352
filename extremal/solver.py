"""r3(n) and every optimal set, solved on first use and cached on disk, one file per n."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from datasets.utils import tqdm
from filelock import FileLock

from synthsets.arrays import Array
from synthsets.checks import check_integer
from synthsets.extremal.search import MAX_N, search_jobs
from synthsets.files import cache_folder, write_atomically

CHECKSUM_BYTES = 32
# Ten more numbers take about this many times as long.
GROWTH_PER_TEN = 4


def check_n(what: str, n: object, low: int = 1) -> int:
    if isinstance(n, int) and n > MAX_N:
        raise ValueError(
            f"{what} is {n:,}, past the limit of {MAX_N}: solving to {MAX_N} takes minutes, and "
            f"each further 10 about {GROWTH_PER_TEN} times as long again"
        )
    return check_integer(what, n, low, MAX_N)


def _with_both_ends(n: int, size: int, spans: list[int], pool: ThreadPoolExecutor) -> Array:
    found = np.concatenate(list(pool.map(lambda job: job(), search_jobs(n, size, spans))))
    return np.concatenate([found + 1, n - found[:, ::-1]])


def solve_next(solved: list[Array], pool: ThreadPoolExecutor) -> Array:
    """The optimal sets of the next n, given those of every smaller one."""
    if not solved:
        return np.ones((1, 1), np.uint8)
    n, previous = len(solved) + 1, solved[-1]
    sizes = [sets.shape[1] for sets in solved]
    spans = [0, *(sizes.index(size) + 1 for size in range(1, sizes[-1] + 1))]
    # A set that misses an end is a shifted set of n - 1, so it cannot be larger than those.
    sets = _with_both_ends(n, sizes[-1] + 1, spans, pool)
    if not len(sets):
        sets = np.concatenate([_with_both_ends(n, sizes[-1], spans, pool), previous, previous + 1])
    return np.unique(sets, axis=0)


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


def _write(path: Path, sets: Array) -> None:
    payload = bytes([sets.shape[1]]) + sets.tobytes()
    write_atomically(path, _checksum(path, payload) + payload)


def _read(path: Path) -> Array | None:
    content = path.read_bytes() if path.exists() else b""
    checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    if checksum != _checksum(path, payload):
        return None
    return np.frombuffer(payload[1:], np.uint8).reshape(-1, payload[0])


def solve(max_n: int, threads: int | None = None) -> list[Array]:
    """Item n - 1 holds the optimal subsets of 1..n: int32, ascending, in lexicographic order."""
    check_n("max_n", max_n)
    threads = os.cpu_count() if threads is None else check_integer("threads", threads, 1)
    folder = cache_folder("extremal", "v1")
    folder.mkdir(parents=True, exist_ok=True)
    solved: list[Array] = []
    steps = range(1, max_n + 1)
    with ThreadPoolExecutor(threads) as pool:
        # No estimate of the time left: nearly all of it goes to the last few n.
        for n in tqdm(
            steps, delay=1, bar_format="Solving Salem-Spencer sets: {n}/{total} {bar} {elapsed}"
        ):
            path = folder / f"{n}.sets"
            if (sets := _read(path)) is None:
                with FileLock(folder / "solving.lock"):
                    if (sets := _read(path)) is None:
                        sets = solve_next(solved, pool)
                        _write(path, sets)
            solved.append(sets)
    return [sets.astype(np.int32) for sets in solved]


def optimal_sets(n: int) -> Array:
    """Every largest progression-free subset of 1..n, one per row."""
    return solve(check_n("n", n))[-1]


def r3(n: int) -> int:
    """The size of the largest progression-free subset of 1..n."""
    return int(optimal_sets(n).shape[1])
