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
    """List the installed corpora, including those of other packages.

    Returns:
        Their names, in alphabetical order.

    Examples:
        >>> "zoology_mqar" in synthsets.corpora()
        True
    """
    return sorted(_registered().names)


def builder_class(corpus: str) -> "type[CorpusBuilder]":
    name = check_choice("corpus", corpus, corpora())
    return cast("type[CorpusBuilder]", _registered()[name].load())


def distribution_of(corpus: str) -> Distribution:
    """Return the installed package that registers a corpus."""
    return cast(Distribution, _registered()[corpus].dist)


def card_folder(builder: "type[CorpusBuilder]") -> Path:
    """Return the builder's folder, or a subfolder with its name if other corpora share that."""
    folder = Path(builder.get_imported_module_dir())
    # The built-in corpora never share a folder, and importing them all to check would be slow.
    if builder.__module__.startswith("synthsets."):
        return folder
    package_name = distribution_of(builder.NAME).name
    for other in set(corpora()) - {builder.NAME}:
        other_package = distribution_of(other)
        # Packages that are a single module all share the folder site-packages.
        may_share = other_package.name == package_name or other_package.locate_file("") == folder
        if may_share and Path(builder_class(other).get_imported_module_dir()) == folder:
            return folder / builder.NAME
    return folder


def path(corpus: str) -> str:
    """Find the installed folder that holds a corpus's dataset card.

    Args:
        corpus: The name of a corpus.

    Returns:
        A path that `datasets.load_dataset` accepts, from any working directory.
    """
    return str(card_folder(builder_class(corpus)))
