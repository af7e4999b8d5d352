"""Shuffled batches through a DataLoader on one core: made by a view, or read from storage."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import torch
from torch.utils.data import DataLoader

import synthsets
from benchmarks.measure import Line, best_times_interleaved, seconds
from synthsets import kit, probes
from synthsets.zoology_multihop import DecoderCollator

STORED_ROWS = 200_000
VIEW_ROWS_PER_RUN = 20_480
STORED_ROWS_PER_RUN = 5120
REPEATS = 9
BATCH_SIZES = (32, 64, 512)


def per_row_timer(loader: DataLoader, batch_size: int, rows: int) -> Callable[[], float]:
    """Return a timer that reads new rows on each call, so that none is in the CPU's cache."""
    batches = iter(loader)

    def read_rows() -> None:
        for _ in islice(batches, rows // batch_size):
            pass

    return lambda: seconds(read_rows, repeats=1) / rows


def rows_per_second(seconds_per_row: float) -> str:
    return f"{round(1 / seconds_per_row, -2):,.0f} rows/s"


def compare(
    name: str, view: synthsets.View, collate: Any, sizes: Sequence[int] = BATCH_SIZES
) -> Iterator[Line]:
    stored = view[:STORED_ROWS].to_dataset()
    for size in sizes:
        loader = DataLoader(view.shuffle(0).batch(size, collate), batch_size=None)
        timers = [per_row_timer(loader, size, VIEW_ROWS_PER_RUN)]
        # The peer is the faster of these two formats. With no format, `datasets` is far slower.
        for format in ("numpy", "torch"):
            loader = DataLoader(stored.with_format(format), size, shuffle=True, collate_fn=collate)
            timers.append(per_row_timer(loader, size, STORED_ROWS_PER_RUN))
        ours, *stored_times = best_times_interleaved(*timers, repeats=REPEATS)
        peer = min(stored_times)
        measure = f"{name}, batch {size}"
        yield Line(measure, rows_per_second(ours), rows_per_second(peer), f"{peer / ours:.1f}")


def run() -> Iterator[Line]:
    torch.set_num_threads(1)
    long_split = {"split": "train", "rows": 10**6}

    recall = synthsets.view("zoology_multihop", "N32-H4-V4096", **long_split)
    yield from compare("zoology_multihop `N32-H4-V4096`", recall, DecoderCollator("pt"))

    yield from compare("Othello `classic`", synthsets.view("metaothello", **long_split), None)

    bind = synthsets.view("cogito_probe_bind", "strict-seq1024", **long_split)
    tokens = bind.select_columns(["input_ids", "attention_mask", "labels"])
    yield from compare("bind `strict-seq1024`", tokens, probes.Collator("pt"))

    for name, corpus, config in (
        ("MQAR", "zoology_mqar", "L256-N16-V8192"),
        ("text world", "cogito_text_world", "train-seq1024"),
        ("MAD", "mad", "recall-L128-V16"),
        ("MAD", "mad", "fuzzy-L128-V16"),
        ("state tracking", "state_tracking", "S5-L128"),
        ("state tracking", "state_tracking", "brackets-L40-256"),
    ):
        sequences = synthsets.sequences(corpus, config, **long_split)
        yield from compare(f"{name} `{config}`", sequences, kit.Collator("pt"), sizes=[64])
        # A view makes only the columns that the collator reads. A `Dataset` can drop the rest too.
        tokens = sequences.select_columns(["input_ids", "labels"])
        yield from compare(
            "the same with only ids and labels", tokens, kit.Collator("pt"), sizes=[64]
        )
