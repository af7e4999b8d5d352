"""The commits that put one config's Parquet into a repo, each worked out from the repo as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from synthsets.builder import CorpusBuilder
from synthsets.export.table_layouts import ParquetLayout
from synthsets.hub.existing_files import files_of, list_implied_config, make_room, matching
from synthsets.hub.repo import Repo
from synthsets.hub.target import Target
from synthsets.loading.manifest import Part

# With the source, the card and the manifest, this stays under the 100 that the Hub advises.
SHARDS_PER_COMMIT = 50


def _listed_as(repo: Repo, layout: ParquetLayout) -> list[str]:
    config = layout.builder.config.name
    patterns = repo.card.patterns(config) if repo.card.entry(config) else {}
    # Where a config names no files, any of its splits may lie among those that it takes.
    return patterns.get(layout.split if repo.card.paths(config) else "train", [])


def _copy_path(repo: Repo, layout: ParquetLayout, part: Part) -> str | None:
    """The split's published path, unless that is another's, or a config would take it in."""
    path, card = layout.builder.published_path(layout.split), repo.card
    if path is None or len(part.shards) > 1 or repo.is_theirs(path):
        return None
    return None if any(files_of(card, config, [path]) for config in card.config_names) else path


def _is_due(repo: Repo, layout: ParquetLayout, overwrite: bool) -> bool:
    """Whether the repo lacks this split. Refuses to replace other rows unasked."""
    held, in_card = repo.manifest.parts.get(layout.location), _listed_as(repo, layout)
    repo.require_ours(matching([layout.pattern], repo.files))
    if held and held.fingerprint != layout.fingerprint and not overwrite:
        raise held.conflict(layout.options, repo.id)
    if in_card and in_card != [layout.pattern] and not overwrite:
        raise ValueError(
            f"the card of {repo.id} lists {layout.location} as {', '.join(in_card)}, which "
            "synthsets did not write; overwrite to list ours instead (those files stay), or choose "
            "another repo"
        )
    if not held or in_card != [layout.pattern]:
        return True
    return not repo.files.keys() >= {*held.files, _copy_path(repo, layout, held)} - {None}


def due_in(repo: Repo, layouts: Sequence[ParquetLayout], overwrite: bool) -> list[ParquetLayout]:
    """Those of one config's splits that the repo lacks, with its card made ready for them."""
    list_implied_config(repo, [], overwrite)
    if due := [layout for layout in layouts if _is_due(repo, layout, overwrite)]:
        make_room(repo, due)
    return due


def list_with_counts(
    repo: Repo, builder: CorpusBuilder, paths: Mapping[str, str | None], added: Mapping[str, Path]
) -> None:
    """As `Card.set_paths`, with the counts of rows that `push_to_hub` needs to add a split."""
    card, config = repo.card, builder.config.name
    before = card.paths(config)
    known = {count["name"]: count for count in card.info(config).get("splits") or []}
    card.set_paths(builder, paths)
    counts = []
    for split, path in card.paths(config).items():
        part = repo.manifest.parts.get(f"{config}/{split}")
        if split in known and path == before.get(split):
            counts.append(known[split])
        elif part and matching(card.patterns(config)[split], part.files):
            is_ours = part.fingerprint == builder.fingerprint(split)
            size = builder.split_bytes(split) if is_ours else part.rows * builder.row_bytes()
            counts.append({"name": split, "num_bytes": size, "num_examples": part.rows})
    if counts and len(counts) == len(card.paths(config)):  # `datasets` takes all or none
        sizes = {name: file.size for name, file in repo.files.items() if name not in repo.dropped}
        sizes |= {name: path.stat().st_size for name, path in added.items()}
        totals = {
            "download_size": sum(sizes[name] for name in files_of(card, config, sizes)),
            "dataset_size": sum(count.get("num_bytes", 0) for count in counts),
        }
        card.put("dataset_info", config, card.info(config) | {"splits": counts} | totals)


def _bring_up_to_date(target: Target, repo: Repo, builder: CorpusBuilder) -> None:
    """Earlier releases pushed local paths and any file beside a builder, and no counts of rows."""
    config = builder.config.name
    before = repo.manifest.to_bytes(), repo.card.info(config).get("splits")
    if repo.card.paths(config) and not before[1]:
        list_with_counts(repo, builder, {}, {})
    repo.withhold_paths()
    repo.manifest.source = [name for name in repo.manifest.source if name in target.source]
    if before != (repo.manifest.to_bytes(), repo.card.info(config).get("splits")):
        repo.commit(f"Update the card and the manifest for {config}", {})


def _commit_next(
    target: Target,
    layouts: list[ParquetLayout],
    built: Mapping[str, Part],
    staging: Path,
    repo: Repo,
) -> bool:
    """Make the next commit that one config needs, and say whether it may need another.

    Shards go up unlisted, the commit with the last of them lists their splits, and the shards
    that those replace go after it.
    """
    builder = layouts[0].builder
    manifest, config = repo.manifest, builder.config.name
    due = due_in(repo, [layout for layout in layouts if layout.location in built], target.overwrite)
    wanted = {
        shard.files[0]: shard.sha256 for layout in due for shard in built[layout.location].shards
    }
    absent = [name for name in wanted if not repo.holds(name, staging / name, wanted[name])]
    # The same rows in shards of another size, which a reader would load as well.
    doubles = sorted(set(matching([layout.pattern for layout in due], repo.files)) - set(wanted))
    is_last = len(doubles) + len(absent) <= SHARDS_PER_COMMIT
    paths: dict[str, str | None] = {}
    copies = {}
    for layout in due:
        if is_last or matching(_listed_as(repo, layout), wanted):
            paths[layout.split] = layout.pattern if is_last else None
            manifest.unlist(layout.location)
        if is_last:
            part = built[layout.location]
            if copy := _copy_path(repo, layout, part):
                copies[copy] = staging / part.shards[0].files[0]
                part = replace(part, metadata={copy: part.shards[0].sha256})
            manifest.parts[layout.location] = part
    prefixes = tuple(f"{layout.location}-" for layout in layouts)
    old = [name for name in manifest.unlisted if name.startswith(prefixes) and name not in wanted]
    changes = list(dict.fromkeys([*doubles, *absent, *old]))[:SHARDS_PER_COMMIT]
    if not due and not changes:
        _bring_up_to_date(target, repo, builder)
        return False
    added = {name: staging / name for name in changes if name in wanted}
    unlisted = (set(manifest.unlisted) - set(changes)) | set(added)
    manifest.unlisted = sorted(unlisted - set(wanted) if is_last else unlisted)
    if paths:
        list_with_counts(repo, builder, paths, added)
    if due and is_last:
        target.commit_with_source(repo, f"Add {config}", added | copies)
    else:
        repo.commit(f"{'Upload' if added else 'Remove old'} shards of {config}", added)
    return True


def upload(
    target: Target,
    layouts: list[ParquetLayout],
    built: Mapping[str, Part],
    staging: Path,
    repo: Repo,
) -> None:
    while _commit_next(target, layouts, built, staging, repo):
        pass
