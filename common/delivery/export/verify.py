"""`synthsets.verify`: a built folder against its manifest, or data made elsewhere against ours."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets.utils import tqdm

from synthsets.builder import CorpusBuilder
from synthsets.delivery.export import foreign
from synthsets.delivery.export.build import LAYOUTS
from synthsets.delivery.export.layout import Layout
from synthsets.delivery.export.manifest import MANIFEST_NAME, Manifest, Part, Shard, digest_of
from synthsets.registry import builder_class

# A codec reports a damaged Zarr chunk as a RuntimeError.
READ_ERRORS = (ValueError, OSError, RuntimeError, pa.ArrowException)


@dataclass
class Report:
    findings: list[str] = field(default_factory=list)  # one for each split that passed
    problems: list[str] = field(default_factory=list)
    equals_ours: bool | None = None  # only data made elsewhere is compared

    @property
    def ok(self) -> bool:
        return not self.problems


def _shard_problem(root: Path, layout: Layout, part: Part, shard: Shard) -> str | None:
    paths, name = [root / file for file in shard.files], shard.files[0]
    if len(paths) > 1:
        name += f" (the shard of rows {shard.start:,} to {shard.indices[-1]:,})"
    if missing := [file for file in shard.files if not (root / file).is_file()]:
        return f"{missing[0]} is missing"
    if not part.complete:
        return None
    if digest_of(paths) != shard.sha256:
        return f"{name} is damaged: its digest is not the manifest's"
    try:
        layout.validate(shard.indices, paths)
    except READ_ERRORS as error:
        return f"{name}: {error}"
    return None


def _verify_built(root: Path) -> Report:
    try:
        manifest = Manifest.read(root / MANIFEST_NAME)
    except OSError as error:
        return Report(problems=[str(error)])
    if not manifest.parts:
        return Report(problems=[f"the manifest of {root} lists no rows"])
    corpus, report = builder_class(manifest.corpus), Report()
    total = sum(part.rows for part in manifest.parts.values())
    with (
        ThreadPoolExecutor(os.cpu_count()) as threads,
        tqdm(total=total, desc="Verifying", unit=" rows", unit_scale=True) as progress,
    ):
        for location, part in manifest.parts.items():
            layout = LAYOUTS[manifest.format](
                corpus.recipe(part.config, **part.options), part.split
            )
            problems = [] if part.complete else [f"{location} is unfinished; run its build again"]
            for name, digest in part.metadata.items():
                if part.complete and digest_of([root / name]) != digest:
                    problems.append(f"{name} is missing or damaged")
            if part.complete and not layout.is_listed(root):
                problems.append(f"{location} is hidden from readers; run its build again")
            results = threads.map(partial(_shard_problem, root, layout, part), part.shards)
            for shard, problem in zip(part.shards, results, strict=True):
                problems += [problem] if problem else []
                progress.update(shard.rows)
            report.problems += problems
            if not problems:
                report.findings.append(f"{location}: {part.rows:,} rows, intact and valid")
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
