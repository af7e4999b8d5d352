"""Creates the repo and branch that a corpus is pushed to, and updates them with retries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError

from synthsets._core.properties import cached_property
from synthsets.builder import CorpusBuilder
from synthsets.hub.card_headers import first_text
from synthsets.hub.packages import builder_files
from synthsets.hub.repo import Content, Repo
from synthsets.hub.retries import Result, retry
from synthsets.loading.card import Card
from synthsets.loading.manifest import Manifest


@dataclass
class Target:
    """The destination of a push. A `Repo` is its state at one commit."""

    corpus: type[CorpusBuilder]
    repo_id: str
    revision: str = "main"
    format: str = "parquet"  # as the manifest records it
    overwrite: bool = False

    @property
    def url(self) -> str:
        branch = "" if self.revision == "main" else f"/tree/{quote(self.revision, safe='')}"
        return f"{HfApi().endpoint}/datasets/{self.repo_id}{branch}"

    @cached_property
    def builder_source(self) -> dict[str, Path]:
        return builder_files(self.corpus)

    def read(self) -> Repo:
        new_card = Card(dict(self.corpus.CARD_DATA), first_text(self.corpus))
        new_manifest = Manifest(self.corpus.NAME, self.corpus.recipe().data_version, self.format)
        return Repo(self.repo_id, self.revision, new_card, new_manifest)

    def update(self, step: Callable[[Repo], Result]) -> Result:
        """Run a step that makes any number of commits. Read the repo again before each retry."""
        attempts: list[Repo] = []

        def attempt() -> Result:
            repo = self.read()
            attempts.append(repo)
            return step(repo)

        return retry(attempt, progress=lambda: sum(repo.commits_made for repo in attempts))

    def _create_repo_and_branch(self, private: bool) -> None:
        api = HfApi()
        url = api.create_repo(
            self.repo_id, repo_type="dataset", private=private or None, exist_ok=True
        )
        if "/" not in self.repo_id:  # the Hub puts it under the user's name
            self.repo_id = url.repo_id
        if private and not api.dataset_info(self.repo_id).private:
            raise ValueError(
                f"{self.repo_id} exists and is public; make it private, or choose another name"
            )
        if self.revision != "main" and not self.revision.startswith("refs/pr/"):
            api.create_branch(
                self.repo_id, branch=self.revision, repo_type="dataset", exist_ok=True
            )

    def create(self, private: bool, sample_paths: list[str]) -> Repo:
        """Create the repo if it is new, check that it accepts such paths, and return it."""
        if get_token() is None:
            raise ValueError("you are not logged in to Hugging Face; run `hf auth login` first")
        try:
            self._create_repo_and_branch(private)
            repo = self.read()
            repo.require_writable([*self.builder_source, *sample_paths])
        except HfHubHTTPError as error:
            status = getattr(error.response, "status_code", None)
            if status not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise
            raise ValueError(
                f"your token may not write to {self.repo_id}; log in with one that may: "
                f"{error.server_message}"
            ) from None
        return repo

    def commit_with_source(self, repo: Repo, message: str, files: Mapping[str, Content]) -> None:
        """Commit `files`, and replace the builder's source in the repo with the installed one."""
        other_source = [name for name in repo.manifest.source if not name.startswith("builder/")]
        repo.manifest.source = [*self.builder_source, *other_source]
        repo.commit(message, {**self.builder_source, **files})
