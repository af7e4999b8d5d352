"""`synthsets.load`: like `load_dataset`, but it makes only the rows asked for."""

import os
from collections.abc import Mapping
from itertools import islice
from typing import Any

import datasets

from synthsets._core.datasets_internals import absolute_ranges
from synthsets.checks import check_integer
from synthsets.loading.slices import Slice, store
from synthsets.loading.splits import Splits, splits_of


def _slices(splits: Splits, request: Any) -> list[Slice]:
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
        named = splits.corpus.NAME, config.name, config.version
        slices.append(Slice(source, source.split, rows, *named))
    return slices


def load(
    corpus: str,
    config: str | None = None,
    *,
    split: Any = None,
    streaming: bool = False,
    cache_dir: str | os.PathLike[str] | None = None,
    num_proc: int | None = None,
    **options: Any,
) -> Any:
    """What `datasets.load_dataset` would return: a `Dataset`, a stream, or a dict or list of them.

    Each split or slice is made and stored once. `options` are the corpus's, such as `rows`.
    A name with a `/` is a recipe repo on the Hub, whose only option is `revision`.
    """
    splits = splits_of(corpus, config, options)
    if num_proc is not None:
        check_integer("num_proc", num_proc, 1)
    if split is None:
        split = {name: name for name in splits.listed}
    if isinstance(split, Mapping):
        requests = list(split.values())
    else:
        requests = list(split) if isinstance(split, list | tuple) else [split]

    groups = [_slices(splits, request) for request in requests]
    slices = [part for group in groups for part in group]
    made = iter(map(Slice.stream, slices) if streaming else store(slices, cache_dir, num_proc))
    loaded = []
    for group in groups:
        parts = list(islice(made, len(group)))
        loaded.append(parts[0] if len(parts) == 1 else datasets.concatenate_datasets(parts))
    if isinstance(split, Mapping):
        container = datasets.IterableDatasetDict if streaming else datasets.DatasetDict
        return container(dict(zip(split, loaded, strict=True)))
    return loaded if isinstance(split, list | tuple) else loaded[0]
