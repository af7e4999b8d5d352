"""Stores a split as Parquet files beside a card, or as Arrow files for `load_from_disk`."""

import json
import os
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.utils import glob_translate
from huggingface_hub import DatasetCard

from synthsets._core import sizes
from synthsets._core.datasets_internals import saved_state
from synthsets.builder import Split
from synthsets.export.layout import Layout
from synthsets.export.readers import read_tables
from synthsets.loading.card import CARD_NAME, Card
from synthsets.loading.manifest import SAMPLE_ROWS, Part, Shard, digest_of_rows

SAMPLE_BYTES = 1_000_000
# Very many shards below this size suggest that the user meant megabytes and gave bytes.
TINY_SHARD_BYTES = 100_000
MAX_TINY_SHARDS = 1000
KEY_DIGITS = 12  # in the name of a Parquet file


class TableLayout(Layout):
    """What Parquet and Arrow share: each shard is one file, written from Arrow tables."""

    @abstractmethod
    def file_name(self, numbering: str) -> str:
        """Return a shard's path in the folder, for a numbering such as "00000-of-00003" or "*"."""

    @abstractmethod
    def open_writer(self, sink: Any) -> Any:
        """Return a `pyarrow` writer for a path or a stream."""

    def shard_ranges(self, max_shard_bytes: int) -> list[range]:
        ranges = sizes.split_by_bytes(
            self.builder.size_runs(self.split), self.rows, max_shard_bytes
        )
        # Take only enough to decide, because a mistaken size can give billions of ranges.
        first_ranges = list(islice(ranges, MAX_TINY_SHARDS + 1))
        if len(first_ranges) > MAX_TINY_SHARDS and max_shard_bytes < TINY_SHARD_BYTES:
            raise ValueError(
                f"a shard size of {max_shard_bytes:,} bytes would cut {self.location} into more "
                f"than {MAX_TINY_SHARDS:,} files; the size is in bytes, so write one like 64MB "
                "(in Python, 64_000_000)"
            )
        return [*first_ranges, *ranges]

    def shards(self, ranges: Sequence[range]) -> list[Shard]:
        return [
            Shard([self.file_name(f"{number:05d}-of-{len(ranges):05d}")], rows.start, len(rows))
            for number, rows in enumerate(ranges)
        ]

    def _write_tables(self, sink: Any, tables: Iterable[pa.Table]) -> None:
        with self.open_writer(sink) as writer:
            for table in tables:
                writer.write_table(table)

    def estimate_bytes(self) -> int:
        count = sizes.rows_within(SAMPLE_BYTES, self.builder.row_bytes())
        sample = self.builder.table(self.split, self.rows[-count:])
        sink = pa.MockOutputStream()
        self._write_tables(sink, [sample])
        return int(self.builder.split_bytes(self.split) * sink.size() / sample.nbytes)

    def _validated(self, tables: Iterable[pa.Table], rows: range) -> Iterator[pa.Table]:
        """Yield each table after validating it, and check the row count at the end."""
        count = 0
        for table in tables:
            self.builder.validate(table, rows.start + count)
            count += len(table)
            yield table
        if count != len(rows):
            raise ValueError(f"it holds {count:,} rows, not {len(rows):,}")

    def write(self, rows: range, paths: list[Path]) -> None:
        source = Split(self.builder, self.split)
        tables = source.batches(rows, sizes.validation_bytes(source.row_bytes))
        self._write_tables(str(paths[0]), self._validated(tables, rows))

    def validate(self, rows: range, paths: list[Path]) -> None:
        for _ in self._validated(read_tables(paths[0], self.builder.row_bytes()), rows):
            pass

    def starts_with_our_rows(self, rows: range, paths: list[Path]) -> bool:
        stored = next(read_tables(paths[0], self.builder.row_bytes())).slice(0, SAMPLE_ROWS)
        generated = self.builder.table(self.split, rows[: len(stored)])
        return digest_of_rows(stored) == digest_of_rows(generated)


class ParquetLayout(TableLayout):
    """Parquet files for `datasets.load_dataset`. The index is the dataset card."""

    FORMAT = "parquet"
    index_name = CARD_NAME

    def file_name(self, numbering: str) -> str:
        # `load_dataset` keys its cache on the card, so different rows need different names.
        return f"{self.location}-{self.cache_key[:KEY_DIGITS]}-{numbering}.parquet"

    @property
    def pattern(self) -> str:
        """Return the glob pattern under which the card lists this split."""
        return self.file_name("*")

    def open_writer(self, sink: Any) -> Any:
        schema = self.builder.schema
        return pq.ParquetWriter(
            sink,
            schema,
            compression="zstd",
            write_page_index=True,  # the Hub's viewer uses it to find a row
            use_dictionary=self.builder.PARQUET_DICTIONARY,
            write_statistics=[field.name for field in schema if pa.types.is_integer(field.type)],
        )

    def _read_card(self, folder: Path) -> Card:
        """Return the folder's card, or a new one if it is missing or empty."""
        path = folder / CARD_NAME
        if path.exists() and path.stat().st_size > 0:
            return Card.read(path)
        return Card.for_data(type(self.builder))

    def copy_path(self, folder: Path, part: Part) -> str | None:
        path = self.builder.published_path(self.split)
        if path is None or len(part.shards) > 1:
            return None
        if path in part.metadata:
            return path
        if os.path.lexists(folder / path):
            return None  # that file is someone else's
        # A config that the user added to the card must not gain rows from the copy.
        card = self._read_card(folder)
        for config in card.config_names:
            for patterns in card.patterns(config).values():
                if any(re.match(glob_translate(pattern), path) for pattern in patterns):
                    return None
        return path

    def index_files(self, folder: Path, listed: bool) -> dict[str, bytes]:
        card = self._read_card(folder)
        card.set_paths(self.builder, {self.split: self.pattern if listed else None})
        return {CARD_NAME: card.render().encode()}

    def is_listed(self, folder: Path) -> bool:
        card = self._read_card(folder)
        config = self.builder.config.name
        return (
            card.paths(config).get(self.split) == self.pattern
            and not card.entry(config).get("data_dir")
            and card.columns(config) in ([], self.builder.schema.names)
            # Our parser is more lenient, so check that `datasets` finds the YAML too.
            and "configs" in DatasetCard.load(folder / CARD_NAME).data
        )

    def matching_files(self, folder: Path) -> list[Path]:
        return list(folder.glob(self.pattern))

    def listed_locations(self, folder: Path) -> list[str]:
        card = self._read_card(folder)
        return [f"{config}/{split}" for config in card.config_names for split in card.paths(config)]


class ArrowLayout(TableLayout):
    """The files that `save_to_disk` writes. The index is the config's `dataset_dict.json`.

    The metadata lists no features. Every release of `datasets` can infer them from the schema.
    """

    FORMAT = "arrow"

    def file_name(self, numbering: str) -> str:
        return f"{self.location}/data-{numbering}.arrow"

    def open_writer(self, sink: Any) -> Any:
        return pa.ipc.new_stream(sink, self.builder.schema)

    def metadata_files(self, shards: list[Shard]) -> dict[str, bytes]:
        names = [Path(shard.files[0]).name for shard in shards]
        state = saved_state(names, self.cache_key, self.split)
        info = {"dataset_name": self.builder.NAME, "config_name": self.builder.config.name}
        return {
            f"{self.location}/dataset_info.json": json.dumps(info).encode(),
            f"{self.location}/state.json": json.dumps(state).encode(),
        }

    @property
    def index_name(self) -> str:
        return f"{self.builder.config.name}/dataset_dict.json"

    def _listed_splits(self, folder: Path) -> set[str]:
        path = folder / self.index_name
        try:
            return set(json.loads(path.read_text(encoding="utf-8"))["splits"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise ValueError(f"{path} is missing or damaged; run its build again") from None

    def index_files(self, folder: Path, listed: bool) -> dict[str, bytes]:
        try:
            splits = self._listed_splits(folder)
        except ValueError:
            # Rebuild the list. Only a complete split has a `state.json`.
            states = (folder / self.builder.config.name).glob("*/state.json")
            splits = {state.parent.name for state in states}
        if listed:
            splits.add(self.split)
        else:
            splits.discard(self.split)
        ordered = [split for split in self.builder.config.split_defaults() if split in splits]
        ordered += sorted(splits.difference(ordered))
        return {self.index_name: json.dumps({"splits": ordered}).encode()}

    def is_listed(self, folder: Path) -> bool:
        return self.split in self._listed_splits(folder)

    def matching_files(self, folder: Path) -> list[Path]:
        # A `state.json` in the config's folder makes `load_from_disk` read it as a single split.
        return [
            *folder.glob(self.file_name("*")),
            *folder.glob(f"{self.builder.config.name}/state.json"),
        ]

    def listed_locations(self, folder: Path) -> list[str]:
        config = self.builder.config.name
        return [f"{config}/{split}" for split in sorted(self._listed_splits(folder))]
