"""The repo and branch that a corpus is pushed to: making them, and what a new one holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError

from synthsets.builder import CorpusBuilder
from synthsets.hub.packages import builder_files
from synthsets.hub.repo import Content, Repo
from synthsets.hub.retries import Result, persist
from synthsets.loading.card import Card, prose
from synthsets.loading.manifest import Manifest


@dataclass
class Target:
    """Where a corpus is pushed."""

    corpus: type[CorpusBuilder]
    repo_id: str
    revision: str = "main"
    format: str = "parquet"
    overwrite: bool = False

    @property
    def url(self) -> str:
        branch = "" if self.revision == "main" else f"/tree/{quote(self.revision, safe='')}"
        return f"{HfApi().endpoint}/datasets/{self.repo_id}{branch}"

    @cached_property
    def source(self) -> dict[str, Path]:
        return builder_files(self.corpus)

    def read(self) -> Repo:
        card = Card.for_data(self.corpus)
        if self.format != "parquet":  # its opening is written with each push
            card.text = prose(self.corpus)
        empty = Manifest(self.corpus.NAME, self.corpus.recipe().data_version, self.format)
        return Repo(self.repo_id, self.revision, card, empty)

    def change(self, step: Callable[[Repo], Result]) -> Result:
        """Run a step that makes any number of commits, from a new reading after each failure."""
        readings: list[Repo] = []

        def attempt() -> Result:
            readings.append(self.read())
            return step(readings[-1])

        return persist(attempt, lambda: sum(repo.commits for repo in readings))

    def create(self, private: bool, names: list[str]) -> Repo:
        """The repo, once it is sure to take such files."""
        if get_token() is None:
            raise ValueError("you are not logged in to Hugging Face; run `hf auth login` first")
        api, kind = HfApi(), "dataset"
        try:
            url = api.create_repo(
                self.repo_id, repo_type=kind, private=private or None, exist_ok=True
            )
            self.repo_id = self.repo_id if "/" in self.repo_id else url.repo_id
            if private and not api.dataset_info(self.repo_id).private:
                raise ValueError(
                    f"{self.repo_id} exists and is public; make it private, or choose another name"
                )
            if self.revision != "main" and not self.revision.startswith("refs/pr/"):
                api.create_branch(self.repo_id, branch=self.revision, repo_type=kind, exist_ok=True)
            repo = self.read()
            repo.require_writable([*self.source, *names])
        except HfHubHTTPError as error:
            if getattr(error.response, "status_code", None) not in (401, 403):
                raise
            raise ValueError(
                f"your token may not write to {self.repo_id}; log in with one that may: "
                f"{error.server_message}"
            ) from None
        return repo

    def commit_with_source(self, repo: Repo, message: str, files: Mapping[str, Content]) -> None:
        others = [name for name in repo.manifest.source if not name.startswith("builder/")]
        repo.manifest.source = [*self.source, *others]
        repo.commit(message, {**self.source, **files})
