"""The repo and branch that a corpus is pushed to: making them, and what a new one holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError

from synthsets.builder import CorpusBuilder
from synthsets.delivery.card import Card, recipe_card
from synthsets.export.manifest import Manifest
from synthsets.hub.repo import Repo

RECIPE_NOTE = """
> This repo holds a recipe and no rows, and `datasets` follows a recipe only
> from a local folder. Install synthsets, download the repo, and load the folder:
> `folder = huggingface_hub.snapshot_download("{repo_id}", repo_type="dataset"{revision})`, then
> `load_dataset(folder, config)`.
"""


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

    @property
    def source(self) -> dict[str, Path]:
        """In a subfolder: `datasets` refuses a repo with a script of its own name at the top."""
        paths = sorted(Path(self.corpus.get_imported_module_dir()).iterdir())
        return {f"builder/{path.name}": path for path in paths if path.suffix in (".py", ".json")}

    def read(self) -> Repo:
        card = Card.for_data(self.corpus)
        if self.format == "recipe":
            revision = "" if self.revision == "main" else f', revision="{self.revision}"'
            note = RECIPE_NOTE.format(repo_id=self.repo_id, revision=revision)
            card = Card(card.data | {"viewer": False}, note + recipe_card(self.corpus).text)
        empty = Manifest(self.corpus.NAME, self.corpus.recipe().data_version, self.format)
        return Repo(self.repo_id, self.revision, card, empty)

    def create(self, private: bool, shards: list[str]) -> Repo:
        """The repo, once it is sure to take such shards."""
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
            repo.require_writable([*self.source, *shards])
        except HfHubHTTPError as error:
            if getattr(error.response, "status_code", None) not in (401, 403):
                raise
            raise ValueError(
                f"your token may not write to {self.repo_id}; log in with one that may: "
                f"{error.server_message}"
            ) from None
        return repo

    def commit_with_source(self, repo: Repo, message: str, files: Mapping[str, Path]) -> None:
        repo.manifest.source = list(self.source)
        repo.commit(message, {**self.source, **files})
