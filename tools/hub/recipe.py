"""Pushes a recipe repo: each split's options, the wheels that generate its rows, and a preview."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from synthsets._core.datasets_internals import features_yaml
from synthsets.builder import CorpusBuilder, Split
from synthsets.export.build import plan_layouts
from synthsets.export.table_layouts import ArrowLayout
from synthsets.hub.card_headers import set_recipe_header
from synthsets.hub.existing_files import list_implicit_config
from synthsets.hub.packages import collect_wheels, print_wheel_contents, wheel_package
from synthsets.hub.repo import Repo
from synthsets.hub.retries import retry
from synthsets.hub.target import Target
from synthsets.loading.card import Card
from synthsets.loading.manifest import Manifest, Part
from synthsets.loading.recipe_download import MAX_MANIFEST_BYTES
from synthsets.loading.recipes import recipe_part, refuse_local_files
from synthsets.loading.virtual import shard_pattern

PREVIEW = "preview"  # the name of both the config and its split
PREVIEW_FILE = "preview.arrow"
MAX_PREVIEW_ROWS = 100
MAX_PREVIEW_BYTES = 100_000
# The commit adds the names of the builder's files after the manifest's size is checked.
RESERVED_MANIFEST_BYTES = 20_000


def _builder_for(corpus: type[CorpusBuilder], part: Part) -> CorpusBuilder:
    refuse_local_files(corpus, part.options)
    return corpus.recipe(part.config, **part.options)


def _check_reproducible(corpus: type[CorpusBuilder], parts: dict[str, Part]) -> None:
    """Raise `ValueError` unless a reader who has only the manifest would get the same rows."""
    content = Manifest(corpus="", data_version=0, format="", parts=parts).to_bytes()
    for location, part in Manifest.parse(content).parts.items():
        try:
            if recipe_part(_builder_for(corpus, part), part.split).shards != part.shards:
                raise ValueError("they give other rows")
        except ValueError as error:
            raise ValueError(
                f"a recipe cannot carry the options of {location}; push Parquet instead ({error})"
            ) from None


def _plan_parts(
    corpus: type[CorpusBuilder],
    configs: Sequence[str],
    splits: Sequence[str],
    options: dict[str, Any],
) -> dict[str, Part]:
    refuse_local_files(corpus, options)
    # The default config goes first, because a recipe's default is its first config.
    configs = configs or [corpus.DEFAULT_CONFIG_NAME, *corpus.builder_configs]
    # Nothing is written, so any table layout would do.
    layouts = plan_layouts(corpus.NAME, configs, splits, ArrowLayout, options)
    parts = {layout.location: recipe_part(layout.builder, layout.split) for layout in layouts}
    _check_reproducible(corpus, parts)
    return parts


def _preview_file(builder: CorpusBuilder, part: Part) -> bytes:
    rows = range(min(part.rows, MAX_PREVIEW_ROWS))
    table = next(Split(builder, part.split).batches(rows, MAX_PREVIEW_BYTES))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _list_preview(card: Card, schema: pa.Schema) -> None:
    """List the preview as the first config, and as the default unless one is named `default`.

    `datasets` takes a repo's format from its first config, whose files must therefore exist.
    """
    preview: dict[str, Any] = {
        "config_name": PREVIEW,
        "data_files": [{"split": PREVIEW, "path": PREVIEW_FILE}],
    }
    if not card.entry("default"):
        preview["default"] = True
    entries = [preview]
    for name in card.config_names:
        if name != PREVIEW:
            entry = dict(card.entry(name))
            entry.pop("default", None)
            entries.append(entry)
    card.data["configs"] = entries
    card.set_entry("dataset_info", PREVIEW, {"features": features_yaml(schema)})


def _list_virtual_files(
    card: Card, corpus: type[CorpusBuilder], parts: Iterable[Part], has_options: bool
) -> None:
    """List each split under its `synthsets://` URL, which `datasets.load_dataset` can follow.

    A URL cannot carry options, so a split that is pushed with options is removed from the card.
    """
    for part in parts:
        # A new config named `default` would be a second default, which `datasets` refuses.
        is_second_default = part.config == "default" and not card.entry("default")
        if part.config == PREVIEW or is_second_default:
            continue
        builder = _builder_for(corpus, part)
        if not has_options:
            card.set_paths(builder, {part.split: shard_pattern(builder, part.split)})
        elif part.split in card.paths(part.config):
            card.set_paths(builder, {part.split: None})


def _parts_from_old_card(corpus: type[CorpusBuilder], card: Card) -> dict[str, Part]:
    """Return the parts of a recipe from before 0.3, which only listed configs in its card.

    Each of those configs has its default options.
    """
    default_first = sorted(card.config_names, key=lambda name: name != card.default_config)
    builders = [corpus.recipe(name) for name in default_first]
    return {
        f"{builder.config.name}/{split}": recipe_part(builder, split)
        for builder in builders
        for split in card.paths(builder.config.name)
    }


def _add_parts(target: Target, repo: Repo, parts: Mapping[str, Part]) -> None:
    """Add the parts to the manifest, or refuse if the repo lists data files or other rows."""
    manifest = repo.manifest
    list_implicit_config(repo, target.overwrite)
    is_recipe_already = bool(manifest.source)
    if not is_recipe_already and repo.card.config_names:
        raise ValueError(f"{repo.id} lists data files, and a card cannot mix those with a recipe")
    if is_recipe_already and not manifest.parts:  # it was pushed before 0.3
        manifest.parts = _parts_from_old_card(target.corpus, repo.card)
        repo.card.data["viewer"] = True
    for location, part in parts.items():
        existing = manifest.parts.get(location, part)
        has_same_rows = existing.fingerprint == part.fingerprint and existing.shards == part.shards
        if not has_same_rows and not target.overwrite:
            raise existing.conflict_error(part.options, repo.id)
        manifest.parts[location] = part


def _merge_wheels(old_files: Iterable[str], new_wheels: Mapping[str, bytes]) -> list[str]:
    """Return the names of the new wheels, and of the repo's wheels of other packages."""
    new_packages = {wheel_package(name) for name in new_wheels}
    old_wheels = [name for name in old_files if wheel_package(name) is not None]
    kept_wheels = [name for name in old_wheels if wheel_package(name) not in new_packages]
    return sorted([*kept_wheels, *new_wheels])


def _commit_recipe(
    target: Target,
    parts: Mapping[str, Part],
    wheels: Mapping[str, bytes],
    has_options: bool,
    repo: Repo,
) -> None:
    corpus = target.corpus
    manifest = repo.manifest
    _add_parts(target, repo, parts)

    preview_part = next(iter(manifest.parts.values()))
    preview_builder = _builder_for(corpus, preview_part)
    _list_preview(repo.card, preview_builder.schema)
    _list_virtual_files(repo.card, corpus, parts.values(), has_options)

    manifest.source = [*_merge_wheels(manifest.source, wheels), PREVIEW_FILE]
    for part in parts.values():
        repo.card.disclaim_user_data(_builder_for(corpus, part))
    set_recipe_header(repo)

    if len(manifest.to_bytes()) + RESERVED_MANIFEST_BYTES > MAX_MANIFEST_BYTES:
        raise ValueError(
            f"this recipe would pass its limit of {MAX_MANIFEST_BYTES:,} bytes; push less"
        )
    files = {**wheels, PREVIEW_FILE: _preview_file(preview_builder, preview_part)}
    target.commit_with_source(repo, f"Add a recipe of {corpus.NAME}", files)


def push_recipe(
    target: Target,
    configs: Sequence[str],
    splits: Sequence[str],
    options: dict[str, Any],
    wheel_paths: Sequence[str | os.PathLike[str]],
    private: bool,
) -> None:
    """Add these splits to the target's recipe, in one commit."""
    parts = _plan_parts(target.corpus, configs, splits, options)
    # This comes second, so that every module that makes the rows is loaded when it checks a wheel.
    wheels = collect_wheels(target.corpus, wheel_paths)
    print_wheel_contents(wheels)
    retry(partial(target.create, private, [*wheels, PREVIEW_FILE]))
    target.update(partial(_commit_recipe, target, parts, wheels, bool(options)))
