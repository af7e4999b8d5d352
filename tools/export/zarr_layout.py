"""A split as a compressed Zarr store."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numcodecs import Blosc

from synthsets._core import sizes
from synthsets.arrays import Array
from synthsets.builder import CorpusBuilder
from synthsets.export.layout import Layout
from synthsets.export.readers import read_store
from synthsets.loading.manifest import Shard
from synthsets.stores import Variable, group_documents

# Spelled out, because what `Blosc.get_config` gives depends on the release of numcodecs.
BLOSC = {"cname": "zstd", "clevel": 1, "shuffle": 1, "blocksize": 0}
# What decides the values that are read. Zarr rewrites the rest when a user appends to a store.
DECISIVE_KEYS = ("shape", "chunks", "dtype", "fill_value", "order", "_ARRAY_DIMENSIONS")
HUB_FOLDER_ENTRIES = 10_000


def _document(path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(path.read_bytes())}
    except (FileNotFoundError, ValueError, TypeError):
        raise ValueError(f"{path} is missing or damaged") from None


class ZarrLayout(Layout):
    FORMAT = "zarr"
    SHARES_FOLDER = True
    CODEC = Blosc(**BLOSC)

    def __init__(self, builder: CorpusBuilder, split: str, fingerprint: str | None = None) -> None:
        super().__init__(builder, split, fingerprint)
        self.store = builder.zarr_store(split)
        self.location, self._step = self.store.name, self.store.step
        self.store.variables = {
            name: self._chunked(name, variable) for name, variable in self.store.variables.items()
        }
        self._documents = self.store.array_documents({"id": "blosc", **BLOSC})

    def _chunked(self, name: str, variable: Variable) -> Variable:
        return variable

    def _chunks(self, rows: range) -> list[tuple[str, int]]:
        variables = self.store.variables.items()
        return [(name, chunk) for name, variable in variables for chunk in variable.chunks_of(rows)]

    def cut(self, max_shard_bytes: int) -> list[range]:
        variables = self.store.variables.values()
        unit = max(variable.chunk_rows for variable in variables)
        unit_bytes = unit * sum(variable.row_bytes for variable in variables)
        return list(sizes.pieces(self.rows, unit * sizes.rows_within(max_shard_bytes, unit_bytes)))

    def shards(self, ranges: Sequence[range]) -> list[Shard]:
        variables = self.store.variables
        return [
            Shard(
                [
                    f"{self.location}/{name}/{variables[name].chunk_key(chunk)}"
                    for name, chunk in self._chunks(rows)
                ],
                rows.start,
                len(rows),
            )
            for rows in ranges
        ]

    def bytes_needed(self) -> int:
        sample = self.rows[: self._step]
        encoded = (
            self.CODEC.encode(self.store.read(name, sample)) for name in self.store.variables
        )
        return sum(map(len, encoded)) * len(self.rows) // len(sample)

    def write(self, rows: range, paths: list[Path]) -> None:
        path_of = dict(zip(self._chunks(rows), paths, strict=True))
        waiting: dict[str, list[Array]] = {name: [] for name in self.store.variables}
        for piece in sizes.pieces(rows, self._step):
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
        return self._located(self._documents)

    def _located(self, documents: dict[str, Any]) -> dict[str, bytes]:
        return {
            f"{self.location}/{name}": json.dumps(doc).encode() for name, doc in documents.items()
        }

    @property
    def index_name(self) -> str:
        return f"{self.location}/.zmetadata"

    def opening_files(self) -> dict[str, bytes]:
        """All but the chunks, of a store that holds nothing but ours."""
        return self._located(self._documents | group_documents(self._documents))

    def index(self, folder: Path, listed: bool) -> dict[str, bytes]:
        # Users append variables and attributes to a store, and those stay.
        store = folder / self.location
        names = (path.relative_to(store).as_posix() for path in sorted(store.rglob(".z*")))
        theirs = {
            name: _document(store / name)
            for name in names
            if name.endswith((".zarray", ".zattrs", "/.zgroup")) and name not in self._documents
        }
        return self._located(group_documents(theirs | self._documents if listed else theirs))

    def is_listed(self, folder: Path) -> bool:
        _document(folder / self.location / ".zgroup")
        held = _document(folder / self.index_name).get("metadata", {})
        ours = json.loads(json.dumps(self._documents))
        return all(
            held.get(name, {}).get(key) == document.get(key)
            for name, document in ours.items()
            for key in DECISIVE_KEYS
        )

    def reader_files(self, folder: Path) -> list[Path]:
        # Zarr 3 prefers the first to our documents, and the second makes the group an array.
        return [
            path
            for name in ("zarr.json", ".zarray")
            for path in folder.glob(f"{self.location}/{name}")
        ]


class HubZarrLayout(ZarrLayout):
    """With fewer and larger chunks."""

    FORMAT = "hub-zarr"

    def _chunked(self, name: str, variable: Variable) -> Variable:
        variable = variable._replace(chunk_rows=variable.hub_chunk_rows or variable.chunk_rows)
        most = (HUB_FOLDER_ENTRIES - 2) * variable.chunk_rows  # two documents lie among the chunks
        if self.store.rows > most:
            raise ValueError(
                f"{self.location}/{name} would pass the Hub's limit of {HUB_FOLDER_ENTRIES:,} "
                f"files in a folder; a store with {name} can have {most:,} rows at most"
            )
        return variable
