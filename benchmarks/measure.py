"""Timing, peak memory, and the lines of the table."""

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
    measure: str
    ours: str
    peer: str = ""
    ratio: str = ""


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of several runs, which also leaves out compiling."""
    best = math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best


def seconds_in_new_folder(work: Callable[[str], object], repeats: int = 3) -> float:
    def once() -> float:
        with TemporaryDirectory() as folder:
            return seconds(lambda: work(folder), 1)

    return min(once() for _ in range(repeats))


def in_turn(*timers: Callable[[], float], repeats: int) -> list[float]:
    """Each one's best. Taking turns keeps a drifting clock speed out of a ratio near 1 or 2."""
    rounds = [[timer() for timer in timers] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def duration(time: float) -> str:
    unit, scale = ("s", 1) if time >= 0.1 else ("ms", 1e3) if time >= 1e-3 else ("µs", 1e6)
    return f"{time * scale:.3g} {unit}"


def speedup(measure: str, ours: float, peer_name: str, peer: float) -> Line:
    return Line(measure, duration(ours), f"{peer_name}: {duration(peer)}", f"{peer / ours:.3g}")


def slowdown(measure: str, ours: float, peer_name: str, peer: float) -> Line:
    line = speedup(measure, ours, peer_name, peer)
    return line._replace(ratio=f"{ours / peer:.2f} as long")


def in_new_process(code: str, **env: str) -> list[str]:
    command = [sys.executable, "-P", "-c", f"import datasets, synthsets, time\n{code}"]
    return subprocess.check_output(command, text=True, env=os.environ | env).split()


def peak_megabytes(code: str, **env: str) -> float:
    # Unlike `ru_maxrss`, Linux's VmHWM does not inherit the parent's peak.
    report = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    return int(in_new_process(f"{code}\n{report}", **env)[-1]) * 1024 / 1e6


def memory_growth(measure: str, code: str, rows: int) -> Line:
    """Peak memory of `code` with ROWS at `rows`, and at ten times that."""
    small, large = (peak_megabytes(f"ROWS = {count}\n{code}") for count in (rows, 10 * rows))
    peer = f"a tenth of the rows: {small:.0f} MB"
    return Line(measure, f"{large:.0f} MB", peer, f"{large / small:.2f}")


def generate_all(builder: CorpusBuilder, split: str, rows: range) -> None:
    for _ in builder.batches(split, rows):
        pass
