"""The manifest, `synthsets.json`, which lists every shard of a built folder or a Hub repo.

The field names of `Shard`, `Part` and `Manifest` are the keys of the stored JSON. Renaming one
would make existing folders and repos unreadable.
"""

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

FORMAT_VERSION = 1
# This replaces a recorded path when the file has moved or changed, so its content is unknown.
REDACTED_PATH = "<a local file>"
# Manifests hold a digest of this many rows, so changing it would make them all seem out of date.
SAMPLE_ROWS = 8


def digest_of_files(paths: Iterable[Path]) -> str | None:
    """Return the SHA-256 of the concatenated files, or None if one is missing."""
    digest = hashlib.sha256()
    for path in paths:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def git_blob_id(content: bytes) -> str:
    """Return git's hash of a file, by which the Hub identifies one that is not in LFS."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def digest_of_rows(table: pa.Table) -> str:
    """Return the SHA-256 of the rows' values. Arrow's own bytes differ between releases."""
    return hashlib.sha256(json.dumps(table.to_pylist(), default=str).encode()).hexdigest()


def sample_positions(count: int) -> list[int]:
    """Return a few evenly spaced positions among `count` rows, from the first to the last.

    An edit to a generator does not change a fingerprint, so these rows are compared to detect it.
    """
    return sorted({step * (count - 1) // (SAMPLE_ROWS - 1) for step in range(SAMPLE_ROWS)})


def _is_local_path(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    # A Windows path takes either slash, so this finds the absolute paths of both systems.
    return bool(PureWindowsPath(value).root) or value == REDACTED_PATH


def _leaves_its_folder(name: str) -> bool:
    """Return whether `folder / name` could lie outside the folder, on any operating system."""
    # This takes either slash. Its anchor is also set for "/x" and "C:x", which Windows does not
    # call absolute, but which replace the folder's path when they are joined to it.
    path = PureWindowsPath(name)
    # Windows drops the dots and spaces at the end of a name, so ".. " is the parent too.
    return bool(path.anchor) or any(not part.rstrip(". ") for part in path.parts)


def _format_options(options: Mapping[str, Any]) -> str:
    # Values are truncated, because a recorded option may hold a whole vocabulary.
    pairs = [f"{name!r}: {value!r:.80}" for name, value in options.items()]
    return "{" + ", ".join(pairs) + "}"


@dataclass
class Shard:
    """Consecutive rows of a split, and the files that hold them."""

    files: list[str]
    start: int
    rows: int
    sha256: str | None = None  # set by the time its part is complete

    def __post_init__(self) -> None:
        check_integer("a shard's start", self.start, 0)
        check_integer("a shard's rows", self.rows, 1)

    @property
    def indices(self) -> range:
        return range(self.start, self.start + self.rows)


@dataclass
class Part:
    """The manifest's entry for one split of one config.

    In a recipe repo a part has one shard, with no files: see `recipes.recipe_part`.
    """

    config: str
    split: str
    options: dict[str, Any]
    fingerprint: str
    shards: list[Shard]
    # The SHA-256 of each file that is written after the shards, or None if users may add to it.
    metadata: Mapping[str, str | None]
    complete: bool = False
    # The digest of the rows at `sample_positions`. Releases up to 0.3.0 did not record it.
    sample_sha256: str | None = None

    @property
    def rows(self) -> int:
        return sum(shard.rows for shard in self.shards)

    @property
    def files(self) -> list[str]:
        shard_files = [name for shard in self.shards for name in shard.files]
        return [*self.metadata, *shard_files]

    @property
    def path_options(self) -> list[str]:
        """Return the names of the options that were recorded as a local path.

        Release 0.1.0 recorded a file's path. Later releases record its content.
        """
        return [name for name, value in self.options.items() if _is_local_path(value)]

    def make_builder(self, corpus: type[CorpusBuilder]) -> CorpusBuilder | None:
        """Return a builder to validate these rows, or None if a file it needs moved or changed."""
        if not self.path_options:
            return corpus.recipe(self.config, **self.options)
        with suppress(ValueError, OSError):
            builder = corpus.recipe(self.config, **self.options)
            if builder.fingerprint(builder.config.split_named(self.split)) == self.fingerprint:
                return builder
        return None

    def redact_paths(self, corpus: type[CorpusBuilder]) -> None:
        """Replace each recorded path with its file's content, or else with `REDACTED_PATH`."""
        if not self.path_options:
            return
        if builder := self.make_builder(corpus):
            self.options = builder.recorded_options(builder.config.split_named(self.split))
        self.options |= dict.fromkeys(self.path_options, REDACTED_PATH)

    def conflict_error(self, new_options: dict[str, Any], destination: str) -> ValueError:
        """Return the error for an attempt to replace this part with different rows."""
        if new_options == self.options:
            cause = "the same options, but the generator or a file that it reads has changed since"
        else:
            old = {
                key: value
                for key, value in self.options.items()
                if (key, value) not in new_options.items()
            }
            new = {
                key: value
                for key, value in new_options.items()
                if (key, value) not in self.options.items()
            }
            cause = f"{_format_options(old)}, and you asked for {_format_options(new)}"
        return ValueError(
            f"{destination} holds {self.config} {self.split} made with {cause}; overwrite it with "
            "--overwrite (in Python, overwrite=True), or choose another place"
        )


def _parse_part(fields: Any) -> Part:
    shards = [Shard(**shard) for shard in fields["shards"]]
    return Part(**fields | {"shards": shards})


@dataclass
class Manifest:
    """Everything that synthsets wrote to one folder or repo."""

    corpus: str
    data_version: int
    format: str
    # A part's key is its location: "<config>/<split>", or the name of its Zarr store.
    parts: dict[str, Part] = field(default_factory=dict)
    # A Hub repo's builder source, wheels and preview.
    source: list[str] = field(default_factory=list)
    format_version: int = FORMAT_VERSION
    # Shards in a Hub repo that its card does not list: those of an unfinished upload, and old
    # ones that are waiting to be deleted.
    unlisted: list[str] = field(default_factory=list)

    @property
    def files(self) -> set[str]:
        part_files = [name for part in self.parts.values() for name in part.files]
        return {*self.source, *self.unlisted, *part_files}

    def unlist(self, location: str) -> None:
        """Remove a part, and track its shards in `unlisted` until they are deleted.

        Its metadata files leave the manifest at once, so the next commit deletes them.
        """
        if part := self.parts.pop(location, None):
            self.unlisted += [name for name in part.files if name not in part.metadata]

    def _summary(self) -> str:
        return f"{self.corpus} v{self.data_version} as {self.format}"

    def require_compatible(self, other: "Manifest", destination: str) -> None:
        """Raise `ValueError` unless both have the same corpus, data version and format."""
        if self._summary() != other._summary():
            raise ValueError(
                f"{destination} holds {self._summary()}, not {other._summary()}; "
                "choose another place"
            )

    def to_bytes(self) -> bytes:
        fields = asdict(self)
        if not self.unlisted:
            del fields["unlisted"]
        for part in fields["parts"].values():
            if part["sample_sha256"] is None:
                del part["sample_sha256"]
        return json.dumps(fields, indent=1).encode() + b"\n"

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Parse a manifest, and raise `ValueError` for any other content."""
        try:
            fields = json.loads(content)
            if fields["format_version"] > FORMAT_VERSION:
                raise ValueError("it is from a later release of synthsets")
            parts = {location: _parse_part(part) for location, part in fields["parts"].items()}
            manifest = cls(**fields | {"parts": parts})
            # An overwrite deletes the listed files, so they must all be inside the folder.
            # A location is the folder of a Zarr store.
            for name in (*manifest.files, *parts):
                if _leaves_its_folder(name):
                    raise ValueError(f"it lists {name!r}, which is outside its folder")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"{type(error).__name__}: {error}") from None
        return manifest

    @classmethod
    def read(cls, path: Path, display_name: str | None = None) -> Self:
        """Read a manifest. An error names it by `display_name`, or else by its path."""
        try:
            return cls.parse(path.read_bytes())
        except ValueError as error:
            raise OSError(
                f"cannot read the manifest {display_name or path}; restore it, or start again in "
                f"another place: {error}"
            ) from None
