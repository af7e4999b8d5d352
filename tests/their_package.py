"""Someone else's package, with a corpus whose rows can hold a user's text."""

import shutil
import sys
from contextlib import contextmanager
from unittest.mock import patch

from support import run

from synthsets._core import registry

CORPUS = "quotes"
SETTINGS = """
[project]
name = "tiny-quotes"
version = "1.0"

[project.entry-points."synthsets.corpora"]
quotes = "tiny_quotes:Quotes"

[tool.setuptools]
packages = ["tiny_quotes", "tiny_quotes.words"]
package-dir = { "" = "src" }
"""
BUILDER = """
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from synthsets.builder import CorpusBuilder
from synthsets.config import CorpusConfig, SplitDefaults
from tiny_quotes.words import GREETING


@dataclass
class QuotesConfig(CorpusConfig):
    separator: str = " "
    text: Any = None
    text_file: Any = None

    FILE_OPTIONS = ("text_file",)

    def split_defaults(self):
        return {"train": SplitDefaults(rows=6, seed=0), "test": SplitDefaults(rows=3, seed=0)}


class Quotes(CorpusBuilder):
    NAME = "quotes"
    CARD_DATA = {"pretty_name": "Tiny quotes", "license": "mit"}
    BUILDER_CONFIG_CLASS = QuotesConfig
    BUILDER_CONFIGS = [QuotesConfig(name="short")]
    DEFAULT_CONFIG_NAME = "short"

    def holds_user_data(self):
        return bool(self.config.text or self.config.text_file)

    def make_schema(self):
        return pa.schema({"quote": pa.string()})

    def row_bytes(self):
        return 20

    def make_columns(self, split, indices):
        config = self.config
        text = Path(config.text_file).read_text() if config.text_file else config.text or GREETING
        first = config.seed_of(split)
        return {"quote": [f"{text}{config.separator}{first + index}" for index in indices]}

    def check_rows(self, table):
        pass

    def describe(self, row):
        return row["quote"]
"""


def install_editable(folder):
    """Write the package in `folder/source`, and have pip install it in `folder/site`."""
    package = folder / "source" / "src" / "tiny_quotes"
    (package / "words").mkdir(parents=True)
    (package / "__init__.py").write_text(BUILDER)
    (package / "words" / "__init__.py").write_text('GREETING = "hello"\n')
    (folder / "source" / "pyproject.toml").write_text(SETTINGS)
    flags = ["--no-deps", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    run(sys.executable, "-m", "pip", "install", *flags, "--editable", folder / "source")
    # With build isolation, pip also leaves an `.egg-info` there, which has no RECORD.
    dist_info = folder / "site" / "tiny_quotes-1.0.dist-info"
    egg_info = package.with_suffix(".egg-info")
    egg_info.mkdir(exist_ok=True)
    shutil.copy(dist_info / "METADATA", egg_info / "PKG-INFO")
    shutil.copy(dist_info / "entry_points.txt", egg_info)
    return folder


@contextmanager
def importable(folder):
    """Let this process find the package that `install_editable` put in this folder.

    Its source comes first, as when Python runs there, and so does the `.egg-info` that pip left.
    """
    paths = [str(folder / "source" / "src"), str(folder / "site")]
    registry._registered.cache_clear()
    try:
        with patch.object(sys, "path", [*paths, *sys.path]):
            yield
    finally:
        registry._registered.cache_clear()
        for name in ("tiny_quotes", "tiny_quotes.words"):
            sys.modules.pop(name, None)
