"""The virtual folders and files behind `synthsets://`. Listing them generates no rows."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from synthsets.builder import CorpusBuilder
from synthsets.stores import ZarrStore, group_documents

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
