"""`synthsets.push`: a corpus as a Hub dataset repo, whose readers never see half a split."""

import os
import re
import shutil
from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from filelock import FileLock

from synthsets._core.files import cache_folder
from synthsets._core.registry import builder_class
from synthsets.builder import CorpusBuilder
from synthsets.checks import listed
from synthsets.delivery.card import CARD_NAME, list_recipe
from synthsets.export.build import (
    SHARD_BYTES,
    Names,
    Settings,
    build_layouts,
    plan_layouts,
)
from synthsets.export.folder import WORK_FOLDER, delete_files
from synthsets.export.manifest import MANIFEST_NAME, Manifest
from synthsets.export.table_layouts import ParquetLayout
from synthsets.hub.neighbours import list_implied_config
from synthsets.hub.repo import persist
from synthsets.hub.target import Target
from synthsets.hub.upload import commit_next, due_in, list_with_counts

# Ours, and what `push_to_hub` writes, which has no fingerprint.
SHARD_NAME = re.compile(
    r"(?P<stem>(?P<config>[^/]+)/(?P<split>\w+)-(?P<fingerprint>[0-9a-f]{12}-)?)"
    r"\d{5,}-of-(?P<count>\d{5,})\.parquet"
)


def _clear_staging(staging: Path) -> None:
    if (staging / MANIFEST_NAME).exists():
        files = Manifest.read(staging / MANIFEST_NAME).files
        shutil.rmtree(staging / WORK_FOLDER, ignore_errors=True)
        delete_files(staging, [*files, CARD_NAME, MANIFEST_NAME])


def _commit_recipe(target: Target, builders: list[CorpusBuilder]) -> None:
    repo = target.read()
    list_implied_config(repo, [], target.overwrite)
    if not repo.manifest.source and repo.card.config_names:
        raise ValueError(f"{repo.id} lists data files, and a card cannot mix those with a recipe")
    for builder in builders:
        list_recipe(repo.card, builder)
    target.commit_with_source(repo, f"Add the recipe of {target.corpus.NAME}", {})


def push(
    corpus: str,
    repo_id: str,
    configs: Names = None,
    *,
    splits: Names = None,
    recipe_only: bool = False,
    private: bool = False,
    revision: str | None = None,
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
    `revision` is a branch, which is made if it is new. The same call resumes a push that failed.
    """
    format = "recipe" if recipe_only else "parquet"
    target = Target(builder_class(corpus), repo_id, revision or "main", format, overwrite)
    settings = Settings(workers, scheduler, overwrite, max_shard_bytes)
    if recipe_only:
        if splits or options:
            raise ValueError(
                "a recipe serves whole configs at their defaults, so it takes no options"
            )
        names = listed(configs) or target.corpus.builder_configs
        builders = [target.corpus.recipe(name) for name in names]
        persist(partial(target.create, private, []))
        persist(partial(_commit_recipe, target, builders))
        return target.url
    layouts = plan_layouts(corpus, configs, splits, ParquetLayout, options)
    first_shards = [layout.part(max_shard_bytes).files[0] for layout in layouts]
    repo = persist(partial(target.create, private, first_shards))
    groups = [list(group) for _, group in groupby(layouts, lambda layout: layout.builder)]
    dues = [due_in(repo, group, overwrite) for group in groups]
    cache = Path(cache_dir or cache_folder("push"), repo.id.replace("/", "--"), corpus).expanduser()
    for group, due in zip(groups, dues, strict=True):
        config = group[0].builder.config.name
        staging = Path(out or cache / config).expanduser().absolute()
        # Two pushes of one config would clear each other's files, so they take turns.
        with nullcontext() if out else FileLock(cache / WORK_FOLDER / f"{config}.lock"):
            built = {}
            if due:  # what an abandoned push left in our own cache may always be replaced
                build_layouts(due, staging, replace(settings, overwrite=overwrite or not out))
                parts = Manifest.read(staging / MANIFEST_NAME).parts
                built = {layout.location: parts[layout.location] for layout in due}
            while persist(partial(commit_next, target, group, built, staging)):
                pass
            if not out:
                _clear_staging(staging)
    return target.url


def _commit_synced_card(target: Target) -> list[str]:
    repo, shards = target.read(), defaultdict(list)
    for name in sorted(repo.files.keys() - repo.manifest.unlisted):
        if match := SHARD_NAME.fullmatch(name):
            numbering = "*" if match["fingerprint"] else f"?????-of-{match['count']}"
            pattern = f"{match['stem']}{numbering}.parquet"
            shards[match["config"], match["split"], int(match["count"]), pattern].append(name)
    found: dict[str, dict[str, str | None]] = {config: {} for config in repo.card.config_names}
    for (config, split, count, pattern), names in shards.items():
        paths = found.setdefault(config, {})
        if len(names) == count and (split not in paths or names[0] in repo.manifest.files):
            paths[split] = pattern
    builders = {}
    for config in found:
        with suppress(ValueError):  # not a config of this corpus, so not ours to change
            builders[config] = target.corpus.recipe(config)
    ours = [name for (config, *_), names in shards.items() if config in builders for name in names]
    list_implied_config(repo, ours, overwrite=False)
    for config, builder in builders.items():
        list_with_counts(repo, builder, dict.fromkeys(repo.card.paths(config)) | found[config], {})
    repo.commit("Rebuild the card's list of configs", {})
    return repo.card.config_names


def sync_card(corpus: str, repo_id: str) -> list[str]:
    """List in a repo's card each split whose Parquet shards are all there. Returns the configs."""
    return persist(partial(_commit_synced_card, Target(builder_class(corpus), repo_id)))
