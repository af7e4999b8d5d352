"""Protects the data that a Hub repo already holds, which must still load after a push."""

import glob
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

from datasets import load_dataset_builder
from fsspec.utils import glob_translate

from synthsets._core.registry import MANIFEST_NAME
from synthsets.export.table_layouts import ParquetLayout
from synthsets.hub.repo import Repo
from synthsets.loading.card import CARD_NAME, Card

MIXED_FORMATS = "holds data that is not Parquet, and `datasets` reads one format from a repo"


def filter_by_globs(patterns: Iterable[str], names: Iterable[str]) -> list[str]:
    """Return the names that match any of the glob patterns."""
    matchers = [re.compile(glob_translate(pattern)) for pattern in patterns]
    return [name for name in names if any(matcher.match(name) for matcher in matchers)]


def files_in_config(card: Card, config: str, names: Iterable[str]) -> list[str]:
    """Return the names that a reader of this config would load."""
    by_split = card.patterns(config)
    patterns = [pattern for split in by_split for pattern in by_split[split]]
    return filter_by_globs(patterns, names)


def _infer_splits(names: Collection[str]) -> dict[str, list[str]] | None:
    """Return the splits that `datasets` infers from file names, or None if they are not Parquet.

    This runs `datasets` on empty files with those names, so that we need no copy of its rules.
    """
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "empty files").resolve()
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).touch()
        try:
            builder = load_dataset_builder(str(root), cache_dir=str(Path(scratch, "cache")))
        except FileNotFoundError:  # none of them is data
            return {}
        except (ValueError, BadZipFile):  # several formats, or an archive
            return None
        splits = {
            str(split): [Path(file).relative_to(root).as_posix() for file in files]
            for split, files in builder.config.data_files.items()
        }
        return splits if builder.name == "parquet" else None


def list_implicit_config(repo: Repo, overwrite: bool, excluded: Collection[str] = ()) -> None:
    """If the card has no configs, list other people's data as the config `default`.

    `datasets` infers that config only from a card that lists none, so adding ours would hide it.
    The files in the manifest and in `excluded` are left out.
    """
    other_files = repo.files.keys() - {CARD_NAME, MANIFEST_NAME, *repo.manifest.files, *excluded}
    if repo.card.config_names or all(name.startswith(".") for name in other_files):
        return
    splits = _infer_splits(other_files)
    if splits is None and not overwrite:
        raise ValueError(
            f"{repo.id} {MIXED_FORMATS}; overwrite to list only ours, with --overwrite (those "
            "files stay), or choose another repo"
        )
    if not splits:
        return
    data_files = []
    for split, names in splits.items():
        usual_pattern = f"data/{split}-*"  # as `push_to_hub` lists them
        path: str | list[str]
        if sorted(filter_by_globs([usual_pattern], other_files)) == sorted(names):
            path = usual_pattern
        else:
            path = [glob.escape(name) for name in names]
        data_files.append({"split": split, "path": path})
    repo.card.set_entry("configs", "default", {"data_files": data_files})


def find_conflict(
    card: Card, files: Collection[str], layouts: Sequence[ParquetLayout]
) -> str | None:
    """Return why adding these splits of one config would break the repo's data, or None."""
    builder = layouts[0].builder
    new_locations = {layout.location for layout in layouts}
    sample_shards = [layout.file_name("00000-of-00001") for layout in layouts]
    for config in card.config_names:
        is_same_config = config == builder.config.name
        if is_same_config and not card.paths(config):  # the push replaces all of it
            continue
        for split, patterns in card.patterns(config).items():
            if f"{config}/{split}" in new_locations:
                continue
            if filter_by_globs(patterns, sample_shards):
                return f"lists {config} as {', '.join(patterns)}, which would match our files too"
            if is_same_config and card.entry(config).get("data_dir"):
                return f"lists {config} {split} under a data_dir, where our files cannot go"
            if is_same_config and card.columns(config) != builder.schema.names:
                return f"lists {config} {split}, and not with our columns"
        if not is_same_config:
            config_files = files_in_config(card, config, files)
            if config_files and not any(name.endswith(".parquet") for name in config_files):
                return MIXED_FORMATS
    default = card.default_config
    if builder.config.name == "default" and default not in (None, "default"):
        return f"has {default} as its default, and a config named default would take its place"
    return None


def prepare_card(repo: Repo, layouts: Sequence[ParquetLayout]) -> None:
    """Prepare the card for these splits of one config, or refuse if they conflict with its data."""
    card = repo.card
    our_configs = {part.config for part in repo.manifest.parts.values()}
    our_configs.add(layouts[0].builder.config.name)
    # A card's only config is implicitly its default. Mark it, so that it stays the default.
    if len(card.config_names) == 1:
        config = card.config_names[0]
        if config not in our_configs and config != card.default_config:
            card.set_entry("configs", config, card.entry(config) | {"default": True})
    if conflict := find_conflict(card, repo.files, layouts):
        raise ValueError(f"{repo.id} {conflict}; change its card, or choose another repo")
