"""Turns a range of rows into a `datasets` object: a stream, or a `Dataset` in the cache."""

import copy
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import datasets
import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets._core.datasets_internals import (
    NO_CACHE,
    ExplainErrorsMixin,
    NoFilePatchingMixin,
    interruptible,
)
from synthsets._core.source import Source
from synthsets.checks import check_integer
from synthsets.loading.manifest import digest_of_rows, sample_positions

# What `datasets` raises when a cached file is missing or truncated.
DAMAGED_CACHE_ERRORS = (OSError, ValueError, TypeError, KeyError, pa.ArrowException)


class Slice(NamedTuple):
    """A range of a source's rows, with the names that it is cached under."""

    source: Source
    split: str
    rows: range
    corpus: str = "synthsets"
    config: str = "view"
    version: Any = "1.0.0"

    def stream(self) -> datasets.IterableDataset:
        shards = sizes.stream_shards(self.rows, self.source.row_bytes)
        return _SliceBuilder(self, shards, NO_CACHE).as_streaming_dataset(self.split)


class _SliceBuilder(ExplainErrorsMixin, NoFilePatchingMixin, datasets.ArrowBasedBuilder):  # type: ignore[misc]
    """A `datasets` builder whose only split is one slice."""

    def __init__(self, part: Slice, shards: list[range], cache_dir: str | None) -> None:
        self.part = part
        self.shards = shards
        min_row_bytes = min(run.row_bytes for run in part.source.size_runs)
        settings = {
            "cache_dir": cache_dir,
            "dataset_name": part.corpus,
            "config_name": part.config,
            "version": part.version,
            "hash": f"{part.split}-{part.rows.start}-{part.rows.stop}-{part.source.fingerprint}",
            "writer_batch_size": sizes.rows_within(sizes.BATCH_BYTES, min_row_bytes),
        }
        try:
            super().__init__(**settings)
        except ValueError:  # the cache's `dataset_info.json` is truncated
            shutil.rmtree(self.cache_dir)
            super().__init__(**settings)
        self.cache_existed = Path(self.cache_dir).is_dir()

    def _info(self) -> datasets.DatasetInfo:
        features = datasets.Features.from_arrow_schema(self.part.source.schema)
        return datasets.DatasetInfo(features=features)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        generator = datasets.SplitGenerator(self.part.split, {"shards": self.shards})
        generator.split_info.num_examples = len(self.part.rows)  # the progress bar's total
        return [generator]

    def _generate_tables(self, shards: list[range]) -> Iterator[tuple[str, pa.Table]]:
        for shard in shards:
            for number, table in enumerate(self.part.source.batches(shard)):
                yield f"{shard.start}_{number}", table

    def _read(self, keep_in_memory: bool | None) -> datasets.Dataset:
        if keep_in_memory is None:
            keep_in_memory = (self.info.dataset_size or 0) < datasets.config.IN_MEMORY_MAX_SIZE
        return self.as_dataset(self.part.split, in_memory=keep_in_memory)

    def _is_up_to_date(self, dataset: datasets.Dataset) -> bool:
        """Return whether a few of the cached rows are still what the generator makes."""
        source = self.part.source
        positions = sample_positions(len(dataset))
        cached = pa.concat_tables(dataset.data.table.slice(position, 1) for position in positions)
        generated = source.table(self.part.rows.start + np.array(positions), source.schema)
        # `equals` is much quicker, but it finds a NaN unequal to itself.
        return cached.equals(generated) or digest_of_rows(cached) == digest_of_rows(generated)

    def load_cached(self, keep_in_memory: bool | None) -> datasets.Dataset | None:
        """Return the rows from the cache, or None if they are missing, damaged or out of date."""
        part = self.part
        if not part.rows:  # `datasets` cannot read a split with no rows from its cache
            empty = pa.Table.from_batches([], part.source.schema)
            return datasets.Dataset(empty, split=part.split)
        with suppress(*DAMAGED_CACHE_ERRORS):
            if self.info.splits:
                dataset = self._read(keep_in_memory)
                if len(dataset) == len(part.rows) and self._is_up_to_date(dataset):
                    return dataset
        return None

    def make(self, num_proc: int, keep_in_memory: bool | None) -> datasets.Dataset:
        """Write the rows to the cache, and return them."""
        workers = min(num_proc, len(self.shards))
        if workers > 1:
            # Make one row first, so that the kernels compile once and not in each process.
            next(self.part.source.batches(self.part.rows[:1]))
        with interruptible():
            self.download_and_prepare(
                num_proc=workers if workers > 1 else None,
                # Overwrite only a cache that is damaged or unwanted. If there was none, and another
                # process has stored the rows since, those are reused.
                download_mode="force_redownload" if self.cache_existed else None,
            )
        return self._read(keep_in_memory)


def load_or_make(
    parts: Sequence[Slice],
    cache_dir: str | os.PathLike[str] | None,
    num_proc: int | None,
    keep_in_memory: bool | None = None,
    regenerate: bool = False,
) -> list[datasets.Dataset]:
    """Return each slice from the cache, after making those that are missing, damaged or stale.

    With `regenerate`, every slice counts as missing. Nothing is made unless the disk has space for
    all that is missing.
    """
    workers = 1 if num_proc is None else check_integer("num_proc", num_proc, 1)
    folder = None if cache_dir is None else os.fspath(cache_dir)
    builders = []
    for part in parts:
        num_shards = sizes.shard_count(len(part.rows), part.source.row_bytes)
        builders.append(_SliceBuilder(part, sizes.split_evenly(part.rows, num_shards), folder))

    # Both are keyed by folder, so a slice that is asked for twice is made once.
    loaded = {}
    missing = {}
    for builder in builders:
        dataset = None
        if not regenerate or not builder.part.rows:  # an empty slice is never stored
            dataset = builder.load_cached(keep_in_memory)
        if dataset is None:
            missing[builder.cache_dir] = builder
        else:
            loaded[builder.cache_dir] = dataset
    sizes.require_space(
        Path(folder or datasets.config.HF_DATASETS_CACHE).expanduser(),
        sum(builder.part.source.bytes_of(builder.part.rows) for builder in missing.values()),
    )
    for builder in missing.values():
        loaded[builder.cache_dir] = builder.make(workers, keep_in_memory)
    return [copy.copy(loaded[builder.cache_dir]) for builder in builders]
