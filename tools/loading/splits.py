"""Finds the splits of an installed corpus, or of a recipe repo on the Hub, from what names it."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from synthsets._core.registry import NameOrFolder, builder_class, is_folder_name
from synthsets.builder import CorpusBuilder, Split
from synthsets.loading.recipes import Recipe


class Splits(NamedTuple):
    """The splits of one config."""

    corpus: type[CorpusBuilder]
    listed: list[str]  # the splits that a load gives when it names none
    source: Callable[[str], Split]  # from the name of a split to its rows


def _open_split(builder: CorpusBuilder, split: str) -> Split:
    # The fingerprint reads any tokenizer or file. That is best done once, here, and not in each of
    # a DataLoader's workers.
    builder.fingerprint(builder.config.split_named(split))
    return Split(builder, split)


def _splits_of_corpus(corpus: NameOrFolder, config: str | None, options: dict[str, Any]) -> Splits:
    builder = builder_class(corpus).recipe(config, **options)
    return Splits(type(builder), builder.config.listed_splits, cache(partial(_open_split, builder)))


def _splits_of_recipe_repo(repo_id: str, config: str | None, options: dict[str, Any]) -> Splits:
    recipe = Recipe.fetch(repo_id, options.get("revision"))
    for option in options:
        if option != "revision":
            raise ValueError(
                f"{repo_id} fixes its own options, so it takes no {option}; for other rows, load "
                f"the corpus {recipe.corpus.NAME!r}"
            )
    parts = recipe.parts_of(config)
    return Splits(recipe.corpus, list(parts), cache(partial(recipe.source, parts)))


def is_repo_id(name: NameOrFolder) -> bool:
    return isinstance(name, str) and "/" in name and not is_folder_name(name)


def splits_of(name: NameOrFolder, config: str | None, options: dict[str, Any]) -> Splits:
    """Return a config's splits. `name` is a corpus's name or folder, or a recipe repo's id."""
    if is_repo_id(name):
        return _splits_of_recipe_repo(str(name), config, options)
    return _splits_of_corpus(name, config, options)
