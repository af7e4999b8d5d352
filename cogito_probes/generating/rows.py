"""A probe's row, from its index to its columns.

The index falls in a length bucket, which is one length and variant. The seed, the bucket and the
row's number in that bucket seed one random stream, from which the probe draws a problem. Filler
then pads the problem to the bucket's length:

    [BOS] facts, each ended by a dot | filler: 64 words in a cycle | Q query A answer END

The facts are the row's head, and the part from Q on is its tail. Symbols and words are small
integer codes until `render` writes them as token ids or as text.
"""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core.templates import BLANK, Texts, fill
from synthsets.arrays import Array
from synthsets.probes.config import ProbeConfig
from synthsets.probes.generating.buckets import ROW_NUMBER, SEED, bucket_table, row_ids
from synthsets.probes.generating.render import ID_LIST, MASK_LIST, Problems, TokenTable, render

SCHEMA = pa.schema(
    {
        **dict.fromkeys(("id", "family", "task", "variant"), pa.string()),
        "seq_len": pa.int32(),
        **dict.fromkeys(("rung", "split"), pa.string()),
        "seed": pa.int32(),
        **dict.fromkeys(("input_ids", "labels"), ID_LIST),
        "attention_mask": MASK_LIST,
        **dict.fromkeys(("text", "context", "query", "answer"), pa.string()),
        "n_tokens": pa.int32(),
        "prize_bits": pa.float32(),
        **dict.fromkeys(("gap", "answer_start", "answer_end", "evidence_end"), pa.int32()),
        "meta": pa.string(),
    }
)
_task_names = lru_cache(maxsize=16)(Texts.of)


def make_columns(
    config: ProbeConfig,
    token_table: TokenTable,
    draw: Callable[[str, Array, Array, Array], Problems],
    split: str,
    indices: Array,
    names: Collection[str],
) -> dict[str, Any]:
    """Make the named columns, and no others.

    Two names are allowed besides the schema's. `facts` is the text of the head. `floor_key` is a
    (rows, 3) array of all that a floor depends on: the bucket, the task and the count of questions.
    """
    rows = config.rows_of(split)
    seed = config.seed_of(split)
    buckets = bucket_table(config.FAMILY, config.stream_code, config.name, split, rows, seed)
    bucket_indices = buckets.starts.searchsorted(indices, "right") - 1
    lengths = buckets.lengths[bucket_indices]
    entropies = buckets.entropies[bucket_indices]
    entropies[:, ROW_NUMBER] += indices
    problems = draw(split, entropies, buckets.multipliers[bucket_indices], lengths)
    records = problems.records

    def answer_start() -> Any:
        return lengths - 1 - records["answer_tokens"]

    def evidence_end() -> Any:
        return records["evidence_tokens"] + len(token_table.bos)

    makers: dict[str, Callable[[], Any]] = {
        "id": lambda: row_ids(buckets.id_parts, bucket_indices, entropies[:, ROW_NUMBER]),
        "task": lambda: fill(BLANK, _task_names(config.TASKS), records["task"][:, None]),
        "seq_len": lambda: lengths,
        "seed": lambda: entropies[:, SEED].astype(np.int32),
        "n_tokens": lambda: lengths,
        "prize_bits": lambda: problems.prize_bits().astype(np.float32),
        "gap": lambda: answer_start() - evidence_end(),
        "answer_start": answer_start,
        "answer_end": lambda: lengths - 1,
        "evidence_end": evidence_end,
        "meta": problems.meta,
        "floor_key": lambda: np.column_stack(
            [bucket_indices, records["task"], records["questions"]]
        ),
    }
    columns = render(token_table, problems, lengths, names)
    for name in names:
        if name in makers:
            columns[name] = makers[name]()
        elif name in buckets.text_columns:
            columns[name] = fill(BLANK, buckets.text_columns[name], bucket_indices[:, None])
    return {name: columns[name] for name in names}
