"""The base class of the export formats. A layout says how one split is stored in a folder.

A split has three kinds of file. Shards hold its rows. Metadata files describe this split alone.
The index tells readers which data is there, and may be shared with other splits or edited by users.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, ClassVar

from synthsets._core.properties import cached_property
from synthsets.builder import CorpusBuilder
from synthsets.loading.manifest import (
    Part,
    Shard,
    digest_of_files,
    digest_of_rows,
    sample_positions,
)
from synthsets.seeds import derive


class Layout(ABC):
    """The files of one split in one format."""

    FORMAT: ClassVar[str]
    # Whether its file names are distinctive enough to share a folder with other people's files.
    SHARES_FOLDER: ClassVar[bool] = False

    def __init__(self, builder: CorpusBuilder, split: str, fingerprint: str | None = None) -> None:
        """Pass `fingerprint` from a manifest, whose options may not suffice to recompute it."""
        self.builder = builder
        self.split = builder.config.split_named(split)
        self.requested_split = split  # may be an alias, such as "val"
        self.fingerprint = fingerprint or builder.fingerprint(self.split)
        self.location = f"{builder.config.name}/{self.split}"  # its key in the manifest

    @property
    def options(self) -> dict[str, Any]:
        return self.builder.recorded_options(self.split)

    @property
    def rows(self) -> range:
        return range(self.builder.num_rows(self.split))

    def make_sample_sha256(self) -> str:
        """Generate a few of the split's rows, and return their digest."""
        return digest_of_rows(self.builder.table(self.split, sample_positions(len(self.rows))))

    @cached_property
    def sample_sha256(self) -> str | None:
        """The digest to record. It is set to None to continue a part that recorded none."""
        return self.make_sample_sha256()

    @property
    def cache_key(self) -> str:
        """A hash that changes with the rows, so that `datasets` does not reuse its cached ones."""
        if self.sample_sha256 is None:
            return self.fingerprint
        return f"{derive(self.fingerprint, self.sample_sha256):032x}"

    def resume(self, part: Part, overwrite: bool) -> bool:
        """Return whether a stored part has this layout's rows, and if so use its file names."""
        if part.fingerprint != self.fingerprint:
            return False
        # Releases up to 0.3.0 recorded no sample. Their parts are kept unless `overwrite` is set.
        if part.sample_sha256 is None and not overwrite:
            self.sample_sha256 = None
        return part.sample_sha256 == self.sample_sha256

    def generator_has_changed(self, folder: Path, part: Part) -> bool:
        """Return whether a part with this fingerprint holds other rows than are generated now."""
        if part.sample_sha256 is not None:
            return part.sample_sha256 != self.make_sample_sha256()
        for shard in part.shards:
            paths = [folder / name for name in shard.files]
            if part.complete and digest_of_files(paths) == shard.sha256:
                return not self.starts_with_our_rows(shard.indices, paths)
        return False

    def check_replaceable(self, folder: Path, part: Part) -> None:  # noqa: B027
        """Raise `ValueError` if replacing this part's rows would spoil data that a user added."""

    @abstractmethod
    def starts_with_our_rows(self, rows: range, paths: list[Path]) -> bool:
        """Return whether the first few rows of a stored shard are those that are generated now."""

    @abstractmethod
    def shard_ranges(self, max_shard_bytes: int) -> list[range]:
        """Return the rows of each shard."""

    @abstractmethod
    def shards(self, ranges: Sequence[range]) -> list[Shard]:
        """Return a shard, with its file names, for each range of rows."""

    @abstractmethod
    def estimate_bytes(self) -> int:
        """Estimate the split's size on disk by encoding a sample."""

    @abstractmethod
    def write(self, rows: range, paths: list[Path]) -> None:
        """Generate, validate and write one shard."""

    @abstractmethod
    def validate(self, rows: range, paths: list[Path]) -> None:
        """Read one shard back, and raise `ValueError` unless it holds that many valid rows."""

    def metadata_files(self, shards: list[Shard]) -> dict[str, bytes]:
        """Return the small files that a reader needs in order to open the split."""
        return {}

    def copy_path(self, folder: Path, part: Part) -> str | None:
        """Return where to keep a second copy of a one-file split, or None for no copy."""
        return None

    @property
    @abstractmethod
    def index_name(self) -> str:
        """Return the name of the file in which readers look for this split."""

    @abstractmethod
    def index_files(self, folder: Path, listed: bool) -> dict[str, bytes]:
        """Return the folder's index with this split added, or removed if `listed` is false."""

    @abstractmethod
    def is_listed(self, folder: Path) -> bool:
        """Return whether the index describes this split. Raise `ValueError` if it is damaged."""

    @abstractmethod
    def matching_files(self, folder: Path) -> list[Path]:
        """Return the files that a reader could load as part of this split, whoever wrote them."""

    def listed_locations(self, folder: Path) -> list[str]:
        """Return the location of every split in the same index as this one."""
        return []

    def is_covered_by(self, shards: list[Shard]) -> bool:
        """Return whether these shards cover the whole split in order, under the expected names."""
        if not shards:
            return False
        bounds = list(accumulate((shard.rows for shard in shards), initial=0))
        expected = self.shards([range(start, stop) for start, stop in pairwise(bounds)])
        count = None
        with suppress(ValueError):  # the recorded options may not suffice to count the rows
            count, _ = self.builder.outline(self.split)
        without_digests = [replace(shard, sha256=None) for shard in shards]
        return without_digests == expected and count in (None, bounds[-1])

    def stray_files(self, folder: Path, known_files: set[str]) -> list[str]:
        """Return the files that a reader could load as part of this split, but for known ones."""
        names = {path.relative_to(folder).as_posix() for path in self.matching_files(folder)}
        return sorted(names - known_files)

    def metadata_digests(self, shards: list[Shard]) -> dict[str, str]:
        files = self.metadata_files(shards)
        return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}

    def plan_part(self, max_shard_bytes: int) -> Part:
        """Return the split's entry in the manifest, before any shard is written."""
        shards = self.shards(self.shard_ranges(max_shard_bytes))
        return Part(
            config=self.builder.config.name,
            split=self.requested_split,
            options=self.options,
            fingerprint=self.fingerprint,
            shards=shards,
            metadata=self.metadata_digests(shards),
            sample_sha256=self.sample_sha256,
        )
