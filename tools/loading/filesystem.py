"""The read-only `synthsets://` file system, whose files are generated as they are read."""

import errno
import io
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fsspec import AbstractFileSystem

from synthsets._core import sizes
from synthsets._core.registry import builder_class, corpora
from synthsets.checks import check_choice
from synthsets.loading.arrow_shards import ArrowFolder
from synthsets.loading.virtual import ParentFolder, VirtualFile, ZarrFolder

__all__ = ["SynthsetsFileSystem"]

VirtualFolder = ArrowFolder | ZarrFolder | ParentFolder


def _generate_content(path: str, file: VirtualFile) -> Iterator[bytes]:
    try:
        yield from file.content()
    except Exception as error:
        # The error must change its type. If a chunk raises KeyError or some OSErrors, Zarr reads
        # it as zeros, and after an OSError `datasets` tries to seek.
        raise RuntimeError(f"generating synthsets://{path} failed: {error}") from error


class _IteratorStream(io.RawIOBase):
    """A stream over an iterator of bytes. It cannot seek."""

    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts = parts
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._pending:
            self._pending = memoryview(next(self._parts, b"")).cast("B")
        count = min(len(buffer), len(self._pending))
        buffer[:count] = self._pending[:count]
        self._pending = self._pending[count:]
        return count


def _require_file(path: str, folder: VirtualFolder, name: str) -> VirtualFile:
    if folder.is_folder(name):
        raise IsADirectoryError(errno.EISDIR, "is a folder", path)
    file = folder.file(name)
    if file is None:
        raise FileNotFoundError(errno.ENOENT, "no such virtual file", path)
    return file


def _describe(path: str, folder: VirtualFolder, name: str) -> dict[str, Any]:
    """Return fsspec's entry for `path`, which is `name` within the folder."""
    if folder.is_folder(name):
        return {"name": path, "type": "directory", "size": 0}
    return {"name": path, "type": "file", "size": _require_file(path, folder, name).size}


class SynthsetsFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """The read-only fsspec file system behind `synthsets://` URLs.

    It serves Arrow streams at `CORPUS/CONFIG/vN/SPLIT-shard-I-of-N.arrow`, and Zarr stores at
    `CORPUS/STORE.zarr`. Their content is generated as it is read.

    Args:
        options: The corpus's options, for a Zarr store. The Arrow streams take none.
        **kwargs: The keyword arguments of `fsspec.AbstractFileSystem`.

    Examples:
        >>> import fsspec
        >>> fsspec.filesystem("synthsets").glob("zoology_multihop/N8-H2-V4096/v1/test-*")[0]
        'zoology_multihop/N8-H2-V4096/v1/test-shard-00000-of-00096.arrow'
    """

    protocol = "synthsets"

    def __init__(self, options: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.options = options or {}

    def _resolve(self, path: str) -> tuple[VirtualFolder, str]:
        """Return the virtual folder that is or holds `path`, and the path within that folder."""
        if not path:
            return ParentFolder(corpora()), ""
        corpus_name, *parts = path.split("/")
        # A URL must mean the same in every working directory, so it cannot name a folder.
        corpus = builder_class(check_choice("corpus", corpus_name, corpora()))
        if not parts:
            return ParentFolder(list(corpus.builder_configs)), ""
        if parts[0].endswith(".zarr"):
            store = corpus.zarr_store_named(parts[0], **self.options)
            return ZarrFolder(store), "/".join(parts[1:])
        if self.options:
            raise ValueError("Arrow URLs serve the defaults; pass options to synthsets.load")
        builder = corpus.recipe(parts[0])
        if len(parts) == 1:
            return ParentFolder([f"v{builder.data_version}"]), ""
        return ArrowFolder(builder, version=parts[1]), "/".join(parts[2:])

    def _file(self, path: str) -> VirtualFile:
        path = self._strip_protocol(path)
        return _require_file(path, *self._resolve(path))

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        path = self._strip_protocol(path)
        return _describe(path, *self._resolve(path))

    def ls(self, path: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        path = self._strip_protocol(path)
        folder, name = self._resolve(path)
        if folder.is_folder(name):
            entries = [
                _describe(posixpath.join(path, child), folder, posixpath.join(name, child))
                for child in folder.names(name)
            ]
        else:
            entries = [_describe(path, folder, name)]
        return entries if detail else [entry["name"] for entry in entries]

    def _open(self, path: str, mode: str = "rb", **kwargs: Any) -> io.BufferedReader:
        if mode != "rb":
            self._refuse_write(path)
        return io.BufferedReader(_IteratorStream(_generate_content(path, self._file(path))))

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **kwargs: Any
    ) -> bytes:
        return b"".join(_generate_content(path, self._file(path)))[start:end]

    def get_file(self, rpath: str, lpath: Any = None, **kwargs: Any) -> None:
        # A cached `datasets.load_dataset` copies each file with this, so fail before it fills the
        # disk.
        if isinstance(lpath, str) and self.isfile(rpath):
            sizes.require_space(Path(lpath).parent, self._file(rpath).disk_needed)
        super().get_file(rpath, lpath, **kwargs)

    def _refuse_write(self, path: str, *args: Any, **kwargs: Any) -> None:
        raise PermissionError(
            errno.EROFS, "synthsets:// is read-only; `synthsets build` writes a copy", path
        )

    rm = rm_file = mkdir = makedirs = _refuse_write
