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
from synthsets.loading.virtual import Chunks, File, Shards

__all__ = ["SynthsetsFileSystem"]


def _generated(path: str, file: File) -> Iterator[bytes]:
    try:
        yield from file.content()
    except Exception as error:
        # Zarr reads a chunk that raises KeyError or some OSErrors as zeros, and `datasets`
        # answers an OSError by seeking.
        raise RuntimeError(f"generating synthsets://{path} failed: {error}") from error


class _Stream(io.RawIOBase):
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


class SynthsetsFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """Serves `CORPUS/CONFIG/vN/SPLIT-I-of-N.arrow` and `CORPUS/STORE.zarr`.

    The storage option `options` holds corpus options for the Zarr stores.
    """

    protocol = "synthsets"

    def __init__(self, options: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.options = options or {}

    def _mount(self, path: str) -> tuple[Shards | Chunks | list[str], str]:
        """The virtual folder that holds `path`, or a plain folder's entries; and the rest of it."""
        if not path:
            return corpora(), ""
        name, *rest = path.split("/")
        corpus = builder_class(name)
        if not rest:
            return list(corpus.builder_configs), ""
        if rest[0].endswith(".zarr"):
            return Chunks(corpus.zarr_store_named(rest[0], **self.options)), "/".join(rest[1:])
        if self.options:
            raise ValueError("Arrow URLs serve the defaults; pass options to synthsets.load")
        builder = corpus.recipe(rest[0])
        if len(rest) == 1:
            return [f"v{builder.data_version}"], ""
        return Shards(builder, rest[1]), "/".join(rest[2:])

    def _find_file(self, path: str, mount: Shards | Chunks | list[str], name: str) -> File:
        if isinstance(mount, list) or mount.is_folder(name):
            raise IsADirectoryError(errno.EISDIR, "is a folder", path)
        file = mount.file(name)
        if file is None:
            raise FileNotFoundError(errno.ENOENT, "no such virtual file", path)
        return file

    def _file(self, path: str) -> File:
        path = self._strip_protocol(path)
        return self._find_file(path, *self._mount(path))

    def _entry(self, path: str, mount: Shards | Chunks | list[str], name: str) -> dict[str, Any]:
        if isinstance(mount, list) or mount.is_folder(name):
            return {"name": path, "type": "directory", "size": 0}
        return {"name": path, "type": "file", "size": self._find_file(path, mount, name).size}

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        path = self._strip_protocol(path)
        return self._entry(path, *self._mount(path))

    def ls(self, path: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        path = self._strip_protocol(path)
        mount, folder = self._mount(path)
        entries = [self._entry(path, mount, folder)]
        if entries[0]["type"] == "directory":
            entries = [
                self._entry(posixpath.join(path, name), mount, posixpath.join(folder, name))
                for name in (mount if isinstance(mount, list) else mount.names(folder))
            ]
        return entries if detail else [entry["name"] for entry in entries]

    def _open(self, path: str, mode: str = "rb", **kwargs: Any) -> io.BufferedReader:
        if mode != "rb":
            self._refuse_write(path)
        return io.BufferedReader(_Stream(_generated(path, self._file(path))))

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **kwargs: Any
    ) -> bytes:
        return b"".join(_generated(path, self._file(path)))[start:end]

    def get_file(self, rpath: str, lpath: Any = None, **kwargs: Any) -> None:
        if isinstance(lpath, str) and self.isfile(rpath):
            sizes.require_space(Path(lpath).parent, self._file(rpath).room_to_load)
        super().get_file(rpath, lpath, **kwargs)

    def _refuse_write(self, path: str, *args: Any, **kwargs: Any) -> None:
        raise PermissionError(
            errno.EROFS, "synthsets:// is read-only; `synthsets build` writes a copy", path
        )

    rm = rm_file = mkdir = makedirs = _refuse_write
