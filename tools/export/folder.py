"""A built folder while one build holds it. Every step leaves it safe to kill and resume."""

import shutil
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from synthsets._core.files import write_atomically
from synthsets.export.layout import Layout
from synthsets.loading.manifest import MANIFEST_NAME, Manifest, Part, Shard, digest_of
from synthsets.seeds import derive

WORK_FOLDER = ".synthsets"


@dataclass(frozen=True)
class ShardJob:
    """What a thread or a cluster's worker needs to make one shard."""

    layout: Layout
    shard: Shard
    root: Path
    scratch: Path
    data_version: int  # of the corpus that planned the build

    def _require_same_rows(self) -> None:
        builder = self.layout.builder
        # The builder's own config was pickled with its version, so a new one must be asked.
        version = type(builder).recipe().data_version
        if version != self.data_version:
            differs = f"has {builder.NAME} v{version}, not v{self.data_version}"
        elif builder.fingerprint(self.layout.split) != self.layout.fingerprint:
            differs = f"would make other rows for {self.layout.location}"
        else:
            return
        raise OSError(
            f"the worker on {socket.gethostname()} {differs}; give every node the same synthsets "
            "and the same files, and run the build again"
        )

    @property
    def _receipt(self) -> Path:
        key = derive(
            self.layout.fingerprint, self.shard.files[0], self.shard.start, self.shard.rows
        )
        return self.root / WORK_FOLDER / "receipts" / f"{key:032x}"

    def make(self) -> tuple[str | None, bool]:
        """The shard's digest, and whether it had to be written."""
        if not self.scratch.is_dir():
            raise OSError(f"a worker cannot see {self.root}; all must share it, at the same path")
        paths = [self.root / name for name in self.shard.files]
        known = self._receipt.read_text() if self._receipt.exists() else self.shard.sha256
        if known and digest_of(paths) == known:
            return known, False
        self._require_same_rows()
        staged = [self.scratch / uuid4().hex for _ in paths]
        self.layout.write(self.shard.indices, staged)
        digest = digest_of(staged)
        # The receipt comes first, so that a shard which has appeared is never made again.
        write_atomically(self._receipt, str(digest).encode(), self.scratch)
        for source, path in zip(staged, paths, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            source.replace(path)
        return digest, True


def read_manifest(root: Path, layout: Layout) -> Manifest:
    """The folder's manifest, or an empty one. Refuses a folder that cannot take this layout."""
    empty = Manifest(layout.builder.NAME, layout.builder.data_version, layout.FORMAT)
    if (root / MANIFEST_NAME).exists():
        manifest = Manifest.read(root / MANIFEST_NAME)
        manifest.require_same(empty, str(root))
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
class Folder:
    root: Path
    manifest: Manifest
    scratch: Path

    def _write(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.root / name, content, self.scratch)

    def save(self) -> None:
        self._write({MANIFEST_NAME: self.manifest.to_bytes()})

    def withdraw(self, layout: Layout) -> None:
        """Delete a part, after hiding it from readers."""
        part = self.manifest.parts[layout.location]
        part.complete = False
        self.save()
        delete_files(self.root, list(part.metadata))
        self._write(layout.index(self.root, listed=False))
        delete_files(self.root, part.files)

    def finish(self, layout: Layout, part: Part) -> None:
        self._write(layout.metadata(part.shards) | layout.index(self.root, listed=True))
        # An earlier release may have spelled these files otherwise.
        part.metadata, part.complete = layout.metadata_digests(part.shards), True
        self.save()


def delete_files(root: Path, names: list[str]) -> None:
    """Delete these files, and the folders that this empties."""
    for name in names:
        (root / name).unlink(missing_ok=True)
    for parent in sorted({parent for name in names for parent in Path(name).parents}, reverse=True):
        with suppress(OSError):
            (root / parent).rmdir()


@contextmanager
def hold(root: Path, layout: Layout) -> Iterator[Folder]:
    work = root / WORK_FOLDER
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "lock").acquire(timeout=0)
    except Timeout:
        raise OSError(f"another build is writing to {root}; wait for it to end") from None
    with lock:
        # This also stops any worker that outlived its build: it has nowhere to stage a shard.
        shutil.rmtree(work / "scratch", ignore_errors=True)
        folder = Folder(root, read_manifest(root, layout), work / "scratch" / uuid4().hex)
        folder.scratch.mkdir(parents=True)
        (work / "receipts").mkdir(exist_ok=True)
        try:
            yield folder
        finally:
            shutil.rmtree(work / "scratch", ignore_errors=True)
        if all(part.complete for part in folder.manifest.parts.values()):
            shutil.rmtree(work / "receipts")
