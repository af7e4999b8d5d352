"""A CSV file of results that grows while a model runs, so that a stopped run can resume."""

import time
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from synthsets._core.files import cache_folder
from synthsets.evaluation.columns import DESCRIPTION
from synthsets.evaluation.report import Report
from synthsets.evaluation.saved_results import check_target, read_csv_results, save_results
from synthsets.evaluation.tables import results_from_table
from synthsets.seeds import derive

# Two results that agree in these are the same run's result for the same row.
IDENTITY = [*DESCRIPTION, "evidence", "id"]
SECONDS_BETWEEN_SAVES = 5  # Each save rewrites the file, which would slow down a quick model.


def _identities(results: pd.DataFrame) -> pd.Series:
    return pd.Series(list(results[IDENTITY].astype(str).itertuples(index=False)), results.index)


class ResultsFile:
    """The results in a file, and new ones. With no path, they are only kept in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.saved: list[pd.DataFrame] = []
        self.unsaved: list[pd.DataFrame] = []
        self.last_save = time.monotonic()
        if path:
            check_target(path)
            self.saved = self._read(path)

    @staticmethod
    def _read(path: Path) -> list[pd.DataFrame]:
        if not path.exists() or not path.stat().st_size:
            return []
        return [results_from_table(read_csv_results(path), by=[])]

    def report(self) -> Report | None:
        parts = [*self.saved, *self.unsaved]
        return Report(pd.concat(parts, ignore_index=True)) if parts else None

    def holds(self, results: pd.DataFrame) -> pd.Series:
        """Tell, for each result, whether that run has already been scored on that row."""
        known: set[Any] = set()
        for part in self.saved:
            known.update(_identities(part))
        return _identities(results).map(known.__contains__)

    def add(self, results: pd.DataFrame) -> None:
        self.unsaved.append(results)
        if time.monotonic() - self.last_save >= SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        """Add the new results to the file, which another command may have added to meanwhile."""
        if not self.path or not self.unsaved:
            return
        with FileLock(cache_folder("locks", f"{derive(str(self.path.resolve())):032x}")):
            self.saved = self._read(self.path)
            new = pd.concat(self.unsaved, ignore_index=True)
            everything = pd.concat([*self.saved, new[~self.holds(new)]], ignore_index=True)
            save_results(everything, self.path)
        self.saved = [everything]
        self.unsaved = []
        self.last_save = time.monotonic()
