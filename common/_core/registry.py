"""Finding the corpora, which packages register in the entry-point group `synthsets.corpora`."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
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


def path(corpus: str) -> str:
    """The corpus's installed folder, which `datasets.load_dataset` accepts."""
    return str(builder_class(corpus).get_imported_module_dir())
