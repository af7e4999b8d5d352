"""`synthsets.build`: writes splits to a folder, on threads or on a Dask cluster."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from threading import Event, Thread
from typing import Any, NamedTuple, TypeVar

from datasets.utils import tqdm

from synthsets._core import sizes
from synthsets._core.machine import usable_cores
from synthsets._core.registry import NameOrFolder, builder_class
from synthsets.checks import as_unique_list, check_choice, check_integer
from synthsets.export.folder import LockedFolder, ShardJob, lock_folder, read_manifest
from synthsets.export.layout import Layout
from synthsets.export.table_layouts import ArrowLayout, ParquetLayout
from synthsets.export.zarr_layout import ZarrLayout
from synthsets.loading.manifest import Manifest, Part, Shard

LAYOUTS: dict[str, type[Layout]] = {
    layout_class.FORMAT: layout_class for layout_class in (ParquetLayout, ArrowLayout, ZarrLayout)
}
DEFAULT_SHARD_BYTES = 64_000_000
WORKER_POLL_SECONDS = 2
LayoutT = TypeVar("LayoutT", bound=Layout)
Names = str | Sequence[str] | None


class BuiltSplit(NamedTuple):
    """What `synthsets.build` reports about one split.

    Attributes:
        location: "<config>/<split>", or the name of the split's Zarr store.
        rows: The number of rows.
        shards: The number of shards.
        shards_written: The number of shards that this call wrote. The others were already intact.
        bytes: The size of the split's files on disk.
    """

    location: str
    rows: int
    shards: int
    shards_written: int
    bytes: int


def plan_layouts(
    corpus: NameOrFolder,
    configs: Names,
    splits: Names,
    layout_class: type[LayoutT],
    options: dict[str, Any],
) -> list[LayoutT]:
    """Return a layout for each requested split. Refuse bad names and options before any work."""
    corpus_class = builder_class(corpus)
    layouts: dict[str, LayoutT] = {}
    for config in as_unique_list(configs) or [corpus_class.DEFAULT_CONFIG_NAME]:
        builder = corpus_class.recipe(config, **options)
        for split in as_unique_list(splits) or builder.config.listed_splits:
            layout = layout_class(builder, split)
            if builder.config.rows_of(layout.split) == 0 or not layout.rows:
                raise ValueError(f"{layout.location} would have 0 rows; leave that split out")
            if layout.location not in layouts:
                layouts[layout.location] = layout
            elif layouts[layout.location].builder is not builder:
                raise ValueError(f"two of these configs would both be written to {layout.location}")
    return list(layouts.values())


def _warn_when_no_workers(client: Any, done: Event) -> None:
    """Print a hint each time that the cluster is left with no workers, until `done` is set."""
    had_workers = True
    while not done.is_set():
        has_workers = bool(client.nthreads())
        if had_workers and not has_workers:
            address = client.scheduler.address
            tqdm.write(f"Waiting for a worker; start one with `dask worker {address}`", sys.stderr)
        had_workers = has_workers
        done.wait(WORKER_POLL_SECONDS)


@contextmanager
def _cluster_executor(scheduler: str) -> Iterator[Executor]:
    from distributed import Client

    with Client(scheduler, set_as_default=False) as client:
        done = Event()
        watcher = Thread(target=_warn_when_no_workers, args=(client, done), daemon=True)
        watcher.start()
        try:
            yield client.get_executor(pure=False)
        finally:
            done.set()
            watcher.join(WORKER_POLL_SECONDS)


@dataclass(frozen=True)
class BuildSettings:
    """The arguments of `build` that do not affect the rows."""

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

    def executor(self) -> AbstractContextManager[Executor]:
        if self.scheduler is None:
            return ThreadPoolExecutor(self.workers or usable_cores())
        return _cluster_executor(self.scheduler)


def _bytes_to_write(root: Path, manifest: Manifest, layout: Layout, overwrite: bool) -> int:
    existing = manifest.parts.get(layout.location)
    if existing is None or not layout.resume(existing, overwrite):
        return layout.estimate_bytes()
    missing = [shard for shard in existing.shards if not (root / shard.files[0]).exists()]
    if not missing:
        return 0
    return layout.estimate_bytes() * len(missing) // len(existing.shards)


def _choose_part(
    root: Path, existing: Part | None, layout: Layout, settings: BuildSettings
) -> Part:
    """Return the existing part if the build can resume it, or else a new one."""
    if existing is not None:
        has_same_rows = layout.resume(existing, settings.overwrite)
        if has_same_rows and existing.sample_sha256 is None:
            has_same_rows = not layout.generator_has_changed(root, existing)
        if has_same_rows and layout.is_covered_by(existing.shards):
            return existing
        if not has_same_rows:
            if not settings.overwrite:
                raise existing.conflict_error(layout.options, str(root))
            layout.check_replaceable(root, existing)
    return layout.plan_part(settings.max_shard_bytes)


def _plan_parts(
    root: Path, manifest: Manifest, layouts: Sequence[Layout], settings: BuildSettings
) -> list[Part]:
    """Return the part to write for each layout, or refuse the build. This changes nothing."""
    needed = sum(_bytes_to_write(root, manifest, layout, settings.overwrite) for layout in layouts)
    sizes.require_space(root, needed)
    our_files = manifest.files
    parts = []
    for layout in layouts:
        existing = manifest.parts.get(layout.location)
        part = _choose_part(root, existing, layout, settings)
        names = [*part.files, *layout.stray_files(root, our_files)]
        if existing is None:
            names.insert(0, layout.location)
        for name in names:
            if name not in our_files and (root / name).exists():
                raise ValueError(f"{root / name} is in the way, and synthsets did not write it")
        # If the index cannot be edited, fail before any shard is written.
        layout.index_files(root, listed=True)
        parts.append(part)
    return parts


def _largest_first(layout: Layout, shards: list[Shard]) -> list[Shard]:
    """Sort the small shards last, so that the workers finish together."""
    runs = layout.builder.size_runs(layout.split)
    return sorted(shards, key=lambda shard: -sizes.total_bytes(runs, shard.indices))


def _write_shards(
    folder: LockedFolder, layouts: Sequence[Layout], executor: Executor
) -> Counter[str]:
    """Write the missing and damaged shards, and return how many there were at each location."""
    parts = {layout.location: folder.manifest.parts[layout.location] for layout in layouts}
    shards_left = {location: len(part.shards) for location, part in parts.items()}
    shards_written: Counter[str] = Counter()
    total_rows = sum(part.rows for part in parts.values())
    version = folder.manifest.data_version
    is_remote = not isinstance(executor, ThreadPoolExecutor)
    jobs = {}
    try:
        for layout in layouts:
            for shard in _largest_first(layout, parts[layout.location].shards):
                job = ShardJob(layout, shard, folder.root, folder.scratch, version, is_remote)
                jobs[executor.submit(ShardJob.run, job)] = job
        with tqdm(total=total_rows, desc="Building", unit=" rows", unit_scale=True) as progress:
            for future in as_completed(jobs):
                job = jobs[future]
                location = job.layout.location
                job.shard.sha256, was_written = future.result()
                if was_written:
                    shards_written[location] += 1
                shards_left[location] -= 1
                progress.update(job.shard.rows)
                if shards_left[location] == 0:
                    folder.finish_split(job.layout, parts[location])
    finally:
        for future in jobs:
            future.cancel()
    return shards_written


def build_layouts(
    layouts: Sequence[Layout], root: Path, settings: BuildSettings
) -> list[BuiltSplit]:
    """Write the layouts to `root`, and keep any shards that are already intact."""
    # Plan before locking, so that a refused build creates no folder.
    manifest = read_manifest(root, layouts[0])
    parts = _plan_parts(root, manifest, layouts, settings)
    with lock_folder(root, layouts[0]) as folder:
        if folder.manifest != manifest:  # another build wrote there in the meantime
            parts = _plan_parts(root, folder.manifest, layouts, settings)
        with settings.executor() as executor:
            for layout, part in zip(layouts, parts, strict=True):
                existing = folder.manifest.parts.get(layout.location)
                if existing is not None and existing != part:
                    folder.delete_split(layout)
                # A part from release 0.1.0 may have recorded local paths as its options.
                part.options = layout.options
                folder.manifest.parts[layout.location] = part
            folder.save_manifest()
            shards_written = _write_shards(folder, layouts, executor)
    return [
        BuiltSplit(
            location=layout.location,
            rows=part.rows,
            shards=len(part.shards),
            shards_written=shards_written[layout.location],
            bytes=sum((root / name).stat().st_size for name in part.files),
        )
        for layout, part in zip(layouts, parts, strict=True)
    ]


def build(
    corpus: NameOrFolder,
    configs: Names = None,
    *,
    out: str | os.PathLike[str],
    splits: Names = None,
    format: str = "parquet",
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    max_shard_bytes: int = DEFAULT_SHARD_BYTES,
    **options: Any,
) -> list[BuiltSplit]:
    """Write splits to a folder, and validate every row.

    The same call resumes a build that was stopped, and repairs one that is damaged. If the corpus's
    published data has a path for a split, and the split is one Parquet file, a copy is kept there.

    Args:
        corpus: The name or folder of a corpus.
        configs: The name of a config, a list of names, or None for the default config.
        out: The folder to write. It must be new, empty or from an earlier build, except that Zarr
            stores may share a folder with other files.
        splits: The name of a split, a list of names, or None for all of a config's listed splits.
        format: "parquet" for `datasets.load_dataset`, "arrow" for `datasets.load_from_disk`, or
            "zarr" for `xarray.open_zarr`. Only some corpora have a Zarr layout.
        workers: The number of threads. By default there is one for each usable core.
        scheduler: The address of a Dask scheduler, to use its workers instead of threads.
        overwrite: Whether to replace splits that have other rows there. Use it to regenerate a
            split with another `seed` or number of `rows`, or after an edit to its generator.
        max_shard_bytes: The approximate size of a shard, before compression.
        **options: The corpus's options, such as `rows` and `seed`.

    Returns:
        A named tuple for each split, with its `location` in the folder, its number of `rows` and
            `shards`, the number of `shards_written` by this call, and its `bytes` on disk.

    Raises:
        ValueError: If an argument is bad, or the folder holds data that this build would replace.
        OSError: If the disk is too small, the manifest is unreadable, or another build is writing
            to the folder.

    Examples:
        >>> arguments = {"out": "out", "splits": "test", "rows": 5}
        >>> (built,) = synthsets.build("zoology_multihop", "N8-H2-V4096", **arguments)
        >>> built.location, built.rows, built.shards_written
        ('N8-H2-V4096/test', 5, 1)
        >>> synthsets.build("zoology_multihop", "N8-H2-V4096", **arguments)[0].shards_written
        0
    """
    settings = BuildSettings(workers, scheduler, overwrite, max_shard_bytes)
    layout_class = LAYOUTS[check_choice("format", format, LAYOUTS)]
    layouts = plan_layouts(corpus, configs, splits, layout_class, options)
    return build_layouts(layouts, Path(out).expanduser().absolute(), settings)
