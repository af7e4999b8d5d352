"""`synthsets.push`: a corpus as a Hub dataset repo, one commit per config."""

import os
import re
import shutil
from collections import defaultdict
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, get_token

from synthsets.builder import CorpusBuilder
from synthsets.delivery.card import CARD_NAME, Card, list_recipe, recipe_card
from synthsets.delivery.export.build import (
    SHARD_BYTES,
    Names,
    Settings,
    build_layouts,
    listed,
    plan_layouts,
)
from synthsets.delivery.export.folder import WORK_FOLDER, delete_files
from synthsets.delivery.export.layout import Layout
from synthsets.delivery.export.manifest import MANIFEST_NAME, Manifest
from synthsets.delivery.export.repo import Repo
from synthsets.delivery.export.table_layouts import ParquetLayout
from synthsets.files import cache_folder
from synthsets.registry import builder_class

# Ours, and what `push_to_hub` writes, which has no fingerprint.
SHARD_NAME = re.compile(
    r"(?P<stem>(?P<config>[^/]+)/(?P<split>\w+)-(?P<fingerprint>[0-9a-f]{12}-)?)"
    r"\d{5,}-of-(?P<count>\d{5,})\.parquet"
)
RECIPE_NOTE = """> This repo holds a recipe and no rows, and `datasets` follows a recipe only
> from a local folder. Install synthsets, download the repo, and load the folder:
> `folder = huggingface_hub.snapshot_download("{repo_id}", repo_type="dataset")`, then
> `load_dataset(folder, config)`.

"""


def _read_repo(corpus: type[CorpusBuilder], repo_id: str, format: str) -> Repo:
    card = Card.for_data(corpus)
    if format == "recipe":
        card.text = RECIPE_NOTE.format(repo_id=repo_id) + recipe_card(corpus).text
    return Repo(repo_id, card, Manifest(corpus.NAME, corpus.recipe().data_version, format))


def _create_repo(corpus: type[CorpusBuilder], repo_id: str, format: str, private: bool) -> Repo:
    if get_token() is None:
        raise ValueError("you are not logged in to Hugging Face; run `hf auth login` first")
    url = HfApi().create_repo(repo_id, repo_type="dataset", private=private or None, exist_ok=True)
    repo = _read_repo(corpus, url.repo_id, format)
    if private and not repo.private:
        raise ValueError(f"{repo.id} exists and is public; make it private, or choose another name")
    repo.require_ours(_source_files(corpus))
    return repo


def _source_files(corpus: type[CorpusBuilder]) -> dict[str, Path]:
    """In a subfolder, since `datasets` refuses a repo with a script of its own name at the top."""
    paths = sorted(Path(corpus.get_imported_module_dir()).iterdir())
    return {f"builder/{path.name}": path for path in paths if path.suffix in (".py", ".json")}


def _commit(repo: Repo, corpus: type[CorpusBuilder], message: str, files: dict[str, Path]) -> None:
    source = _source_files(corpus)
    repo.manifest.source = list(source)
    repo.commit(message, source | files)


def _is_due(repo: Repo, layout: Layout, overwrite: bool) -> bool:
    """Whether the repo lacks this split. Refuses to replace other rows unasked."""
    held = repo.manifest.parts.get(layout.location)
    in_card = repo.card.paths(layout.builder.config.name).get(layout.split)
    if held and held.fingerprint == layout.fingerprint:
        return not (in_card and repo.files.issuperset(held.files))
    if held and not overwrite:
        raise held.conflict(layout.options, repo.id)
    if in_card and not overwrite:
        raise ValueError(
            f"the card of {repo.id} lists {layout.location} as {in_card}, which synthsets did not "
            "write; overwrite to list ours instead (those files stay), or choose another repo"
        )
    return True


def _upload(repo_id: str, layouts: list[ParquetLayout], staging: Path, overwrite: bool) -> None:
    builder = layouts[0].builder
    built = Manifest.read(staging / MANIFEST_NAME)
    files: dict[str, Path] = {}
    repo = _read_repo(type(builder), repo_id, "parquet")  # again, as a build can take long
    for layout in layouts:
        if _is_due(repo, layout, overwrite):
            part = repo.manifest.parts[layout.location] = built.parts[layout.location]
            repo.card.set_paths(builder, {layout.split: layout.pattern})
            files |= {name: staging / name for name in part.files}
    _commit(repo, type(builder), f"Add {builder.config.name}", files)


def _clear_staging(staging: Path) -> None:
    files = Manifest.read(staging / MANIFEST_NAME).files
    shutil.rmtree(staging / WORK_FOLDER)
    delete_files(staging, [*files, CARD_NAME, MANIFEST_NAME])


def _push_recipe(corpus: type[CorpusBuilder], repo_id: str, configs: Names, private: bool) -> str:
    builders = [corpus.recipe(config) for config in listed(configs) or corpus.builder_configs]
    repo = _create_repo(corpus, repo_id, "recipe", private)
    if not repo.manifest.source and repo.card.config_names:
        raise ValueError(f"{repo.id} lists data files, and a card cannot mix those with a recipe")
    for builder in builders:
        list_recipe(repo.card, builder)
    _commit(repo, corpus, f"Add the recipe of {corpus.NAME}", {})
    return repo.url


def push(
    corpus: str,
    repo_id: str,
    configs: Names = None,
    *,
    splits: Names = None,
    recipe_only: bool = False,
    private: bool = False,
    out: str | os.PathLike[str] | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    max_shard_bytes: int = SHARD_BYTES,
    **options: Any,
) -> str:
    """Build Parquet and upload it with the existing Hugging Face login. Returns the repo's URL.

    Files are built in `out` and kept, or else under `cache_dir` until their upload succeeds.
    The same call resumes a push that failed.
    """
    corpus_class = builder_class(corpus)
    settings = Settings(workers, scheduler, overwrite, max_shard_bytes)
    if recipe_only:
        if splits or options:
            raise ValueError(
                "a recipe serves whole configs at their defaults, so it takes no options"
            )
        return _push_recipe(corpus_class, repo_id, configs, private)
    layouts = plan_layouts(corpus, configs, splits, ParquetLayout, options)
    repo = _create_repo(corpus_class, repo_id, "parquet", private)
    due = [layout for layout in layouts if _is_due(repo, layout, overwrite)]
    cache = Path(cache_dir or cache_folder("push"), repo.id.replace("/", "--"), corpus)
    for config, group in groupby(due, lambda layout: layout.builder.config.name):
        staging = Path(out or cache / config).expanduser().absolute()
        config_layouts = list(group)
        # What an abandoned push left in our own cache may always be replaced.
        build_layouts(config_layouts, staging, replace(settings, overwrite=overwrite or not out))
        _upload(repo.id, config_layouts, staging, overwrite)
        if not out:
            _clear_staging(staging)
    return repo.url


def sync_card(corpus: str, repo_id: str) -> list[str]:
    """List in a repo's card each split whose Parquet shards are all there. Returns the configs."""
    corpus_class = builder_class(corpus)
    repo = _read_repo(corpus_class, repo_id, "parquet")
    shards = defaultdict(list)
    for name in sorted(repo.files):
        if match := SHARD_NAME.fullmatch(name):
            numbering = "*" if match["fingerprint"] else f"?????-of-{match['count']}"
            pattern = f"{match['stem']}{numbering}.parquet"
            shards[match["config"], match["split"], int(match["count"]), pattern].append(name)
    found: dict[str, dict[str, str | None]] = {config: {} for config in repo.card.config_names}
    for (config, split, count, pattern), names in shards.items():
        paths = found.setdefault(config, {})
        if len(names) == count and (split not in paths or names[0] in repo.manifest.files):
            paths[split] = pattern
    for config, paths in found.items():
        try:
            builder = corpus_class.recipe(config)
        except ValueError:  # not a config of this corpus, so its entry is not ours to change
            continue
        repo.card.set_paths(builder, dict.fromkeys(repo.card.paths(config)) | paths)
    repo.commit("Rebuild the card's list of configs", {})
    return repo.card.config_names
