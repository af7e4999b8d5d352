"""Finds the package's source files and its public modules, without importing any of them."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
# From the name of a package to the folder that installs as it.
FOLDERS = {
    package: ROOT / folder
    for package, folder in SETTINGS["tool"]["setuptools"]["package-dir"].items()
}


def source_files():
    """Return the path of every module, by the module's name."""
    files = {}
    for package, folder in FOLDERS.items():
        for path in sorted(folder.rglob("*.py")):
            parts = path.relative_to(folder).with_suffix("").parts
            files[".".join((package, *parts)).removesuffix(".__init__")] = path
    return files


def public_modules():
    """Return the names of the modules that have an `__all__`."""
    return sorted(
        name
        for name, path in source_files().items()
        if "\n__all__ = " in path.read_text(encoding="utf-8")
    )
