"""`synthsets.load`: like `datasets.load_dataset`, but it makes only the rows that are asked for."""

import os
from collections.abc import Mapping
from itertools import islice
from typing import Any

import datasets

from synthsets._core.datasets_internals import absolute_ranges
from synthsets._core.registry import NameOrFolder
from synthsets.checks import check_choice, check_integer
from synthsets.loading.slices import Slice, load_or_make
from synthsets.loading.splits import Splits, splits_of


def _parse_request(splits: Splits, request: Any) -> list[Slice]:
    """Return a slice for each part of a request such as "train[:100]+test"."""
    spec = "+".join(splits.listed) if str(request) == "all" else str(request)
    try:
        instruction = datasets.ReadInstruction.from_spec(spec)
    except ValueError as error:
        raise ValueError(
            f"cannot read the split {spec!r} ({error}); write one like 'test', 'train[:1000]', "
            "'train[10%:20%]' or 'train+test'"
        ) from None
    slices = []
    for split, rows in absolute_ranges(instruction, lambda split: len(splits.source(split))):
        source = splits.source(split)
        config = source.builder.config
        slices.append(
            Slice(source, source.split, rows, splits.corpus.NAME, config.name, config.version)
        )
    return slices


def _forces_regeneration(download_mode: Any) -> bool:
    """Return whether `datasets.load_dataset` would ignore a cached dataset in this mode."""
    if download_mode is None:
        return False
    value = getattr(download_mode, "value", download_mode)
    check_choice("download_mode", value, [mode.value for mode in datasets.DownloadMode])
    return bool(value != datasets.DownloadMode.REUSE_DATASET_IF_EXISTS.value)


def load(
    corpus: NameOrFolder,
    config: str | None = None,
    *,
    name: str | None = None,
    split: Any = None,
    streaming: bool = False,
    cache_dir: str | os.PathLike[str] | None = None,
    num_proc: int | None = None,
    keep_in_memory: bool | None = None,
    download_mode: datasets.DownloadMode | str | None = None,
    **options: Any,
) -> Any:
    """Load a corpus as `datasets.load_dataset` would, but make only the rows that you ask for.

    Each split or slice is made once, and stored once in the cache.

    Args:
        corpus: The name or folder of a corpus, or the name of a recipe repo on the Hub.
        config: The name of a config, or None for the default one.
        name: The same as `config`, under the name that `datasets.load_dataset` gives it.
        split: A split or a slice of one, such as "test", "train[:1000]" or "train+test". It may
            also be a list or a dict of those. None loads every split that the card lists.
        streaming: Whether to make the rows as they are read, and store nothing.
        cache_dir: The folder for the stored rows. The default is the cache of `datasets`.
        num_proc: The number of processes that make the stored rows. The default is one.
        keep_in_memory: Whether to copy the stored rows into memory. By default they are
            memory-mapped, unless they are smaller than `datasets.config.IN_MEMORY_MAX_SIZE`.
        download_mode: "force_redownload" or "reuse_cache_if_exists" makes the rows again, and
            replaces the stored ones. The default, "reuse_dataset_if_exists", reuses them.
        **options: The corpus's options, such as `rows` and `seed`. A recipe repo takes only
            `revision`.

    Returns:
        A `Dataset` for one split, a list of them for a list, and otherwise a `DatasetDict`. With
            `streaming`, these are `IterableDataset` and `IterableDatasetDict`.

    Raises:
        ValueError: If a name, a slice or an option is not valid.
        OSError: If the rows would not fit on the disk. This is checked before any are made.

    Examples:
        >>> dataset = synthsets.load("zoology_multihop", "N8-H2-V4096", split="train[:100]")
        >>> len(dataset)
        100
    """
    if config is not None and name not in (None, config):
        raise ValueError(f"the config is given twice, as {config!r} and as name={name!r}")
    if keep_in_memory not in (None, True, False):
        raise ValueError(f"keep_in_memory must be True, False or None, not {keep_in_memory!r}")
    regenerate = _forces_regeneration(download_mode)
    splits = splits_of(corpus, name if config is None else config, options)
    if num_proc is not None:
        check_integer("num_proc", num_proc, 1)
    if split is None:
        split = {name: name for name in splits.listed}
    if isinstance(split, Mapping):
        requests = list(split.values())
    elif isinstance(split, list | tuple):
        requests = list(split)
    else:
        requests = [split]

    slices_by_request = [_parse_request(splits, request) for request in requests]
    # The slices are stored together, so that the disk is checked once for all of them.
    all_slices = [part for slices in slices_by_request for part in slices]
    if streaming:
        slice_datasets = iter([part.stream() for part in all_slices])
    else:
        stored = load_or_make(all_slices, cache_dir, num_proc, keep_in_memory, regenerate)
        slice_datasets = iter(stored)

    results = []
    for slices in slices_by_request:
        parts = list(islice(slice_datasets, len(slices)))
        results.append(parts[0] if len(parts) == 1 else datasets.concatenate_datasets(parts))
    if isinstance(split, Mapping):
        container = datasets.IterableDatasetDict if streaming else datasets.DatasetDict
        return container(dict(zip(split, results, strict=True)))
    return results if isinstance(split, list | tuple) else results[0]
