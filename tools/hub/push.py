"""`synthsets.push`: a corpus as a Hub dataset repo, whose readers never see half a split."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from filelock import FileLock

from synthsets._core.files import cache_folder
from synthsets._core.registry import builder_class
from synthsets.checks import check_choice, listed
from synthsets.export.build import SHARD_BYTES, Names, Settings, build_layouts, plan_layouts
from synthsets.export.folder import WORK_FOLDER, delete_files
from synthsets.export.layout import Layout
from synthsets.export.table_layouts import ParquetLayout
from synthsets.export.zarr_layout import HubZarrLayout
from synthsets.hub import parquet, stores
from synthsets.hub.recipe import push_recipe
from synthsets.hub.retries import persist
from synthsets.hub.target import Target
from synthsets.loading import recipes
from synthsets.loading.card import CARD_NAME
from synthsets.loading.manifest import MANIFEST_NAME, Manifest, Part

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Staging:
    """Where files wait for the Hub: in the user's `out`, and else in a cache until they are up."""

    out: PathLike | None
    cache: Path
    settings: Settings

    @contextmanager
    def built(self, name: str, due: Sequence[Layout]) -> Iterator[tuple[dict[str, Part], Path]]:
        folder = Path(self.out or self.cache / name).expanduser().absolute()
        # Two pushes would clear each other's files, so they take turns.
        with nullcontext() if self.out else FileLock(self.cache / WORK_FOLDER / f"{name}.lock"):
            parts = {}
            if due:  # what an abandoned push left in our own cache may always be replaced
                overwrite = self.settings.overwrite or not self.out
                build_layouts(due, folder, replace(self.settings, overwrite=overwrite))
                parts = Manifest.read(folder / MANIFEST_NAME).parts
            yield {layout.location: parts[layout.location] for layout in due}, folder
            if not self.out and (folder / MANIFEST_NAME).exists():
                manifest = Manifest.read(folder / MANIFEST_NAME)
                indexes = [f"{at}/{name}" for at in manifest.parts for name in stores.INDEXES]
                shutil.rmtree(folder / WORK_FOLDER, ignore_errors=True)
                delete_files(folder, [*manifest.files, *indexes, CARD_NAME, MANIFEST_NAME])


def _push_parquet(
    target: Target, layouts: list[ParquetLayout], private: bool, staging: Staging
) -> None:
    first_shards = [layout.part(staging.settings.max_shard_bytes).files[0] for layout in layouts]
    repo = persist(partial(target.create, private, first_shards))
    groups = [list(group) for _, group in groupby(layouts, lambda layout: layout.builder)]
    dues = [parquet.due_in(repo, group, target.overwrite) for group in groups]
    for group, due in zip(groups, dues, strict=True):
        with staging.built(group[0].builder.config.name, due) as (built, folder):
            target.change(partial(parquet.upload, target, group, built, folder))


def _push_stores(
    target: Target, layouts: list[HubZarrLayout], private: bool, staging: Staging
) -> None:
    names = [name for layout in layouts for name in stores.telling_files(layout)]
    repo = persist(partial(target.create, private, names))
    dues = [stores.is_due(repo, layout, target.overwrite) for layout in layouts]
    for layout, due in zip(layouts, dues, strict=True):
        with staging.built(layout.location, [layout] if due else []) as (built, folder):
            for part in built.values():
                target.change(partial(stores.upload, target, layout, part, folder))


def push(
    corpus: str,
    repo_id: str,
    configs: Names = None,
    *,
    splits: Names = None,
    format: str = "parquet",
    recipe_only: bool = False,
    wheels: PathLike | Sequence[PathLike] | None = None,
    private: bool = False,
    revision: str | None = None,
    out: PathLike | None = None,
    cache_dir: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    max_shard_bytes: int = SHARD_BYTES,
    **options: Any,
) -> str:
    """Upload Parquet, Zarr stores or a recipe, with the existing login. Returns the repo's URL.

    Files are built in `out` and kept, or else under `cache_dir` until their upload succeeds.
    `revision` is a branch, which is made if it is new. The same call resumes a push that failed.
    `wheels` are files for a recipe's readers to install, in place of the packages installed here.
    """
    is_zarr = check_choice("format", format, ("parquet", "zarr")) == "zarr"
    if recipe_only and is_zarr:
        raise ValueError("a recipe holds no rows, and so no Zarr; push those to another repo")
    if wheels and not recipe_only:
        raise ValueError("wheels go only with a recipe, since rows are read without synthsets")
    held_as = recipes.FORMAT if recipe_only else HubZarrLayout.FORMAT if is_zarr else format
    target = Target(builder_class(corpus), repo_id, revision or "main", held_as, overwrite)
    cache = Path(cache_dir or cache_folder("push"), repo_id.replace("/", "--"), corpus).expanduser()
    staging = Staging(out, cache, Settings(workers, scheduler, overwrite, max_shard_bytes))
    if recipe_only:
        push_recipe(target, listed(configs), listed(splits), options, listed(wheels), private)
    elif is_zarr:
        layouts = plan_layouts(corpus, configs, splits, HubZarrLayout, options)
        _push_stores(target, layouts, private, staging)
    else:
        tables = plan_layouts(corpus, configs, splits, ParquetLayout, options)
        _push_parquet(target, tables, private, staging)
    return target.url
