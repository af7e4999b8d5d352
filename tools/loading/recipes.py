"""Reading a recipe repo. Its manifest is a stranger's data, and nothing else is fetched or run."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

from synthsets._core.registry import builder_class, corpora
from synthsets.builder import CorpusBuilder, Split
from synthsets.checks import check_choice
from synthsets.loading.manifest import MANIFEST_NAME, Manifest, Part, Shard, digest_of_rows

FORMAT = "recipe"
MOST_BYTES = 1_000_000
# These names go into a command that people will paste.
WHEEL = re.compile(r"wheels/(?P<package>\w[\w.]{0,99})-[\w.+-]{1,150}\.whl", re.ASCII)
NAME = re.compile(r"[^\x00-\x1f]{1,200}")
OF_ROWS = "a repo of rows opens with datasets.load_dataset, or if it is Zarr, xarray.open_zarr"


def install_line(repo_id: str, revision: str | None, files: Iterable[str]) -> str | None:
    wheels = filter(WHEEL.fullmatch, files)
    urls = [hf_hub_url(repo_id, name, repo_type="dataset", revision=revision) for name in wheels]
    return f"pip install {' '.join(urls)}" if urls else None


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield str(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)


def refuse_local_files(corpus: type[CorpusBuilder], options: Mapping[str, Any]) -> None:
    """Without opening any. No corpus says which of its options are paths, so any may be."""
    defaults = corpus.BUILDER_CONFIG_CLASS.option_defaults()
    for option, value in options.items():
        for text in set(_texts_in(value)) - set(_texts_in(defaults.get(option))):
            path = PureWindowsPath(text)  # takes either slash
            leads_out = path.root or ".." in path.parts or text.startswith(("~", "./", "file:"))
            if leads_out or os.path.lexists(text):
                raise ValueError(
                    f"the option {option} names a local file or folder, {text!r:.80}, which a "
                    "recipe cannot carry; such rows must be pushed as Parquet"
                )


def part_of(builder: CorpusBuilder, split: str) -> Part:
    """Its one shard has all the rows, and the digest of the first and the last."""
    count = builder.num_rows(split)
    shard = Shard([], 0, count, digest_of_rows(builder.table(split, [0, count - 1])))
    options, fingerprint = builder.recorded_options(split), builder.fingerprint(split)
    return Part(builder.config.name, split, options, fingerprint, [shard], {}, complete=True)


def _downloaded(repo_id: str, revision: str | None) -> bytes:
    where: dict[str, Any] = {"repo_type": "dataset", "revision": revision}
    size = 0
    with suppress(Exception):  # the download names any fault, or finds the file in the cache
        size = get_hf_file_metadata(hf_hub_url(repo_id, MANIFEST_NAME, **where)).size or 0
    try:
        if size <= MOST_BYTES:
            path = Path(hf_hub_download(repo_id, MANIFEST_NAME, **where))
            if path.stat().st_size <= MOST_BYTES:
                return path.read_bytes()
        fault = f"has a {MANIFEST_NAME} past a recipe's limit of {MOST_BYTES:,} bytes; {OF_ROWS}"
    except errors.LocalEntryNotFoundError:
        raise OSError(f"the Hub cannot be reached, and {repo_id} is not in its cache") from None
    except errors.HFValidationError:
        fault = "is no corpus, nor a repo's name such as user/repo"
    except errors.RepositoryNotFoundError:
        fault = "is no dataset repo that you may read; if it is private, run `hf auth login`"
    except errors.RevisionNotFoundError:
        fault = f"has no revision {revision!r}"
    except errors.EntryNotFoundError:
        fault = f"has no {MANIFEST_NAME}, and so no recipe; {OF_ROWS}"
    raise ValueError(f"{repo_id} {fault}")


@dataclass
class Recipe:
    repo_id: str
    revision: str | None
    manifest: Manifest

    @classmethod
    def fetch(cls, repo_id: str, revision: str | None) -> Self:
        content = _downloaded(repo_id, revision)
        try:
            manifest = Manifest.parse(content)
            parts = manifest.parts.values()
            names = [manifest.corpus, *(n for part in parts for n in (part.config, part.split))]
            if not all(isinstance(name, str) and NAME.fullmatch(name) for name in names):
                raise ValueError("its corpus, configs and splits must be short names")
        except ValueError as error:
            raise ValueError(f"the recipe of {repo_id} is malformed: {error!s:.200}") from None
        if manifest.format != FORMAT:
            raise ValueError(f"{repo_id} holds no recipe; {OF_ROWS}")
        if not parts:
            raise ValueError(
                f"{repo_id} was pushed before synthsets 0.3, and does not say which rows it has; "
                "load it as its card says, or ask its publisher to push it again"
            )
        return cls(repo_id, revision, manifest)

    def _needs(self, what: str) -> ValueError:
        line = install_line(self.repo_id, self.revision, self.manifest.source)
        how = f"if you trust its publisher, run this in a fresh environment: {line}"
        return ValueError(
            f"{self.repo_id} {what}; {how if line else 'it has no wheels, so see its card'}"
        )

    @cached_property
    def corpus(self) -> type[CorpusBuilder]:
        name, wanted = self.manifest.corpus, self.manifest.data_version
        if name not in corpora():
            raise self._needs(f"needs the corpus {name!r}, which is not installed")
        if (version := builder_class(name).recipe().data_version) != wanted:
            raise self._needs(f"needs data version {wanted!r:.20} of {name}, not {version}")
        return builder_class(name)

    def parts_of(self, config: str | None) -> dict[str, Part]:
        """By split. The default config is the first that was pushed."""
        parts = self.manifest.parts.values()
        configs = list(dict.fromkeys(part.config for part in parts))
        chosen = check_choice("config", configs[0] if config is None else config, configs)
        return {part.split: part for part in parts if part.config == chosen}

    def source(self, parts: Mapping[str, Part], split: str) -> Split:
        """One of a config's splits, once its rows are seen to be the publisher's."""
        corpus = self.corpus
        name = corpus.BUILDER_CONFIG_CLASS.SPLIT_ALIASES.get(str(split), str(split))
        part = parts[check_choice("split", name, parts)]
        try:
            refuse_local_files(corpus, part.options)
        except (ValueError, AttributeError, RecursionError) as error:
            raise ValueError(f"the recipe of {self.repo_id} is refused: {error!s:.300}") from None
        try:
            builder = corpus.recipe(part.config, **part.options)
            ours = part_of(builder, builder.config.split_named(name))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise self._needs(
                f"asks for what this {corpus.NAME} refuses ({error!s:.300})"
            ) from None
        if (ours.fingerprint, ours.shards) != (part.fingerprint, part.shards):
            differs = "digest or count" if ours.fingerprint == part.fingerprint else "fingerprint"
            raise self._needs(f"has other rows in {part.config} {name}, going by their {differs}")
        return Split(builder, name)
