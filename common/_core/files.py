"""Files that other processes may be reading, or that a crash may interrupt."""

from pathlib import Path
from uuid import uuid4

import datasets


def cache_folder(*parts: str) -> Path:
    return Path(datasets.config.HF_DATASETS_CACHE, "synthsets", *parts)


def write_atomically(path: Path, content: bytes, scratch: Path | None = None) -> None:
    temporary = (scratch or path.parent) / f".{uuid4().hex}.tmp"
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
