"""The cache folder, and writes that are safe against crashes and concurrent readers."""

from pathlib import Path
from uuid import uuid4

import datasets


def cache_folder(*parts: str) -> Path:
    return Path(datasets.config.HF_DATASETS_CACHE, "synthsets", *parts)


def write_atomically(path: Path, content: bytes, scratch: Path | None = None) -> None:
    """Write a temporary file, in `scratch` or else beside `path`, and rename it to `path`."""
    temporary = (scratch or path.parent) / f".{uuid4().hex}.tmp"
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
