"""Reads, edits and generates dataset cards.

A card is a README.md with a YAML header. We generate the header and the introduction from the
builder, and the corpus's author writes the prose after them.
"""

import posixpath
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml
from rich.filesize import decimal

from synthsets._core.datasets_internals import features_yaml
from synthsets._core.registry import card_folder
from synthsets.builder import CorpusBuilder
from synthsets.loading import front_matter
from synthsets.loading.card_text import corpus_introduction, data_introduction
from synthsets.loading.virtual import shard_pattern

CARD_NAME = "README.md"
PROSE_MARKER = "<!-- `synthsets card` generates everything above this line. -->\n"
YAML_HEADER = re.compile(
    r"\s*---[ \t]*(?:\r\n?|\n)"  # the opening `---` line
    r"(.*?)"
    r"(?<=[\r\n])---[ \t]*(?:\r\n?|\n|\Z)",  # the closing one
    re.DOTALL,
)
MAX_UNCOLLAPSED_ROWS = 8
# The keys of a `dataset_info` entry that count rows or bytes.
COUNT_KEYS = ("splits", "download_size", "dataset_size")
UNKNOWN_LICENSE = "unknown"  # one of the values that the Hub accepts
USER_DATA_NOTE = (
    "> Some of these rows hold data that their publisher supplied. The generator's licence does "
    "not cover that data."
)


@dataclass
class Card:
    """A dataset card. Rendering it changes only the YAML keys whose values have changed."""

    data: dict[str, Any]  # the parsed YAML
    text: str  # the Markdown after it
    header: str = ""  # the YAML as it was written
    newline: str = "\n"

    @classmethod
    def read(cls, path: Path, display_name: str | None = None) -> Self:
        """Read a card. An error names it by `display_name`, or else by its path.

        A byte order mark and spaces after `---` are dropped, because they hide the YAML from some
        releases of `datasets`.
        """
        try:
            return cls._parse(path.read_bytes().decode("utf-8-sig"))
        except (ValueError, TypeError, KeyError, yaml.YAMLError) as error:
            raise ValueError(
                f"cannot read the card {display_name or path}; fix it, or delete it to get a new "
                f"one: {type(error).__name__}: {error}"
            ) from None

    @classmethod
    def _parse(cls, content: str) -> Self:
        first_line = content.partition("\n")[0]
        newline = "\r\n" if first_line.endswith("\r") else "\n"
        match = YAML_HEADER.match(content)
        if not match:
            return cls({}, content, newline=newline)
        header = re.sub(r"\r\n?", "\n", match[1])
        data = front_matter.load(header) or {}
        card = cls({**data}, content[match.end() :], header, newline)
        # Read every entry once, so that a malformed one fails while the error can name the file.
        for config in card._by_config("configs") | card._by_config("dataset_info"):
            card.patterns(config)
            card.columns(config)
        return card

    @classmethod
    def for_data(cls, corpus: type[CorpusBuilder]) -> Self:
        """Return a new card for a built folder or a Hub repo, with no configs listed."""
        return cls(dict(corpus.CARD_DATA), f"\n{data_introduction(corpus)}\n{read_prose(corpus)}")

    def _by_config(self, key: str) -> dict[str, dict[str, Any]]:
        """Return the entries under `configs` or `dataset_info`, by the name of their config."""
        entries = self.data.get(key) or []
        if isinstance(entries, dict):
            entries = [entries]
        named_entries = ({"config_name": "default"} | entry for entry in entries)
        return {entry["config_name"]: entry for entry in named_entries}

    @property
    def config_names(self) -> list[str]:
        return list(self._by_config("configs"))

    def entry(self, config: str) -> dict[str, Any]:
        """Return the config's entry under `configs`."""
        return self._by_config("configs").get(config, {})

    def info(self, config: str) -> dict[str, Any]:
        """Return the config's entry under `dataset_info`."""
        return self._by_config("dataset_info").get(config, {})

    def columns(self, config: str) -> list[str]:
        return [feature["name"] for feature in self.info(config).get("features") or []]

    def paths(self, config: str) -> dict[str, Any]:
        """Return each split's path as the card gives it: a glob pattern, or a list of them."""
        files = self.entry(config).get("data_files") or []
        if isinstance(files, list) and all(isinstance(file, dict) for file in files):
            return {file["split"]: file["path"] for file in files}
        return {"train": files}

    def patterns(self, config: str) -> dict[str, list[str]]:
        """Return each split's glob patterns, relative to the card's folder.

        A config that lists no files loads every file.
        """
        folder = self.entry(config).get("data_dir") or ""
        paths = self.paths(config) or {"train": "**"}
        by_split = {}
        for split, path in paths.items():
            patterns = [path] if isinstance(path, str) else path
            by_split[split] = [
                posixpath.normpath(posixpath.join(folder, pattern)) for pattern in patterns
            ]
        return by_split

    def set_entry(self, key: str, config: str, entry: Mapping[str, Any] | None) -> None:
        """Set a config's entry under `configs` or `dataset_info`, or drop it if `entry` is None."""
        entries = self._by_config(key)
        if entry:
            entries[config] = {"config_name": config, **entry}
        else:
            entries.pop(config, None)
        self.data[key] = list(entries.values())

    @property
    def default_config(self) -> str | None:
        """Return the config that is named `default`, or else the one marked as the default."""
        if self.entry("default"):
            return "default"
        return next((name for name in self.config_names if self.entry(name).get("default")), None)

    def _shared_features(self, builder: CorpusBuilder) -> Any:
        """Return the builder's features, as the object that another config holds if it is equal.

        YAML writes a shared object only once, which keeps the card short.
        """
        features = features_yaml(builder.schema)
        for info in self._by_config("dataset_info").values():
            if info.get("features") == features:
                return info["features"]
        return features

    def disclaim_user_data(self, builder: CorpusBuilder) -> None:
        """If the builder's rows hold a user's data, stop claiming the corpus's licence for them.

        Any other licence stays, because the user chose it.
        """
        if not builder.holds_user_data():
            return
        if USER_DATA_NOTE not in self.text:
            self.text = f"{self.newline}{USER_DATA_NOTE}{self.newline * 2}{self.text}"
        if self.data.get("license") == builder.CARD_DATA["license"]:
            self.data["license"] = UNKNOWN_LICENSE
            warnings.warn(
                f"these rows hold your own data, so their card says `license: {UNKNOWN_LICENSE}`; "
                f"write that data's licence in its {CARD_NAME}",
                stacklevel=1,
            )

    def set_paths(self, builder: CorpusBuilder, paths: Mapping[str, str | None]) -> None:
        """List these splits of the builder's config, or drop those whose path is None."""
        config = builder.config.name
        old_paths = self.paths(config)
        # Starting from the corpus's splits keeps them in their usual order.
        new_paths = dict.fromkeys(builder.config.split_defaults()) | old_paths | dict(paths)
        data_files = [{"split": split, "path": path} for split, path in new_paths.items() if path]
        if not data_files:
            self.set_entry("configs", config, None)
            self.set_entry("dataset_info", config, None)
            return

        if any(path and path != old_paths.get(split) for split, path in paths.items()):
            self.disclaim_user_data(builder)

        entry = self.entry(config) | {"data_files": data_files}
        entry.pop("data_dir", None)  # our paths are relative to the card
        needs_default_mark = config == builder.DEFAULT_CONFIG_NAME and config != "default"
        if needs_default_mark and self.default_config is None:
            entry["default"] = True
        self.set_entry("configs", config, entry)

        info = self.info(config) | {"features": self._shared_features(builder)}
        # Drop stale counts, because `datasets` refuses data that does not match them.
        if any(path != old_paths.get(split) for split, path in new_paths.items()):
            info = {key: value for key, value in info.items() if key not in COUNT_KEYS}
        self.set_entry("dataset_info", config, info)

    def render(self) -> str:
        header = f"---\n{front_matter.update(self.header, self.data)}---\n"
        return header.replace("\n", self.newline) + self.text


def card_path(corpus: type[CorpusBuilder]) -> Path:
    return card_folder(corpus) / CARD_NAME


def read_prose(corpus: type[CorpusBuilder]) -> str:
    """Return the part of the corpus's card that its author wrote."""
    path = card_path(corpus)
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return text.rpartition(PROSE_MARKER)[2].rstrip() + "\n"


def config_summaries(corpus: type[CorpusBuilder]) -> list[tuple[str, str, str]]:
    """Return each listed config's name, row counts and size in Arrow, as text."""
    summaries = []
    for config in corpus.BUILDER_CONFIGS:
        builder = corpus.recipe(config.name)
        counts = []
        total_bytes = 0
        for split in config.listed_splits:
            count, size = builder.outline(split)
            if count is None:
                counts.append(f"{split} (counted on first use)")
            else:
                counts.append(f"{split} {count:,}")
            total_bytes += size
        summaries.append((config.name, ", ".join(counts), decimal(total_bytes)))
    return summaries


def markdown_table(headings: Sequence[str], rows: Sequence[Sequence[str]], caption: str) -> str:
    """Return a Markdown table. A long one is collapsed under its row count and `caption`."""
    rule = ["---"] * len(headings)
    table = "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *rows))
    if len(rows) <= MAX_UNCOLLAPSED_ROWS:
        return table
    summary = f"<summary>The {len(rows)} {caption}</summary>"
    return f"<details markdown>\n{summary}\n\n{table}\n\n</details>"


def corpus_card(corpus: type[CorpusBuilder]) -> Card:
    """Return the card for the corpus's own folder, whose configs point at `synthsets://` URLs."""
    rows = [(f"`{name}`", counts, size) for name, counts, size in config_summaries(corpus)]
    headings = ("config", "rows", "on disk")
    table = markdown_table(headings, rows, "configs, with their rows and sizes")
    introduction = corpus_introduction(corpus, table)
    card = Card(dict(corpus.CARD_DATA), introduction + PROSE_MARKER + read_prose(corpus))
    for config in corpus.BUILDER_CONFIGS:
        builder = corpus.recipe(config.name)
        urls = {split: shard_pattern(builder, split) for split in config.listed_splits}
        card.set_paths(builder, urls)
    return card
