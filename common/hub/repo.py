"""A dataset repo on the Hub: its card, manifest and files at one commit, and changes to them."""

import random
import sys
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from json import JSONDecodeError
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.hf_api import RepoFile

from synthsets._core.registry import builder_class
from synthsets.delivery.card import CARD_NAME, Card
from synthsets.export.manifest import MANIFEST_NAME, Manifest

TRIES, FIRST_WAIT, LONGEST_WAIT = 8, 1.0, 30.0
# 409 and 412 mean that someone else is committing, or has since the repo was read.
PASSING_STATUSES = (408, 409, 412, 429, 500, 502, 503, 504)
# The base error of `requests` or of `httpx`, whichever this `huggingface_hub` stands on.
NETWORK_ERROR = [kind for kind in HfHubHTTPError.__mro__ if kind.__module__ != "builtins"][-1]
# Where a card lists no config, `datasets` loads every file, and so would load half a split.
PLACEHOLDER = "unfinished-push"
Result = TypeVar("Result")


def _passing_cause(error: BaseException | None) -> BaseException | None:
    # The client wraps some errors, and parses a gateway's error page as JSON.
    while error and not isinstance(error, NETWORK_ERROR | JSONDecodeError):
        error = error.__cause__
    response = getattr(error, "response", None)
    return error if response is None or response.status_code in PASSING_STATUSES else None


def persist(step: Callable[[], Result]) -> Result:
    """Try until the Hub lets it through. A step must read the repo anew, as a try may land."""
    tries = 0
    while True:
        try:
            return step()
        except Exception as error:
            if not (cause := _passing_cause(error)):
                raise
            if (tries := tries + 1) == TRIES:
                raise OSError(f"the Hub failed {TRIES} times; push again later: {cause}") from error
        headers = getattr(getattr(cause, "response", None), "headers", {})
        asked = headers.get("Retry-After", "")
        backoff = min(LONGEST_WAIT, FIRST_WAIT * 2 ** (tries - 1)) * random.uniform(0.5, 1)
        wait = int(asked) if asked.isdigit() else backoff
        said = str(cause).strip().partition("\n")[0]
        print(f"Trying the Hub again in {wait:.0f} s, after: {said}", file=sys.stderr)
        time.sleep(wait)


def _is_same(file: RepoFile | None, size: int, sha256: str | None) -> bool:
    """The Hub shows a SHA-256 only for its large files, which shards are."""
    return file is not None and file.size == size and (not file.lfs or file.lfs.sha256 == sha256)


class Repo:
    def __init__(self, repo_id: str, revision: str, new_card: Card, empty: Manifest) -> None:
        """Reads the branch's head. The card and manifest given stand in for any that it lacks."""
        self.id, self.revision, self._api = repo_id, revision, HfApi()
        self._head = self._api.dataset_info(repo_id, revision=revision).sha
        # Unlike that answer's `siblings`, this listing is paged and so never cut short.
        tree = self._api.list_repo_tree(
            repo_id, recursive=True, revision=self._head, repo_type="dataset"
        )
        self.files = {file.path: file for file in tree if isinstance(file, RepoFile)}
        self.card, self.manifest = new_card, empty
        with TemporaryDirectory() as cache:
            if CARD_NAME in self.files:
                card = Card.read(self._download(CARD_NAME, cache), f"of {repo_id}")
                text = card.text if card.text.strip() else new_card.text
                self.card = replace(card, data=new_card.data | card.data, text=text)
            if MANIFEST_NAME in self.files:
                self.manifest = Manifest.read(self._download(MANIFEST_NAME, cache), f"of {repo_id}")
        self.manifest.require_same(empty, repo_id)
        self._ours = self.manifest.files
        if self.card.entry(PLACEHOLDER):
            self.card.put("configs", PLACEHOLDER, None)

    def _download(self, name: str, cache: str) -> Path:
        return Path(
            self._api.hf_hub_download(
                self.id, name, repo_type="dataset", revision=self._head, cache_dir=cache
            )
        )

    def holds(self, name: str, path: Path, sha256: str | None) -> bool:
        return _is_same(self.files.get(name), path.stat().st_size, sha256)

    @property
    def dropped(self) -> set[str]:
        """Our files that the manifest has stopped listing."""
        return self._ours & self.files.keys() - self.manifest.files

    def require_ours(self, names: Collection[str]) -> None:
        for name in names:
            if name in self.files and name not in self._ours:
                raise ValueError(f"{self.id} holds {name}, and synthsets did not write it")

    def require_writable(self, names: Collection[str]) -> None:
        """Refuse, uploading nothing, unless a commit of these files would go through whole."""
        self.require_ours(names)
        probes = [CommitOperationAdd(name, b"") for name in (*names, CARD_NAME, MANIFEST_NAME)]
        self._api.preupload_lfs_files(self.id, probes, repo_type="dataset", revision=self.revision)
        for probe in probes:
            if probe._should_ignore:  # the client would drop it from the commit, and not say so
                raise ValueError(
                    f"the .gitignore of {self.id} excludes {probe.path_in_repo}; change that, or "
                    "choose another repo"
                )

    def withhold_paths(self) -> None:
        for part in self.manifest.parts.values():
            part.withhold_paths(builder_class(self.manifest.corpus))

    def commit(self, message: str, files: Mapping[str, Path]) -> None:
        """Add `files`, the card and the manifest at once, and drop what it no longer lists.

        Fails, changing nothing, if someone else has committed since the repo was read.
        """
        self.require_writable(files)
        if self.manifest.unlisted and not self.card.config_names:
            self.card.put("configs", PLACEHOLDER, {"data_files": "run-the-push-again"})
        contents: dict[str, Path | bytes] = {**files, CARD_NAME: self.card.render().encode()}
        self.withhold_paths()
        if self.manifest.files:
            contents[MANIFEST_NAME] = self.manifest.to_bytes()
        dropped = sorted(self.dropped)
        additions = [CommitOperationAdd(name, content) for name, content in contents.items()]
        made = self._api.create_commit(
            self.id,
            [*map(CommitOperationDelete, dropped), *additions],
            repo_type="dataset",
            revision=self.revision,
            commit_message=message,
            parent_commit=self._head,
        )
        landed = self._api.get_paths_info(
            self.id, [*contents, *dropped], revision=made.oid, repo_type="dataset"
        )
        found = {file.path: file for file in landed if isinstance(file, RepoFile)}
        wrong = [name for name in dropped if name in found]
        for added in additions:
            name, sent = added.path_in_repo, added.upload_info
            wrong += [] if _is_same(found.get(name), sent.size, sent.sha256.hex()) else [name]
        if wrong:
            raise OSError(f"{self.id} took a commit, but not its change to {wrong[0]}")
