"""Pushing a recipe: the options of each split, the wheels that make its rows, and a preview."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from synthsets._core.datasets_internals import features_yaml
from synthsets.builder import CorpusBuilder, Split
from synthsets.export.build import plan_layouts
from synthsets.export.table_layouts import ArrowLayout
from synthsets.hub.card_headers import open_with_recipe
from synthsets.hub.existing_files import list_implied_config
from synthsets.hub.packages import announce, package_of, packages_needed, wheels_for
from synthsets.hub.repo import Repo
from synthsets.hub.retries import persist
from synthsets.hub.target import Target
from synthsets.loading.card import Card
from synthsets.loading.manifest import Manifest, Part
from synthsets.loading.recipes import MOST_BYTES, part_of, refuse_local_files
from synthsets.loading.virtual import shard_pattern

PREVIEW, PREVIEW_FILE, PREVIEW_ROWS, PREVIEW_BYTES = "preview", "preview.arrow", 100, 100_000


def _builder(corpus: type[CorpusBuilder], part: Part) -> CorpusBuilder:
    refuse_local_files(corpus, part.options)
    return corpus.recipe(part.config, **part.options)


def _planned(
    target: Target, configs: Sequence[str], splits: Sequence[str], options: dict[str, Any]
) -> dict[str, Part]:
    corpus = target.corpus
    refuse_local_files(corpus, options)
    configs = configs or [corpus.DEFAULT_CONFIG_NAME, *corpus.builder_configs]
    layouts = plan_layouts(corpus.NAME, configs, splits, ArrowLayout, options)
    parts = {layout.location: part_of(layout.builder, layout.split) for layout in layouts}
    # As a reader will, who has the manifest and nothing else.
    for location, part in Manifest.parse(Manifest("", 0, "", parts).to_bytes()).parts.items():
        try:
            if part_of(_builder(corpus, part), part.split).shards != part.shards:
                raise ValueError("they give other rows")
        except ValueError as error:
            raise ValueError(
                f"a recipe cannot carry the options of {location}; push Parquet instead ({error})"
            ) from None
    return parts


def _preview(builder: CorpusBuilder, part: Part) -> bytes:
    rows = range(min(part.rows, PREVIEW_ROWS))
    table = next(Split(builder, part.split).batches(rows, PREVIEW_BYTES))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _list_preview(card: Card, schema: pa.Schema) -> None:
    """First, since `datasets` takes a repo's format from that config, and needs its files."""
    others = [card.entry(name) for name in card.config_names if name != PREVIEW]
    entry = {"config_name": PREVIEW, "data_files": [{"split": PREVIEW, "path": PREVIEW_FILE}]}
    card.data["configs"] = [
        entry | ({} if card.entry("default") else {"default": True}),
        *({key: value for key, value in other.items() if key != "default"} for other in others),
    ]
    card.put("dataset_info", PREVIEW, {"features": features_yaml(schema)})


def _released_parts(corpus: type[CorpusBuilder], card: Card) -> dict[str, Part]:
    """Before 0.3, a recipe was only the card's list of configs, each at its defaults."""
    configs = sorted(card.config_names, key=lambda name: name != card.default)
    builders = [corpus.recipe(name) for name in configs]
    return {
        f"{builder.config.name}/{split}": part_of(builder, split)
        for builder in builders
        for split in card.paths(builder.config.name)
    }


def _commit(
    target: Target, parts: Mapping[str, Part], wheels: Mapping[str, bytes], plain: bool, repo: Repo
) -> None:
    corpus, card, manifest = target.corpus, repo.card, repo.manifest
    list_implied_config(repo, [], target.overwrite)
    if not manifest.source and card.config_names:
        raise ValueError(f"{repo.id} lists data files, and a card cannot mix those with a recipe")
    if manifest.source and not manifest.parts:
        manifest.parts, card.data["viewer"] = _released_parts(corpus, card), True
    for location, part in parts.items():
        held = manifest.parts.get(location)
        if held and held.fingerprint != part.fingerprint and not target.overwrite:
            raise held.conflict(part.options, repo.id)
        manifest.parts[location] = part
    first = next(iter(manifest.parts.values()))
    previewed = _builder(corpus, first)
    _list_preview(card, previewed.schema)
    for part in parts.values():
        # A config named `default` would be a second default, which `datasets` refuses.
        if part.config != PREVIEW and (part.config != "default" or card.entry("default")):
            builder = _builder(corpus, part)
            url = shard_pattern(builder, part.split) if plain else None  # it carries no options
            if url or part.split in card.paths(part.config):
                card.set_paths(builder, {part.split: url})
    replaced = {None, *map(package_of, wheels)}
    kept = [name for name in manifest.source if package_of(name) not in replaced]
    manifest.source = [*sorted([*kept, *wheels]), PREVIEW_FILE]
    open_with_recipe(
        repo, sorted(packages_needed(corpus).keys() - map(package_of, manifest.source))
    )
    if len(manifest.to_bytes()) > MOST_BYTES - 20_000:  # the builder's files are yet to be listed
        raise ValueError(f"this recipe would pass its limit of {MOST_BYTES:,} bytes; push less")
    files = {**wheels, PREVIEW_FILE: _preview(previewed, first)}
    target.commit_with_source(repo, f"Add a recipe of {corpus.NAME}", files)


def push_recipe(
    target: Target,
    configs: Sequence[str],
    splits: Sequence[str],
    options: dict[str, Any],
    given_wheels: Sequence[str | os.PathLike[str]],
    private: bool,
) -> None:
    wheels = wheels_for(target.corpus, given_wheels)
    parts = _planned(target, configs, splits, options)
    announce(wheels)
    persist(partial(target.create, private, [*wheels, PREVIEW_FILE]))
    target.change(partial(_commit, target, parts, wheels, not options))
