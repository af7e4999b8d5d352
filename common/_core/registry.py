"""Finding the corpora, which packages register in the entry-point group `synthsets.corpora`."""

import os
import re
from functools import cache
from importlib.metadata import Distribution, EntryPoints, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, cast

from synthsets.checks import check_choice

if TYPE_CHECKING:
    from synthsets.builder import CorpusBuilder

MANIFEST_NAME = "synthsets.json"  # a built folder or a pushed repo has it, and a corpus does not
NameOrFolder = str | os.PathLike[str]
# Matches the entry `path: 'synthsets://CORPUS/CONFIG/v1/train-*.arrow'` in a card's YAML.
DATA_FILES_ENTRY = re.compile(r"""path:\s+['"]?synthsets://([^/\s]+)/[^/\s]+/v(\d+)/""")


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


def is_folder_name(corpus: NameOrFolder) -> bool:
    """Return whether the argument stands for a local folder. An installed corpus's name never does.

    "a/b" could also be a repo on the Hub, so it counts only if it is a corpus's folder.
    """
    if not isinstance(corpus, str):
        return isinstance(corpus, os.PathLike)
    if not corpus or corpus in corpora():
        return False
    if corpus.startswith((".", "~")) or corpus.endswith("/") or Path(corpus).is_absolute():
        return True
    if "/" in corpus:
        return not Path(corpus, MANIFEST_NAME).exists() and bool(_corpora_in_card(Path(corpus)))
    return Path(corpus).is_dir()


def _corpora_in_card(folder: Path) -> set[tuple[str, str]]:
    """Return the name and data version of each corpus that the folder's card loads."""
    card = folder / "README.md"
    if not card.is_file():
        return set()
    return set(DATA_FILES_ENTRY.findall(card.read_text(encoding="utf-8", errors="replace")))


def is_installed_folder(folder: NameOrFolder, builder: "type[CorpusBuilder]") -> bool:
    """Return whether a corpus's folder is the installed one, and not a copy of it."""
    # Compare the cards, because a strict editable install links each file into another folder.
    installed_card = card_folder(builder) / "README.md"
    card = Path(folder).expanduser() / "README.md"
    return installed_card.exists() and installed_card.samefile(card)


def _refuse_edited_code(folder: Path, builder: "type[CorpusBuilder]") -> None:
    """Raise `ValueError` if a module in the folder differs from the installed one that will run."""
    installed_folder = Path(builder.get_imported_module_dir())
    for module in sorted(folder.glob("*.py")):
        installed = installed_folder / module.name
        if not installed.is_file():
            continue
        # Compare lines, because git may have changed the line endings.
        if module.read_bytes().splitlines() != installed.read_bytes().splitlines():
            raise ValueError(
                f"{module} differs from the installed copy, which is the one that runs; to run "
                "the folder's code, install its package with `pip install -e`; to run the "
                f"installed code, give the name {builder.NAME!r} instead of the folder"
            )


def _builder_class_of_folder(given: NameOrFolder) -> "type[CorpusBuilder]":
    """Return the installed corpus that the folder's card names. No code in the folder is run."""
    folder = Path(given).expanduser()
    choices = f"give a corpus's folder, or choose from {', '.join(corpora())}"
    if not folder.is_dir():
        raise ValueError(f"there is no folder {given}; {choices}")
    if (folder / MANIFEST_NAME).exists():
        raise ValueError(
            f"{given} holds a build or a downloaded repo, not a corpus; open it with "
            f"datasets.load_dataset, or {choices}"
        )
    listed = _corpora_in_card(folder)
    if len(listed) != 1:
        raise ValueError(f"{given} has no README.md that is the card of one corpus; {choices}")
    ((name, version),) = listed
    if name not in corpora():
        raise ValueError(f"{given} holds the corpus {name!r}; install its package first")
    builder = builder_class(name)
    installed_version = builder.recipe().data_version
    # The installed folder's own card may be out of date, until `synthsets card` is run.
    if int(version) != installed_version and not is_installed_folder(folder, builder):
        raise ValueError(
            f"{given} holds data version {version} of {name}, but version {installed_version} is "
            "installed; install the package that this folder came from"
        )
    _refuse_edited_code(folder, builder)
    return builder


def builder_class(corpus: NameOrFolder) -> "type[CorpusBuilder]":
    """Return an installed corpus's builder class, from its name or from the folder of its card."""
    if is_folder_name(corpus):
        return _builder_class_of_folder(corpus)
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


def path(corpus: NameOrFolder) -> str:
    """Find the installed folder that holds a corpus's dataset card.

    Args:
        corpus: The name or folder of a corpus.

    Returns:
        A path that `datasets.load_dataset` accepts, from any working directory.
    """
    return str(card_folder(builder_class(corpus)))
