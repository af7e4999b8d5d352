"""The tags, settings and options that tell runs apart. Each is a flat mapping, stored as JSON."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Any

from synthsets.seeds import derive

SEED = "seed"  # Runs that differ only in this tag share a line.
# A digest of the details in a log that few people want to read, such as library versions.
FINGERPRINT = "fingerprint"
MAX_SHOWN_CHARACTERS = 40

_SECRET_NAME = re.compile(
    r"(?<![a-z])(key|apikey|secret|password|credentials?|auth|authorization|token)$", re.IGNORECASE
)
# These end in "token", but they name a token of the vocabulary.
_VOCABULARY_TOKEN_NAME = re.compile(r"(?<![a-z])(think_end|eos|bos|eot|pad)_token$")


def encode(mapping: Mapping[str, Any]) -> str:
    """Return JSON text that is equal for equal mappings."""
    return json.dumps(mapping, sort_keys=True, ensure_ascii=False)


def decode(column: str, text: str) -> dict[str, Any]:
    """Read a cell of the column `tags`, `settings` or `options`."""
    try:
        return {name: plain_value(value) for name, value in json.loads(text).items()}
    except (ValueError, AttributeError):
        raise ValueError(
            f"the column {column!r} must hold JSON objects, not {text!r:.60}; if the column is "
            "your own, rename it"
        ) from None


def plain_value(value: Any) -> str | float | None:
    """Return a value as a number, a bool, a string or None."""
    if getattr(value, "ndim", None) == 0:  # a NumPy number, or a tensor of one number
        value = value.item()
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def short_digest(value: Any) -> str:
    return f"#{derive(json.dumps(value, sort_keys=True, default=str)):032x}"[:9]


def is_local_path(text: str) -> bool:
    """Tell a path from a Hub name. A relative path with one slash looks like a name, and passes."""
    path = PureWindowsPath(text)  # It accepts both kinds of slash.
    return bool(path.anchor) or text.startswith(("~", "./", "../", ".\\", "..\\"))


def model_name(name: str) -> str:
    """Return a Hub name as it is, and only the last part of a local path."""
    return PureWindowsPath(name).name if is_local_path(name) else name


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        name = f"{prefix}{key}"
        if isinstance(value, Mapping) and "header" not in name.lower():
            yield from _flattened(value, f"{name}.")
        else:
            yield name, value


def _is_private(name: str, text: str) -> bool:
    """URLs and HTTP headers may hold a password, and a path names the user's folders."""
    is_path = is_local_path(text) or text.count("/") > 1 or name.endswith(("path", "dir", "file"))
    return is_path or "header" in name.lower() or len(text) > MAX_SHOWN_CHARACTERS


def shareable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten a log's settings, and make them safe to publish.

    Keys and passwords are dropped. Paths, URLs, headers and long texts can change a result, so
    each is replaced by a digest, which still tells two runs apart.
    """
    safe = {}
    for name, value in _flattened(settings):
        is_secret = _SECRET_NAME.search(name) and not _VOCABULARY_TOKEN_NAME.search(name)
        if is_secret or value in (None, "", []):
            continue
        value = plain_value(value)
        if isinstance(value, str) and _is_private(name, value):
            value = short_digest(value)
        safe[name] = value
    return safe
