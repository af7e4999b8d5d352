"""`synthsets.load`: like `load_dataset`, but it makes only the rows asked for."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa

from synthsets import sizes
from synthsets.builder import CorpusBuilder
from synthsets.checks import check_integer
from synthsets.registry import builder_class


class Slice(datasets.ArrowBasedBuilder):  # type: ignore[misc]
    """A range of one split, written to the `datasets` cache batch by batch."""

    def __init__(
        self, corpus: CorpusBuilder, split: str, rows: range, cache_dir: str | None
    ) -> None:
        self.corpus, self.split, self.rows = corpus, split, rows
        smallest = min(run.row_bytes for run in corpus.size_runs(split))
        super().__init__(
            cache_dir=cache_dir,
            dataset_name=corpus.NAME,
            config_name=corpus.config.name,
            version=corpus.config.version,
            hash=f"{split}-{rows.start}-{rows.stop}-{corpus.fingerprint(split)}",
            writer_batch_size=sizes.rows_within(sizes.BATCH_BYTES, smallest),
        )

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            features=datasets.Features.from_arrow_schema(self.corpus.schema)
        )

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        shards = self.corpus.stream_shards(self.rows)
        generator = datasets.SplitGenerator(self.split, {"shards": shards})
        generator.split_info.num_examples = len(self.rows)  # the progress bar's total
        return [generator]

    def _generate_tables(self, shards: list[range]) -> Iterator[tuple[str, pa.Table]]:
        for shard in shards:
            for number, table in enumerate(self.corpus.batches(self.split, shard)):
                yield f"{shard.start}_{number}", table

    def missing_bytes(self) -> int:
        if Path(self.cache_dir).is_dir():
            return 0
        return sizes.total_bytes(self.corpus.size_runs(self.split), self.rows)

    def stored(self, num_proc: int | None) -> datasets.Dataset:
        if not self.rows:  # `datasets` cannot read a split of no rows from its cache
            return datasets.Dataset(self.corpus.table(self.split, []), split=self.split)
        if self.missing_bytes():
            self.corpus.table(self.split, self.rows[:1])  # compile once, not once per process
        workers = min(num_proc or 1, len(self.corpus.stream_shards(self.rows)))
        self.download_and_prepare(num_proc=workers if workers > 1 else None)
        return self.as_dataset(self.split)


class _RowCounts(dict[str, int]):
    """What `ReadInstruction` needs to know of the splits, found only for those that it names."""

    def __init__(self, corpus: CorpusBuilder) -> None:
        self.corpus = corpus

    def __contains__(self, split: object) -> bool:
        return bool(self.corpus.config.split_named(split))

    def __missing__(self, split: str) -> int:
        return self.corpus.num_rows(self.corpus.config.split_named(split))


def _ranges(corpus: CorpusBuilder, request: Any) -> list[tuple[str, range]]:
    spec = "+".join(corpus.config.listed_splits) if str(request) == "all" else str(request)
    try:
        instruction = datasets.ReadInstruction.from_spec(spec)
    except ValueError as error:
        raise ValueError(
            f"cannot read the split {spec!r} ({error}); write one like 'test', 'train[:1000]', "
            "'train[10%:20%]' or 'train+test'"
        ) from None
    return [
        (corpus.config.split_named(part.splitname), range(part.from_, max(part.from_, part.to)))
        for part in instruction.to_absolute(_RowCounts(corpus))
    ]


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
    """What `datasets.load_dataset` would return. Each split or slice is made and stored once."""
    builder = builder_class(corpus).recipe(config, **options)
    if num_proc is not None:
        check_integer("num_proc", num_proc, 1)
    if split is None:
        split = {name: name for name in builder.config.listed_splits}
    if isinstance(split, Mapping):
        requests = list(split.values())
    else:
        requests = list(split) if isinstance(split, list | tuple) else [split]

    ranges = [_ranges(builder, request) for request in requests]
    folder = None if cache_dir is None else os.fspath(cache_dir)
    groups = [[Slice(builder, *part, folder) for part in parts] for parts in ranges]
    if not streaming:
        missing = {part.cache_dir: part.missing_bytes() for group in groups for part in group}
        root = Path(folder or datasets.config.HF_DATASETS_CACHE).expanduser()
        sizes.require_space(root, sum(missing.values()))

    loaded = []
    for group in groups:
        parts = [
            part.as_streaming_dataset(part.split) if streaming else part.stored(num_proc)
            for part in group
        ]
        loaded.append(parts[0] if len(parts) == 1 else datasets.concatenate_datasets(parts))
    if isinstance(split, Mapping):
        container = datasets.IterableDatasetDict if streaming else datasets.DatasetDict
        return container(dict(zip(split, loaded, strict=True)))
    return loaded if isinstance(split, list | tuple) else loaded[0]
