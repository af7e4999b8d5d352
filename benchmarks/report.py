"""The time to make and print a report, at two sizes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import synthsets
from benchmarks.measure import Line, seconds, slowdown


def sweep_results(count: int) -> pd.DataFrame:
    """Return random results for five models, four lengths, three seeds and two widths."""
    model, length, seed, width, row = np.unravel_index(range(count), (5, 4, 3, 2, count // 120))
    runs = {"model": model, "length": 512 << length, "seed": seed, "width": width}
    rewards = np.random.default_rng(0).random(count) < 0.5
    return pd.DataFrame(runs).assign(id=row, corpus="c", task="t", floor=0.1, reward=rewards)


def time_report(count: int) -> float:
    results = sweep_results(count)
    return seconds(lambda: str(synthsets.report(results, by="width")))


def run() -> Iterator[Line]:
    large, small = time_report(1_200_000), time_report(120_000)
    yield slowdown("a report of 1.2 million results", large, "a tenth of them", small)
