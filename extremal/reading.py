"""A user's file, folder or rows as a table. `datasets` and pandas do the reading."""

import errno
import glob
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import datasets
import pandas as pd
import pyarrow as pa

from synthsets._core.text_files import header_line, parse_csv, read_text
from synthsets.containers import as_table, column_names

TEXT_NAME = re.compile(
    r".*\.(?:(?P<json>json|jsonl|ndjson)|csv|tsv|txt)(?:\.(?:gz|bz2|zst))?", re.I
)
_NUMPY_WORDS = re.compile(r"array|list|,\s*dtype=\w+|np\.\w+\((\d+)\)")
_INNERMOST = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
_OUTSIDE_SETS = re.compile(r"[\s,;\[\](){}]*")
_QUOTE_SETS = 'put a set that has commas in quotes, as in 9,"1,2,4"'


def plain_name(column: str) -> str:
    return "_".join(column.lower().split())


def _read_csv(path: Path) -> pa.Table:
    text = read_text(path)
    first = header_line(text)
    # With no header, pandas neither renames a repeated column nor takes spare fields as an index.
    cells = partial(parse_csv, text, header=None, dtype=str, keep_default_na=False)
    names = cells(nrows=1).iloc[0].tolist() if first else []
    if "n" not in map(plain_name, names):
        raise ValueError(
            f"its first line must name the columns, n among them, and is {first!r:.60}; delete any "
            "lines above those names"
        )
    try:
        cells()
    except pd.errors.ParserError as error:
        cause = str(error).strip().rpartition("error: ")[2]
        raise ValueError(f"{cause}; end no line with a separator, and {_QUOTE_SETS}") from None
    frame = parse_csv(text, low_memory=False)
    for at, name in enumerate(names[1:], 1):  # an unnamed first column is a DataFrame's index
        if not name.strip() and frame.iloc[:, at].notna().any():
            raise ValueError(f"column {at + 1} has values and no name; name it, or {_QUOTE_SETS}")
    return pa.Table.from_pandas(frame, preserve_index=False).rename_columns(names)


def _read_files(paths: Sequence[Any]) -> pa.Table:
    tables = [_read_csv(Path(path)) for path in paths]
    return pa.concat_tables(tables, promote_options="permissive")


def _read_path(path: Path, config: str, scratch: str) -> Any:
    where = {"cache_dir": scratch, "keep_in_memory": True}
    if path.is_file():
        if not read_text(path).strip():
            raise ValueError("it holds no rows")
        return datasets.Dataset.from_json(glob.escape(str(path)), **where)
    for saved in (path / config, path):
        if (saved / "state.json").exists() or (saved / "dataset_dict.json").exists():
            return datasets.load_from_disk(str(saved))
    name = config if (path / "README.md").exists() else None
    builder = datasets.load_dataset_builder(str(path), name, cache_dir=scratch)
    if builder.name == "csv":
        return _read_files([file for files in builder.config.data_files.values() for file in files])
    return datasets.load_dataset(str(path), name, **where)


def _read_with_datasets(path: Path, config: str) -> Any:
    try:
        # A cache of its own, since the user's may be read-only or hold an earlier form of the file.
        with TemporaryDirectory() as scratch:
            return _read_path(path, config, scratch)
    except StopIteration:
        raise ValueError("it holds no rows") from None
    except (OSError, datasets.exceptions.DatasetsError) as error:
        cause = error.__cause__ or error
        if re.search("No space left|Not enough disk space|Disk quota", str(cause)):
            room = f"no room in {gettempdir()} to read {path}; free some, or set TMPDIR"
            raise OSError(errno.ENOSPC, room) from None
        raise ValueError(f"it cannot be read: {cause!r}") from None


def read_table(source: Any, config: str) -> pa.Table:
    """Of a folder with several configs, `config`; of several splits, all."""
    if isinstance(source, Path):
        text = TEXT_NAME.fullmatch(source.name) if source.is_file() else None
        is_csv = text and not text["json"]
        source = _read_csv(source) if is_csv else _read_with_datasets(source, config)
    if isinstance(source, datasets.DatasetDict):
        source = datasets.concatenate_datasets(list(source.values()))
    return source if isinstance(source, pa.Table) else as_table(source, column_names(source))


def _one_set(text: str) -> list[int]:
    words = re.findall(r"[^\s,;]+", text)
    if not all(re.fullmatch(r"-?\d{1,9}", word) for word in words):
        raise ValueError(f"cannot read {text!r:.60} as a set of whole numbers")
    return list(map(int, words))


def sets_in(cell: str) -> list[list[int]]:
    """The sets in a cell of text, as JSON, Python or NumPy print them or as people type one."""
    if "..." in cell:
        raise ValueError("a list was cut short with '...' on saving; save JSON Lines instead")
    text = _NUMPY_WORDS.sub(r"\1", cell)
    parts = _INNERMOST.split(text)
    if len(parts) == 1 or not _OUTSIDE_SETS.fullmatch("".join(parts[::2])):
        return [_one_set(text)]
    return list(map(_one_set, parts[1::2]))
