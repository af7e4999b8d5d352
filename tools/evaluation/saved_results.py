"""The CSV file that `Report.save` writes, and other CSV files of results."""

import json
from contextlib import suppress
from pathlib import Path

import pandas as pd

from synthsets._core.files import write_atomically
from synthsets._core.text_files import parse_csv, read_text
from synthsets.evaluation.columns import COLUMNS
from synthsets.evaluation.length_sweeps import sweep_of
from synthsets.evaluation.settings import encode, is_local_path, short_digest
from synthsets.evaluation.tables import KNOWN, REQUIRED, TEXT_DEFAULTS

COLUMNS_OF_0_3_0 = [
    *("model", "corpus", "config", "task", "length", "setup"),
    *("evidence", "id", "depth", "floor", "reward", "status"),
]
METHODS_OF_0_3_0 = ("ranked", "generated", "teacher-forced")
TEXT_COLUMNS = [*TEXT_DEFAULTS, "id"]
# A spreadsheet takes a cell that starts with an apostrophe as text, and never as a formula.
ESCAPE_MARK = "'"
FORMULA_STARTS = ("=", "+", "-", "@")


def _normalize_spaces(text: str) -> str:
    return " ".join(text.split())


def _escape(text: str) -> str:
    """Protect text that a spreadsheet would run, or that would not be read back as it is."""
    is_plain = text.isprintable() and text == _normalize_spaces(text)
    if is_plain and not text.startswith((*FORMULA_STARTS, ESCAPE_MARK)):
        return text
    if is_plain:
        return ESCAPE_MARK + json.dumps(text, ensure_ascii=False)[1:-1]
    return ESCAPE_MARK + json.dumps(text)[1:-1].replace(" ", "\\u0020")


def _unescape(cell: str) -> str:
    return str(json.loads(f'"{cell[1:]}"')) if cell.startswith(ESCAPE_MARK) else cell


def _map_distinct(column: pd.Series, function: object) -> pd.Series:
    """Map a column, calling the function only once for each different value."""
    distinct = pd.Series(column.unique(), dtype=object)
    return column.map(dict(zip(distinct, distinct.map(function), strict=True)))


def _read_cells(path: Path, **options: int) -> pd.DataFrame:
    text = read_text(path)
    if not text.strip():
        raise ValueError("the file is empty")
    # Read every cell as text, so that a model named NA or 1e3 keeps its name.
    table = parse_csv(text, dtype=str, keep_default_na=False, **options)
    if not isinstance(table.index, pd.RangeIndex):
        raise ValueError("its rows have more fields than its header")
    names = {name: name.strip() for name in table}
    names |= {name: plain.lower() for name, plain in names.items() if plain.lower() in KNOWN}
    names |= {name: "setup" for name, plain in names.items() if plain.lower() == "setup"}
    return table.rename(columns=names).fillna("")


def holds_results(path: Path) -> bool:
    """Tell whether a CSV file has the columns that a report needs."""
    with suppress(ValueError):
        return {*REQUIRED} <= {*_read_cells(path, nrows=0)}
    return False


def _settings_of_0_3_0(setup: str, config: str, length: str) -> str:
    """Split the one text in which release 0.3.0 described a run."""
    words = [word for word in setup.split() if word != sweep_of(config, length)]
    settings = {}
    if words and words[0] in METHODS_OF_0_3_0:
        settings["method"] = words.pop(0)
    if words:
        has_path = any(is_local_path(word.partition("=")[2]) for word in words)
        settings["setup"] = short_digest(words) if has_path else " ".join(words)
    return encode(settings)


def _upgrade_0_3_0(table: pd.DataFrame) -> pd.DataFrame:
    runs = pd.Series(
        zip(table["setup"], table["config"], table["length"], strict=True), table.index
    )
    settings = runs.map({run: _settings_of_0_3_0(*run) for run in set(runs)}.get)
    # That release called a row with NaN logits unreadable.
    has_nan = table["setup"].str.startswith("teacher-forced") & (table["status"] == "unreadable")
    status = table["status"].mask(has_nan, "failed")
    return table.drop(columns="setup").assign(settings=settings, status=status)


def read_csv_results(path: Path) -> pd.DataFrame:
    """Read a saved report of any release, or a user's own table."""
    table = _read_cells(path).apply(_map_distinct, function=_normalize_spaces)
    table = table[(table != "").any(axis=1)].copy()
    if "status" in table and (lacks_status := table["status"] == "").any():
        raise ValueError(f"row {lacks_status.idxmax() + 1} has no status; was the file cut short?")
    if {*COLUMNS_OF_0_3_0} <= {*table}:
        table = _upgrade_0_3_0(table)
    elif {*COLUMNS} <= {*table}:
        for name in TEXT_COLUMNS:
            table[name] = _map_distinct(table[name], _unescape)
    for name in {*table} - {*COLUMNS, "meta", "answer"}:
        with suppress(ValueError):  # A tag such as a learning rate should be a number.
            table[name] = pd.to_numeric(table[name])
    return table


def _is_replaceable(path: Path) -> bool:
    if not path.exists() or not path.stat().st_size:
        return True
    with suppress(ValueError):
        return list(_read_cells(path)) in (COLUMNS, COLUMNS_OF_0_3_0)
    return False


def check_target(path: Path) -> None:
    """Refuse a path at which results cannot be saved."""
    if path.suffix.lower() != ".csv":
        raise ValueError(f"results are saved as a .csv file, not as {path}")
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent} for the results")
    if not _is_replaceable(path):
        raise ValueError(
            f"{path} holds something other than saved results, such as a column that you added; "
            "name another file"
        )


def save_results(rows: pd.DataFrame, path: Path) -> None:
    check_target(path)
    cells = rows.round({"depth": 3})
    for name in TEXT_COLUMNS:
        cells[name] = _map_distinct(cells[name], _escape)
    write_atomically(path, cells.to_csv(index=False, lineterminator="\n").encode())
