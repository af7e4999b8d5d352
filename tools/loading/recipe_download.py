"""Downloads a recipe repo's manifest. The cached copy is used unchecked only when offline.

`hf_hub_download` alone would return the cached copy after any server error. A publisher may have
replaced the recipe since, so that copy could give other rows than the repo's.
"""

import errno
import hashlib
import json
import re
import socket
import warnings
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

from synthsets._core.registry import MANIFEST_NAME
from synthsets.loading.manifest import git_blob_id

MAX_MANIFEST_BYTES = 1_000_000
DATA_REPO_HINT = (
    "a repo of rows opens with datasets.load_dataset, or if it is Zarr, xarray.open_zarr"
)
# This is the base error of `requests` or of `httpx`, whichever this `huggingface_hub` uses.
NETWORK_ERROR: type[Exception] = [
    base for base in errors.HfHubHTTPError.__mro__ if base.__module__ != "builtins"
][-1]
NO_CONNECTION_CODES = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH, errno.ECONNREFUSED)
COMMIT_ID = re.compile(r"[0-9a-f]{40}")
# A file's ETag on the Hub is git's hash of it, or its SHA-256 if it is in LFS.
ETAG = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def _download(repo_id: str, revision: str | None, **keywords: Any) -> Path:
    return Path(
        hf_hub_download(repo_id, MANIFEST_NAME, repo_type="dataset", revision=revision, **keywords)
    )


def _has_etag(content: bytes, etag: str | None) -> bool:
    return etag in (git_blob_id(content), hashlib.sha256(content).hexdigest())


def _is_damaged(cached: Path) -> bool:
    # The cache links to a file that is named after its ETag.
    etag = cached.resolve().name
    if ETAG.fullmatch(etag):
        return not _has_etag(cached.read_bytes(), etag)
    try:  # a cache without links, as on Windows, keeps no ETag
        json.loads(cached.read_bytes())
    except (ValueError, RecursionError):
        return True
    return False


def _check_size(repo_id: str, size: int) -> None:
    if size > MAX_MANIFEST_BYTES:
        raise ValueError(
            f"{repo_id} has a {MANIFEST_NAME} past a recipe's limit of {MAX_MANIFEST_BYTES:,} "
            f"bytes; {DATA_REPO_HINT}"
        )


def _read_cached(repo_id: str, revision: str | None) -> bytes:
    try:
        path = _download(repo_id, revision, local_files_only=True)
    except errors.LocalEntryNotFoundError:
        raise OSError(f"the Hub cannot be reached, and {repo_id} is not in its cache") from None
    _check_size(repo_id, path.stat().st_size)
    if _is_damaged(path):
        raise OSError(
            f"this machine's cached copy of the recipe of {repo_id} is damaged ({path}); load it "
            "once while online, which downloads it again"
        )
    return path.read_bytes()


def _has_no_connection(error: BaseException | None) -> bool:
    """Return whether a request failed before it reached any server."""
    seen = []  # a chain of errors can be a cycle
    while error is not None and error not in seen:
        seen.append(error)
        if isinstance(error, socket.gaierror):
            return True
        if isinstance(error, OSError) and error.errno in NO_CONNECTION_CODES:
            return True
        error = error.__cause__ or error.__context__
    return False


def _read_after_failure(repo_id: str, revision: str | None, error: BaseException) -> bytes:
    if COMMIT_ID.fullmatch(revision or ""):  # a commit never changes
        return _read_cached(repo_id, revision)
    if not _has_no_connection(error):
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise OSError(
            f"the Hub failed to send the recipe of {repo_id} ({cause}); try again, or set "
            "HF_HUB_OFFLINE=1 to use a cached copy, which its publisher may have replaced since"
        ) from error
    content = _read_cached(repo_id, revision)
    warnings.warn(
        f"there is no connection to the Hub, so this is the cached recipe of {repo_id}",
        stacklevel=1,
    )
    return content


def _read_current(repo_id: str, revision: str | None) -> bytes:
    url = hf_hub_url(repo_id, MANIFEST_NAME, repo_type="dataset", revision=revision)
    current = get_hf_file_metadata(url)
    _check_size(repo_id, current.size or 0)
    path = _download(repo_id, revision)
    if not _has_etag(path.read_bytes(), current.etag):  # the cached copy is damaged or old
        # In a cache without links, older clients keep this file even when forced to download.
        if not path.is_symlink() and path.parent.name == current.commit_hash:
            path.unlink(missing_ok=True)
        try:
            path = _download(repo_id, revision, force_download=True)
        except ValueError as error:  # it wraps the network's error
            return _read_after_failure(repo_id, revision, error.__cause__ or error)
    _check_size(repo_id, path.stat().st_size)
    return path.read_bytes()


def download_manifest(repo_id: str, revision: str | None) -> bytes:
    """Return the repo's manifest. Raise `ValueError` if it has none, or `OSError` on a failure."""
    try:
        if constants.HF_HUB_OFFLINE:
            return _read_cached(repo_id, revision)
        return _read_current(repo_id, revision)
    except errors.HFValidationError:
        problem = "is neither a corpus nor a repo's name such as user/repo"
    except errors.RepositoryNotFoundError:
        problem = "is not a dataset repo that you can read; if it is private, run `hf auth login`"
    except errors.RevisionNotFoundError:
        problem = f"has no revision {revision!r}"
    except errors.LocalEntryNotFoundError as error:  # the download failed, with nothing cached
        return _read_after_failure(repo_id, revision, error.__cause__ or error)
    except errors.EntryNotFoundError:
        problem = f"has no {MANIFEST_NAME}, and so no recipe; {DATA_REPO_HINT}"
    except NETWORK_ERROR as error:
        return _read_after_failure(repo_id, revision, error)
    raise ValueError(f"{repo_id} {problem}")
