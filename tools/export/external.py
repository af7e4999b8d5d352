"""Finds and validates data that has no manifest, and compares it with the rows that we generate."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from natsort import natsorted

from synthsets.arrays import contiguous
from synthsets.builder import CorpusBuilder
from synthsets.containers import as_table
from synthsets.export.readers import read_store, read_tables
from synthsets.loading.card import CARD_NAME, Card
from synthsets.validation import InvalidRow, conform

SPLIT_SPELLINGS = {"val": "validation", "valid": "validation", "dev": "validation"}


class SplitFiles(NamedTuple):
    """A split's Parquet or Arrow files in order, or its one Zarr store."""

    split: str
    paths: list[Path]


class BatchComparison(NamedTuple):
    rows: int
    differing_columns: set[str]


def _is_store(path: Path) -> bool:
    return (path / ".zgroup").exists() or (path / "zarr.json").exists()


def _guess_split(name: str, builder: CorpusBuilder) -> str:
    """Return the last split that `name` mentions, or else the config's first split."""
    split_by_word = {split: split for split in builder.config.split_defaults()}
    for word, split in SPLIT_SPELLINGS.items():
        if split in split_by_word:
            split_by_word[word] = split
    any_word = "|".join(sorted(split_by_word, key=len, reverse=True))
    words = re.findall(rf"(?<![a-z])({any_word})(?![a-z])", name.lower())
    return split_by_word[words[-1]] if words else builder.config.listed_splits[0]


def _files_from_card(folder: Path, builder: CorpusBuilder) -> dict[str, list[Path]]:
    if not (folder / CARD_NAME).exists():
        return {}
    card = Card.read(folder / CARD_NAME)
    if not card.paths(builder.config.name):
        return {}
    by_split: dict[str, list[Path]] = {}
    for split, patterns in card.patterns(builder.config.name).items():
        for pattern in patterns:
            if files := natsorted(folder.glob(pattern), key=str):
                by_split.setdefault(_guess_split(split, builder), []).extend(files)
    return by_split


def _files_from_names(folder: Path, builder: CorpusBuilder) -> dict[str, list[Path]]:
    if (folder / builder.config.name).is_dir():
        folder = folder / builder.config.name
    by_split: dict[str, list[Path]] = {}
    for file in natsorted(folder.rglob("*"), key=str):
        # Hidden files, and those that `Dataset.map` leaves behind, are not the data.
        if any(part.startswith((".", "cache-")) for part in file.relative_to(folder).parts):
            continue
        if file.suffix in (".parquet", ".arrow"):
            split = _guess_split(str(file.relative_to(folder.parent)), builder)
            by_split.setdefault(split, []).append(file)
    return by_split


def find_splits(path: Path, builder: CorpusBuilder) -> list[SplitFiles]:
    """Return the splits in a file, a Zarr store or a folder. Two stores may have the same split."""
    if path.is_file() or _is_store(path):
        return [SplitFiles(_guess_split(f"{path.parent.name}/{path.name}", builder), [path])]
    if stores := [child for child in sorted(path.iterdir()) if _is_store(child)]:
        config_stores = [store for store in stores if f"_{builder.config.name}_" in store.name]
        return [
            SplitFiles(_guess_split(store.name, builder), [store])
            for store in config_stores or stores
        ]
    by_split = _files_from_card(path, builder) or _files_from_names(path, builder)
    if not by_split:
        raise ValueError(f"{path} holds no Parquet, Arrow or Zarr data")
    return [SplitFiles(split, files) for split, files in by_split.items()]


def _check_store(path: Path, builder: CorpusBuilder, split: str) -> Iterator[BatchComparison]:
    store = builder.zarr_store(split)
    for rows, arrays in read_store(path, store):
        store.validate(arrays, rows.start)
        differing = {
            name for name in arrays if not np.array_equal(arrays[name], store.read(name, rows))
        }
        yield BatchComparison(len(rows), differing)


def _differing_columns(generated: pa.Table, stored: pa.Table) -> set[str]:
    """Compare the rows that both tables have. The stored split may be the longer one."""
    if not len(generated):
        return set()
    stored = stored.slice(0, len(generated))
    return {
        name
        for name in generated.column_names
        if not contiguous(generated[name]).equals(contiguous(stored[name]))
    }


def _check_table_file(
    path: Path, builder: CorpusBuilder, split: str, start: int
) -> Iterator[BatchComparison]:
    for table in read_tables(path, builder.row_bytes()):
        # Cast once, for both the validation and the comparison.
        try:
            stored = conform(as_table(table, builder.schema.names), builder.schema)
        except InvalidRow as error:
            raise InvalidRow(start + error.row, error.rule) from None
        builder.validate(stored, start)
        indices = range(builder.num_rows(split))[start : start + len(table)]
        generated = builder.table(split, indices)
        yield BatchComparison(len(table), _differing_columns(generated, stored))
        start += len(table)


def check_file(
    path: Path, builder: CorpusBuilder, split: str, start: int
) -> Iterator[BatchComparison]:
    """Validate and compare a store, or a file whose first row is row `start` of the split."""
    if _is_store(path):
        return _check_store(path, builder, split)
    return _check_table_file(path, builder, split, start)
