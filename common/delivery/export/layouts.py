"""How one split lies in a folder, in each format."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numcodecs import Blosc

from synthsets import sizes
from synthsets.arrays import Array
from synthsets.builder import CorpusBuilder
from synthsets.delivery.card import CARD_NAME, Card
from synthsets.delivery.export.manifest import Part, Shard
from synthsets.delivery.export.readers import read_store, read_tables

SAMPLE_BYTES = 1_000_000


class Layout(ABC):
    FORMAT: ClassVar[str]

    def __init__(self, builder: CorpusBuilder, split: str) -> None:
        self.builder, self.split = builder, builder.config.split_named(split)
        self.spelled_split, self.fingerprint = split, builder.fingerprint(self.split)
        self.location = f"{builder.config.name}/{self.split}"

    @property
    def rows(self) -> range:
        return range(self.builder.num_rows(self.split))

    @abstractmethod
    def plan(self, max_shard_bytes: int) -> list[Shard]: ...

    @abstractmethod
    def bytes_needed(self) -> int: ...

    @abstractmethod
    def write(self, rows: range, paths: list[Path]) -> None:
        """Generate, validate and write one shard."""

    @abstractmethod
    def validate(self, rows: range, paths: list[Path]) -> None:
        """Read one shard back, and raise `ValueError` unless it holds that many valid rows."""

    def metadata(self, shards: list[Shard]) -> dict[str, bytes]:
        """The small files without which the split does not open."""
        return {}

    def index(self, folder: Path, listed: bool) -> dict[str, bytes]:
        """The files shared with other splits, with this one put in or taken out."""
        return {}

    def is_listed(self, folder: Path) -> bool:
        return True

    def part(self, max_shard_bytes: int) -> Part:
        shards, config = self.plan(max_shard_bytes), self.builder.config
        metadata = {
            name: hashlib.sha256(content).hexdigest()
            for name, content in self.metadata(shards).items()
        }
        options = config.options_of(self.split)
        return Part(config.name, self.spelled_split, options, self.fingerprint, shards, metadata)


class TableLayout(Layout):
    @abstractmethod
    def file_name(self, numbering: str) -> str: ...

    @abstractmethod
    def open_writer(self, sink: Any) -> Any: ...

    def plan(self, max_shard_bytes: int) -> list[Shard]:
        ranges = list(sizes.cut(self.builder.size_runs(self.split), self.rows, max_shard_bytes))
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
        tables = self.builder.batches(self.split, rows)
        self._write_tables(str(paths[0]), self._validated(tables, rows))

    def validate(self, rows: range, paths: list[Path]) -> None:
        for _ in self._validated(read_tables(paths[0], self.builder.row_bytes()), rows):
            pass


class ParquetLayout(TableLayout):
    FORMAT = "parquet"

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
            use_dictionary=self.builder.PARQUET_DICTIONARY,
            write_statistics=[field.name for field in schema if pa.types.is_integer(field.type)],
        )

    def _card(self, folder: Path) -> Card:
        path = folder / CARD_NAME
        return Card.read(path) if path.exists() else Card.for_data(type(self.builder))

    def index(self, folder: Path, listed: bool) -> dict[str, bytes]:
        card = self._card(folder)
        card.set_paths(self.builder, {self.split: self.pattern if listed else None})
        return {CARD_NAME: card.render().encode()}

    def is_listed(self, folder: Path) -> bool:
        paths = self._card(folder).paths(self.builder.config.name)
        return bool(paths.get(self.split) == self.pattern)


class ArrowLayout(TableLayout):
    """What `save_to_disk` writes. Features are left to the schema, which every release reads."""

    FORMAT = "arrow"

    def file_name(self, numbering: str) -> str:
        return f"{self.location}/data-{numbering}.arrow"

    def open_writer(self, sink: Any) -> Any:
        return pa.ipc.new_stream(sink, self.builder.schema)

    def metadata(self, shards: list[Shard]) -> dict[str, bytes]:
        state: dict[str, Any] = {
            "_data_files": [{"filename": Path(shard.files[0]).name} for shard in shards],
            "_fingerprint": self.fingerprint[:16],
            "_format_columns": None,
            "_format_kwargs": {},
            "_format_type": None,
            "_output_all_columns": False,
            "_split": self.split,
        }
        info = {"dataset_name": self.builder.NAME, "config_name": self.builder.config.name}
        return {
            f"{self.location}/dataset_info.json": json.dumps(info).encode(),
            f"{self.location}/state.json": json.dumps(state).encode(),
        }

    @property
    def _index_name(self) -> str:
        return f"{self.builder.config.name}/dataset_dict.json"

    def _splits(self, folder: Path) -> set[str]:
        path = folder / self._index_name
        return set(json.loads(path.read_bytes())["splits"]) if path.exists() else set()

    def index(self, folder: Path, listed: bool) -> dict[str, bytes]:
        splits = self._splits(folder) - {self.split} | ({self.split} if listed else set())
        ordered = [split for split in self.builder.config.split_defaults() if split in splits]
        return {self._index_name: json.dumps({"splits": ordered}).encode()}

    def is_listed(self, folder: Path) -> bool:
        return self.split in self._splits(folder)


class ZarrLayout(Layout):
    FORMAT = "zarr"
    CODEC = Blosc("zstd", clevel=1)

    def __init__(self, builder: CorpusBuilder, split: str) -> None:
        super().__init__(builder, split)
        self.store = builder.zarr_store(split)
        self.location = self.store.name

    def _chunks(self, rows: range) -> list[tuple[str, int]]:
        variables = self.store.variables.items()
        return [(name, chunk) for name, variable in variables for chunk in variable.chunks_of(rows)]

    def plan(self, max_shard_bytes: int) -> list[Shard]:
        variables = self.store.variables
        unit = max(variable.chunk_rows for variable in variables.values())
        unit_bytes = unit * sum(variable.row_bytes for variable in variables.values())
        return [
            Shard(
                [
                    f"{self.location}/{name}/{variables[name].chunk_key(chunk)}"
                    for name, chunk in self._chunks(rows)
                ],
                rows.start,
                len(rows),
            )
            for rows in sizes.pieces(
                self.rows, unit * sizes.rows_within(max_shard_bytes, unit_bytes)
            )
        ]

    def bytes_needed(self) -> int:
        sample = self.rows[: self.store.step]
        encoded = (
            self.CODEC.encode(self.store.read(name, sample)) for name in self.store.variables
        )
        return sum(map(len, encoded)) * len(self.rows) // len(sample)

    def write(self, rows: range, paths: list[Path]) -> None:
        path_of = dict(zip(self._chunks(rows), paths, strict=True))
        waiting: dict[str, list[Array]] = {name: [] for name in self.store.variables}
        for piece in sizes.pieces(rows, self.store.step):
            arrays = {name: self.store.read(name, piece) for name in waiting}
            self.store.validate(arrays, piece.start)
            for name, variable in self.store.variables.items():
                waiting[name].append(arrays[name])
                if piece.stop % variable.chunk_rows == 0 or piece.stop == rows.stop:
                    chunk = self.CODEC.encode(variable.padded(np.concatenate(waiting[name])))
                    path_of[name, piece.start // variable.chunk_rows].write_bytes(chunk)
                    waiting[name].clear()

    def validate(self, rows: range, paths: list[Path]) -> None:
        for piece, arrays in read_store(paths[0].parents[1], self.store, rows):
            self.store.validate(arrays, piece.start)

    def metadata(self, shards: list[Shard]) -> dict[str, bytes]:
        files = self.store.metadata_files(self.CODEC.get_config())
        return {f"{self.location}/{name}": content for name, content in files.items()}


LAYOUTS: dict[str, type[Layout]] = {
    kind.FORMAT: kind for kind in (ParquetLayout, ArrowLayout, ZarrLayout)
}
