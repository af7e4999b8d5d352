"""How fast the four Cogito probes generate, validate and export their rows."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from reference_impl import cogito as reference_impl

import synthsets
from benchmarks.measure import (
    Line,
    best_times_interleaved,
    generate_all,
    peak_megabytes,
    seconds,
    seconds_in_new_folder,
    slowdown,
    speedup,
)
from synthsets._core.registry import builder_class
from synthsets.cogito_probe_arith import CogitoProbeArith

WORD_FAMILIES = ("bind", "bits", "props")
# The reference implementation is slow, so it makes one row in this many, and its time is scaled up.
SAMPLING_FACTOR = 32
LOAD_LONGEST = 'synthsets.load("cogito_probe_arith", "seq131072", rows=256)'


def generate_config(config: str, family: str = "arith", **options: int) -> None:
    builder = builder_class(f"cogito_probe_{family}").recipe(config, **options)
    for split in builder.config.listed_splits:
        generate_all(builder, split, range(builder.num_rows(split)))


def generate_reference_sample(to_arrow: bool) -> None:
    builder = CogitoProbeArith.recipe("default")
    config = builder.config
    seed = config.seed_of("train")
    filler = builder.vocabulary.draw_words(64, seed)
    tokens = reference_impl.Tokens(builder.vocabulary.symbols | filler, list(filler))
    for split in config.listed_splits:
        for bucket, count in zip(config.buckets, config.bucket_rows(split), strict=True):
            indices = range(count // SAMPLING_FACTOR)
            rows = [reference_impl.row(*bucket, split, seed, index, tokens) for index in indices]
            if to_arrow:
                pa.Table.from_pylist(rows, builder.schema)


def compare_validation_batch_sizes(family: str) -> Line:
    builder = builder_class(f"cogito_probe_{family}").recipe("seq1024")
    table = builder.table("train", range(1000))
    one = seconds(partial(builder.validate, table[:1]), 30)
    many = seconds(partial(builder.validate, table), 30)
    return slowdown(f"validating one row of {family} `seq1024`", one, "each of 1,000", many / 1000)


def compare_worker_counts(family: str) -> Line:
    def write(workers: int, out: str) -> None:
        synthsets.build(f"cogito_probe_{family}", out=out, splits="train", workers=workers)

    timers = [partial(seconds_in_new_folder, partial(write, workers), 1) for workers in (1, 2)]
    one, two = best_times_interleaved(*timers, repeats=5)
    return speedup(f"Parquet of {family} `default` on two workers", two, "one worker", one)


def run() -> Iterator[Line]:
    arith = seconds(lambda: generate_config("default"), 5)
    reference = seconds(lambda: generate_reference_sample(to_arrow=True)) * SAMPLING_FACTOR
    yield speedup("all of arith `default`, to Arrow", arith, "plain Python", reference)
    lists_only = seconds(lambda: generate_reference_sample(to_arrow=False)) * SAMPLING_FACTOR
    yield speedup("the same", arith, "plain Python, stopping at lists", lists_only)
    strict = seconds(lambda: generate_config("strict"))
    yield speedup("all of `strict`", strict, "`default`", arith)

    short = seconds(lambda: generate_config("seq16384-fixed", rows=512))
    long = seconds(lambda: generate_config("seq131072-fixed", rows=64))
    yield speedup("25 million tokens in rows of 131,072", long, "in rows of 16,384", short)
    peak = peak_megabytes(LOAD_LONGEST)
    yield Line("peak memory, `load` of 1,536 rows of 131,072", f"{peak:.0f} MB")

    for family in WORD_FAMILIES:
        time = seconds(partial(generate_config, "default", family), 5)
        yield slowdown(f"all of {family} `default`, to Arrow", time, "arith", arith)
    for family in ("arith", "bind"):
        yield compare_validation_batch_sizes(family)
    for family in WORD_FAMILIES:  # arith's is among the export benchmarks
        yield compare_worker_counts(family)
