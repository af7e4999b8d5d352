"""How one split lies in a folder: what every format provides."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, ClassVar

from synthsets.builder import CorpusBuilder
from synthsets.loading.manifest import Part, Shard


class Layout(ABC):
    FORMAT: ClassVar[str]
    # Whether its names are its own, so that it can lie beside other people's files.
    SHARES_FOLDER: ClassVar[bool] = False

    def __init__(self, builder: CorpusBuilder, split: str, fingerprint: str | None = None) -> None:
        """A manifest gives the `fingerprint`, since its options may be too few to find it."""
        self.builder, self.split = builder, builder.config.split_named(split)
        self.spelled_split, self.fingerprint = split, fingerprint or builder.fingerprint(self.split)
        self.location = f"{builder.config.name}/{self.split}"

    @property
    def options(self) -> dict[str, Any]:
        return self.builder.recorded_options(self.split)

    @property
    def rows(self) -> range:
        return range(self.builder.num_rows(self.split))

    @abstractmethod
    def cut(self, max_shard_bytes: int) -> list[range]:
        """The rows of each shard."""

    @abstractmethod
    def shards(self, ranges: Sequence[range]) -> list[Shard]: ...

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

    @property
    @abstractmethod
    def index_name(self) -> str:
        """The file in which readers look for this split."""

    @abstractmethod
    def index(self, folder: Path, listed: bool) -> dict[str, bytes]:
        """The files that tell readers what is there, with this split put in or taken out."""

    @abstractmethod
    def is_listed(self, folder: Path) -> bool:
        """Whether readers get this split as written. `ValueError` names a damaged index."""

    @abstractmethod
    def reader_files(self, folder: Path) -> list[Path]:
        """Files that a reader would take for a part of this split, whoever wrote them."""

    def listed_locations(self, folder: Path) -> list[str]:
        """Every split in the index that this one shares."""
        return []

    def covers(self, shards: list[Shard]) -> bool:
        """Whether these are all the shards of a plan, going by their rows and their names."""
        ends = list(accumulate((shard.rows for shard in shards), initial=0))
        planned = self.shards([range(*span) for span in pairwise(ends)])
        count = None
        with suppress(ValueError):  # recorded options may be too few to count the rows
            count, _ = self.builder.outline(self.split)
        unsigned = [replace(shard, sha256=None) for shard in shards]
        return bool(shards) and unsigned == planned and count in (None, ends[-1])

    def strays(self, folder: Path, ours: set[str]) -> list[str]:
        names = (path.relative_to(folder).as_posix() for path in self.reader_files(folder))
        return sorted(set(names) - ours)

    def metadata_digests(self, shards: list[Shard]) -> dict[str, str]:
        files = self.metadata(shards).items()
        return {name: hashlib.sha256(content).hexdigest() for name, content in files}

    def part(self, max_shard_bytes: int) -> Part:
        shards, config = self.shards(self.cut(max_shard_bytes)), self.builder.config.name
        metadata = self.metadata_digests(shards)
        return Part(config, self.spelled_split, self.options, self.fingerprint, shards, metadata)
