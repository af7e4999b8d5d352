"""Numbers the questions of a split, so that any of them can be found without making the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array


class QuestionRun(NamedTuple):
    """Consecutive rows of a corpus, whose numbers of questions repeat in a cycle."""

    rows: range
    counts: Sequence[int]  # the number of questions in each of the first rows

    @property
    def size(self) -> int:
        """The number of questions in all the rows."""
        cycles, remainder = divmod(len(self.rows), len(self.counts))
        return cycles * sum(self.counts) + sum(self.counts[:remainder])


class Location(NamedTuple):
    """Where one question is."""

    row: int  # the index of the corpus's row
    number: int  # the question's position among those of that row
    total: int  # the number of questions that the row has


def locate(runs: Sequence[QuestionRun], indices: Array) -> list[Location]:
    """Find the questions at these indices. The runs follow each other, and none is empty."""
    run_starts = np.cumsum([0, *(run.size for run in runs)])
    run_numbers = run_starts.searchsorted(indices, "right") - 1
    offsets = indices - run_starts[run_numbers]
    locations = []
    for run_number, offset in zip(run_numbers.tolist(), offsets.tolist(), strict=True):
        rows, counts = runs[run_number]
        cycle, number = divmod(offset, sum(counts))
        turn = 0
        while number >= counts[turn]:
            number -= counts[turn]
            turn += 1
        locations.append(Location(rows[cycle * len(counts) + turn], number, counts[turn]))
    return locations


def questions_about(runs: Sequence[QuestionRun], rows: Array) -> Array:
    """Return the indices of all the questions about each of these rows of the corpus, in turn."""
    run_starts = np.cumsum([0, *(run.size for run in runs)]).tolist()
    run_numbers = np.searchsorted([run.rows.start for run in runs], rows, "right") - 1
    indices: list[int] = []
    for run_number, row in zip(run_numbers.tolist(), rows.tolist(), strict=True):
        run = runs[run_number]
        cycle, turn = divmod(row - run.rows.start, len(run.counts))
        first = run_starts[run_number] + cycle * sum(run.counts) + sum(run.counts[:turn])
        indices += range(first, first + run.counts[turn])
    return np.array(indices, np.int64)
