"""Shuffled rows into a real DataLoader, on one core."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import torch
from torch.utils.data import DataLoader

import synthsets
from benchmarks.measure import Line, in_turn, seconds
from synthsets import kit, probes
from synthsets.zoology_multihop import DecoderCollator

STORED_ROWS, TIMED_ROWS, TIMED_STORED_ROWS, TRIES = 200_000, 20_480, 5120, 9


def per_row(loader: DataLoader, batch_size: int, rows: int) -> Callable[[], float]:
    """A timer of the loader's next rows, so that no try finds its rows in a processor's cache."""
    batches, count = iter(loader), rows // batch_size
    return lambda: seconds(lambda: [0 for _ in islice(batches, count)], 1) / rows


def compare(name: str, view: synthsets.View, collate: Any) -> Iterator[Line]:
    stored = view[:STORED_ROWS].to_dataset()
    for size in (32, 64, 512):
        ready = DataLoader(view.shuffle(0).batch(size, collate), batch_size=None)
        # Of the formats that `datasets` offers, the quickest counts. With none it is far slower.
        peers = (
            DataLoader(stored.with_format(form), size, shuffle=True, collate_fn=collate)
            for form in ("numpy", "torch")
        )
        timers = [per_row(loader, size, TIMED_STORED_ROWS) for loader in peers]
        ours, *reading = in_turn(per_row(ready, size, TIMED_ROWS), *timers, repeats=TRIES)
        speeds = (f"{round(1 / time, -2):,.0f} rows/s" for time in (ours, min(reading)))
        yield Line(f"{name}, batch {size}", *speeds, f"{min(reading) / ours:.1f}")


def run() -> Iterator[Line]:
    torch.set_num_threads(1)
    plenty = {"split": "train", "rows": 10**6}
    recall = synthsets.view("zoology_multihop", "N32-H4-V4096", **plenty)
    yield from compare("zoology_multihop `N32-H4-V4096`", recall, DecoderCollator("pt"))
    yield from compare("Othello `classic`", synthsets.view("metaothello", **plenty), None)
    bind = synthsets.view("cogito_probe_bind", "strict-seq1024", **plenty)
    tokens = bind.select_columns(["input_ids", "attention_mask", "labels"])
    yield from compare("bind `strict-seq1024`", tokens, probes.Collator("pt"))
    for name, corpus, config in (
        ("MQAR", "zoology_mqar", "L256-N16-V8192"),
        ("text world", "cogito_text_world", "train-seq1024"),
    ):
        sequences = synthsets.sequences(corpus, config, **plenty)
        yield from compare(f"{name} `{config}`", sequences, kit.Collator("pt"))
