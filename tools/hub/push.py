"""`synthsets.push`: publishes a corpus on the Hub as Parquet, Zarr stores or a recipe."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from filelock import FileLock

from synthsets._core.files import cache_folder
from synthsets._core.registry import MANIFEST_NAME, NameOrFolder, builder_class
from synthsets.checks import as_unique_list, check_choice
from synthsets.export.build import (
    DEFAULT_SHARD_BYTES,
    BuildSettings,
    Names,
    build_layouts,
    plan_layouts,
)
from synthsets.export.folder import WORK_FOLDER, delete_files
from synthsets.export.layout import Layout
from synthsets.export.table_layouts import ParquetLayout
from synthsets.export.zarr_layout import HubZarrLayout
from synthsets.hub import parquet, stores
from synthsets.hub.recipe import push_recipe
from synthsets.hub.retries import retry
from synthsets.hub.target import Target
from synthsets.loading.card import CARD_NAME
from synthsets.loading.manifest import Manifest, Part
from synthsets.loading.recipes import RECIPE_FORMAT

PathLike = str | os.PathLike[str]


def _build_parts(
    layouts: Sequence[Layout], folder: Path, settings: BuildSettings
) -> dict[str, Part]:
    if not layouts:
        return {}
    build_layouts(layouts, folder, settings)
    parts = Manifest.read(folder / MANIFEST_NAME).parts
    return {layout.location: parts[layout.location] for layout in layouts}


def _delete_build(folder: Path) -> None:
    """Delete the files that a build wrote in this folder, and no others."""
    if not (folder / MANIFEST_NAME).exists():
        return
    manifest = Manifest.read(folder / MANIFEST_NAME)
    zarr_indexes = [f"{store}/{name}" for store in manifest.parts for name in stores.INDEX_NAMES]
    shutil.rmtree(folder / WORK_FOLDER, ignore_errors=True)
    delete_files(folder, [*manifest.files, *zarr_indexes, CARD_NAME, MANIFEST_NAME])


@dataclass(frozen=True)
class StagingArea:
    """Where files are built before their upload: the user's `out` folder, or else a cache."""

    out: PathLike | None
    cache: Path
    settings: BuildSettings

    @contextmanager
    def stage(self, name: str, layouts: Sequence[Layout]) -> Iterator[tuple[dict[str, Part], Path]]:
        """Build the layouts, and yield their parts by location, and their folder.

        In the cache they go in the subfolder `name`, which is cleared only if the block succeeds.
        """
        folder = Path(self.out or self.cache / name).expanduser().absolute()
        if self.out:
            yield _build_parts(layouts, folder, self.settings), folder
            return
        # Without the lock, two pushes could delete each other's files.
        with FileLock(self.cache / WORK_FOLDER / f"{name}.lock"):
            # It is always safe to replace what an abandoned push left in the cache.
            settings = replace(self.settings, overwrite=True)
            yield _build_parts(layouts, folder, settings), folder
            _delete_build(folder)


def _push_parquet(
    target: Target, layouts: list[ParquetLayout], private: bool, staging: StagingArea
) -> None:
    max_shard_bytes = staging.settings.max_shard_bytes
    sample_paths = [layout.plan_part(max_shard_bytes).files[0] for layout in layouts]
    repo = retry(partial(target.create, private, sample_paths))
    by_config = [list(group) for _, group in groupby(layouts, lambda layout: layout.builder)]
    # Check every config first, so that any refusal comes before the first build.
    missing_by_config = [
        parquet.missing_splits(repo, config_layouts, target.overwrite)
        for config_layouts in by_config
    ]
    for config_layouts, missing in zip(by_config, missing_by_config, strict=True):
        config = config_layouts[0].builder.config.name
        with staging.stage(config, missing) as (built, folder):
            target.update(parquet.ConfigUpload(target, config_layouts, built, folder).run)


def _push_stores(
    target: Target, layouts: list[HubZarrLayout], private: bool, staging: StagingArea
) -> None:
    sample_paths = [path for layout in layouts for path in stores.sample_paths(layout)]
    repo = retry(partial(target.create, private, sample_paths))
    # Check every store first, so that any refusal comes before the first build.
    missing = [layout for layout in layouts if stores.needs_upload(repo, layout, target.overwrite)]
    for layout in layouts:
        # With nothing to build, staging still clears the files of an interrupted push.
        to_build = [layout] if layout in missing else []
        with staging.stage(layout.location, to_build) as (built, folder):
            if to_build:
                part = built[layout.location]
                target.update(partial(stores.upload, target, layout, part, folder))


def push(
    corpus: NameOrFolder,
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
    max_shard_bytes: int = DEFAULT_SHARD_BYTES,
    **options: Any,
) -> str:
    """Upload a corpus to a dataset repo on the Hub, with your existing login.

    Readers never see half a split, and the same call resumes a push that failed.

    Args:
        corpus: The name or folder of a corpus.
        repo_id: The repo, as in "your-name/your-dataset". It is created if it does not exist.
        configs: The name of a config, or a list of names. None means the default config, or for a
            recipe every listed one.
        splits: The name of a split, a list of names, or None for all of a config's listed splits.
        format: "parquet", or "zarr" for a corpus that has a Zarr layout.
        recipe_only: Whether to upload a recipe instead of the rows. A recipe is the options of each
            split, the wheels that generate its rows, and a short preview.
        wheels: Wheel files for a recipe's readers to install. By default, synthsets and the
            corpus's package are repacked from what is installed here, or built from their source
            folder if the install is editable.
        private: Whether the repo must be private. An existing public repo is then refused.
        revision: The branch to push to, which is created if it is new. The default is "main".
        out: A folder in which to build the files and keep them.
        cache_dir: Without `out`, the folder in which files wait until their upload succeeds. The
            default is in the cache of `datasets`.
        workers: The number of threads that build the files. By default there is one for each
            usable core.
        scheduler: The address of a Dask scheduler, to use its workers instead of threads.
        overwrite: Whether to replace splits for which the repo lists other rows. Files that
            synthsets did not write are never deleted or replaced.
        max_shard_bytes: The approximate size of a shard, before compression.
        **options: The corpus's options, such as `rows` and `seed`.

    Returns:
        The URL of the repo, or of its branch.

    Raises:
        ValueError: If an argument is bad, your login cannot write to the repo, a recipe's wheel
            cannot be made, or the push would replace or hide data that is already there.
        OSError: If the Hub keeps failing.
    """
    is_zarr = check_choice("format", format, ("parquet", "zarr")) == "zarr"
    if recipe_only and is_zarr:
        raise ValueError("a recipe holds no rows, and so no Zarr; push those to another repo")
    if wheels and not recipe_only:
        raise ValueError("wheels go only with a recipe, since rows are read without synthsets")
    if recipe_only:
        repo_format = RECIPE_FORMAT
    elif is_zarr:
        repo_format = HubZarrLayout.FORMAT
    else:
        repo_format = ParquetLayout.FORMAT
    target = Target(builder_class(corpus), repo_id, revision or "main", repo_format, overwrite)
    # `corpus` may be a folder, so name the cache after the builder.
    cache_name = Path(repo_id.replace("/", "--"), target.corpus.NAME)
    cache = Path(cache_dir or cache_folder("push"), cache_name).expanduser()
    staging = StagingArea(out, cache, BuildSettings(workers, scheduler, overwrite, max_shard_bytes))
    if recipe_only:
        push_recipe(
            target,
            as_unique_list(configs),
            as_unique_list(splits),
            options,
            as_unique_list(wheels),
            private,
        )
    elif is_zarr:
        zarr_layouts = plan_layouts(corpus, configs, splits, HubZarrLayout, options)
        _push_stores(target, zarr_layouts, private, staging)
    else:
        parquet_layouts = plan_layouts(corpus, configs, splits, ParquetLayout, options)
        _push_parquet(target, parquet_layouts, private, staging)
    return target.url
