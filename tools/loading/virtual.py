"""The folders behind `synthsets://`. Listing them generates nothing."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from synthsets._core import sizes
from synthsets.builder import CorpusBuilder
from synthsets.stores import ZarrStore, group_documents

END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class File(NamedTuple):
    size: int  # of an Arrow stream, an estimate
    content: Callable[[], Iterator[bytes]]
    room_to_load: int = 0  # what a cached `load_dataset` that starts this file has yet to write


def shard_pattern(builder: CorpusBuilder, split: str) -> str:
    """The URL of a split's files. Caches key on it, so it holds the data version."""
    folder = f"{builder.NAME}/{builder.config.name}/v{builder.data_version}"
    return f"synthsets://{folder}/{split}-*.arrow"


class Shards:
    """One config's splits, as Arrow IPC streams."""

    def __init__(self, builder: CorpusBuilder, version: str) -> None:
        if version != f"v{builder.data_version}":
            raise ValueError(
                f"this release of synthsets makes data version v{builder.data_version} of "
                f"{builder.NAME}, not {version!r}; use the card that came with it"
            )
        self.builder = builder

    def _count(self, split: str) -> int:
        rows, _ = self.builder.outline(split)
        return sizes.stream_shard_count(rows or 0, self.builder.row_bytes())

    def names(self, folder: str) -> list[str]:
        counts = {split: self._count(split) for split in self.builder.config.split_defaults()}
        return [
            f"{split}-{index:05d}-of-{count:05d}.arrow"
            for split, count in counts.items()
            for index in range(count)
        ]

    def is_folder(self, name: str) -> bool:
        return not name

    def file(self, name: str) -> File | None:
        match = re.fullmatch(r"(\w+)-(\d{5})-of-(\d{5})\.arrow", name)
        if not match or match[1] not in self.builder.config.split_defaults():
            return None
        split, index, count = match[1], int(match[2]), int(match[3])
        if count != self._count(split) or index >= count:
            return None
        _, total = self.builder.outline(split)
        # `datasets` downloads the remaining files, and then writes the whole split again.
        room = total * (count - index) // count + total
        return File(total // count, partial(self._stream, split, index, count), room)

    def _stream(self, split: str, index: int, count: int) -> Iterator[bytes]:
        yield self.builder.schema.serialize()
        rows = sizes.even_share(range(self.builder.num_rows(split)), index, count)
        for table in self.builder.batches(split, rows):
            yield from (batch.serialize() for batch in table.to_batches())
        yield END_OF_STREAM


class Chunks:
    """A Zarr store, uncompressed."""

    def __init__(self, store: ZarrStore) -> None:
        self.store = store
        arrays = store.array_documents(compressor=None)
        documents = arrays | group_documents(arrays)
        self.metadata = {name: json.dumps(doc).encode() for name, doc in documents.items()}

    def names(self, folder: str) -> list[str]:
        if not folder:
            return [*(name for name in self.metadata if "/" not in name), *self.store.variables]
        variable = self.store.variables[folder]
        chunks = variable.chunks_of(range(self.store.rows))
        return [".zarray", ".zattrs", *map(variable.chunk_key, chunks)]

    def is_folder(self, name: str) -> bool:
        return not name or name in self.store.variables

    def file(self, name: str) -> File | None:
        if name in self.metadata:
            return File(len(self.metadata[name]), lambda: iter([self.metadata[name]]))
        match = re.fullmatch(r"(\w+)/((\d+)[.0]*)", name)
        if not match or match[1] not in self.store.variables:
            return None
        variable, chunk = self.store.variables[match[1]], int(match[3])
        rows = range(self.store.rows)[chunk * variable.chunk_rows :][: variable.chunk_rows]
        if not rows or match[2] != variable.chunk_key(chunk):
            return None
        return File(variable.chunk_rows * variable.row_bytes, partial(self._chunk, match[1], rows))

    def _chunk(self, name: str, rows: range) -> Iterator[bytes]:
        yield self.store.variables[name].padded(self.store.read(name, rows)).tobytes()
