"""Uploads the Parquet shards of one config, so that a reader never gets half a split.

Shards are first committed without being listed in the card. The commit with the last of them lists
their splits, and later commits delete any replaced shards that are left. Each commit is planned
from the repo's current state, so an interrupted upload resumes where it stopped.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from synthsets.builder import CorpusBuilder
from synthsets.export.table_layouts import ParquetLayout
from synthsets.hub.card_headers import set_parquet_header
from synthsets.hub.existing_files import (
    files_in_config,
    filter_by_globs,
    list_implicit_config,
    prepare_card,
)
from synthsets.hub.repo import Repo
from synthsets.hub.target import Target
from synthsets.loading.manifest import Part

# With the source, the card and the manifest, this stays under the 100 files that the Hub advises.
MAX_SHARDS_PER_COMMIT = 50


def _card_patterns(repo: Repo, layout: ParquetLayout) -> list[str]:
    """Return the patterns under which the card lists this split, if it does."""
    config = layout.builder.config.name
    if not repo.card.entry(config):
        return []
    patterns = repo.card.patterns(config)
    if not repo.card.paths(config):
        # A config that lists no files loads all of them, and they may include any split.
        return patterns["train"]
    return patterns.get(layout.split, [])


def _published_copy_path(repo: Repo, layout: ParquetLayout, part: Part) -> str | None:
    """Return where to keep a second copy of a one-shard split, for those who open it by path.

    Return None if the corpus names no such path, someone else's file is there, or a config would
    load the copy as data.
    """
    path = layout.builder.published_path(layout.split)
    if path is None or len(part.shards) > 1 or repo.has_foreign_file(path):
        return None
    if any(files_in_config(repo.card, config, [path]) for config in repo.card.config_names):
        return None
    return path


def _needs_upload(repo: Repo, layout: ParquetLayout, overwrite: bool) -> bool:
    """Return whether the repo lacks this split. Refuse to replace other rows unless `overwrite`."""
    existing = repo.manifest.parts.get(layout.location)
    has_other_rows = existing is not None and not layout.resume(existing, overwrite)
    patterns = _card_patterns(repo, layout)
    is_listed = patterns == [layout.pattern]
    repo.refuse_foreign_files(filter_by_globs([layout.pattern], repo.files))
    if existing and has_other_rows and not overwrite:
        raise existing.conflict_error(layout.options, repo.id)
    if patterns and not is_listed and not overwrite:
        raise ValueError(
            f"the card of {repo.id} lists {layout.location} as {', '.join(patterns)}, which "
            "synthsets did not write; overwrite to list ours instead, with --overwrite (those "
            "files stay), or choose another repo"
        )
    if not existing or not is_listed:
        return True
    expected_files = set(existing.files)
    if copy_path := _published_copy_path(repo, layout, existing):
        expected_files.add(copy_path)
    return not expected_files.issubset(repo.files)


def missing_splits(
    repo: Repo, layouts: Sequence[ParquetLayout], overwrite: bool
) -> list[ParquetLayout]:
    """Return those of one config's splits that the repo lacks, and prepare `repo.card` for them."""
    list_implicit_config(repo, overwrite)
    missing = [layout for layout in layouts if _needs_upload(repo, layout, overwrite)]
    if missing:
        prepare_card(repo, missing)
        # The shards are public from the first commit on, before the card lists them.
        repo.card.disclaim_user_data(missing[0].builder)
    return missing


def _split_info(repo: Repo, builder: CorpusBuilder, split: str) -> dict[str, Any] | None:
    """Return a split's counts for `dataset_info`, or None if the card lists files not ours."""
    config = builder.config.name
    part = repo.manifest.parts.get(f"{config}/{split}")
    if not part or not filter_by_globs(repo.card.patterns(config)[split], part.files):
        return None
    if part.fingerprint == builder.fingerprint(split):
        size = builder.split_bytes(split)
    else:  # it was pushed with other options
        size = part.rows * builder.row_bytes()
    return {"name": split, "num_bytes": size, "num_examples": part.rows}


def set_paths_with_counts(
    repo: Repo, builder: CorpusBuilder, paths: Mapping[str, str | None], added: Mapping[str, Path]
) -> None:
    """Call `Card.set_paths`, and add the row counts that `push_to_hub` needs to add a split.

    `added` holds the files of the coming commit, which count towards the download size.
    """
    card = repo.card
    config = builder.config.name
    old_paths = card.paths(config)
    old_infos = {info["name"]: info for info in card.info(config).get("splits") or []}
    card.set_paths(builder, paths)
    split_infos = []
    for split, path in card.paths(config).items():
        if split in old_infos and path == old_paths.get(split):
            split_infos.append(old_infos[split])
        elif info := _split_info(repo, builder, split):
            split_infos.append(info)
    # `datasets` needs counts for every split or for none.
    if not split_infos or len(split_infos) != len(card.paths(config)):
        return
    dropped = repo.dropped_files
    sizes = {name: file.size for name, file in repo.files.items() if name not in dropped}
    sizes |= {name: path.stat().st_size for name, path in added.items()}
    counts = {
        "splits": split_infos,
        "download_size": sum(sizes[name] for name in files_in_config(card, config, sizes)),
        "dataset_size": sum(info.get("num_bytes", 0) for info in split_infos),
    }
    card.set_entry("dataset_info", config, card.info(config) | counts)


def _upgrade_metadata(target: Target, repo: Repo, builder: CorpusBuilder) -> None:
    """Update a repo from an earlier release, with a commit if anything changes.

    Such a repo may have no row counts, another header, local paths in its manifest, and files under
    `builder/` that are not the package's.
    """
    config = builder.config.name
    old_manifest = repo.manifest.to_bytes()
    old_text = repo.card.text
    old_counts = repo.card.info(config).get("splits")
    if repo.card.paths(config) and not old_counts:
        set_paths_with_counts(repo, builder, paths={}, added={})
    repo.redact_paths()
    repo.manifest.source = [name for name in repo.manifest.source if name in target.builder_source]
    new_counts = repo.card.info(config).get("splits")
    set_parquet_header(repo)
    card_changed = new_counts != old_counts or repo.card.text != old_text
    if card_changed or repo.manifest.to_bytes() != old_manifest:
        repo.commit(f"Update the card and the manifest for {config}", {})


@dataclass(frozen=True)
class ConfigUpload:
    """The upload of one config from a local folder."""

    target: Target
    layouts: list[ParquetLayout]  # every split that the user asked for
    built: Mapping[str, Part]  # those that the repo lacked, by location
    folder: Path  # where those were built

    def run(self, repo: Repo) -> None:
        while self._commit_next(repo):
            pass
        _upgrade_metadata(self.target, repo, self.layouts[0].builder)

    def _commit_next(self, repo: Repo) -> bool:
        """Make the next commit, or return False if no shard is left to add or delete."""
        builder = self.layouts[0].builder
        config = builder.config.name
        built_layouts = [layout for layout in self.layouts if layout.location in self.built]
        missing = missing_splits(repo, built_layouts, self.target.overwrite)
        new_shards = {
            shard.files[0]: shard.sha256
            for layout in missing
            for shard in self.built[layout.location].shards
        }
        to_upload = [
            name
            for name, sha256 in new_shards.items()
            if not repo.has_content(name, self.folder / name, sha256)
        ]
        # These hold the same rows in shards of another size, so a reader would load rows twice.
        matching_files = filter_by_globs([layout.pattern for layout in missing], repo.files)
        duplicates = sorted(set(matching_files) - new_shards.keys())

        completes_splits = len(duplicates) + len(to_upload) <= MAX_SHARDS_PER_COMMIT
        if completes_splits:
            copies = self._add_to_manifest(repo, missing)
            card_paths: dict[str, str | None] = {layout.split: layout.pattern for layout in missing}
        else:
            copies = {}
            card_paths = dict.fromkeys(self._unlist_partial_splits(repo, missing, new_shards))

        replaced = [name for name in self._unlisted_shards(repo) if name not in new_shards]
        changes = list(dict.fromkeys([*duplicates, *to_upload, *replaced]))[:MAX_SHARDS_PER_COMMIT]
        if not missing and not changes:
            return False
        added = {name: self.folder / name for name in changes if name in new_shards}
        # The commit deletes the changed shards that the manifest stops tracking here.
        unlisted = (set(repo.manifest.unlisted) - set(changes)) | set(added)
        if completes_splits:
            unlisted -= set(new_shards)
        repo.manifest.unlisted = sorted(unlisted)
        if card_paths:
            set_paths_with_counts(repo, builder, card_paths, added)
            set_parquet_header(repo)

        if missing and completes_splits:
            self.target.commit_with_source(repo, f"Add {config}", added | copies)
        elif added:
            repo.commit(f"Upload shards of {config}", added)
        else:
            repo.commit(f"Remove old shards of {config}", {})
        return True

    def _add_to_manifest(self, repo: Repo, layouts: list[ParquetLayout]) -> dict[str, Path]:
        """Replace these splits in the manifest, and return the published copies to upload."""
        copies = {}
        for layout in layouts:
            repo.manifest.unlist(layout.location)
            # The repo decides whether it gets a copy, whatever the local folder has.
            part = replace(self.built[layout.location], metadata={})
            if copy_path := _published_copy_path(repo, layout, part):
                (shard,) = part.shards
                copies[copy_path] = self.folder / shard.files[0]
                part = replace(part, metadata={copy_path: shard.sha256})
            repo.manifest.parts[layout.location] = part
        return copies

    def _unlist_partial_splits(
        self, repo: Repo, layouts: list[ParquetLayout], new_shards: Collection[str]
    ) -> list[str]:
        """Unlist and return the splits whose pattern in the card would match a partial upload."""
        splits = []
        for layout in layouts:
            if filter_by_globs(_card_patterns(repo, layout), new_shards):
                repo.manifest.unlist(layout.location)
                splits.append(layout.split)
        return splits

    def _unlisted_shards(self, repo: Repo) -> list[str]:
        """Return the unlisted shards of our splits. Others may belong to a concurrent push."""
        prefixes = tuple(f"{layout.location}-" for layout in self.layouts)
        return [name for name in repo.manifest.unlisted if name.startswith(prefixes)]
