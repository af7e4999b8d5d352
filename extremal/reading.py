"""A user's file, folder or rows as a table. `datasets` does the reading."""

import glob
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import datasets
import pyarrow as pa

from synthsets.containers import as_table, column_names

TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson"}
_NUMPY_WORDS = re.compile(r"array|list|,\s*dtype=\w+|np\.\w+\((\d+)\)")
_INNERMOST = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
_OUTSIDE_SETS = re.compile(r"[\s,;\[\](){}]*")


def _read_text(path: Path, scratch: str) -> datasets.Dataset:
    pattern, where = glob.escape(str(path)), {"cache_dir": scratch, "keep_in_memory": True}
    if "json" in path.suffix.lower():
        return datasets.Dataset.from_json(pattern, **where)
    with path.open("rb") as file:
        header = file.readline().decode(errors="replace")
    separator = max(",;\t|", key=header.count)
    return datasets.Dataset.from_csv(pattern, sep=separator, skipinitialspace=True, **where)


def _read_path(path: Path, config: str, scratch: str) -> Any:
    if path.is_file():
        return _read_text(path, scratch)
    for saved in (path / config, path):
        if (saved / "state.json").exists() or (saved / "dataset_dict.json").exists():
            return datasets.load_from_disk(str(saved))
    name = config if (path / "README.md").exists() else None
    return datasets.load_dataset(str(path), name, cache_dir=scratch, keep_in_memory=True)


def read_table(source: Any, config: str) -> pa.Table:
    """Of a folder with several configs, `config`; of several splits, all."""
    # A cache of its own, since the user's may be read-only or hold an earlier form of the file.
    with TemporaryDirectory() as scratch:
        if isinstance(source, Path):
            try:
                source = _read_path(source, config, scratch)
            except StopIteration:
                raise ValueError("it holds no rows") from None
            except datasets.exceptions.DatasetsError as error:
                raise ValueError(f"it cannot be read: {error.__cause__ or error!r}") from None
    if isinstance(source, datasets.DatasetDict):
        source = datasets.concatenate_datasets(list(source.values()))
    return as_table(source, column_names(source))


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
