"""Loads a recipe repo: a Hub repo that stores the options of each split instead of its rows.

The repo's manifest is untrusted input. Nothing else is downloaded from the repo, and none of its
code is run.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any, Self

from huggingface_hub import hf_hub_url

from synthsets._core.properties import cached_property
from synthsets._core.registry import builder_class, corpora
from synthsets.builder import CorpusBuilder, Split
from synthsets.checks import check_choice
from synthsets.loading.manifest import Manifest, Part, Shard, digest_of_rows
from synthsets.loading.recipe_download import DATA_REPO_HINT, download_manifest

RECIPE_FORMAT = "recipe"
# This is strict, because the names of wheels go into a command that people will paste.
WHEEL_PATH = re.compile(r"wheels/(?P<package>\w[\w.]{0,99})-[\w.+-]{1,150}\.whl", re.ASCII)
SHORT_NAME = re.compile(r"[^\x00-\x1f]{1,200}")


def install_command(repo_id: str, revision: str | None, files: Iterable[str]) -> str | None:
    """Return the `pip install` command for the wheels among `files`, or None if there are none."""
    wheels = filter(WHEEL_PATH.fullmatch, files)
    urls = [hf_hub_url(repo_id, name, repo_type="dataset", revision=revision) for name in wheels]
    return f"pip install {' '.join(urls)}" if urls else None


def _nested_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield str(value)
    elif isinstance(value, Mapping):
        yield from _nested_strings(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _nested_strings(item)


def _is_written_as_path(text: str) -> bool:
    path = PureWindowsPath(text)  # takes either slash
    return bool(path.root) or ".." in path.parts or text.startswith(("~", "./", "file:"))


def _names_local_file(text: str, is_file_option: bool) -> bool:
    if is_file_option:
        return _is_written_as_path(text) or os.path.lexists(text)
    # A corpus may have failed to list a file option. A separator such as "/" is still no path.
    return _is_written_as_path(text) and any(character.isalnum() for character in text)


def refuse_local_files(corpus: type[CorpusBuilder], options: Mapping[str, Any]) -> None:
    """Raise `ValueError` if an option names a local file or folder, without opening it.

    Only the values of the config's `FILE_OPTIONS` are looked up on the disk.
    """
    config_class = corpus.BUILDER_CONFIG_CLASS
    defaults = config_class.option_defaults()
    for option, value in options.items():
        for text in set(_nested_strings(value)) - set(_nested_strings(defaults.get(option))):
            if _names_local_file(text, option in config_class.FILE_OPTIONS):
                raise ValueError(
                    f"the option {option} names a local file or folder, {text!r:.80}, which a "
                    "recipe cannot carry; such rows must be pushed as Parquet"
                )


def recipe_part(builder: CorpusBuilder, split: str) -> Part:
    """Return a split's entry in a recipe's manifest.

    Its one shard covers all the rows, and holds the digest of the first and the last row.
    """
    count = builder.num_rows(split)
    digest = digest_of_rows(builder.table(split, [0, count - 1]))
    return Part(
        config=builder.config.name,
        split=split,
        options=builder.recorded_options(split),
        fingerprint=builder.fingerprint(split),
        shards=[Shard(files=[], start=0, rows=count, sha256=digest)],
        metadata={},
        complete=True,
    )


def _check_names(manifest: Manifest) -> None:
    names = [manifest.corpus]
    for part in manifest.parts.values():
        names += [part.config, part.split]
    if not all(isinstance(name, str) and SHORT_NAME.fullmatch(name) for name in names):
        raise ValueError("its corpus, configs and splits must be short names")


@dataclass
class Recipe:
    """A recipe repo at one revision. Text from its manifest is truncated in error messages."""

    repo_id: str
    revision: str | None
    manifest: Manifest

    @classmethod
    def fetch(cls, repo_id: str, revision: str | None) -> Self:
        """Download the repo's manifest, and raise `ValueError` unless it describes a recipe."""
        content = download_manifest(repo_id, revision)
        try:
            manifest = Manifest.parse(content)
            _check_names(manifest)
        except ValueError as error:
            raise ValueError(f"the recipe of {repo_id} is malformed: {error!s:.200}") from None
        if manifest.format != RECIPE_FORMAT:
            raise ValueError(f"{repo_id} holds no recipe; {DATA_REPO_HINT}")
        if not manifest.parts:
            raise ValueError(
                f"{repo_id} was pushed before synthsets 0.3, and does not say which rows it has; "
                "load it as its card says, or ask its publisher to push it again"
            )
        return cls(repo_id, revision, manifest)

    def _mismatch_error(self, problem: str) -> ValueError:
        """Return the error for installed code that cannot generate the publisher's rows."""
        command = install_command(self.repo_id, self.revision, self.manifest.source)
        if command:
            remedy = f"if you trust its publisher, run this in a fresh environment: {command}"
        else:
            remedy = "it has no wheels, so see its card"
        return ValueError(f"{self.repo_id} {problem}; {remedy}")

    @cached_property
    def corpus(self) -> type[CorpusBuilder]:
        """Return the installed builder class, which must have the publisher's data version."""
        name = self.manifest.corpus
        if name not in corpora():
            raise self._mismatch_error(f"needs the corpus {name!r}, which is not installed")
        corpus = builder_class(name)
        needed = self.manifest.data_version
        installed = corpus.recipe().data_version
        if installed != needed:
            raise self._mismatch_error(
                f"needs data version {needed!r:.20} of {name}, not {installed}"
            )
        return corpus

    def parts_of(self, config: str | None) -> dict[str, Part]:
        """Return a config's parts by split. The default config is the first that was pushed."""
        parts = self.manifest.parts.values()
        configs = list(dict.fromkeys(part.config for part in parts))
        config = check_choice("config", configs[0] if config is None else config, configs)
        return {part.split: part for part in parts if part.config == config}

    def source(self, parts: Mapping[str, Part], split: str) -> Split:
        """Return one of a config's splits, after checking that its rows are the publisher's."""
        corpus = self.corpus
        name = corpus.BUILDER_CONFIG_CLASS.SPLIT_ALIASES.get(str(split), str(split))
        published = parts[check_choice("split", name, parts)]
        try:
            refuse_local_files(corpus, published.options)
        except (ValueError, AttributeError, RecursionError) as error:
            raise ValueError(f"the recipe of {self.repo_id} is refused: {error!s:.300}") from None
        try:
            builder = corpus.recipe(published.config, **published.options)
            local = recipe_part(builder, builder.config.split_named(name))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise self._mismatch_error(
                f"asks for what this {corpus.NAME} refuses ({error!s:.300})"
            ) from None
        other_rows = f"has other rows in {published.config} {name}"
        if local.fingerprint != published.fingerprint:
            raise self._mismatch_error(f"{other_rows}, going by their fingerprint")
        if local.shards != published.shards:
            raise self._mismatch_error(f"{other_rows}, going by their digest or count")
        return Split(builder, name)
