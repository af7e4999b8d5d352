"""The virtual folders and files behind `synthsets://`. Listing them generates no rows."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from synthsets._core import sizes
from synthsets.builder import CorpusBuilder
from synthsets.stores import ZarrStore, group_documents

# The last eight bytes of an Arrow IPC stream.
END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
# Matches "train-00002-of-00096.arrow".
SHARD_NAME = re.compile(r"(?P<split>\w+)-(?P<index>\d{5})-of-(?P<count>\d{5})\.arrow")
# Matches "seqs/12.0". A chunk holds whole rows, so only the first number of its key varies.
CHUNK_NAME = re.compile(r"(?P<variable>\w+)/(?P<key>(?P<index>\d+)[.0]*)")


class VirtualFile(NamedTuple):
    """A file whose bytes are generated when `content` is called."""

    size: int  # exact for Zarr, and an estimate for an Arrow stream
    content: Callable[[], Iterator[bytes]]
    # The bytes that a cached `datasets.load_dataset` has yet to write when it starts on this file.
    disk_needed: int = 0


def shard_pattern(builder: CorpusBuilder, split: str) -> str:
    """Return the URL pattern of a split's files. Caches key on it, so it holds the data version."""
    folder = f"{builder.NAME}/{builder.config.name}/v{builder.data_version}"
    return f"synthsets://{folder}/{split}-*.arrow"


class ArrowFolder:
    """The shards of one config's splits, as Arrow IPC streams."""

    def __init__(self, builder: CorpusBuilder, version: str) -> None:
        if version != f"v{builder.data_version}":
            raise ValueError(
                f"this release of synthsets makes data version v{builder.data_version} of "
                f"{builder.NAME}, not {version!r}; use the card that came with it"
            )
        self.builder = builder

    def _num_shards(self, split: str) -> int:
        rows, _ = self.builder.outline(split)
        return sizes.stream_shard_count(rows or 0, self.builder.row_bytes())

    def names(self, subfolder: str) -> list[str]:
        names = []
        for split in self.builder.config.split_defaults():
            count = self._num_shards(split)
            names += [f"{split}-{index:05d}-of-{count:05d}.arrow" for index in range(count)]
        return names

    def is_folder(self, name: str) -> bool:
        return not name

    def file(self, name: str) -> VirtualFile | None:
        match = SHARD_NAME.fullmatch(name)
        if not match or match["split"] not in self.builder.config.split_defaults():
            return None
        split = match["split"]
        index = int(match["index"])
        count = int(match["count"])
        if count != self._num_shards(split) or index >= count:
            return None
        _, split_bytes = self.builder.outline(split)
        # `datasets` downloads the remaining files, and then writes the whole split again.
        disk_needed = split_bytes * (count - index) // count + split_bytes
        content = partial(self._generate_shard, split, index, count)
        return VirtualFile(split_bytes // count, content, disk_needed)

    def _generate_shard(self, split: str, index: int, count: int) -> Iterator[bytes]:
        yield self.builder.schema.serialize()
        rows = sizes.even_share(range(self.builder.num_rows(split)), index, count)
        for table in self.builder.batches(split, rows):
            for batch in table.to_batches():
                yield batch.serialize()
        yield END_OF_STREAM


class ZarrFolder:
    """An uncompressed Zarr store, with a subfolder of chunks for each variable."""

    def __init__(self, store: ZarrStore) -> None:
        self.store = store
        array_documents = store.array_documents(compressor=None)
        documents = array_documents | group_documents(array_documents)
        self.metadata = {name: json.dumps(value).encode() for name, value in documents.items()}

    def names(self, subfolder: str) -> list[str]:
        if not subfolder:
            top_level_files = [name for name in self.metadata if "/" not in name]
            return [*top_level_files, *self.store.variables]
        variable = self.store.variables[subfolder]
        chunks = variable.chunks_of(range(self.store.rows))
        return [".zarray", ".zattrs", *map(variable.chunk_key, chunks)]

    def is_folder(self, name: str) -> bool:
        return not name or name in self.store.variables

    def file(self, name: str) -> VirtualFile | None:
        if name in self.metadata:
            document = self.metadata[name]
            return VirtualFile(len(document), lambda: iter([document]))
        match = CHUNK_NAME.fullmatch(name)
        if not match or match["variable"] not in self.store.variables:
            return None
        variable = self.store.variables[match["variable"]]
        index = int(match["index"])
        start = index * variable.chunk_rows
        rows = range(start, min(start + variable.chunk_rows, self.store.rows))
        if not rows or match["key"] != variable.chunk_key(index):
            return None
        content = partial(self._generate_chunk, match["variable"], rows)
        return VirtualFile(variable.chunk_rows * variable.row_bytes, content)

    def _generate_chunk(self, variable: str, rows: range) -> Iterator[bytes]:
        yield self.store.variables[variable].padded(self.store.read(variable, rows)).tobytes()


class ParentFolder:
    """A folder that holds only other folders: the root, a corpus's, or a config's."""

    def __init__(self, children: list[str]) -> None:
        self.children = children

    def names(self, subfolder: str) -> list[str]:
        return self.children

    def is_folder(self, name: str) -> bool:
        return True

    def file(self, name: str) -> VirtualFile | None:
        return None


VirtualFolder = ArrowFolder | ZarrFolder | ParentFolder
