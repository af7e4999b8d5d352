"""Helpers that measure time and peak memory, and format the results as lines of a table."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import NamedTuple

from synthsets.builder import CorpusBuilder


class Line(NamedTuple):
    """One line of the table. The peer is whatever our figure is compared with."""

    measure: str
    ours: str
    peer: str = ""
    ratio: str = ""


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest time of several runs, which leaves out any time spent compiling."""
    best = math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best


def seconds_in_new_folder(work: Callable[[str], object], repeats: int = 3) -> float:
    """Return the shortest time of several runs, each of which is given an empty folder."""

    def time_one_run() -> float:
        with TemporaryDirectory() as folder:
            return seconds(lambda: work(folder), repeats=1)

    return min(time_one_run() for _ in range(repeats))


def best_times_interleaved(*timers: Callable[[], float], repeats: int) -> list[float]:
    """Return each timer's shortest time. They alternate, so a drifting CPU speed affects all."""
    rounds = [[timer() for timer in timers] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def duration(time: float) -> str:
    """Format a number of seconds in a unit that suits it."""
    if time >= 1000:
        return f"{round(time, -1):,.0f} s"
    if time >= 0.1:
        return f"{time:.3g} s"
    if time >= 1e-3:
        return f"{time * 1e3:.3g} ms"
    return f"{time * 1e6:.3g} µs"


def speedup(measure: str, ours: float, peer_name: str, peer: float) -> Line:
    """Compare two times, by how many times faster ours is."""
    return Line(measure, duration(ours), f"{peer_name}: {duration(peer)}", f"{peer / ours:.3g}")


def slowdown(measure: str, ours: float, peer_name: str, peer: float) -> Line:
    """Compare two times, by how many times as long ours takes."""
    line = speedup(measure, ours, peer_name, peer)
    return line._replace(ratio=f"{ours / peer:.2f} as long")


def in_new_process(code: str, **env: str) -> list[str]:
    """Return the words that `code` prints. It may use `datasets`, `synthsets` and `time`."""
    command = [sys.executable, "-P", "-c", f"import datasets, synthsets, time\n{code}"]
    return subprocess.check_output(command, text=True, env=os.environ | env).split()


def peak_megabytes(code: str, **env: str) -> float:
    """Return the peak resident memory of a new process that runs `code`."""
    # Unlike `ru_maxrss`, Linux's VmHWM does not inherit the parent's peak.
    print_peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    kibibytes = int(in_new_process(f"{code}\n{print_peak}", **env)[-1])
    return kibibytes * 1024 / 1e6


def memory_growth(measure: str, code: str, rows: int) -> Line:
    """Compare the peak memory of `code` when its variable ROWS is `rows`, and ten times that."""
    small = peak_megabytes(f"ROWS = {rows}\n{code}")
    large = peak_megabytes(f"ROWS = {10 * rows}\n{code}")
    peer = f"a tenth of the rows: {small:.0f} MB"
    return Line(measure, f"{large:.0f} MB", peer, f"{large / small:.2f}")


def generate_all(builder: CorpusBuilder, split: str, rows: range) -> None:
    for _ in builder.batches(split, rows):
        pass
