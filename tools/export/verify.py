"""`synthsets.verify`: checks a built folder against its manifest, or other data against ours."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from datasets.utils import tqdm

from synthsets._core.machine import usable_cores
from synthsets._core.registry import MANIFEST_NAME, NameOrFolder, builder_class
from synthsets.builder import CorpusBuilder
from synthsets.checks import check_choice
from synthsets.export.build import LAYOUTS
from synthsets.export.external import SplitFiles, check_file, find_splits
from synthsets.export.layout import Layout
from synthsets.export.zarr_layout import HubZarrLayout
from synthsets.loading.manifest import Manifest, Part, Shard, digest_of_files

# A codec reports a damaged Zarr chunk as a RuntimeError, and an unknown setting as a TypeError.
READ_ERRORS = (ValueError, OSError, RuntimeError, TypeError, pa.ArrowException)


@dataclass
class Verification:
    """The result of `synthsets.verify`.

    Attributes:
        findings: A line of text for each split that did not fail.
        problems: A line of text for each failure.
        equals_ours: Whether the data equals the first rows that synthsets generates. It is None
            if no corpus was named, because the rows are then not compared.
    """

    findings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    equals_ours: bool | None = None

    @property
    def ok(self) -> bool:
        """Whether there are no problems. Valid rows that differ from ours are not a problem."""
        return not self.problems


class StoredSplit(NamedTuple):
    part: Part
    layout: Layout
    # The options whose files have moved or changed. The layout uses their defaults instead.
    lost_options: list[str]


class ShardProblems(NamedTuple):
    in_files: str | None = None
    in_rows: str | None = None


def _read_stored_splits(manifest: Manifest) -> list[StoredSplit]:
    corpus = builder_class(manifest.corpus)
    layout_classes = LAYOUTS | {HubZarrLayout.FORMAT: HubZarrLayout}
    layout_class = layout_classes[check_choice("format", manifest.format, layout_classes)]
    version = corpus.recipe().data_version
    if manifest.data_version != version:
        raise ValueError(
            f"it holds {corpus.NAME} v{manifest.data_version}, and this synthsets has v{version}"
        )
    if not manifest.parts:
        raise ValueError("it lists no rows")
    splits = []
    for part in manifest.parts.values():
        builder = part.make_builder(corpus)
        lost_options = []
        if builder is None:
            lost_options = part.path_options
            options = {key: value for key, value in part.options.items() if key not in lost_options}
            builder = corpus.recipe(part.config, **options)
        layout = layout_class(builder, part.split, part.fingerprint)
        layout.sample_sha256 = part.sample_sha256
        splits.append(StoredSplit(part, layout, lost_options))
    return splits


def _metadata_problems(root: Path, layout: Layout, part: Part) -> Iterator[str]:
    """Yield the problems of a split that can be found without opening its shards."""
    if not layout.is_covered_by(part.shards):
        yield f"{MANIFEST_NAME} does not list all the shards of {layout.location}"
    for name in layout.stray_files(root, set(part.files)):
        yield f"{name} is not in the manifest, and a reader could take it for {layout.location}"
    if not part.complete:
        yield f"{layout.location} is unfinished; run its build again"
        return
    for name, digest in part.metadata.items():
        if digest and digest_of_files([root / name]) != digest:
            yield f"{name} is missing or damaged"
    try:
        if not layout.is_listed(root):
            yield f"{layout.index_name} hides {layout.location} from readers; run its build again"
    except ValueError as error:
        yield str(error)


def _check_shard(
    root: Path, stored: StoredSplit, shard: Shard, validate_rows: bool
) -> ShardProblems:
    paths = [root / file for file in shard.files]
    name = shard.files[0]
    if len(paths) > 1:
        name += f" (the shard of rows {shard.start:,} to {shard.indices[-1]:,})"
    for file in shard.files:
        if not (root / file).is_file():
            return ShardProblems(in_files=f"{file} is missing")
    if stored.part.complete and digest_of_files(paths) != shard.sha256:
        return ShardProblems(in_files=f"{name} is damaged: its digest is not the manifest's")
    if validate_rows:
        try:
            stored.layout.validate(shard.indices, paths)
        except READ_ERRORS as error:
            return ShardProblems(in_rows=f"{name}: {error}")
    return ShardProblems()


def _is_out_of_date(root: Path, stored: StoredSplit) -> bool:
    layout = stored.layout
    # If an option named a file, the recorded options can validate the rows but not generate them.
    with suppress(ValueError, OSError):
        if layout.builder.fingerprint(layout.split) == stored.part.fingerprint:
            return layout.generator_has_changed(root, stored.part)
    return False


def _check_split(
    root: Path, stored: StoredSplit, executor: Executor, progress: Any
) -> tuple[list[str], str]:
    """Return a split's problems, and the verdict to report if it has none."""
    problems = list(_metadata_problems(root, stored.layout, stored.part))
    verdict = "intact and valid"
    # A split with bad metadata may not open, so only its files are checked.
    check_shard = partial(_check_shard, root, stored, validate_rows=not problems)
    shards = stored.part.shards
    for shard, result in zip(shards, executor.map(check_shard, shards), strict=True):
        if result.in_files:
            problems.append(result.in_files)
        elif result.in_rows and stored.lost_options:
            verdict = (
                f"intact, but not validated again: the {' and '.join(stored.lost_options)} that "
                "made them has moved or changed; run their build with its new place"
            )
        elif result.in_rows:
            problems.append(result.in_rows)
        progress.update(shard.rows)
    if not problems and _is_out_of_date(root, stored):
        problems.append(
            f"{stored.layout.location} is intact, but the installed generator makes other rows; "
            "to replace them, run its build with --overwrite"
        )
    return problems, verdict


def _verify_built(root: Path) -> Verification:
    try:
        splits = _read_stored_splits(Manifest.read(root / MANIFEST_NAME))
    except OSError as error:
        return Verification(problems=[str(error)])
    except ValueError as error:
        return Verification(problems=[f"cannot verify {root / MANIFEST_NAME}: {error}"])
    result = Verification()
    indexed_locations: set[str] = set()
    total_rows = sum(stored.part.rows for stored in splits)
    with (
        ThreadPoolExecutor(usable_cores()) as executor,
        tqdm(total=total_rows, desc="Verifying", unit=" rows", unit_scale=True) as progress,
    ):
        for stored in splits:
            problems, verdict = _check_split(root, stored, executor, progress)
            # Splits share an index, and a damaged one should be reported once.
            result.problems += [problem for problem in problems if problem not in result.problems]
            if not problems:
                location = stored.layout.location
                result.findings.append(f"{location}: {stored.part.rows:,} rows, {verdict}")
                indexed_locations.update(stored.layout.listed_locations(root))
    checked_locations = {stored.layout.location for stored in splits}
    for location in sorted(indexed_locations - checked_locations):
        result.findings.append(f"{location}: not checked, since the manifest does not list it")
    return result


def _select_split(splits: list[SplitFiles], split: str, path: Path) -> list[SplitFiles]:
    # If there is only one, the caller's name for it overrides our guess.
    if len(splits) == 1:
        return [SplitFiles(split, splits[0].paths)]
    selected = [files for files in splits if files.split == split]
    if not selected:
        names = dict.fromkeys(files.split for files in splits)
        raise ValueError(f"{path} has no {split} split, only {', '.join(names)}")
    return selected


def _comparison_verdict(rows: int, our_rows: int, differing_columns: set[str]) -> str:
    if differing_columns:
        return f"they differ from ours in {', '.join(sorted(differing_columns))}"
    if rows > our_rows:
        return f"the first {our_rows:,} equal ours, which end there"
    if rows < our_rows:
        return f"they equal the first of our {our_rows:,}"
    return "they equal ours"


def _verify_external(path: Path, builder: CorpusBuilder, only_split: str | None) -> Verification:
    splits = find_splits(path, builder)
    if only_split is not None:
        splits = _select_split(splits, builder.config.split_named(only_split), path)
    result = Verification(equals_ours=True)
    for split, files in splits:
        rows = 0
        differing_columns: set[str] = set()
        try:
            with tqdm(desc=f"Verifying {split}", unit=" rows", unit_scale=True) as progress:
                for file in files:
                    for batch in check_file(file, builder, split, start=rows):
                        rows += batch.rows
                        differing_columns |= batch.differing_columns
                        progress.update(batch.rows)
            if not rows:
                raise ValueError("it holds no rows")
        except READ_ERRORS as error:
            result.problems.append(f"{file}: {error}")
            result.equals_ours = False
            continue
        our_rows = builder.num_rows(split)
        verdict = _comparison_verdict(rows, our_rows, differing_columns)
        result.findings.append(f"{split}: {rows:,} valid rows; {verdict}")
        if differing_columns or rows > our_rows:
            result.equals_ours = False
    return result


def verify(
    path: str | os.PathLike[str],
    corpus: NameOrFolder | None = None,
    config: str | None = None,
    *,
    split: str | None = None,
    **options: Any,
) -> Verification:
    """Check a folder that `build` wrote, or any Parquet, Arrow or Zarr data of a corpus.

    Given only a path, this checks every file against the folder's manifest, validates every row,
    and checks that a few rows are still what the generator makes. Given a corpus too, it needs no
    manifest: it validates the rows, and compares them all with the rows that synthsets generates.

    Args:
        path: A built folder. With `corpus`, it may be any folder, file or Zarr store.
        corpus: The name or folder of the corpus, for data that was made elsewhere.
        config: The name of that corpus's config, or None for the default one.
        split: The only split to check. Use it too where neither a card nor the file names say
            which split the data is.
        **options: The options of the rows to compare with, such as `rows` and `seed`.

    Returns:
        A result with `ok`, `problems` (a line for each failure), `findings` (a line for each split
            that did not fail) and `equals_ours` (None unless `corpus` was given).

    Raises:
        ValueError: If the path does not exist or holds no data, or if it needs a `corpus` and none
            was given. Damaged data raises nothing, and is listed in `problems`.

    Examples:
        >>> _ = synthsets.build("zoology_multihop", "N8-H2-V4096", out="out", splits="test", rows=5)
        >>> synthsets.verify("out").findings
        ['N8-H2-V4096/test: 5 rows, intact and valid']
        >>> synthsets.verify("out", "zoology_multihop", "N8-H2-V4096", seed=1).equals_ours
        False
    """
    location = Path(path).expanduser().absolute()
    if not location.exists():
        raise ValueError(f"{location} does not exist")
    if corpus is not None:
        builder = builder_class(corpus).recipe(config, **options)
        return _verify_external(location, builder, split)
    if config or split or options or not (location / MANIFEST_NAME).exists():
        raise ValueError(
            f"name the corpus and config of the data in {location}, or give only the path of a "
            f"folder that holds a {MANIFEST_NAME}"
        )
    return _verify_built(location)
