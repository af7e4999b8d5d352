"""Stores a split as a compressed Zarr store. A "document" is one of a store's JSON files."""

import hashlib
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
from synthsets.loading.manifest import SAMPLE_ROWS, Part, Shard, digest_of_files, sample_positions
from synthsets.stores import Variable, group_documents

# These are spelled out, because the result of `Blosc.get_config` differs between releases.
BLOSC_SETTINGS = {"cname": "zstd", "clevel": 1, "shuffle": 1, "blocksize": 0}
# These keys determine the values that are read. Zarr rewrites the others when a user appends.
COMPARED_KEYS = ("shape", "chunks", "dtype", "order", "_ARRAY_DIMENSIONS")
MAX_HUB_FOLDER_FILES = 10_000
# An array's folder holds `.zarray` and `.zattrs` as well as its chunks.
MAX_HUB_CHUNKS = MAX_HUB_FOLDER_FILES - 2


def _read_document(path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(path.read_bytes())}  # a TypeError unless it is an object
    except (FileNotFoundError, ValueError, TypeError):
        raise ValueError(f"{path} is missing or damaged") from None


def _reads_the_same(stored: dict[str, Any], expected: dict[str, Any]) -> bool:
    """Return whether two documents of an array give a reader the same values."""
    # Up to release 0.3.0, no array had a fill value.
    if stored.get("fill_value") not in (None, expected.get("fill_value")):
        return False
    return all(stored.get(key) == expected.get(key) for key in COMPARED_KEYS)


class ZarrLayout(Layout):
    """A store for `xarray.open_zarr`. A shard is every variable's chunks for a range of rows."""

    FORMAT = "zarr"
    SHARES_FOLDER = True
    CODEC = Blosc(**BLOSC_SETTINGS)

    def __init__(self, builder: CorpusBuilder, split: str, fingerprint: str | None = None) -> None:
        super().__init__(builder, split, fingerprint)
        self.store = builder.zarr_store(split)
        self.location = self.store.name
        # Read this before rechunking, so that larger chunks do not make larger batches.
        self._batch_rows = self.store.step
        self.store.variables = {
            name: self._rechunk(name, variable) for name, variable in self.store.variables.items()
        }
        self._array_documents = self.store.array_documents({"id": "blosc", **BLOSC_SETTINGS})

    def _rechunk(self, name: str, variable: Variable) -> Variable:
        """Return the variable with the chunk size that this layout stores."""
        return variable

    def _chunks(self, rows: range) -> list[tuple[str, int]]:
        """Return the variable and the number of each chunk that holds these rows."""
        return [
            (name, chunk)
            for name, variable in self.store.variables.items()
            for chunk in variable.chunks_of(rows)
        ]

    def _chunk_files(self, rows: range) -> list[str]:
        return [
            f"{self.location}/{name}/{self.store.variables[name].chunk_key(chunk)}"
            for name, chunk in self._chunks(rows)
        ]

    def shard_ranges(self, max_shard_bytes: int) -> list[range]:
        # A shard is a multiple of the longest chunk, so that no two shards share a chunk.
        variables = self.store.variables.values()
        block_rows = max(variable.chunk_rows for variable in variables)
        block_bytes = block_rows * sum(variable.row_bytes for variable in variables)
        blocks_per_shard = sizes.rows_within(max_shard_bytes, block_bytes)
        return list(sizes.split_by_rows(self.rows, block_rows * blocks_per_shard))

    def shards(self, ranges: Sequence[range]) -> list[Shard]:
        return [Shard(self._chunk_files(rows), rows.start, len(rows)) for rows in ranges]

    def estimate_bytes(self) -> int:
        sample = self.rows[: self._batch_rows]
        sample_bytes = sum(
            len(self.CODEC.encode(self.store.read(name, sample))) for name in self.store.variables
        )
        return sample_bytes * len(self.rows) // len(sample)

    def write(self, rows: range, paths: list[Path]) -> None:
        chunk_paths = dict(zip(self._chunks(rows), paths, strict=True))
        # Each variable's batches are buffered until they fill one of its chunks.
        buffers: dict[str, list[Array]] = {name: [] for name in self.store.variables}
        for batch in sizes.split_by_rows(rows, self._batch_rows):
            arrays = {name: self.store.read(name, batch) for name in buffers}
            self.store.validate(arrays, batch.start)
            for name, variable in self.store.variables.items():
                buffers[name].append(arrays[name])
                if batch.stop % variable.chunk_rows == 0 or batch.stop == rows.stop:
                    content = self.CODEC.encode(variable.padded(np.concatenate(buffers[name])))
                    chunk_paths[name, batch.start // variable.chunk_rows].write_bytes(content)
                    buffers[name].clear()

    def validate(self, rows: range, paths: list[Path]) -> None:
        store_path = paths[0].parents[1]  # a chunk is at <store>/<variable>/<key>
        for batch, arrays in read_store(store_path, self.store, rows):
            self.store.validate(arrays, batch.start)

    def make_sample_sha256(self) -> str:
        digest = hashlib.sha256()
        for position in sample_positions(len(self.rows)):
            for name in self.store.variables:
                values = self.store.read(name, range(position, position + 1))
                digest.update(json.dumps(values.tolist()).encode())
        return digest.hexdigest()

    def starts_with_our_rows(self, rows: range, paths: list[Path]) -> bool:
        # Only the first variable is in every store. Its chunk is read directly, because the
        # store's metadata may be damaged.
        name, variable = next(iter(self.store.variables.items()))
        generated = self.store.read(name, rows[:SAMPLE_ROWS]).astype(variable.dtype)
        return bytes(self.CODEC.decode(paths[0].read_bytes())).startswith(generated.tobytes())

    def check_replaceable(self, folder: Path, part: Part) -> None:
        store_path = folder / self.location
        our_files = {folder / name for name in part.files}
        appended = [
            path.parent.relative_to(store_path).as_posix()
            for path in sorted(store_path.rglob(".zarray"))
            if path not in our_files
        ]
        if not appended:
            return
        for shard in part.shards:
            paths = [folder / name for name in shard.files]
            is_intact = shard.sha256 is not None and digest_of_files(paths) == shard.sha256
            if not is_intact or not self.starts_with_our_rows(shard.indices, paths):
                raise ValueError(
                    f"{store_path} also holds {', '.join(appended)}, which synthsets did not "
                    "write and which may not match the new rows; move those subfolders out of "
                    "the store, or build in another folder"
                )

    def _as_files(self, documents: dict[str, Any]) -> dict[str, bytes]:
        return {
            f"{self.location}/{name}": json.dumps(document).encode()
            for name, document in documents.items()
        }

    def metadata_files(self, shards: list[Shard]) -> dict[str, bytes]:
        return self._as_files(self._array_documents)

    @property
    def index_name(self) -> str:
        return f"{self.location}/.zmetadata"

    def document_files(self) -> dict[str, bytes]:
        """Return every file but the chunks, for a store that holds only our variables."""
        return self._as_files(self._array_documents | group_documents(self._array_documents))

    def index_files(self, folder: Path, listed: bool) -> dict[str, bytes]:
        # Keep the variables and attributes that users have appended to the store.
        store_path = folder / self.location
        documents = {}
        for path in sorted(store_path.rglob(".z*")):
            name = path.relative_to(store_path).as_posix()
            is_document = name.endswith((".zarray", ".zattrs", "/.zgroup"))
            if is_document and name not in self._array_documents:
                documents[name] = _read_document(path)
        if listed:
            documents |= self._array_documents
        return self._as_files(group_documents(documents))

    def is_listed(self, folder: Path) -> bool:
        _read_document(folder / self.location / ".zgroup")  # raises if it is damaged
        stored = _read_document(folder / self.index_name).get("metadata", {})
        expected = json.loads(json.dumps(self._array_documents))  # turns tuples into lists
        return all(
            _reads_the_same(stored.get(name, {}), document) for name, document in expected.items()
        )

    def matching_files(self, folder: Path) -> list[Path]:
        # Zarr 3 prefers `zarr.json` to our documents, and `.zarray` turns the group into an array.
        return [
            *folder.glob(f"{self.location}/zarr.json"),
            *folder.glob(f"{self.location}/.zarray"),
        ]


class HubZarrLayout(ZarrLayout):
    """A store with fewer and larger chunks, because the Hub limits the files in a folder."""

    FORMAT = "hub-zarr"

    def _rechunk(self, name: str, variable: Variable) -> Variable:
        variable = variable._replace(chunk_rows=variable.hub_chunk_rows or variable.chunk_rows)
        max_rows = MAX_HUB_CHUNKS * variable.chunk_rows
        if self.store.rows > max_rows:
            raise ValueError(
                f"{self.location}/{name} would pass the Hub's limit of {MAX_HUB_FOLDER_FILES:,} "
                f"files in a folder; a store with {name} can have {max_rows:,} rows at most"
            )
        return variable
