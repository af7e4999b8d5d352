"""A split as Parquet files beside a card, or as Arrow files for `load_from_disk`."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from huggingface_hub import DatasetCard

from synthsets._core import sizes
from synthsets._core.datasets_internals import saved_state
from synthsets.builder import Split
from synthsets.export.layout import Layout
from synthsets.export.readers import read_tables
from synthsets.loading.card import CARD_NAME, Card
from synthsets.loading.manifest import Shard

SAMPLE_BYTES = 1_000_000
TINY_SHARD_BYTES, MAX_TINY_SHARDS = 100_000, 1000


class TableLayout(Layout):
    @abstractmethod
    def file_name(self, numbering: str) -> str: ...

    @abstractmethod
    def open_writer(self, sink: Any) -> Any: ...

    def cut(self, max_shard_bytes: int) -> list[range]:
        ranges = sizes.cut(self.builder.size_runs(self.split), self.rows, max_shard_bytes)
        first = list(islice(ranges, MAX_TINY_SHARDS + 1))
        if len(first) > MAX_TINY_SHARDS and max_shard_bytes < TINY_SHARD_BYTES:
            raise ValueError(
                f"a shard size of {max_shard_bytes:,} bytes would cut {self.location} into more "
                f"than {MAX_TINY_SHARDS:,} files; the size is in bytes, so write one like 64MB "
                "(in Python, 64_000_000)"
            )
        return [*first, *ranges]

    def shards(self, ranges: Sequence[range]) -> list[Shard]:
        return [
            Shard([self.file_name(f"{number:05d}-of-{len(ranges):05d}")], rows.start, len(rows))
            for number, rows in enumerate(ranges)
        ]

    def _write_tables(self, sink: Any, tables: Iterable[pa.Table]) -> None:
        with self.open_writer(sink) as writer:
            for table in tables:
                writer.write_table(table)

    def bytes_needed(self) -> int:
        count = sizes.rows_within(SAMPLE_BYTES, self.builder.row_bytes())
        sample, sink = self.builder.table(self.split, self.rows[-count:]), pa.MockOutputStream()
        self._write_tables(sink, [sample])
        return int(self.builder.split_bytes(self.split) * sink.size() / sample.nbytes)

    def _validated(self, tables: Iterable[pa.Table], rows: range) -> Iterator[pa.Table]:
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


class ParquetLayout(TableLayout):
    FORMAT = "parquet"
    index_name = CARD_NAME

    def file_name(self, numbering: str) -> str:
        # `load_dataset` keys its cache on the card, so other rows must have another pattern there.
        return f"{self.location}-{self.fingerprint[:12]}-{numbering}.parquet"

    @property
    def pattern(self) -> str:
        return self.file_name("*")

    def open_writer(self, sink: Any) -> Any:
        schema = self.builder.schema
        return pq.ParquetWriter(
            sink,
            schema,
            compression="zstd",
            write_page_index=True,  # the Hub's viewer finds a row by it
            use_dictionary=self.builder.PARQUET_DICTIONARY,
            write_statistics=[field.name for field in schema if pa.types.is_integer(field.type)],
        )

    def _card(self, folder: Path) -> Card:
        path = folder / CARD_NAME
        is_written = path.exists() and path.stat().st_size
        return Card.read(path) if is_written else Card.for_data(type(self.builder))

    def index(self, folder: Path, listed: bool) -> dict[str, bytes]:
        card = self._card(folder)
        card.set_paths(self.builder, {self.split: self.pattern if listed else None})
        return {CARD_NAME: card.render().encode()}

    def is_listed(self, folder: Path) -> bool:
        card, config = self._card(folder), self.builder.config.name
        return (
            card.paths(config).get(self.split) == self.pattern
            and not card.entry(config).get("data_dir")
            and card.columns(config) in ([], self.builder.schema.names)
            # We read some cards in which `datasets` finds no YAML.
            and "configs" in DatasetCard.load(folder / CARD_NAME).data
        )

    def reader_files(self, folder: Path) -> list[Path]:
        return list(folder.glob(self.pattern))

    def listed_locations(self, folder: Path) -> list[str]:
        card = self._card(folder)
        return [f"{config}/{split}" for config in card.config_names for split in card.paths(config)]


class ArrowLayout(TableLayout):
    """What `save_to_disk` writes. Features are left to the schema, which every release reads."""

    FORMAT = "arrow"

    def file_name(self, numbering: str) -> str:
        return f"{self.location}/data-{numbering}.arrow"

    def open_writer(self, sink: Any) -> Any:
        return pa.ipc.new_stream(sink, self.builder.schema)

    def metadata(self, shards: list[Shard]) -> dict[str, bytes]:
        names = [Path(shard.files[0]).name for shard in shards]
        state = saved_state(names, self.fingerprint, self.split)
        info = {"dataset_name": self.builder.NAME, "config_name": self.builder.config.name}
        return {
            f"{self.location}/dataset_info.json": json.dumps(info).encode(),
            f"{self.location}/state.json": json.dumps(state).encode(),
        }

    @property
    def index_name(self) -> str:
        return f"{self.builder.config.name}/dataset_dict.json"

    def _splits(self, folder: Path) -> set[str]:
        path = folder / self.index_name
        try:
            return set(json.loads(path.read_text(encoding="utf-8"))["splits"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise ValueError(f"{path} is missing or damaged; run its build again") from None

    def index(self, folder: Path, listed: bool) -> dict[str, bytes]:
        try:
            held = self._splits(folder)
        except ValueError:  # a split has its state only while it is whole
            states = (folder / self.builder.config.name).glob("*/state.json")
            held = {state.parent.name for state in states}
        splits = held - {self.split} | ({self.split} if listed else set())
        ordered = [split for split in self.builder.config.split_defaults() if split in splits]
        ordered += sorted(splits.difference(ordered))
        return {self.index_name: json.dumps({"splits": ordered}).encode()}

    def is_listed(self, folder: Path) -> bool:
        return self.split in self._splits(folder)

    def reader_files(self, folder: Path) -> list[Path]:
        # `load_from_disk` takes a folder with a state of its own for one split.
        return [
            *folder.glob(self.file_name("*")),
            *folder.glob(f"{self.builder.config.name}/state.json"),
        ]

    def listed_locations(self, folder: Path) -> list[str]:
        return [f"{self.builder.config.name}/{split}" for split in sorted(self._splits(folder))]
