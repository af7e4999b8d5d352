"""Reads a user's file, folder or rows into a table, with the help of `datasets` and pandas."""

import errno
import glob
import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import datasets
import pandas as pd
import pyarrow as pa

from synthsets._core.text_files import header_line, parse_csv, read_text
from synthsets.containers import as_table, column_names

TEXT_FILE_NAME = re.compile(
    r".*\.(?:(?P<json>json|jsonl|ndjson)|csv|tsv|txt)(?:\.(?:gz|bz2|zst))?", re.IGNORECASE
)
# What NumPy prints around numbers, as in "array([np.int32(1)], dtype=int32)".
_NUMPY_SYNTAX = re.compile(r"array|list|,\s*dtype=\w+|np\.\w+\((\d+)\)")
_INNERMOST_BRACKETS = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
_ONLY_PUNCTUATION = re.compile(r"[\s,;\[\](){}]*")
_DISK_IS_FULL = re.compile("No space left|Not enough disk space|Disk quota")
_QUOTING_ADVICE = 'put a set that has commas in quotes, as in 9,"1,2,4"'


def normalize_column_name(name: str) -> str:
    return "_".join(name.lower().split())


def _read_csv(path: Path) -> pa.Table:
    text = read_text(path)
    header = header_line(text)
    # With no header, pandas neither renames a repeated column nor takes spare fields as an index.
    read_fields = partial(parse_csv, text, header=None, dtype=str, keep_default_na=False)
    names = read_fields(nrows=1).iloc[0].tolist() if header else []
    if "n" not in map(normalize_column_name, names):
        raise ValueError(
            f"its first line must name the columns, n among them, and is {header!r:.60}; delete "
            "any lines above those names"
        )
    try:
        read_fields()  # only to refuse a line that has more fields than the header
    except pd.errors.ParserError as error:
        cause = str(error).strip().rpartition("error: ")[2]
        raise ValueError(f"{cause}; end no line with a separator, and {_QUOTING_ADVICE}") from None
    frame = parse_csv(text, low_memory=False)
    # Skip the first column, which has no name if it is a DataFrame's index.
    for column, name in enumerate(names[1:], start=1):
        if not name.strip() and frame.iloc[:, column].notna().any():
            raise ValueError(
                f"column {column + 1} has values and no name; name it, or {_QUOTING_ADVICE}"
            )
    return pa.Table.from_pandas(frame, preserve_index=False).rename_columns(names)


def _read_json_or_folder(path: Path, config: str, cache_dir: str) -> Any:
    settings = {"cache_dir": cache_dir, "keep_in_memory": True}
    if path.is_file():
        if not read_text(path).strip():
            raise ValueError("it holds no rows")
        return datasets.Dataset.from_json(glob.escape(str(path)), **settings)
    for folder in (path / config, path):
        if (folder / "state.json").exists() or (folder / "dataset_dict.json").exists():
            return datasets.load_from_disk(str(folder))
    # Only a folder with a card has named configs.
    config_name = config if (path / "README.md").exists() else None
    builder = datasets.load_dataset_builder(str(path), config_name, cache_dir=cache_dir)
    if builder.name == "csv":
        files = [file for split in builder.config.data_files.values() for file in split]
        tables = [_read_csv(Path(file)) for file in files]
        return pa.concat_tables(tables, promote_options="permissive")
    return datasets.load_dataset(str(path), config_name, **settings)


def _read_with_datasets(path: Path, config: str) -> Any:
    try:
        # The user's cache may be read-only, or may hold an earlier version of the file.
        with TemporaryDirectory() as cache_dir:
            return _read_json_or_folder(path, config, cache_dir)
    except StopIteration:
        raise ValueError("it holds no rows") from None
    except (OSError, datasets.exceptions.DatasetsError) as error:
        cause = error.__cause__ or error
        if _DISK_IS_FULL.search(str(cause)):
            message = f"not enough space in {gettempdir()} to read {path}; free some, or set TMPDIR"
            raise OSError(errno.ENOSPC, message) from None
        raise ValueError(f"it cannot be read: {cause!r}") from None


def _is_csv_file(path: Path) -> bool:
    match = TEXT_FILE_NAME.fullmatch(path.name)
    return path.is_file() and match is not None and not match["json"]


def read_table(source: Any, config: str) -> pa.Table:
    """Read a text file, a folder or rows. Take `config` from a folder, and join all its splits."""
    if isinstance(source, Path):
        source = _read_csv(source) if _is_csv_file(source) else _read_with_datasets(source, config)
    if isinstance(source, datasets.DatasetDict):
        source = datasets.concatenate_datasets(list(source.values()))
    return source if isinstance(source, pa.Table) else as_table(source, column_names(source))


def _parse_set(text: str) -> list[int]:
    words = re.findall(r"[^\s,;]+", text)
    if not all(re.fullmatch(r"-?\d{1,9}", word) for word in words):
        raise ValueError(f"cannot read {text!r:.60} as a set of whole numbers")
    return list(map(int, words))


def parse_sets(text: str) -> list[list[int]]:
    """Read the sets in a CSV field, as JSON, Python or NumPy print them or as people type one."""
    if "..." in text:
        raise ValueError("a list was cut short with '...' on saving; save JSON Lines instead")
    text = _NUMPY_SYNTAX.sub(r"\1", text)
    parts = _INNERMOST_BRACKETS.split(text)
    inside_brackets = parts[1::2]
    outside_brackets = "".join(parts[::2])
    if not inside_brackets or not _ONLY_PUNCTUATION.fullmatch(outside_brackets):
        return [_parse_set(text)]
    return list(map(_parse_set, inside_brackets))
