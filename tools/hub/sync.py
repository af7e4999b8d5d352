"""Rebuilding a card's list of configs from the Parquet files that its repo holds."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import partial

from synthsets._core.registry import builder_class
from synthsets.hub.existing_files import list_implied_config
from synthsets.hub.parquet import list_with_counts
from synthsets.hub.repo import Repo
from synthsets.hub.target import Target

# Ours, and what `push_to_hub` writes, which has no fingerprint.
SHARD_NAME = re.compile(
    r"(?P<stem>(?P<config>[^/]+)/(?P<split>\w+)-(?P<fingerprint>[0-9a-f]{12}-)?)"
    r"\d{5,}-of-(?P<count>\d{5,})\.parquet"
)


def _commit_synced_card(target: Target, repo: Repo) -> list[str]:
    shards = defaultdict(list)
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
    target = Target(builder_class(corpus), repo_id)
    return target.change(partial(_commit_synced_card, target))
