"""Checks, when a view of prompts is made, that all its rows will fit in their window.

How many tokens a row takes depends on the tokenizer, so no corpus can state it, and a split may be
too long to count. We count a sample of the rows, without filler, and leave a margin for the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from synthsets.loading.prompt_layout import PromptLayout
from synthsets.prompting.window import EvidenceTooLong, remedy_for

# The size of each sample, and its margin as a multiple of the gap between its shortest and its
# longest row. A larger sample is counted only if a smaller one leaves the answer in doubt.
MARGIN_OF_SAMPLE = {16: 3.0, 512: 0.5, 4096: 0.125}
# A refusal suggests a length, and the wide margin of a smaller sample would make that far too long.
MIN_SAMPLE_TO_REFUSE = 512
ITEMS_PER_BATCH = 64


class RowLength(NamedTuple):
    """The tokens that one row needs. Rows compare by their `total`."""

    total: int
    reply: int
    window: int
    id: str


def _sample(rows: range, size: int) -> list[int]:
    """Take rows from both ends, in case they grow. A stride could miss a task that takes turns."""
    if len(rows) <= size:
        return list(rows)
    return [*rows[: size // 2], *rows[-size // 2 :]]


def _measure(layout: PromptLayout, indices: list[int]) -> list[RowLength]:
    lengths = []
    for start in range(0, len(indices), ITEMS_PER_BATCH):
        for context in layout.contexts(np.array(indices[start : start + ITEMS_PER_BATCH])):
            item = layout.longest(context)
            assert item.window
            reply = layout.reply_budget(item)
            total = layout.unpadded_tokens(context, item) + reply
            lengths.append(RowLength(total, reply, item.window, item.id))
    return lengths


def check_rows_fit(layout: PromptLayout, rows: range) -> None:
    """Raise `EvidenceTooLong` unless these rows, which share a window, will all fit in it."""
    for size, margin in MARGIN_OF_SAMPLE.items():
        lengths = _measure(layout, _sample(rows, size))
        longest = max(lengths)
        needed = longest.total
        if size < len(rows):
            needed += math.ceil(margin * (longest.total - min(lengths).total))
        if needed <= longest.window:
            return
        is_too_long = longest.total > longest.window
        if is_too_long and size >= min(len(rows), MIN_SAMPLE_TO_REFUSE):
            break

    if is_too_long:
        problem = f"the evidence of {longest.id} cannot fit in {longest.window:,} tokens"
    else:
        problem = f"the evidence of {longest.id} barely fits in {longest.window:,} tokens"
    message = (
        f"{problem}: with no filler its prompt takes {longest.total - longest.reply:,}, and its "
        f"reply {longest.reply:,}"
    )
    if needed > longest.total:
        message += ", and other rows may take more"
    raise EvidenceTooLong(f"{message}; {remedy_for(needed)}")
