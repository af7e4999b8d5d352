from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from reference_impl import cogito as plain

import synthsets
from benchmarks.measure import (
    Line,
    generate_all,
    in_turn,
    peak_megabytes,
    seconds,
    seconds_in_new_folder,
    slowdown,
    speedup,
)
from synthsets._core.registry import builder_class
from synthsets.cogito_probe_arith import CogitoProbeArith

FAMILIES = ("arith", "bind", "bits", "props")
SAMPLED_SHARE = 32
LOAD_LONGEST = 'synthsets.load("cogito_probe_arith", "seq131072", rows=256)'


def build(config: str, family: str = "arith", **options: int) -> None:
    builder = builder_class(f"cogito_probe_{family}").recipe(config, **options)
    for split in builder.config.listed_splits:
        generate_all(builder, split, range(builder.num_rows(split)))


def build_plain_sample(to_arrow: bool) -> None:
    builder = CogitoProbeArith.recipe("default")
    config, seed = builder.config, builder.config.seed_of("train")
    filler = builder.vocabulary.draw_words(64, seed)
    spelling = builder.vocabulary.symbols | filler, list(filler)
    for split in config.listed_splits:
        for cell, count in zip(config.cells, config.cell_rows(split), strict=True):
            sample = range(count // SAMPLED_SHARE)
            rows = [plain.row(*cell, split, seed, index, *spelling) for index in sample]
            if to_arrow:
                pa.Table.from_pylist(rows, builder.schema)


def validating(family: str) -> Line:
    builder = builder_class(f"cogito_probe_{family}").recipe("seq1024")
    table = builder.table("train", range(1000))
    one, many = (seconds(partial(builder.validate, table[:count]), 30) for count in (1, 1000))
    return slowdown(f"validating one row of {family} `seq1024`", one, "each of 1,000", many / 1000)


def two_workers(family: str) -> Line:
    def write(workers: int, out: str) -> None:
        synthsets.build(f"cogito_probe_{family}", out=out, splits="train", workers=workers)

    ways = (partial(seconds_in_new_folder, partial(write, workers), 1) for workers in (1, 2))
    one, two = in_turn(*ways, repeats=5)
    return speedup(f"Parquet of {family} `default` on two workers", two, "one worker", one)


def run() -> Iterator[Line]:
    ours, peer = seconds(lambda: build("default"), 5), seconds(lambda: build_plain_sample(True))
    yield speedup("all of arith `default`, to Arrow", ours, "plain Python", peer * SAMPLED_SHARE)
    lists = seconds(lambda: build_plain_sample(False)) * SAMPLED_SHARE
    yield speedup("the same", ours, "plain Python, stopping at lists", lists)
    yield speedup("all of `strict`", seconds(lambda: build("strict")), "`default`", ours)
    short = seconds(lambda: build("seq16384-fixed", rows=512))
    long = seconds(lambda: build("seq131072-fixed", rows=64))
    yield speedup("25 million tokens in rows of 131,072", long, "in rows of 16,384", short)
    peak = peak_megabytes(LOAD_LONGEST)
    yield Line("peak memory, `load` of 1,536 rows of 131,072", f"{peak:.0f} MB")
    for family in FAMILIES[1:]:
        time = seconds(partial(build, "default", family), 5)
        yield slowdown(f"all of {family} `default`, to Arrow", time, "arith", ours)
    yield from map(validating, FAMILIES[:2])
    yield from map(two_workers, FAMILIES[1:])  # arith's is among the export benchmarks
