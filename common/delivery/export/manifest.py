"""`synthsets.json`: what a built folder or a Hub repo holds, shard by shard."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

MANIFEST_NAME = "synthsets.json"
FORMAT_VERSION = 1


def digest_of(paths: Iterable[Path]) -> str | None:
    """The SHA-256 of the files one after another, or None if one is missing."""
    digest = hashlib.sha256()
    for path in paths:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


@dataclass
class Shard:
    files: list[str]
    start: int
    rows: int
    sha256: str | None = None  # set when its part is complete

    @property
    def indices(self) -> range:
        return range(self.start, self.start + self.rows)


@dataclass
class Part:
    """One split of one config."""

    config: str
    split: str
    options: dict[str, Any]
    fingerprint: str
    shards: list[Shard]
    metadata: dict[str, str]  # the SHA-256 of each small file that is written after the shards
    complete: bool = False

    @property
    def rows(self) -> int:
        return sum(shard.rows for shard in self.shards)

    @property
    def files(self) -> list[str]:
        return [*self.metadata, *(name for shard in self.shards for name in shard.files)]

    def conflict(self, wanted: dict[str, Any], where: str) -> ValueError:
        return ValueError(
            f"{where} holds {self.config} {self.split} made with {self.options}, which gives "
            f"other rows than {wanted} does now; overwrite it, or choose another place"
        )


@dataclass
class Manifest:
    corpus: str
    data_version: int
    format: str
    parts: dict[str, Part] = field(default_factory=dict)
    source: list[str] = field(default_factory=list)  # the builder's files, in a Hub repo
    format_version: int = FORMAT_VERSION

    @property
    def files(self) -> set[str]:
        return {*self.source, *(name for part in self.parts.values() for name in part.files)}

    def require_same(self, other: "Manifest", where: str) -> None:
        held, wanted = (
            f"{manifest.corpus} v{manifest.data_version} as {manifest.format}"
            for manifest in (self, other)
        )
        if held != wanted:
            raise ValueError(f"{where} holds {held}, not {wanted}; choose another place")

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode() + b"\n"

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise ValueError("it is from a later release of synthsets")
            parts = {
                location: Part(**part | {"shards": [Shard(**shard) for shard in part["shards"]]})
                for location, part in fields["parts"].items()
            }
            manifest = cls(**fields | {"parts": parts})
            for name in manifest.files:  # an overwrite deletes these
                if Path(name).is_absolute() or ".." in Path(name).parts:
                    raise ValueError(f"it lists {name!r}, which is outside its folder")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise OSError(f"cannot read the manifest {path}: {error!r}") from None
        return manifest
