"""Shuffled rows into a real DataLoader, on one core."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import torch
from torch.utils.data import DataLoader

import synthsets
from benchmarks.measure import Line, in_new_process, in_turn, seconds, slowdown, speedup
from benchmarks.released import NAME, released
from synthsets import cogito_probe_arith as cogito
from synthsets.zoology_multihop import DecoderCollator

STORED_ROWS = 200_000
ROW_BY_ROW = """
import torch, timeit
from itertools import islice
from synthsets.zoology_multihop import DecoderCollator
torch.set_num_threads(1)
for corpus in ("zoology_multihop", "metaothello", "cogito_probe_arith"):
    view = synthsets.view(corpus, "seq1024" if "cogito" in corpus else None, "train")
    print(min(timeit.repeat(lambda: view[7], number=50, repeat=20)) / 50)
view = synthsets.view("zoology_multihop", None, "train").shuffle(0)
loader = torch.utils.data.DataLoader(view, 512, collate_fn=DecoderCollator("pt"))
print(min(timeit.repeat(lambda: [0 for _ in islice(loader, 20)], number=1, repeat=9)) / 10240)
"""


def per_row(loader: Any, batch_size: int, rows: int) -> Callable[[], float]:
    """A timer of the loader's next rows, so that no try finds its rows in a processor's cache."""
    batches, count = iter(loader), rows // batch_size
    return lambda: seconds(lambda: [0 for _ in islice(batches, count)], 1) / (count * batch_size)


def compare(
    name: str,
    view: synthsets.View,
    collate: Any,
    batch_size: int,
    targets: tuple[str, str] = ("", ""),
    rows: int = 20_480,
) -> Iterator[Line]:
    def bulk() -> float:
        return seconds(lambda: [0 for _ in view.batches(range(rows))], 1) / rows

    ready = DataLoader(view.shuffle(0).batch(batch_size, collate), batch_size=None)
    stored = view[:STORED_ROWS].to_dataset()
    # Of the formats that `datasets` offers, the quickest counts.
    peers = (
        DataLoader(stored.with_format(form), batch_size, shuffle=True, collate_fn=collate)
        for form in (("numpy", "torch", None) if collate else ("numpy", "torch"))
    )
    timers = [per_row(loader, batch_size, rows // 4) for loader in peers]
    ours, generating, *reading = in_turn(per_row(ready, batch_size, rows), bulk, *timers, repeats=5)
    measure = f"{name}, batch {batch_size}, per row"
    yield slowdown(measure, ours, "bulk `generate`", generating, targets[0])
    peer = f"stored by `datasets`: {1 / min(reading):,.0f} rows/s"
    yield Line(
        "the same", f"{1 / ours:,.0f} rows/s", peer, f"{min(reading) / ours:.3g}", targets[1]
    )


def against_the_release() -> Iterator[Line]:
    names = [f"one fetch of {name}" for name in ("zoology", "Othello", "cogito `seq1024`")]
    names.append("zoology, `DataLoader(view, 512, collate_fn=...)`, per row")
    with released() as before:
        tries = [[in_new_process(ROW_BY_ROW, **env) for env in (before, {})] for _ in range(2)]
    for at, name in enumerate(names):
        peer, ours = (min(float(each[side][at]) for each in tries) for side in (0, 1))
        yield speedup(name, ours, NAME, peer, "≥ 2")


def run() -> Iterator[Line]:
    torch.set_num_threads(1)
    zoology = partial(synthsets.view, "zoology_multihop", split="train")
    recall, decoder = zoology("N32-H4-V4096"), DecoderCollator("pt")
    games = synthsets.view("metaothello", "classic", "train")
    yield from compare("zoology N32-H4", recall, decoder, 512, ("≤ 2.5, aim 1.5", "≥ 7, aim 10"))
    yield from compare("Othello `classic`", games, None, 512, ("≤ 3, aim 1.5", "≥ 7, aim 10"))
    yield from compare("zoology N32-H4", recall, decoder, 64)
    yield from compare("Othello `classic`", games, None, 64)
    probe = synthsets.view("cogito_probe_arith", "seq1024", "train", rows=20_000)
    tokens = probe.select_columns(["input_ids", "attention_mask", "labels"])
    yield from compare("cogito `seq1024` tokens", tokens, cogito.Collator(0, "pt"), 64, rows=4096)
    eight = [zoology(f"N{edges}-H{hops}-V4096") for edges in (16, 32) for hops in (1, 2, 4, 8)]
    yield from compare("a mixture of 8 zoology configs", synthsets.mix(eight), decoder, 512)
    yield from against_the_release()
