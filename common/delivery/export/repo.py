"""A dataset repo on the Hub: its card, manifest and files at one commit, and changes to them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

from synthsets.delivery.card import CARD_NAME, Card
from synthsets.delivery.export.manifest import MANIFEST_NAME, Manifest


class Repo:
    def __init__(self, repo_id: str, new_card: Card, empty: Manifest) -> None:
        """Reads the repo's head. The card and manifest given stand in for any that it lacks."""
        self.id, self._api = repo_id, HfApi()
        info = self._api.dataset_info(repo_id, revision="main")
        self._head, self.private = info.sha, info.private
        self.files = {file.rfilename for file in info.siblings or []}
        self.card, self.manifest = new_card, empty
        with TemporaryDirectory() as cache:
            if CARD_NAME in self.files:
                card = Card.read(self._download(CARD_NAME, cache))
                self.card = replace(
                    card, data=new_card.data | card.data, text=card.text or new_card.text
                )
            if MANIFEST_NAME in self.files:
                self.manifest = Manifest.read(self._download(MANIFEST_NAME, cache))
        self.manifest.require_same(empty, repo_id)
        self._ours = self.manifest.files

    def _download(self, name: str, cache: str) -> Path:
        return Path(
            self._api.hf_hub_download(
                self.id, name, repo_type="dataset", revision=self._head, cache_dir=cache
            )
        )

    @property
    def url(self) -> str:
        return f"{self._api.endpoint}/datasets/{self.id}"

    def require_ours(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self.files and name not in self._ours:
                raise ValueError(f"{self.id} holds {name}, and synthsets did not write it")

    def commit(self, message: str, files: Mapping[str, Path]) -> None:
        """Add `files`, the card and the manifest at once, and drop what it no longer lists.

        Fails, changing nothing, if someone else has committed since the repo was read.
        """
        self.require_ours(files)
        contents: dict[str, Path | bytes] = {**files, CARD_NAME: self.card.render().encode()}
        if self.manifest.files:
            contents[MANIFEST_NAME] = self.manifest.to_bytes()
        dropped = sorted(self._ours & self.files - self.manifest.files)
        self._api.create_commit(
            self.id,
            [
                *(CommitOperationDelete(name) for name in dropped),
                *(CommitOperationAdd(name, content) for name, content in contents.items()),
            ],
            repo_type="dataset",
            commit_message=message,
            parent_commit=self._head,
        )
