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
# Solving ten more numbers takes about this many times as long.
GROWTH_PER_TEN = 4
# There is no estimate of the time left, because nearly all of it goes to the last few n.
PROGRESS_FORMAT = "Solving Salem-Spencer sets: {n}/{total} {bar} {elapsed}"
# Results that could not be written to the cache, kept so that a process solves each n only once.
_unsaved: dict[Path, Array] = {}


def check_n(name: str, n: object, low: int = 1) -> int:
    """Check that the solver can reach n, and return it as an int."""
    if isinstance(n, int) and n > MAX_N:
        raise ValueError(
            f"{name} is {n:,}, past the limit of {MAX_N}: solving to {MAX_N} takes minutes, and "
            f"each further 10 about {GROWTH_PER_TEN} times as long again"
        )
    return check_integer(name, n, low, MAX_N)


def _sets_with_both_ends(n: int, size: int, spans: list[int], pool: ThreadPoolExecutor) -> Array:
    """Return the progression-free sets of this size that hold 1 and n, perhaps with duplicates."""
    # The search counts from 0, and may find only one of a set and its reflection.
    sets = np.concatenate(list(pool.map(lambda job: job(), search_jobs(n, size, spans))))
    return np.concatenate([sets + 1, n - sets[:, ::-1]])


def solve_next(solved: list[Array], pool: ThreadPoolExecutor) -> Array:
    """Return the optimal sets of the next n, given those of every smaller one."""
    if not solved:
        return np.ones((1, 1), np.uint8)
    n = len(solved) + 1
    previous_sets = solved[-1]
    sizes = [sets.shape[1] for sets in solved]
    spans = [0, *(sizes.index(size) + 1 for size in range(1, sizes[-1] + 1))]
    # A set that lacks 1 or n is a shifted set of n - 1, so it cannot be larger than those.
    sets = _sets_with_both_ends(n, sizes[-1] + 1, spans, pool)
    if not len(sets):
        same_size_sets = _sets_with_both_ends(n, sizes[-1], spans, pool)
        sets = np.concatenate([same_size_sets, previous_sets, previous_sets + 1])
    return np.unique(sets, axis=0)


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


def _write_cache(path: Path, sets: Array) -> None:
    """Write a checksum, one byte for the size of a set, and one byte for each element."""
    payload = bytes([sets.shape[1]]) + sets.tobytes()
    try:
        write_atomically(path, _checksum(path, payload) + payload)
    except OSError:
        _unsaved[path] = sets


def _read_cache(path: Path) -> Array | None:
    """Return the cached sets, or None if they are missing or damaged."""
    content = b""
    with suppress(OSError):
        content = path.read_bytes()
    checksum = content[:CHECKSUM_BYTES]
    payload = content[CHECKSUM_BYTES:]
    if checksum != _checksum(path, payload):
        return _unsaved.get(path)
    return np.frombuffer(payload[1:], np.uint8).reshape(-1, payload[0])


def _solve_and_save(path: Path, solved: list[Array], pool: ThreadPoolExecutor) -> Array:
    with ExitStack() as stack:
        # The lock only keeps processes from repeating work, so go on without it if it fails.
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.parent / "solving.lock"))
        sets = _read_cache(path)  # another process may have solved it while this one waited
        if sets is None:
            sets = solve_next(solved, pool)
            _write_cache(path, sets)
        return sets


def solve(max_n: int, threads: int | None = None) -> list[Array]:
    """Find every largest progression-free subset of 1..n, for each n up to `max_n`.

    The results are cached on disk, so only the first call is slow.

    Args:
        max_n: The last n, at most 150. Solving to 150 takes minutes.
        threads: The number of threads. By default there is one for each usable core.

    Returns:
        A list whose item n - 1 is an int32 array of shape (sets, r3(n)). Each set ascends, and the
            sets are in lexicographic order.

    Examples:
        >>> from synthsets.extremal import solve
        >>> [sets.tolist() for sets in solve(3)]
        [[[1]], [[1, 2]], [[1, 2], [1, 3], [2, 3]]]
    """
    max_n = check_n("max_n", max_n)
    threads = usable_cores() if threads is None else check_integer("threads", threads, 1)
    folder = cache_folder("extremal", "v1")
    solved: list[Array] = []
    with ThreadPoolExecutor(threads) as pool:
        for n in tqdm(range(1, max_n + 1), delay=1, bar_format=PROGRESS_FORMAT):
            path = folder / f"{n}.sets"
            sets = _read_cache(path)
            if sets is None:
                sets = _solve_and_save(path, solved, pool)
            solved.append(sets)
    return [sets.astype(np.int32) for sets in solved]


def optimal_sets(n: int) -> Array:
    """Find every largest progression-free subset of 1..n.

    Args:
        n: The largest allowed number, at most 150.

    Returns:
        An int32 array of shape (sets, r3(n)), in lexicographic order.

    Examples:
        >>> from synthsets.extremal import optimal_sets
        >>> optimal_sets(4).tolist()
        [[1, 2, 4], [1, 3, 4]]
    """
    return solve(check_n("n", n))[-1]


def r3(n: int) -> int:
    """Find the size of the largest progression-free subset of 1..n.

    Args:
        n: The largest allowed number, at most 150.

    Returns:
        The optimal size.

    Examples:
        >>> from synthsets.extremal import r3
        >>> r3(9)
        5
    """
    return int(optimal_sets(n).shape[1])
