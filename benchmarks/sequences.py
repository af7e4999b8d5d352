"""MQAR against a NumPy loop, and `sequences` against each corpus's own batches."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

import synthsets
from benchmarks.batches import per_row
from benchmarks.measure import Line, generate_all, in_turn, seconds, slowdown, speedup
from synthsets import kit, probes, zoology_mqar, zoology_multihop

SAMPLE, ROWS = 2000, 50_000
TOKENS = ["input_ids", "attention_mask", "labels"]


def numpy_rows(length: int, pairs: int, size: int = 8192) -> None:
    """With the original's draws: three calls of the legacy `choice` for each row."""
    random, slots = np.random.RandomState(0), length // 2 - pairs
    keys, values = np.arange(1, size // 2), np.arange(size // 2, size)
    chances = np.arange(1, slots + 1) ** -0.99
    chances /= chances.sum()
    ids, labels = random.randint(size, size=(SAMPLE, length)), np.full((SAMPLE, length), -100)
    for row, answers in zip(ids, labels, strict=True):
        row[: 2 * pairs : 2] = asked = random.choice(keys, pairs, replace=False)
        row[1 : 2 * pairs : 2] = given = random.choice(values, pairs, replace=False)
        places = 2 * (pairs + random.choice(slots, pairs, replace=False, p=chances))
        row[places], answers[places] = asked, given


def against_numpy(length: int, pairs: int, target: str) -> Line:
    builder = zoology_mqar.ZoologyMqar.recipe(f"L{length}-N{pairs}-V8192")
    ours, peer = in_turn(
        lambda: seconds(partial(generate_all, builder, "train", range(ROWS)), 1) / ROWS,
        lambda: seconds(partial(numpy_rows, length, pairs), 1) / SAMPLE,
        repeats=5,
    )
    return speedup(f"MQAR L{length}-N{pairs}, per row", ours, "a NumPy loop", peer, target)


def against_own_route(corpus: str, config: str, collate: Any, size: int) -> Line:
    own = synthsets.view(corpus, config, "train", rows=10**6)
    if "labels" in own.column_names:
        own = own.select_columns([name for name in TOKENS if name in own.column_names])
    shared = synthsets.sequences(corpus, config, "train", rows=10**6)
    timers = [
        per_row(DataLoader(view.shuffle(0).batch(size, collator), batch_size=None), size, 10_240)
        for view, collator in ((shared, kit.Collator("pt")), (own, collate))
    ]
    ours, peer = in_turn(*timers, repeats=9)
    return slowdown(f"{corpus} `{config}`, batch {size}", ours, "its own", peer, "≤ 1.5")


def run() -> Iterator[Line]:
    torch.set_num_threads(1)
    yield against_numpy(256, 16, "≥ 150")
    yield against_numpy(1024, 256, "≥ 20")
    routes = [
        ("zoology_multihop", "N32-H4-V4096", zoology_multihop.DecoderCollator("pt")),
        ("zoology_mqar", "L256-N16-V8192", zoology_mqar.DecoderCollator("pt")),
        ("cogito_probe_bind", "strict-seq1024", probes.Collator(0, "pt")),
        ("cogito_probe_arith", "strict-seq1024", probes.Collator(0, "pt")),
        ("cogito_text_world", "train-seq1024", kit.Collator("pt")),
    ]
    for route in routes:
        yield from (against_own_route(*route, size) for size in (64, 512))
