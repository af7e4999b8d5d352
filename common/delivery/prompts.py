"""`synthsets.prompts`: any corpus's rows as requests in plain English."""

import warnings
from itertools import accumulate
from typing import Any, cast

import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets._core.source import Source
from synthsets.arrays import Array
from synthsets.builder import Split
from synthsets.checks import check_choice, check_integer
from synthsets.delivery.splits import splits_of
from synthsets.delivery.view import View
from synthsets.prompting.first_layout import FirstLayout
from synthsets.prompting.layout import Layout
from synthsets.prompting.protocol import OffersPrompts, prompting_class
from synthsets.prompting.second_layout import CLOSINGS, SecondLayout
from synthsets.prompting.window import spare_tokens
from synthsets.seeds import derive
from synthsets.tokenizers.counting import counter_of
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER, load_tokenizer

LAYOUTS: dict[str, type[FirstLayout | SecondLayout]] = {"1": FirstLayout, "2": SecondLayout}
MAX_SHOTS = 64
BYTES_PER_TOKEN = 7


class Prompts(Source):
    def __init__(self, rows: Split, layout: Layout[Any], tokenizer: Any) -> None:
        self.rows, self.layout, self.schema = rows, layout, layout.SCHEMA
        self.name = f"prompts of {rows.name}"
        runs = [run for run in rows.size_runs if run.rows]
        starts = [0, *accumulate(run.rows for run in runs)][:-1]
        firsts = layout.posed(np.array(starts)) if runs else []
        if any(map(layout.window, firsts)):
            if tokenizer is None:
                warnings.warn(
                    f"no tokenizer was given, so lengths are counted in {DEFAULT_TOKENIZER}'s; "
                    "pass the model's as tokenizer= to fit its window exactly",
                    stacklevel=3,
                )
            else:
                layout.counter = counter_of(load_tokenizer(tokenizer))
        self.size_runs = [
            sizes.Run(run.rows, self._row_bytes(first))
            for run, first in zip(runs, firsts, strict=True)
        ] or [sizes.Run(0, 1)]

    @property
    def fingerprint(self) -> str:
        layout = self.layout
        settings = (layout.shots, repr(layout.examples), str(layout.reply_tokens), layout.style)
        made_of = (self.rows.fingerprint, layout.counter.fingerprint, layout.version)
        return f"{derive(*made_of, *settings):032x}"

    def _row_bytes(self, posed: Any) -> int:
        """Refuses evidence that is too long, before any work starts."""
        layout, spare = self.layout, 0
        bare = layout.bare(posed)
        if window := layout.window(posed):
            spare = spare_tokens(posed.id, window, layout.counter.prompt(bare), layout.room(posed))
        return len(bare) + len(str(layout.columns(posed))) + BYTES_PER_TOKEN * spare

    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        layout, builder = self.layout, self.rows.builder
        rows = []
        for posed in layout.posed(indices):
            stretched = layout.window(posed) and "prompt" in schema.names
            row = {
                "corpus": builder.NAME,
                "config": builder.config.name,
                "id": posed.id,
                "task": posed.task,
                "prompt": layout.fitted(posed) if stretched else layout.bare(posed),
                "answer": posed.answer,
                "floor": posed.floor,
            }
            rows.append(row | layout.columns(posed))
        return pa.Table.from_pylist(rows, schema)


def prompts(
    corpus: str,
    config: str | None,
    split: str,
    *,
    tokenizer: Any = None,
    shots: int = 0,
    reply_tokens: int | None = None,
    version: str = "2",
    style: str = "chat",
    **options: Any,
) -> View:
    """A view of corpus, config, id, task, prompt, answer, floor, meta, prefix, choices and depth.

    `answer` is one right reply, and `floor` what the best blind script earns. `shots` adds short
    solved examples. Where a config has a length, that is the model's whole window: the prompt, in
    `tokenizer`'s chat template, leaves `reply_tokens` of it (by default, a short reply's worth).
    The `style` "chat" asks for `<answer>` tags, and "completion" ends where `prefix` can follow.
    `version` "1.1" gives that release's text, with the first eight columns.
    """
    splits = splits_of(corpus, config, options)
    own = prompting_class(splits.corpus.NAME).PROMPT_VERSION
    versions = [name for number in LAYOUTS for name in (number, f"{number}.{own}")]
    kind = LAYOUTS[check_choice("version", str(version), versions).partition(".")[0]]
    if check_choice("style", style, CLOSINGS) != "chat" and kind is FirstLayout:
        raise ValueError(f"the style {style!r} needs version 2 of the prompts, not {version!r}")
    shots = check_integer("shots", shots, 0, MAX_SHOTS)
    room = None if reply_tokens is None else check_integer("reply_tokens", reply_tokens, 1)
    rows = splits.source(split)
    layout = kind(cast(OffersPrompts, rows.builder), rows.split, shots, room, style)
    return View(Prompts(rows, layout, tokenizer), rows.split)
