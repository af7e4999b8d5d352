"""Writes to a build's output folder. A build can be killed at any step, and then resumed.

Every file is written in a scratch folder and then renamed into place. The manifest gets a split's
digests only when a split finishes. Until then, each shard's digest is in a small file of its own,
called its receipt.
"""

import shutil
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from synthsets._core.files import write_atomically
from synthsets._core.registry import MANIFEST_NAME
from synthsets.export.layout import Layout
from synthsets.loading.manifest import Manifest, Part, Shard, digest_of_files
from synthsets.seeds import derive

# This holds the lock, the scratch folder and the receipts.
WORK_FOLDER = ".synthsets"


@dataclass(frozen=True)
class ShardJob:
    """What a thread or a cluster's worker needs to write one shard."""

    layout: Layout
    shard: Shard
    root: Path
    scratch: Path
    data_version: int  # on the machine that planned the build
    is_remote: bool = False  # whether it runs on a cluster, where the code may differ

    def _makes_planned_rows(self) -> bool:
        layout = self.layout
        if layout.builder.fingerprint(layout.split) != layout.fingerprint:
            return False
        return not self.is_remote or layout.sample_sha256 in (None, layout.make_sample_sha256())

    def _require_same_rows(self) -> None:
        """Raise `OSError` if this worker would generate other rows than the planner expects."""
        builder = self.layout.builder
        # The pickled builder carries the planner's version, so ask a new builder for the worker's.
        version = type(builder).recipe().data_version
        if version != self.data_version:
            problem = f"has {builder.NAME} v{version}, not v{self.data_version}"
        elif not self._makes_planned_rows():
            problem = f"would make other rows for {self.layout.location}"
        else:
            return
        raise OSError(
            f"the worker on {socket.gethostname()} {problem}; give every node the same synthsets "
            "and the same files, and run the build again"
        )

    @property
    def _receipt(self) -> Path:
        key = derive(
            self.layout.fingerprint, self.shard.files[0], self.shard.start, self.shard.rows
        )
        return self.root / WORK_FOLDER / "receipts" / f"{key:032x}"

    def run(self) -> tuple[str | None, bool]:
        """Write the shard unless it is intact. Return its digest, and whether it was written."""
        if not self.scratch.is_dir():
            raise OSError(f"a worker cannot see {self.root}; all must share it, at the same path")
        paths = [self.root / name for name in self.shard.files]
        recorded_digest = self._receipt.read_text() if self._receipt.exists() else self.shard.sha256
        if recorded_digest and digest_of_files(paths) == recorded_digest:
            return recorded_digest, False
        self._require_same_rows()
        scratch_paths = [self.scratch / uuid4().hex for _ in paths]
        self.layout.write(self.shard.indices, scratch_paths)
        digest = digest_of_files(scratch_paths)
        # Write the receipt first, so that a resumed build keeps every shard that is in place.
        write_atomically(self._receipt, str(digest).encode(), self.scratch)
        for scratch_path, path in zip(scratch_paths, paths, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch_path.replace(path)
        return digest, True


def read_manifest(root: Path, layout: Layout) -> Manifest:
    """Return the folder's manifest, or an empty one. Refuse a folder that cannot take `layout`."""
    empty = Manifest(layout.builder.NAME, layout.builder.data_version, layout.FORMAT)
    if (root / MANIFEST_NAME).exists():
        manifest = Manifest.read(root / MANIFEST_NAME)
        manifest.require_compatible(empty, str(root))
        return manifest
    if root.exists() and not root.is_dir():
        raise ValueError(f"{root} is a file; choose a new or empty folder")
    for path in root.glob("[!.]*"):
        if path.name != "lost+found" and not layout.SHARES_FOLDER:
            raise ValueError(
                f"{root} holds {path.name!r}, which synthsets did not write; "
                "choose a new or empty folder"
            )
    return empty


@dataclass
class LockedFolder:
    """An output folder that no other build can write to. `lock_folder` makes one."""

    root: Path
    manifest: Manifest
    scratch: Path

    def _write(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.root / name, content, self.scratch)

    def save_manifest(self) -> None:
        self._write({MANIFEST_NAME: self.manifest.to_bytes()})

    def delete_split(self, layout: Layout) -> None:
        """Hide a split from readers, and then delete its files."""
        part = self.manifest.parts[layout.location]
        part.complete = False
        self.save_manifest()
        delete_files(self.root, list(part.metadata))
        self._write(layout.index_files(self.root, listed=False))
        delete_files(self.root, part.files)

    def finish_split(self, layout: Layout, part: Part) -> None:
        """Make a split visible to readers, once all its shards are written."""
        self._write(layout.metadata_files(part.shards) | layout.index_files(self.root, listed=True))
        copy_path = layout.copy_path(self.root, part)
        # A part from an earlier release may hold the digests of differently formatted metadata.
        part.metadata = layout.metadata_digests(part.shards)
        if copy_path is not None:
            self._copy_shard(part, copy_path)
        part.complete = True
        self.save_manifest()

    def _copy_shard(self, part: Part, path: str) -> None:
        """Copy a part's only shard to `path`, unless an intact copy is there."""
        (shard,) = part.shards
        # Record the copy first, or after a crash it would pass for someone else's file.
        part.metadata = {**part.metadata, path: shard.sha256}
        self.save_manifest()
        if digest_of_files([self.root / path]) != shard.sha256:
            self._write({path: (self.root / shard.files[0]).read_bytes()})


def delete_files(root: Path, names: list[str]) -> None:
    """Delete these files, and the folders that this empties."""
    for name in names:
        (root / name).unlink(missing_ok=True)
    parents = {parent for name in names for parent in Path(name).parents}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):  # it is not empty
            (root / parent).rmdir()


@contextmanager
def lock_folder(root: Path, layout: Layout) -> Iterator[LockedFolder]:
    """Create and lock an output folder. Raise `OSError` if another build has the lock."""
    work = root / WORK_FOLDER
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "lock").acquire(timeout=0)
    except Timeout:
        raise OSError(f"another build is writing to {root}; wait for it to end") from None
    with lock:
        # This also stops any worker left over from a killed build: it has nowhere to write.
        shutil.rmtree(work / "scratch", ignore_errors=True)
        folder = LockedFolder(root, read_manifest(root, layout), work / "scratch" / uuid4().hex)
        folder.scratch.mkdir(parents=True)
        (work / "receipts").mkdir(exist_ok=True)
        try:
            yield folder
        finally:
            shutil.rmtree(work / "scratch", ignore_errors=True)
        if all(part.complete for part in folder.manifest.parts.values()):
            shutil.rmtree(work / "receipts")
