"""r3(n) and every optimal set, solved on first use and cached on disk, one file per n."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from datasets.utils import tqdm
from filelock import FileLock

from synthsets._core.files import cache_folder, write_atomically
from synthsets._core.machine import usable_cores
from synthsets.arrays import Array
from synthsets.checks import check_integer
from synthsets.extremal.search import MAX_N, search_jobs

CHECKSUM_BYTES = 32
# Ten more numbers take about this many times as long.
GROWTH_PER_TEN = 4
# What the cache could not take, so that a process solves each n once wherever it runs.
_unsaved: dict[Path, Array] = {}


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
    try:
        write_atomically(path, _checksum(path, payload) + payload)
    except OSError:
        _unsaved[path] = sets


def _read(path: Path) -> Array | None:
    content = b""
    with suppress(OSError):
        content = path.read_bytes()
    checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    if checksum != _checksum(path, payload):
        return _unsaved.get(path)
    return np.frombuffer(payload[1:], np.uint8).reshape(-1, payload[0])


def _solve_and_save(path: Path, solved: list[Array], pool: ThreadPoolExecutor) -> Array:
    with ExitStack() as held:
        # The lock only spares other processes the work, so where it cannot be had, go on.
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(path.parent / "solving.lock"))
        if (sets := _read(path)) is None:
            sets = solve_next(solved, pool)
            _write(path, sets)
        return sets


def solve(max_n: int, threads: int | None = None) -> list[Array]:
    """Item n - 1 is an int32 array (sets, r3(n)): each set ascending, in lexicographic order."""
    max_n = check_n("max_n", max_n)
    threads = usable_cores() if threads is None else check_integer("threads", threads, 1)
    folder = cache_folder("extremal", "v1")
    solved: list[Array] = []
    steps = range(1, max_n + 1)
    with ThreadPoolExecutor(threads) as pool:
        # No estimate of the time left: nearly all of it goes to the last few n.
        for n in tqdm(
            steps, delay=1, bar_format="Solving Salem-Spencer sets: {n}/{total} {bar} {elapsed}"
        ):
            path = folder / f"{n}.sets"
            if (sets := _read(path)) is None:
                sets = _solve_and_save(path, solved, pool)
            solved.append(sets)
    return [sets.astype(np.int32) for sets in solved]


def optimal_sets(n: int) -> Array:
    """Every largest progression-free subset of 1..n, as an int32 array (sets, r3(n))."""
    return solve(check_n("n", n))[-1]


def r3(n: int) -> int:
    """The size of the largest progression-free subset of 1..n."""
    return int(optimal_sets(n).shape[1])
