"""Reads a dataset repo on the Hub, and commits changes to it.

A file is ours if the repo's manifest lists it. Any other file is "foreign", and is never deleted or
replaced. The card and the manifest themselves are rewritten by every commit.
"""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils import (  # type: ignore[attr-defined]  # public, but not in `__all__`
    build_hf_headers,
    get_session,
    hf_raise_for_status,
)

from synthsets._core.registry import MANIFEST_NAME, builder_class
from synthsets.loading.card import CARD_NAME, Card
from synthsets.loading.manifest import Manifest, digest_of_files, git_blob_id

# If a card lists no config, `datasets` loads every file, and so would load half a split. During a
# first upload the card therefore lists this config, which matches no file.
PLACEHOLDER_CONFIG = "unfinished-push"
Content = Path | bytes


class Repo:
    """The files, card and manifest at the head of a branch.

    Edit `card` and `manifest` in memory, and then call `commit`.
    """

    def __init__(self, repo_id: str, revision: str, new_card: Card, new_manifest: Manifest) -> None:
        """Read the branch. `new_card` and `new_manifest` are used if the repo lacks its own."""
        self.id = repo_id
        self.revision = revision
        self.commits_made = 0
        self._api = HfApi()
        self._head = self._api.dataset_info(repo_id, revision=revision).sha
        # `dataset_info` lists files too, but may truncate the list. This listing is paginated.
        tree = self._api.list_repo_tree(
            repo_id, recursive=True, revision=self._head, repo_type="dataset"
        )
        self.files = {file.path: file for file in tree if isinstance(file, RepoFile)}
        self.card = new_card
        self.manifest = new_manifest
        with TemporaryDirectory() as cache:
            if CARD_NAME in self.files:
                card = Card.read(self._download(CARD_NAME, cache), f"of {repo_id}")
                text = card.text if card.text.strip() else new_card.text
                self.card = replace(card, data=new_card.data | card.data, text=text)
            if MANIFEST_NAME in self.files:
                self.manifest = Manifest.read(self._download(MANIFEST_NAME, cache), f"of {repo_id}")
        self.manifest.require_compatible(new_manifest, repo_id)
        self._our_files = self.manifest.files  # at the head, before any edit to the manifest
        if self.card.entry(PLACEHOLDER_CONFIG):
            self.card.set_entry("configs", PLACEHOLDER_CONFIG, None)

    def _download(self, name: str, cache: str) -> Path:
        return Path(
            self._api.hf_hub_download(
                self.id, name, repo_type="dataset", revision=self._head, cache_dir=cache
            )
        )

    def has_content(self, name: str, content: Content, sha256: str | None = None) -> bool:
        """Return whether the repo's file has this content. Pass a known `sha256` to skip hashing.

        The Hub reports the SHA-256 of a file in LFS, and git's hash of any other.
        """
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        file = self.files.get(name)
        if file is None or file.size != size:
            return False
        if isinstance(content, Path):
            if file.lfs:
                return file.lfs.sha256 == (sha256 or digest_of_files([content]))
            content = content.read_bytes()
        if file.lfs:
            return file.lfs.sha256 == hashlib.sha256(content).hexdigest()
        return file.blob_id == git_blob_id(content)

    @property
    def dropped_files(self) -> set[str]:
        """Return our files that were removed from the manifest. The next commit deletes them."""
        return (self._our_files & self.files.keys()) - self.manifest.files

    def has_foreign_file(self, name: str) -> bool:
        return name in self.files and name not in self._our_files

    def refuse_foreign_files(self, names: Collection[str]) -> None:
        for name in names:
            if self.has_foreign_file(name):
                raise ValueError(f"{self.id} holds {name}, and synthsets did not write it")

    def require_writable(self, names: Collection[str]) -> None:
        """Raise unless a commit could write all these files. This uploads nothing."""
        self.refuse_foreign_files(names)
        # The client silently drops the files that `.gitignore` excludes from a commit, and has no
        # public way to say which those are. So ask the Hub's endpoint, as the client itself does.
        revision = quote(self.revision, safe="")
        url = f"{self._api.endpoint}/api/datasets/{self.id}/preupload/{revision}"
        files = [
            {"path": name, "sample": "", "size": 0} for name in (*names, CARD_NAME, MANIFEST_NAME)
        ]
        response = get_session().post(url, json={"files": files}, headers=build_hf_headers())
        hf_raise_for_status(response)
        for file in response.json()["files"]:
            if file["shouldIgnore"]:
                raise ValueError(
                    f"the .gitignore of {self.id} excludes {file['path']}; change that, "
                    "or choose another repo"
                )

    def redact_paths(self) -> None:
        """Remove from the manifest any local path that release 0.1.0 recorded."""
        for part in self.manifest.parts.values():
            part.redact_paths(builder_class(self.manifest.corpus))

    def _render_card(self) -> bytes:
        card = replace(self.card, data=dict(self.card.data))  # a copy, to hold the placeholder
        if self.manifest.format == "parquet" and self.manifest.unlisted and not card.config_names:
            card.set_entry("configs", PLACEHOLDER_CONFIG, {"data_files": "run-the-push-again"})
        return card.render().encode()

    def _refresh_files(self, names: list[str], commit_id: str) -> None:
        entries = self._api.get_paths_info(self.id, names, revision=commit_id, repo_type="dataset")
        for name in names:
            self.files.pop(name, None)
        self.files |= {file.path: file for file in entries if isinstance(file, RepoFile)}

    def commit(self, message: str, files: Mapping[str, Content]) -> None:
        """Write `files`, the card and the manifest, and delete `dropped_files`, in one commit.

        This fails, and changes nothing, if someone else has committed since the repo was read.
        After a success this object describes the new head, without listing every file again.
        """
        self.require_writable(files)
        contents = {**files, CARD_NAME: self._render_card()}
        self.redact_paths()
        if self.manifest.files:
            contents[MANIFEST_NAME] = self.manifest.to_bytes()
        dropped = sorted(self.dropped_files)
        deletions = [CommitOperationDelete(name) for name in dropped]
        additions = [CommitOperationAdd(name, content) for name, content in contents.items()]
        commit = self._api.create_commit(
            self.id,
            [*deletions, *additions],
            repo_type="dataset",
            revision=self.revision,
            commit_message=message,
            parent_commit=self._head,
        )

        # Check that every change was applied, because the local copies are deleted afterwards.
        self._refresh_files([*contents, *dropped], commit.oid)
        not_applied = [name for name in dropped if name in self.files]
        for addition in additions:
            name = addition.path_in_repo
            sha256 = addition.upload_info.sha256.hex()  # the client has already hashed it
            if not self.has_content(name, contents[name], sha256):
                not_applied.append(name)
        if not_applied:
            raise OSError(f"{self.id} took a commit, but not its change to {not_applied[0]}")
        self._head = commit.oid
        self._our_files = self.manifest.files
        self.commits_made += 1
