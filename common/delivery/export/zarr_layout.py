"""A split as a compressed Zarr store."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numcodecs import Blosc

from synthsets import sizes
from synthsets.arrays import Array
from synthsets.builder import CorpusBuilder
from synthsets.delivery.export.layout import Layout
from synthsets.delivery.export.manifest import Shard
from synthsets.delivery.export.readers import read_store
from synthsets.stores import group_documents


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
        return self._located(self.store.array_documents(self.CODEC.get_config()))

    def _located(self, documents: dict[str, Any]) -> dict[str, bytes]:
        return {
            f"{self.location}/{name}": json.dumps(doc).encode() for name, doc in documents.items()
        }

    def _consolidated(self, folder: Path) -> dict[str, Any]:
        path = folder / self.location / ".zmetadata"
        return dict(json.loads(path.read_bytes())["metadata"]) if path.exists() else {}

    def index(self, folder: Path, listed: bool) -> dict[str, bytes]:
        # Users append variables and attributes to a store, and those stay.
        held, ours = self._consolidated(folder), self.store.array_documents(self.CODEC.get_config())
        theirs = {
            name: document
            for name, document in held.items()
            if name not in ours and (folder / self.location / name).exists()
        }
        return self._located(group_documents(theirs | ours if listed else theirs))

    def is_listed(self, folder: Path) -> bool:
        return all(f"{name}/.zarray" in self._consolidated(folder) for name in self.store.variables)
