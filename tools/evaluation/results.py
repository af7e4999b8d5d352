"""`synthsets.report`: from logs, saved files, other reports or a table, to a `Report`."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from synthsets.checks import as_unique_list, check_choice
from synthsets.containers import as_table, column_names, materialize
from synthsets.evaluation.columns import DESCRIPTION
from synthsets.evaluation.logs import inspect_rows, lm_eval_rows, log_files
from synthsets.evaluation.report import Report
from synthsets.evaluation.saved_results import holds_results, read_csv_results
from synthsets.evaluation.tables import check_tag_name, results_from_table

LOG_READERS = {".jsonl": lm_eval_rows, ".eval": inspect_rows, ".json": inspect_rows}
NO_RESULTS = (
    "holds no results of synthsets. A report reads lm-eval's samples, which it writes only with "
    "--log_samples and --output_path, Inspect's logs, and CSV files of graded rows"
)


def _files_in(path: Path) -> list[Path]:
    if not path.exists():
        raise ValueError(f"there is no file or folder {path}")
    files = log_files(path)
    # CSV files beside logs were most likely saved from those logs, and would count twice.
    if path.is_dir() and not files:
        files = [file for file in sorted(path.rglob("*.[cC][sS][vV]")) if holds_results(file)]
    if not files:
        raise ValueError(f"{path} {NO_RESULTS}")
    return files


def _read_file(path: Path, by: Sequence[str] | None) -> pd.DataFrame | None:
    """Return a file's results, or None for a log of another package's task."""
    suffix = check_choice(f"kind of file, in {path},", path.suffix.lower(), [*LOG_READERS, ".csv"])
    try:
        if suffix == ".csv":
            return results_from_table(read_csv_results(path), by)
        rows = list(LOG_READERS[suffix](path))
        return results_from_table(pd.DataFrame(rows), by=[]) if rows else None
    except (ValueError, KeyError, AttributeError, BadZipFile) as error:
        raise ValueError(f"cannot read the results in {path}: {error}") from error


def _read_paths(paths: Sequence[Any], by: Sequence[str] | None) -> list[pd.DataFrame]:
    # A shell pattern can name one file twice: directly, and through lm-eval's results file.
    files = {file.resolve(): file for path in paths for file in _files_in(Path(path).expanduser())}
    parts = [_read_file(file, by) for file in files.values()]
    if parts and all(part is None for part in parts):
        raise ValueError(f"{next(iter(files.values()))} {NO_RESULTS}")
    return [part for part in parts if part is not None]


def _is_row(item: Any) -> bool:
    return isinstance(item, Mapping)


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, list | tuple) and all(map(_is_row, table)):
        # Arrow would drop an optional column that the first row lacks.
        return pd.DataFrame(table)
    return as_table(table, column_names(table)).to_pandas()


def _read_all(results: Any, by: Sequence[str] | None) -> Iterator[pd.DataFrame]:
    results = materialize(results)
    is_list_of_sources = isinstance(results, list | tuple) and not any(map(_is_row, results))
    sources = results if is_list_of_sources else [results]
    yield from _read_paths([path for path in sources if isinstance(path, str | PathLike)], by)
    tables = []
    for source in sources:
        if isinstance(source, Report):
            yield source.rows
        elif not isinstance(source, str | PathLike):
            tables.append(_as_frame(materialize(source)))
    if tables:
        # They are checked together, because a run may differ from one in another table.
        yield results_from_table(pd.concat(tables), by)


def report(results: Any, by: str | Sequence[str] | None = None) -> Report:
    """Summarize results, with an interval, a floor and a control beside each score.

    Results share a line only when they are known to belong together. Different models, tags,
    harness settings, splits and options each get their own line. Runs that differ only in the tag
    `seed` share one, and its interval covers the spread between them.

    Args:
        results: One of the following, or a list of them: a `Report`; the path of an lm-eval or
            Inspect log, of a CSV file, or of a folder of those; or a table in any container. A
            table needs the columns `corpus`, `task`, `floor` and `reward`. The rows of
            `synthsets.prompts` have all but `reward`.
        by: The columns of your own table that tell its runs apart, such as `["width", "lr"]`.
            They become tags. Pass `[]` to average over such columns on purpose.

    Returns:
        The report, which prints as a table.

    Raises:
        ValueError: A table holds one row twice, and a column that `by` does not name differs
            between the two.

    Examples:
        >>> prompts = synthsets.prompts("zoology_mqar", "L64-N4-V8192", "test")[:40]
        >>> graded = [row | synthsets.grade(row["answer"], row)._asdict() for row in prompts]
        >>> synthsets.report(graded).table[["rows", "score", "floor"]]
           rows  score  floor
        0    40    1.0   0.25
    """
    if by is not None:
        # These always tell lines apart, so naming one changes nothing.
        names = as_unique_list(by)
        by = [check_tag_name(name) for name in names if name not in DESCRIPTION]
        if names and not by:
            by = None
    parts = [part for part in _read_all(results, by) if len(part)]
    if not parts:
        raise ValueError("there are no results to report")
    return Report(pd.concat(parts, ignore_index=True))
