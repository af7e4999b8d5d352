"""A range of any source as a `datasets` object: streamed, or written once to the cache."""

import copy
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import datasets
import pyarrow as pa

from synthsets._core import sizes
from synthsets._core.datasets_internals import (
    NO_CACHE,
    NamesItsFailure,
    OpensNoFiles,
    interruptible,
)
from synthsets._core.source import Source
from synthsets.checks import check_integer

# What `datasets` raises on a cached file that is missing or cut short.
DAMAGE = (OSError, ValueError, TypeError, KeyError, pa.ArrowException)


class Slice(NamedTuple):
    source: Source
    split: str
    rows: range
    corpus: str = "synthsets"
    config: str = "view"
    version: Any = "1.0.0"

    def stream(self) -> datasets.IterableDataset:
        shards = sizes.stream_shards(self.rows, self.source.row_bytes)
        return _SliceBuilder(self, shards, NO_CACHE).as_streaming_dataset(self.split)


class _SliceBuilder(NamesItsFailure, OpensNoFiles, datasets.ArrowBasedBuilder):  # type: ignore[misc]
    def __init__(self, part: Slice, shards: list[range], cache_dir: str | None) -> None:
        self.part, self.shards = part, shards
        smallest = min(run.row_bytes for run in part.source.size_runs)
        settings = {
            "cache_dir": cache_dir,
            "dataset_name": part.corpus,
            "config_name": part.config,
            "version": part.version,
            "hash": f"{part.split}-{part.rows.start}-{part.rows.stop}-{part.source.fingerprint}",
            "writer_batch_size": sizes.rows_within(sizes.BATCH_BYTES, smallest),
        }
        try:
            super().__init__(**settings)
        except ValueError:  # the cache's `dataset_info.json` is cut short
            shutil.rmtree(self.cache_dir)
            super().__init__(**settings)
        self.was_stored = Path(self.cache_dir).is_dir()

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

    def cached(self) -> datasets.Dataset | None:
        """The stored rows, if all of them are there."""
        source, split, rows = self.part[:3]
        if not rows:  # `datasets` cannot read a split of no rows from its cache
            return datasets.Dataset(pa.Table.from_batches([], source.schema), split=split)
        with suppress(*DAMAGE):
            if self.info.splits and len(dataset := self.as_dataset(split)) == len(rows):
                return dataset
        return None

    def make(self, num_proc: int) -> datasets.Dataset:
        workers = min(num_proc, len(self.shards))
        if workers > 1:
            next(self.part.source.batches(self.part.rows[:1]))  # compile once, not in each process
        with interruptible():
            self.download_and_prepare(
                num_proc=workers if workers > 1 else None,
                # Otherwise what another process stores meanwhile is taken as it is.
                download_mode="force_redownload" if self.was_stored else None,
            )
        return self.as_dataset(self.part.split)


def store(
    parts: Sequence[Slice], cache_dir: str | os.PathLike[str] | None, num_proc: int | None
) -> list[datasets.Dataset]:
    """Each part from the cache, made first where it is missing or damaged, if all of them fit."""
    workers = 1 if num_proc is None else check_integer("num_proc", num_proc, 1)
    folder = None if cache_dir is None else os.fspath(cache_dir)
    builders = []
    for part in parts:
        count = sizes.stream_shard_count(len(part.rows), part.source.row_bytes)
        builders.append(_SliceBuilder(part, sizes.shares(part.rows, count), folder))
    found = {builder.cache_dir: builder.cached() for builder in builders}
    missing = {each.cache_dir: each for each in builders if found[each.cache_dir] is None}
    sizes.require_space(
        Path(folder or datasets.config.HF_DATASETS_CACHE).expanduser(),
        sum(each.part.source.bytes_of(each.part.rows) for each in missing.values()),
    )
    found |= {key: builder.make(workers) for key, builder in missing.items()}
    return [copy.copy(found[builder.cache_dir]) for builder in builders]
