"""How one split lies in a folder: what every format provides."""

import hashlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from synthsets.builder import CorpusBuilder
from synthsets.delivery.export.manifest import Part, Shard


class Layout(ABC):
    FORMAT: ClassVar[str]

    def __init__(self, builder: CorpusBuilder, split: str) -> None:
        self.builder, self.split = builder, builder.config.split_named(split)
        self.spelled_split, self.fingerprint = split, builder.fingerprint(self.split)
        self.options = builder.config.options_of(self.split)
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

    @abstractmethod
    def index(self, folder: Path, listed: bool) -> dict[str, bytes]:
        """The files that tell readers what is there, with this split put in or taken out."""

    @abstractmethod
    def is_listed(self, folder: Path) -> bool: ...

    def part(self, max_shard_bytes: int) -> Part:
        shards, config = self.plan(max_shard_bytes), self.builder.config.name
        metadata = {
            name: hashlib.sha256(content).hexdigest()
            for name, content in self.metadata(shards).items()
        }
        return Part(config, self.spelled_split, self.options, self.fingerprint, shards, metadata)
