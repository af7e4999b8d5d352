"""`synthsets.json`: what a built folder or a Hub repo holds, shard by shard."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import pyarrow as pa

from synthsets.builder import CorpusBuilder
from synthsets.checks import check_integer

MANIFEST_NAME = "synthsets.json"
FORMAT_VERSION = 1
WITHHELD = "<a local file>"  # stands for a path whose content is no longer known


def digest_of(paths: Iterable[Path]) -> str | None:
    """The SHA-256 of the files one after another, or None if one is missing."""
    digest = hashlib.sha256()
    for path in paths:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def digest_of_rows(table: pa.Table) -> str:
    """Of their values, since Arrow's bytes differ from release to release."""
    return hashlib.sha256(json.dumps(table.to_pylist(), default=str).encode()).hexdigest()


@dataclass
class Shard:
    files: list[str]
    start: int
    rows: int
    sha256: str | None = None  # set when its part is complete

    def __post_init__(self) -> None:
        check_integer("a shard's start", self.start, 0)
        check_integer("a shard's rows", self.rows, 1)

    @property
    def indices(self) -> range:
        return range(self.start, self.start + self.rows)


@dataclass
class Part:
    """One split of one config. A recipe's has one shard, with no files: see `recipes`."""

    config: str
    split: str
    options: dict[str, Any]
    fingerprint: str
    shards: list[Shard]
    # The SHA-256 of each file that is written after the shards; None if users may add to it.
    metadata: Mapping[str, str | None]
    complete: bool = False

    @property
    def rows(self) -> int:
        return sum(shard.rows for shard in self.shards)

    @property
    def files(self) -> list[str]:
        return [*self.metadata, *(name for shard in self.shards for name in shard.files)]

    @property
    def local_options(self) -> list[str]:
        """Those that name a file on the machine that built it, as release 0.1.0 recorded them."""
        texts = {name: value for name, value in self.options.items() if isinstance(value, str)}
        # A Windows path takes either slash, so this finds the absolute paths of both systems.
        return [
            name for name, text in texts.items() if PureWindowsPath(text).root or text == WITHHELD
        ]

    def recipe(self, corpus: type[CorpusBuilder]) -> CorpusBuilder | None:
        """A builder to validate these rows, or None if a file it needs has moved or changed."""
        if not self.local_options:
            return corpus.recipe(self.config, **self.options)
        with suppress(ValueError, OSError):
            builder = corpus.recipe(self.config, **self.options)
            if builder.fingerprint(builder.config.split_named(self.split)) == self.fingerprint:
                return builder
        return None

    def withhold_paths(self, corpus: type[CorpusBuilder]) -> None:
        if self.local_options and (builder := self.recipe(corpus)):
            self.options = builder.recorded_options(builder.config.split_named(self.split))
        self.options |= dict.fromkeys(self.local_options, WITHHELD)

    def conflict(self, wanted: dict[str, Any], where: str) -> ValueError:
        # A recorded option may hold a whole vocabulary.
        held, asked = (
            "{" + ", ".join(f"{name!r}: {value!r:.80}" for name, value in options.items()) + "}"
            for options in (self.options, wanted)
        )
        return ValueError(
            f"{where} holds {self.config} {self.split} made with {held}, which gives "
            f"other rows than {asked} does now; overwrite it, or choose another place"
        )


@dataclass
class Manifest:
    corpus: str
    data_version: int
    format: str
    parts: dict[str, Part] = field(default_factory=dict)
    source: list[str] = field(default_factory=list)  # a Hub repo's code and preview
    format_version: int = FORMAT_VERSION
    # Shards in a Hub repo that its card does not name, being on their way in or out.
    unlisted: list[str] = field(default_factory=list)

    @property
    def files(self) -> set[str]:
        listed = (name for part in self.parts.values() for name in part.files)
        return {*self.source, *self.unlisted, *listed}

    def unlist(self, location: str) -> None:
        """The part's shards stay ours until they are deleted, and its other files go at once."""
        if part := self.parts.pop(location, None):
            self.unlisted += [name for name in part.files if name not in part.metadata]

    def require_same(self, other: "Manifest", where: str) -> None:
        held, wanted = (
            f"{manifest.corpus} v{manifest.data_version} as {manifest.format}"
            for manifest in (self, other)
        )
        if held != wanted:
            raise ValueError(f"{where} holds {held}, not {wanted}; choose another place")

    def to_bytes(self) -> bytes:
        fields = asdict(self)
        if not self.unlisted:
            del fields["unlisted"]
        return json.dumps(fields, indent=1).encode() + b"\n"

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Raises `ValueError` for anything but a manifest."""
        try:
            fields = json.loads(content)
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
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"{type(error).__name__}: {error}") from None
        return manifest

    @classmethod
    def read(cls, path: Path, called: str | None = None) -> Self:
        try:
            return cls.parse(path.read_bytes())
        except ValueError as error:
            raise OSError(
                f"cannot read the manifest {called or path}; restore it, or start again in "
                f"another place: {error}"
            ) from None
