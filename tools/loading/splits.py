"""The splits that a call names: an installed corpus's, or those of a recipe repo."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from synthsets._core.registry import builder_class
from synthsets.builder import CorpusBuilder, Split
from synthsets.loading.recipes import Recipe


class Splits(NamedTuple):
    corpus: type[CorpusBuilder]
    listed: list[str]
    source: Callable[[str], Split]


def _ready(builder: CorpusBuilder, split: str) -> Split:
    # This reads any tokenizer or file now, and not in each of a DataLoader's workers.
    builder.fingerprint(builder.config.split_named(split))
    return Split(builder, split)


def splits_of(name: str, config: str | None, options: dict[str, Any]) -> Splits:
    if not (isinstance(name, str) and "/" in name):
        builder = builder_class(name).recipe(config, **options)
        return Splits(type(builder), builder.config.listed_splits, cache(partial(_ready, builder)))
    recipe = Recipe.fetch(name, options.get("revision"))
    if given := [option for option in options if option != "revision"]:
        raise ValueError(
            f"{name} fixes its own options, so it takes no {given[0]}; for other rows, load the "
            f"corpus {recipe.corpus.NAME!r}"
        )
    parts = recipe.parts_of(config)
    return Splits(recipe.corpus, list(parts), cache(partial(recipe.source, parts)))
