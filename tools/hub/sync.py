"""Rebuilds a card's list of configs from the Parquet files that its repo holds."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from synthsets._core.registry import builder_class
from synthsets.hub.existing_files import list_implicit_config
from synthsets.hub.parquet import set_paths_with_counts
from synthsets.hub.repo import Repo
from synthsets.hub.target import Target

# This matches our shards, and those of `push_to_hub`, which have no fingerprint.
SHARD_NAME = re.compile(
    r"(?P<stem>(?P<config>[^/]+)/(?P<split>\w+)-(?P<fingerprint>[0-9a-f]{12}-)?)"
    r"\d{5,}-of-(?P<count>\d{5,})\.parquet"
)


class ShardSet(NamedTuple):
    """What the names of one upload's shards have in common."""

    config: str
    split: str
    shard_count: int
    pattern: str


def _group_shards(repo: Repo) -> dict[ShardSet, list[str]]:
    groups = defaultdict(list)
    for name in sorted(repo.files.keys() - repo.manifest.unlisted):
        if match := SHARD_NAME.fullmatch(name):
            # Without a fingerprint in the stem, `*` would match our shards too.
            numbering = "*" if match["fingerprint"] else f"?????-of-{match['count']}"
            pattern = f"{match['stem']}{numbering}.parquet"
            shard_set = ShardSet(match["config"], match["split"], int(match["count"]), pattern)
            groups[shard_set].append(name)
    return groups


def _complete_splits(
    repo: Repo, groups: dict[ShardSet, list[str]]
) -> dict[str, dict[str, str | None]]:
    """Return, for every config in the card or the files, the pattern of each complete split."""
    by_config: dict[str, dict[str, str | None]] = {config: {} for config in repo.card.config_names}
    for shard_set, names in groups.items():
        paths = by_config.setdefault(shard_set.config, {})
        is_complete = len(names) == shard_set.shard_count
        # If a split has two complete sets of shards, prefer ours.
        if is_complete and (shard_set.split not in paths or names[0] in repo.manifest.files):
            paths[shard_set.split] = shard_set.pattern
    return by_config


def _commit_synced_card(target: Target, repo: Repo) -> list[str]:
    groups = _group_shards(repo)
    complete_splits = _complete_splits(repo, groups)
    builders = {}
    for config in complete_splits:
        with suppress(ValueError):  # a config that this corpus lacks is left as it is
            builders[config] = target.corpus.recipe(config)
    corpus_files = []
    for shard_set, names in groups.items():
        if shard_set.config in builders:
            corpus_files += names
    list_implicit_config(repo, overwrite=False, excluded=corpus_files)
    for config, builder in builders.items():
        # A listed split that is not complete keeps the path None, which removes it.
        paths = dict.fromkeys(repo.card.paths(config)) | complete_splits[config]
        set_paths_with_counts(repo, builder, paths, added={})
    repo.commit("Rebuild the card's list of configs", {})
    return repo.card.config_names


def sync_card(corpus: str, repo_id: str) -> list[str]:
    """List in a repo's card each split whose Parquet shards are all there. Return its configs."""
    target = Target(builder_class(corpus), repo_id)
    return target.update(partial(_commit_synced_card, target))
