"""Finding the corpora, which packages register in the entry-point group `synthsets.corpora`."""

from functools import cache
from importlib.metadata import Distribution, EntryPoints, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, cast

from synthsets.checks import check_choice

if TYPE_CHECKING:
    from synthsets.builder import CorpusBuilder


@cache
def _registered() -> EntryPoints:
    return entry_points(group="synthsets.corpora")


def corpora() -> list[str]:
    """The names of the installed corpora."""
    return sorted(_registered().names)


def builder_class(corpus: str) -> "type[CorpusBuilder]":
    name = check_choice("corpus", corpus, corpora())
    return cast("type[CorpusBuilder]", _registered()[name].load())


def distribution_of(corpus: str) -> Distribution:
    """The installed package that registers a corpus."""
    return cast(Distribution, _registered()[corpus].dist)


def card_folder(builder: "type[CorpusBuilder]") -> Path:
    """The builder's own folder; or where other corpora lie in that, one with its name inside."""
    folder = Path(builder.get_imported_module_dir())
    if builder.__module__.startswith("synthsets."):  # ours never share, and take long to import
        return folder
    package = distribution_of(builder.NAME).name
    for other in set(corpora()) - {builder.NAME}:
        theirs = distribution_of(other)
        # Packages that are a single module all lie in site-packages.
        is_near = theirs.name == package or theirs.locate_file("") == folder
        if is_near and Path(builder_class(other).get_imported_module_dir()) == folder:
            return folder / builder.NAME
    return folder


def path(corpus: str) -> str:
    """The installed folder of the corpus's card, which `datasets.load_dataset` accepts."""
    return str(card_folder(builder_class(corpus)))
