"""Validating data made elsewhere, and comparing it with ours."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from natsort import natsorted

from synthsets.arrays import contiguous
from synthsets.builder import CorpusBuilder
from synthsets.containers import as_table
from synthsets.export.readers import read_store, read_tables
from synthsets.loading.card import CARD_NAME, Card
from synthsets.validation import InvalidRow, conform

SPLIT_SPELLINGS = {"val": "validation", "valid": "validation", "dev": "validation"}
# A batch's row count, and its columns that differ from ours.
Batches = Iterator[tuple[int, set[str]]]


def _is_store(path: Path) -> bool:
    return (path / ".zgroup").exists() or (path / "zarr.json").exists()


def _split_in(name: str, builder: CorpusBuilder) -> str:
    known = {split: split for split in builder.config.split_defaults()}
    known |= {word: split for word, split in SPLIT_SPELLINGS.items() if split in known}
    words = "|".join(sorted(known, key=len, reverse=True))
    found = re.findall(rf"(?<![a-z])({words})(?![a-z])", name.lower())
    return known[found[-1]] if found else builder.config.listed_splits[0]


def find_data(path: Path, builder: CorpusBuilder) -> list[tuple[str, list[Path]]]:
    """Each split found at `path`, with its Parquet or Arrow files in order, or its Zarr store."""
    config = builder.config.name
    if path.is_file() or _is_store(path):
        return [(_split_in(f"{path.parent.name}/{path.name}", builder), [path])]
    if stores := [child for child in sorted(path.iterdir()) if _is_store(child)]:
        named = [store for store in stores if f"_{config}_" in store.name]
        return [(_split_in(store.name, builder), [store]) for store in named or stores]
    card = Card.read(path / CARD_NAME) if (path / CARD_NAME).exists() else None
    listed = card.patterns(config) if card and card.paths(config) else {}
    by_split: dict[str, list[Path]] = {}
    for split, patterns in listed.items():
        for pattern in patterns:
            if files := natsorted(path.glob(pattern), key=str):
                by_split.setdefault(_split_in(split, builder), []).extend(files)
    if by_split:
        return list(by_split.items())
    folder = path / config if (path / config).is_dir() else path
    for file in natsorted(folder.rglob("*"), key=str):
        # Hidden files, and those that `Dataset.map` leaves behind, are not the data.
        strays = (part.startswith((".", "cache-")) for part in file.relative_to(folder).parts)
        if file.suffix in (".parquet", ".arrow") and not any(strays):
            split = _split_in(str(file.relative_to(folder.parent)), builder)
            by_split.setdefault(split, []).append(file)
    if not by_split:
        raise ValueError(f"{path} holds no Parquet, Arrow or Zarr data")
    return list(by_split.items())


def _store_batches(path: Path, builder: CorpusBuilder, split: str) -> Batches:
    store = builder.zarr_store(split)
    for rows, arrays in read_store(path, store):
        store.validate(arrays, rows.start)
        same = {name: np.array_equal(arrays[name], store.read(name, rows)) for name in arrays}
        yield len(rows), {name for name in same if not same[name]}


def _table_batches(path: Path, builder: CorpusBuilder, split: str, start: int) -> Batches:
    for table in read_tables(path, builder.row_bytes()):
        try:  # cast once, to validate and to compare
            theirs = conform(as_table(table, builder.schema.names), builder.schema)
        except InvalidRow as fault:
            raise InvalidRow(start + fault.row, fault.rule) from None
        builder.validate(theirs, start)
        ours = builder.table(split, range(builder.num_rows(split))[start : start + len(table)])
        theirs = theirs.slice(0, len(ours))
        yield (
            len(table),
            {
                name
                for name in ours.column_names
                if len(ours) and not contiguous(ours[name]).equals(contiguous(theirs[name]))
            },
        )
        start += len(table)


def check_file(path: Path, builder: CorpusBuilder, split: str, start: int) -> Batches:
    if _is_store(path):
        return _store_batches(path, builder, split)
    return _table_batches(path, builder, split, start)
