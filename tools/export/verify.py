"""`synthsets.verify`: a built folder against its manifest, or data made elsewhere against ours."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets.utils import tqdm

from synthsets._core.machine import usable_cores
from synthsets._core.registry import builder_class
from synthsets.builder import CorpusBuilder
from synthsets.checks import check_choice
from synthsets.export import foreign
from synthsets.export.build import LAYOUTS
from synthsets.export.layout import Layout
from synthsets.export.zarr_layout import HubZarrLayout
from synthsets.loading.manifest import MANIFEST_NAME, Manifest, Part, Shard, digest_of

# A codec reports a damaged Zarr chunk as a RuntimeError, and a setting it lacks as a TypeError.
READ_ERRORS = (ValueError, OSError, RuntimeError, TypeError, pa.ArrowException)


@dataclass
class Report:
    findings: list[str] = field(default_factory=list)  # one for each split that did not fail
    problems: list[str] = field(default_factory=list)
    equals_ours: bool | None = None  # only data made elsewhere is compared

    @property
    def ok(self) -> bool:
        return not self.problems


def _check_shard(
    root: Path, layout: Layout, part: Part, opens: bool, shard: Shard
) -> tuple[str, str]:
    """What is wrong with its files, and what with its rows."""
    paths, name = [root / file for file in shard.files], shard.files[0]
    if len(paths) > 1:
        name += f" (the shard of rows {shard.start:,} to {shard.indices[-1]:,})"
    if missing := [file for file in shard.files if not (root / file).is_file()]:
        return f"{missing[0]} is missing", ""
    if part.complete and digest_of(paths) != shard.sha256:
        return f"{name} is damaged: its digest is not the manifest's", ""
    try:
        if opens:
            layout.validate(shard.indices, paths)
    except READ_ERRORS as error:
        return "", f"{name}: {error}"
    return "", ""


def _part_problems(root: Path, layout: Layout, part: Part) -> Iterator[str]:
    """All that is wrong with a split, short of opening its shards."""
    if not layout.covers(part.shards):
        yield f"{MANIFEST_NAME} does not list all the shards of {layout.location}"
    for name in layout.strays(root, set(part.files)):
        yield f"{name} is not in the manifest, and a reader could take it for {layout.location}"
    if not part.complete:
        yield f"{layout.location} is unfinished; run its build again"
        return
    for name, digest in part.metadata.items():
        if digest and digest_of([root / name]) != digest:
            yield f"{name} is missing or damaged"
    try:
        if not layout.is_listed(root):
            yield f"{layout.index_name} hides {layout.location} from readers; run its build again"
    except ValueError as error:
        yield str(error)


def _layouts_of(manifest: Manifest) -> Iterator[tuple[Part, Layout, list[str]]]:
    """Each part, its layout, and the options whose files are lost, for which defaults stand in."""
    corpus = builder_class(manifest.corpus)
    kinds = LAYOUTS | {HubZarrLayout.FORMAT: HubZarrLayout}
    kind = kinds[check_choice("format", manifest.format, kinds)]
    if manifest.data_version != (version := corpus.recipe().data_version):
        raise ValueError(
            f"it holds {corpus.NAME} v{manifest.data_version}, and this synthsets has v{version}"
        )
    if not manifest.parts:
        raise ValueError("it lists no rows")
    for part in manifest.parts.values():
        builder = part.recipe(corpus)
        lost = [] if builder else part.local_options
        kept = {name: value for name, value in part.options.items() if name not in lost}
        builder = builder or corpus.recipe(part.config, **kept)
        yield part, kind(builder, part.split, part.fingerprint), lost


def _verify_built(root: Path) -> Report:
    try:
        layouts = list(_layouts_of(Manifest.read(root / MANIFEST_NAME)))
    except OSError as error:
        return Report(problems=[str(error)])
    except ValueError as error:
        return Report(problems=[f"cannot verify {root / MANIFEST_NAME}: {error}"])
    report, listed = Report(), set[str]()
    total = sum(part.rows for part, _, _ in layouts)
    with (
        ThreadPoolExecutor(usable_cores()) as threads,
        tqdm(total=total, desc="Verifying", unit=" rows", unit_scale=True) as progress,
    ):
        for part, layout, lost in layouts:
            problems, verdict = list(_part_problems(root, layout, part)), "intact and valid"
            results = threads.map(
                partial(_check_shard, root, layout, part, not problems), part.shards
            )
            for shard, (damage, invalid) in zip(part.shards, results, strict=True):
                if invalid and lost:
                    verdict = (
                        f"intact, but not validated again: the {' and '.join(lost)} that made "
                        "them has moved or changed; run their build with its new place"
                    )
                elif damage or invalid:
                    problems.append(damage or invalid)
                progress.update(shard.rows)
            report.problems += [problem for problem in problems if problem not in report.problems]
            if not problems:
                report.findings.append(f"{layout.location}: {part.rows:,} rows, {verdict}")
                listed.update(layout.listed_locations(root))
    for location in sorted(listed - {layout.location for _, layout, _ in layouts}):
        report.findings.append(f"{location}: not checked, since the manifest does not list it")
    return report


def _verify_foreign(path: Path, builder: CorpusBuilder, only_split: str | None) -> Report:
    report, found = Report(equals_ours=True), foreign.find_data(path, builder)
    if only_split is not None:
        split = builder.config.split_named(only_split)
        files = [group for name, group in found if name == split or len(found) == 1]
        if not files:
            raise ValueError(f"{path} has no {split} split, only {', '.join(dict(found))}")
        found = [(split, group) for group in files]
    for split, group in found:
        rows, differing = 0, set[str]()
        try:
            with tqdm(desc=f"Verifying {split}", unit=" rows", unit_scale=True) as progress:
                for file in group:
                    for count, columns in foreign.check_file(file, builder, split, rows):
                        rows, differing = rows + count, differing | columns
                        progress.update(count)
            if not rows:
                raise ValueError("it holds no rows")
        except READ_ERRORS as error:
            report.problems.append(f"{file}: {error}")
            report.equals_ours = False
            continue
        ours = builder.num_rows(split)
        if differing:
            verdict = f"they differ from ours in {', '.join(sorted(differing))}"
        elif rows > ours:
            verdict = f"the first {ours:,} equal ours, which end there"
        else:
            verdict = "they equal ours" if rows == ours else f"they equal the first of our {ours:,}"
        report.findings.append(f"{split}: {rows:,} valid rows; {verdict}")
        report.equals_ours = report.equals_ours and not differing and rows <= ours
    return report


def verify(
    path: str | os.PathLike[str],
    corpus: str | None = None,
    config: str | None = None,
    *,
    split: str | None = None,
    **options: Any,
) -> Report:
    """Check a folder that `build` wrote; or, given a corpus, any Parquet, Arrow or Zarr data."""
    location = Path(path).expanduser().absolute()
    if not location.exists():
        raise ValueError(f"{location} does not exist")
    if corpus is not None:
        return _verify_foreign(location, builder_class(corpus).recipe(config, **options), split)
    if config or split or options or not (location / MANIFEST_NAME).exists():
        raise ValueError(
            f"name the corpus and config of the data in {location}, or give only the path of a "
            f"folder that holds a {MANIFEST_NAME}"
        )
    return _verify_built(location)
