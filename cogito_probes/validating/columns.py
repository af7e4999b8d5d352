"""Checking every column of a row against its tokens, and against the probe's solution of them.

The rows of a length bucket are checked together by NumPy and Arrow, which release the GIL.
"""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets._core.buffers import filled
from synthsets.arrays import Array, contiguous, dense
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.probes.config import SPLITS, ProbeConfig
from synthsets.probes.generating.tokens import FILLER_WORDS
from synthsets.probes.validating.layout import RowLayout
from synthsets.probes.validating.strings import cached_array, concat, join, take
from synthsets.tokenizers.vocabulary import Vocabulary
from synthsets.validation import InvalidRow, require, require_equal

# `prize_bits` is a sum of logarithms, which may round either way to float32.
PRIZE_BITS_TOLERANCE = 2e-7


class Solution(NamedTuple):
    """What the other columns must hold, in rows whose facts, query and answer a probe checked."""

    task: Array  # an index into the config's `TASKS`
    evidence_tokens: Array  # not counting a BOS
    prize_bits: Array
    meta: pa.Array


def _check_row_ids(layout: RowLayout) -> None:
    config = layout.config
    design = f"{config.FAMILY}-strict" if config.strict else config.FAMILY
    length, variant = layout.bucket
    pattern = re.compile(rf"^{design}/seq{length}/{variant}/({'|'.join(SPLITS)})/[0-9]{{5,}}\Z")
    pairs = zip(layout.table["id"].to_pylist(), layout.table["split"].to_pylist(), strict=True)
    matches = [pattern.findall(row_id) == [split] for row_id, split in pairs]
    require(np.array(matches), "id must name the row's rung, variant and split")


def _check_prize_bits(claimed: Array, solved: Array) -> None:
    expected = solved.astype(np.float32)
    is_close = abs(claimed - expected) <= expected * PRIZE_BITS_TOLERANCE
    require_equal("prize_bits", claimed, np.where(is_close, claimed, expected))


def _parse_json_or_none(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _check_meta(claimed: pa.ChunkedArray, expected: pa.Array) -> None:
    if expected.equals(contiguous(claimed)):
        return
    for row in np.flatnonzero(np.asarray(pc.not_equal(claimed, expected))).tolist():
        # Another writer may give the same JSON other spacing, or another order of keys.
        if _parse_json_or_none(claimed[row].as_py()) != json.loads(expected[row].as_py()):
            raise InvalidRow(row, f"meta must be {expected[row].as_py():.600}")


def _check_text(layout: RowLayout) -> None:
    table = layout.table
    query_start = layout.query_start
    # The filler is known to repeat, so decode its last cycle once, and repeat that text.
    cycles = (query_start - layout.facts_end - 1) // FILLER_WORDS
    spans = [
        (np.full_like(cycles, layout.facts_start), query_start - cycles * FILLER_WORDS),
        (query_start - FILLER_WORDS, query_start),
        (query_start, layout.answer_start - 1),
        (layout.answer_start, layout.answer_end),
    ]
    # One call decodes all four spans, because each call to Arrow has a fixed cost.
    starts, ends = np.array(spans).swapaxes(0, 1)
    texts = join(layout.decode(layout.tokens(starts, ends)), (ends - starts).ravel(), " ")
    before_cycles, cycle, query, answer = (
        texts.slice(index * len(table), len(table)) for index in range(len(spans))
    )

    context = concat(before_cycles, pc.binary_repeat(concat(" ", cycle), cycles))
    text = concat(context, " ", query, " A ", answer, " END")
    for name, expected in (("context", context), ("text", text)):
        if not expected.equals(contiguous(table[name])):
            require(pc.equal(table[name], expected), f"{name} must spell input_ids")
    require_equal("query", table["query"], query)
    require_equal("answer", table["answer"], answer)


def _check_labels_and_mask(layout: RowLayout) -> None:
    expected = filled(IGNORED_LABEL, np.int32, *layout.ids.shape)
    answer_positions = layout.flat_positions(layout.answer_start, layout.answer_end)
    expected.ravel()[answer_positions] = layout.ids.ravel()[answer_positions]
    labels = dense(layout.table["labels"], layout.bucket.length)
    require((labels == expected).all(axis=1), "labels must be the answer, and -100 outside it")
    mask = dense(layout.table["attention_mask"], layout.bucket.length)
    require((mask == 1).all(axis=1), "attention_mask must be all 1")


def _check_bucket(layout: RowLayout, solve: Callable[[RowLayout], Solution]) -> None:
    _check_row_ids(layout)
    require(layout.column("seed") >= 0, "seed must not be negative")
    solution = solve(layout)
    evidence_end = layout.facts_start + solution.evidence_tokens
    expected = {
        "family": layout.config.FAMILY,
        "task": take(cached_array(layout.config.TASKS), solution.task),
        "rung": f"seq{layout.bucket.length}",
        "n_tokens": layout.bucket.length,
        "answer_start": layout.answer_start,
        "answer_end": layout.answer_end,
        "evidence_end": evidence_end,
        "gap": layout.answer_start - evidence_end,
    }
    for name, values in expected.items():
        require_equal(name, layout.table[name], values)
    _check_prize_bits(layout.column("prize_bits"), solution.prize_bits)
    _check_meta(layout.table["meta"], solution.meta)
    _check_text(layout)
    _check_labels_and_mask(layout)


def check_rows(
    config: ProbeConfig,
    vocabulary: Vocabulary,
    solve: Callable[[RowLayout], Solution],
    table: pa.Table,
) -> None:
    """Raise `InvalidRow` for a wrong row. The rows may be of any of the config's buckets."""
    index_of: dict[Any, int] = {bucket: index for index, bucket in enumerate(config.buckets)}
    buckets = zip(table["seq_len"].to_pylist(), table["variant"].to_pylist(), strict=True)
    bucket_indices = np.array([index_of.get(bucket, -1) for bucket in buckets])
    require(bucket_indices >= 0, f"seq_len and variant must belong to {config.name}")
    for index in sorted(set(bucket_indices.tolist())):
        (rows,) = (bucket_indices == index).nonzero()
        are_adjacent = rows[-1] - rows[0] < len(rows)  # then a slice saves a copy
        bucket_rows = table.slice(rows[0], len(rows)) if are_adjacent else table.take(rows)
        try:
            _check_bucket(RowLayout(config, vocabulary, config.buckets[index], bucket_rows), solve)
        except InvalidRow as error:
            raise InvalidRow(int(rows[error.row]), error.rule) from None
