"""Other people's data in a Hub repo, which must load after a push as it did before."""

import glob
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

from datasets import load_dataset_builder
from fsspec.utils import glob_translate

from synthsets.export.table_layouts import ParquetLayout
from synthsets.hub.repo import Repo
from synthsets.loading.card import CARD_NAME, Card
from synthsets.loading.manifest import MANIFEST_NAME

ONE_FORMAT = "holds data that is not Parquet, and `datasets` reads one format from a repo"


def matching(patterns: Iterable[str], names: Iterable[str]) -> list[str]:
    matchers = [re.compile(glob_translate(pattern)) for pattern in patterns]
    return [name for name in names if any(matcher.match(name) for matcher in matchers)]


def files_of(card: Card, config: str, names: Iterable[str]) -> list[str]:
    return matching((path for paths in card.patterns(config).values() for path in paths), names)


def _implied_splits(names: Collection[str]) -> dict[str, list[str]] | None:
    """The files that `datasets` loads where no card lists any, or None if not Parquet."""
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "empty files").resolve()
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).touch()
        try:
            builder = load_dataset_builder(str(root), cache_dir=str(Path(scratch, "cache")))
        except FileNotFoundError:
            return {}
        except (ValueError, BadZipFile):  # several formats, or an archive
            return None
        splits = {
            str(split): [Path(file).relative_to(root).as_posix() for file in files]
            for split, files in builder.config.data_files.items()
        }
        return splits if builder.name == "parquet" else None


def list_implied_config(repo: Repo, ours: Collection[str], overwrite: bool) -> None:
    """Name the `default` config of a card that has none, since listing ours would hide it."""
    theirs = repo.files.keys() - {CARD_NAME, MANIFEST_NAME, *repo.manifest.files, *ours}
    if repo.card.config_names or all(name.startswith(".") for name in theirs):
        return
    splits = _implied_splits(theirs)
    if splits is None and not overwrite:
        raise ValueError(
            f"{repo.id} {ONE_FORMAT}; overwrite to list only ours (those files stay), or choose "
            "another repo"
        )
    listed = []
    for split, names in (splits or {}).items():
        usual = f"data/{split}-*"  # as `push_to_hub` lists them
        is_usual = sorted(matching([usual], theirs)) == sorted(names)
        listed.append({"split": split, "path": usual if is_usual else [*map(glob.escape, names)]})
    if listed:
        repo.card.put("configs", "default", {"data_files": listed})


def _harm(card: Card, files: Collection[str], layouts: Sequence[ParquetLayout]) -> str | None:
    builder = layouts[0].builder
    ours = {layout.file_name("00000-of-00001"): layout.location for layout in layouts}
    for config in card.config_names:
        is_ours = config == builder.config.name
        if is_ours and not card.paths(config):  # it is replaced whole
            continue
        for split, patterns in card.patterns(config).items():
            if f"{config}/{split}" in ours.values():
                continue
            if matching(patterns, ours):
                return f"lists {config} as {', '.join(patterns)}, which would take in our files"
            if is_ours and card.entry(config).get("data_dir"):
                return f"lists {config} {split} under a data_dir, where our files cannot go"
            if is_ours and card.columns(config) != builder.schema.names:
                return f"lists {config} {split}, and not with our columns"
        loaded = [] if is_ours else files_of(card, config, files)
        if loaded and not any(name.endswith(".parquet") for name in loaded):
            return ONE_FORMAT
    if builder.config.name == "default" and card.default not in (None, "default"):
        return f"has {card.default} as its default, and a config named default would take its place"
    return None


def make_room(repo: Repo, layouts: Sequence[ParquetLayout]) -> None:
    """Prepare the card for these splits of one config, or refuse if others would suffer."""
    card, ours = repo.card, {part.config for part in repo.manifest.parts.values()}
    match card.config_names:
        # A config that is alone is the default without saying so.
        case [lone] if lone not in {*ours, layouts[0].builder.config.name, card.default}:
            card.put("configs", lone, card.entry(lone) | {"default": True})
    if harm := _harm(card, repo.files, layouts):
        raise ValueError(f"{repo.id} {harm}; change its card, or choose another repo")
