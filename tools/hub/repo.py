"""A dataset repo on the Hub: its card, manifest and files at one commit, and changes to them."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.hf_api import RepoFile

from synthsets._core.registry import builder_class
from synthsets.loading.card import CARD_NAME, Card
from synthsets.loading.manifest import MANIFEST_NAME, Manifest, digest_of

# Where a card lists no config, `datasets` loads every file, and so would load half a split.
PLACEHOLDER = "unfinished-push"
Content = Path | bytes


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
        self.card, self.manifest, self.commits = new_card, empty, 0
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

    def holds(self, name: str, content: Content, sha256: str | None = None) -> bool:
        """The Hub shows the SHA-256 of a large file, and git's hash of a small one."""
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        if (file := self.files.get(name)) is None or file.size != size:
            return False
        if file.lfs and isinstance(content, Path):
            return file.lfs.sha256 == (sha256 or digest_of([content]))
        content = content if isinstance(content, bytes) else content.read_bytes()
        if file.lfs:
            return file.lfs.sha256 == hashlib.sha256(content).hexdigest()
        return file.blob_id == hashlib.sha1(b"blob %d\0%b" % (size, content)).hexdigest()

    @property
    def dropped(self) -> set[str]:
        """Our files that the manifest has stopped listing."""
        return self._ours & self.files.keys() - self.manifest.files

    def is_theirs(self, name: str) -> bool:
        return name in self.files and name not in self._ours

    def require_ours(self, names: Collection[str]) -> None:
        for name in names:
            if self.is_theirs(name):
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

    def commit(self, message: str, files: Mapping[str, Content]) -> None:
        """Add `files`, the card and the manifest at once, and drop what it no longer lists.

        Fails, changing nothing, if someone else has committed since the repo was read. If it
        succeeds, this object is the new head, which spares listing thousands of files again.
        """
        self.require_writable(files)
        card = replace(self.card, data=dict(self.card.data))
        if self.manifest.format == "parquet" and self.manifest.unlisted and not card.config_names:
            card.put("configs", PLACEHOLDER, {"data_files": "run-the-push-again"})
        contents = {**files, CARD_NAME: card.render().encode()}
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
        for name in (*contents, *dropped):
            self.files.pop(name, None)
        self.files |= {file.path: file for file in landed if isinstance(file, RepoFile)}
        wrong = [name for name in dropped if name in self.files]
        for added in additions:  # the client has hashed each already
            name, sha256 = added.path_in_repo, added.upload_info.sha256.hex()
            wrong += [] if self.holds(name, contents[name], sha256) else [name]
        if wrong:
            raise OSError(f"{self.id} took a commit, but not its change to {wrong[0]}")
        self._head, self._ours, self.commits = made.oid, self.manifest.files, self.commits + 1
