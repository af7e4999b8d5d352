"""`synthsets.report`: from logs, saved results, reports or one's own table, to a `Report`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from synthsets._core.registry import builder_class, corpora
from synthsets._core.text_files import parse_csv, read_text
from synthsets.arrays import Row, require_columns
from synthsets.checks import check_choice
from synthsets.containers import as_table, column_names, rereadable
from synthsets.evaluation.grading import STATUSES
from synthsets.evaluation.length_sweeps import sweep_of
from synthsets.evaluation.logs import inspect_rows, lm_eval_rows, log_files
from synthsets.evaluation.report import COLUMNS, Report
from synthsets.seeds import derive

USED = {*COLUMNS, "prompt", "answer", "meta", "method"}


def _saved_rows(path: Path) -> Iterator[Row]:
    if not path.stat().st_size:
        raise ValueError("the file is empty")
    # Read as text, so that a model named NA or 1e3 keeps its name.
    frame = parse_csv(read_text(path), dtype=str, keep_default_na=False)
    if not isinstance(frame.index, pd.RangeIndex):
        raise ValueError("its rows have more fields than its header")
    frame = frame.rename(columns=lambda name: name.strip().lower())
    frame = frame.fillna("").map(lambda cell: " ".join(cell.split()))
    yield from frame[(frame != "").any(axis=1)].to_dict("records")


READERS = {
    ".jsonl": lm_eval_rows,
    ".eval": inspect_rows,
    ".json": inspect_rows,
    ".csv": _saved_rows,
}


def _number(row: Row, name: str, most: float = 1) -> float | None:
    value: Any = row.get(name)
    if pd.isna(value) or value == "":
        return None
    if not 0 <= pd.to_numeric(value, errors="coerce") <= most:
        raise ValueError(f"{name} must be a number from 0 to {most:,}, not {value!r:.40}")
    return float(value)


def _setup(row: Row, meta: Row) -> str:
    """All that two rows must share to be pooled. One ladder's configs differ by length."""
    shots = len(re.findall(r"^Example \d+:$", str(row.get("prompt")), re.MULTILINE))
    config = sweep_of(row.get("config") or "", meta.get("window"))
    method = row.get("method")
    style = "completion" * (meta.get("style") == "completion" and method != "ranked")
    version = f"v{meta['version']}" if meta else ""
    return " ".join(filter(None, (method, style, config, version, f"{shots}-shot" * bool(shots))))


def _evidence(row: Row, meta: Row) -> str:
    stated = meta.get("evidence") or row.get("evidence") or "present"
    if "evidence" not in meta and "method" in row and row["corpus"] in corpora():
        # A harness's option stands beside every corpus, those that have no control too.
        has_control = "evidence" in builder_class(row["corpus"]).BUILDER_CONFIG_CLASS.option_names()
        stated = stated if has_control else "present"
    return check_choice("evidence", stated, ("present", "removed"))


def _result(number: int, row: Row) -> dict[str, Any]:
    require_columns(row, ["corpus", "task", "floor", "reward"])
    meta = row.get("meta") or {}
    meta = meta if isinstance(meta, Mapping) else json.loads(meta)
    name = row.get("id") or number
    if row.get("answer"):  # another seed's row has the same id
        name = f"{derive(name, row['answer'], meta.get('prefix', '')):032x}"[:10]
    numbers = {key: _number(row, key) for key in ("depth", "floor", "reward")}
    if numbers["floor"] is None or numbers["reward"] is None:
        raise ValueError(f"row {number} has no reward, or no floor")
    return numbers | {
        "model": str(row.get("model") or "model"),
        "corpus": row["corpus"],
        "config": row.get("config") or "",
        "task": row["task"],
        "length": meta.get("window") or _number(row, "length", 2**31),
        "setup": row.get("setup") or _setup(row, meta),
        "evidence": _evidence(row, meta),
        "id": str(name),
        "status": check_choice("status", row.get("status") or STATUSES[0], STATUSES),
    }


def _read(paths: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for given in (Path(path).expanduser() for path in paths):
        if not given.exists():
            raise ValueError(f"there is no file or folder {given}")
        found = []
        for path in log_files(given):
            read = READERS[check_choice(f"kind of file, in {path},", path.suffix.lower(), READERS)]
            try:
                found += [_result(number, row) for number, row in enumerate(read(path), start=1)]
            except (ValueError, KeyError, AttributeError, BadZipFile) as error:
                raise ValueError(f"cannot read the results in {path}: {error}") from error
        if not found:
            raise ValueError(
                f"{given} holds no graded rows of synthsets; lm-eval writes them only with "
                "--log_samples and --output_path"
            )
        yield from found


def report(results: Any) -> Report:
    """A `kit.Report` of paths, of other reports, or of a table of prompts with a `reward` column.

    A path is a log of lm-eval or Inspect, a folder of them, or a file from `Report.save`. A table,
    in any container, may also have the columns `status` and `model`. Reports are joined: those of
    several models, of seeds (which are averaged), or of ranks.
    """
    results = [results] if isinstance(results, str | PathLike | Report) else rereadable(results)
    if isinstance(results, list | tuple) and {type(each) for each in results} == {Report}:
        return Report(pd.concat([each.rows for each in results], ignore_index=True))
    if isinstance(results, list | tuple) and all(isinstance(r, str | PathLike) for r in results):
        rows = list(_read(results))
    elif isinstance(results, list | tuple) and all(isinstance(r, Mapping) for r in results):
        # Not through a table, which would drop an optional column that the first row lacks.
        rows = [_result(number, row) for number, row in enumerate(results, start=1)]
    else:
        table = as_table(results, [name for name in column_names(results) if name in USED])
        rows = [_result(number, row) for number, row in enumerate(table.to_pylist(), start=1)]
    if not rows:
        raise ValueError("there are no results to report")
    return Report(pd.DataFrame(rows))
