"""`synthsets.build`: splits to a folder, on threads or on a Dask cluster."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from threading import Event, Thread
from typing import Any, NamedTuple, TypeVar

from datasets.utils import tqdm

from synthsets._core import sizes
from synthsets._core.machine import usable_cores
from synthsets._core.registry import builder_class
from synthsets.checks import check_choice, check_integer, listed
from synthsets.export.folder import Folder, ShardJob, hold, read_manifest
from synthsets.export.layout import Layout
from synthsets.export.table_layouts import ArrowLayout, ParquetLayout
from synthsets.export.zarr_layout import ZarrLayout
from synthsets.loading.manifest import Manifest, Part

LAYOUTS: dict[str, type[Layout]] = {
    kind.FORMAT: kind for kind in (ParquetLayout, ArrowLayout, ZarrLayout)
}
SHARD_BYTES = 64_000_000
WATCH_SECONDS = 2
Kind = TypeVar("Kind", bound=Layout)
Names = str | Sequence[str] | None


class Built(NamedTuple):
    location: str
    rows: int
    shards: int
    shards_written: int
    bytes: int


def plan_layouts(
    corpus: str, configs: Names, splits: Names, kind: type[Kind], options: dict[str, Any]
) -> list[Kind]:
    """One layout for each split asked for. All bad usage is refused here, before any work."""
    corpus_class = builder_class(corpus)
    layouts: dict[str, Kind] = {}
    for config in listed(configs) or [corpus_class.DEFAULT_CONFIG_NAME]:
        builder = corpus_class.recipe(config, **options)
        for split in listed(splits) or builder.config.listed_splits:
            layout = kind(builder, split)
            if builder.config.rows_of(layout.split) == 0 or not layout.rows:
                raise ValueError(f"{layout.location} would have 0 rows; leave that split out")
            if layouts.setdefault(layout.location, layout).builder is not builder:
                raise ValueError(f"two of these configs would both be written to {layout.location}")
    return list(layouts.values())


def _say_when_waiting(client: Any, done: Event) -> None:
    had_workers = True
    while not done.is_set():
        has_workers = bool(client.nthreads())
        if had_workers and not has_workers:
            address = client.scheduler.address
            tqdm.write(f"Waiting for a worker; start one with `dask worker {address}`", sys.stderr)
        had_workers = has_workers
        done.wait(WATCH_SECONDS)


@dataclass(frozen=True)
class Settings:
    workers: int | None
    scheduler: str | None
    overwrite: bool
    max_shard_bytes: int

    def __post_init__(self) -> None:
        check_integer("max_shard_bytes", self.max_shard_bytes, 1)
        if self.workers is not None:
            check_integer("workers", self.workers, 1)
        if self.scheduler is not None and self.workers is not None:
            raise ValueError("give workers or a scheduler, not both: a cluster has its own workers")
        if self.scheduler is not None and not find_spec("distributed"):
            raise ValueError('a scheduler needs Dask: pip install ".[cluster]"')

    @contextmanager
    def executor(self) -> Iterator[Executor]:
        if self.scheduler is None:
            with ThreadPoolExecutor(self.workers or usable_cores()) as threads:
                yield threads
        else:
            from distributed import Client

            with Client(self.scheduler, set_as_default=False) as client:
                done = Event()
                watcher = Thread(target=_say_when_waiting, args=(client, done), daemon=True)
                watcher.start()
                try:
                    yield client.get_executor(pure=False)
                finally:
                    done.set()
                    watcher.join(WATCH_SECONDS)


def _resolve(
    root: Path, manifest: Manifest, layouts: Sequence[Layout], settings: Settings
) -> list[Part]:
    """The part that each layout continues or starts. Changes nothing."""
    needed = 0
    for layout in layouts:
        held = manifest.parts.get(layout.location)
        if held is None or held.fingerprint != layout.fingerprint:
            needed += layout.bytes_needed()
        elif absent := [shard for shard in held.shards if not (root / shard.files[0]).exists()]:
            needed += layout.bytes_needed() * len(absent) // len(held.shards)
    sizes.require_space(root, needed)

    parts, ours = [], manifest.files
    for layout in layouts:
        held = manifest.parts.get(layout.location)
        same = held is not None and held.fingerprint == layout.fingerprint
        if held and not same and not settings.overwrite:
            raise held.conflict(layout.options, str(root))
        if held and same and layout.covers(held.shards):
            part = held
        else:
            part = layout.part(settings.max_shard_bytes)
        names = [*part.files, *layout.strays(root, ours)]
        for name in names if held else [layout.location, *names]:
            if name not in ours and (root / name).exists():
                raise ValueError(f"{root / name} is in the way, and synthsets did not write it")
        layout.index(root, listed=True)  # a card that cannot be changed should fail now
        parts.append(part)
    return parts


def _make_shards(folder: Folder, layouts: Sequence[Layout], executor: Executor) -> Counter[str]:
    parts = {layout.location: folder.manifest.parts[layout.location] for layout in layouts}
    left = {location: len(part.shards) for location, part in parts.items()}
    written: Counter[str] = Counter()
    version = folder.manifest.data_version
    futures, total = {}, sum(part.rows for part in parts.values())
    try:
        for layout in layouts:
            size = partial(sizes.total_bytes, layout.builder.size_runs(layout.split))
            # Small shards go last, so that the workers finish together.
            for shard in sorted(parts[layout.location].shards, key=lambda at: -size(at.indices)):
                job = ShardJob(layout, shard, folder.root, folder.scratch, version)
                futures[executor.submit(ShardJob.make, job)] = job
        with tqdm(total=total, desc="Building", unit=" rows", unit_scale=True) as progress:
            for future in as_completed(futures):
                job = futures[future]
                location = job.layout.location
                job.shard.sha256, is_new = future.result()
                written[location] += is_new
                left[location] -= 1
                progress.update(job.shard.rows)
                if not left[location]:
                    folder.finish(job.layout, parts[location])
    finally:
        for future in futures:
            future.cancel()
    return written


def build_layouts(layouts: Sequence[Layout], root: Path, settings: Settings) -> list[Built]:
    # Refusals come before the folder exists, and again once no other build can change it.
    manifest = read_manifest(root, layouts[0])
    parts = _resolve(root, manifest, layouts, settings)
    with hold(root, layouts[0]) as folder:
        if folder.manifest != manifest:
            parts = _resolve(root, folder.manifest, layouts, settings)
        with settings.executor() as executor:
            for layout, part in zip(layouts, parts, strict=True):
                if folder.manifest.parts.get(layout.location, part) != part:
                    folder.withdraw(layout)
                part.options = layout.options  # an earlier release may have recorded paths
                folder.manifest.parts[layout.location] = part
            folder.save()
            written = _make_shards(folder, layouts, executor)
    return [
        Built(
            layout.location,
            part.rows,
            len(part.shards),
            written[layout.location],
            sum((root / name).stat().st_size for name in part.files),
        )
        for layout, part in zip(layouts, parts, strict=True)
    ]


def build(
    corpus: str,
    configs: Names = None,
    *,
    out: str | os.PathLike[str],
    splits: Names = None,
    format: str = "parquet",
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    max_shard_bytes: int = SHARD_BYTES,
    **options: Any,
) -> list[Built]:
    """Write splits to `out`, validating every row. The same call resumes or repairs a build.

    `overwrite` replaces splits that were built there with other options. `max_shard_bytes` counts
    bytes before compression.
    """
    settings = Settings(workers, scheduler, overwrite, max_shard_bytes)
    kind = LAYOUTS[check_choice("format", format, LAYOUTS)]
    layouts = plan_layouts(corpus, configs, splits, kind, options)
    return build_layouts(layouts, Path(out).expanduser().absolute(), settings)
