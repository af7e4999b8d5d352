"""The Arrow files behind a card's `synthsets://` URLs. Listing them generates no rows."""

import re
from collections.abc import Iterator
from functools import partial

from synthsets._core import sizes
from synthsets.builder import CorpusBuilder
from synthsets.loading.virtual import VirtualFile

# The last eight bytes of an Arrow IPC stream.
END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
# Matches "train-shard-00002-of-00096.arrow", and the same name without "-shard".
SHARD_NAME = re.compile(
    r"(?P<split>\w+)(?P<is_listed>-shard)?-(?P<index>\d{5})-of-(?P<count>\d{5})\.arrow"
)


class ArrowFolder:
    """The shards of one config's splits, as Arrow IPC streams.

    `datasets` caches each file by its URL, so a name must always hold the same rows. Releases up to
    0.3.0 cut a split at other rows, under names without "-shard". Those files still open, but they
    are not listed, so a card's pattern `train-*.arrow` finds each row once.
    """

    def __init__(self, builder: CorpusBuilder, version: str) -> None:
        if version != f"v{builder.data_version}":
            raise ValueError(
                f"this release of synthsets makes data version v{builder.data_version} of "
                f"{builder.NAME}, not {version!r}; use the card that came with it"
            )
        self.builder = builder

    def _num_shards(self, split: str, is_listed: bool) -> int:
        # A split whose rows are unknown until they are made has one shard.
        rows, _ = self.builder.outline(split)
        count_shards = sizes.stream_shard_count if is_listed else sizes.shard_count
        return count_shards(rows or 0, self.builder.row_bytes())

    def names(self, subfolder: str) -> list[str]:
        names = []
        for split in self.builder.config.split_defaults():
            count = self._num_shards(split, is_listed=True)
            names += [f"{split}-shard-{index:05d}-of-{count:05d}.arrow" for index in range(count)]
        return names

    def is_folder(self, name: str) -> bool:
        return not name

    def file(self, name: str) -> VirtualFile | None:
        match = SHARD_NAME.fullmatch(name)
        if not match or match["split"] not in self.builder.config.split_defaults():
            return None
        split = match["split"]
        is_listed = bool(match["is_listed"])
        index = int(match["index"])
        count = int(match["count"])
        if count != self._num_shards(split, is_listed) or index >= count:
            return None
        _, split_bytes = self.builder.outline(split)
        # `datasets` downloads the remaining files, and then writes the whole split again.
        disk_needed = split_bytes * (count - index) // count + split_bytes
        content = partial(self._generate_shard, split, is_listed, index, count)
        return VirtualFile(split_bytes // count, content, disk_needed)

    def _generate_shard(
        self, split: str, is_listed: bool, index: int, count: int
    ) -> Iterator[bytes]:
        yield self.builder.schema.serialize()
        num_rows = self.builder.num_rows(split)
        if is_listed:
            rows = sizes.split_evenly(range(num_rows), count)[index]
        else:
            rows = range(num_rows * index // count, num_rows * (index + 1) // count)
        for table in self.builder.batches(split, rows):
            for batch in table.to_batches():
                yield batch.serialize()
        yield END_OF_STREAM
