"""A probe's row, from its index to its columns.

The index falls in a cell, which is one length and variant. The seed, the cell and the row's number
in it seed one random stream, from which the probe draws a problem. Filler then stretches that to
the cell's length:

    [BOS] facts, each ended by a dot | filler: 64 words in a cycle | Q query A answer END

Words are small integer codes until `render` writes them as ids or as text.
"""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core.templates import BLANK, Texts, fill
from synthsets.arrays import Array
from synthsets.probes.config import ProbeConfig
from synthsets.probes.generating.cells import row_ids, split_cells
from synthsets.probes.generating.render import ID_LIST, MASK_LIST, Problems, Spelling, render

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
    spelling: Spelling,
    draw: Callable[[str, Array, Array, Array], Problems],
    split: str,
    indices: Array,
    names: Collection[str],
) -> dict[str, Any]:
    """The named columns, and no others. `kind` is (rows, 3): the cell, task and questions."""
    code = config.STREAM_CODES[config.strict]
    cells = split_cells(
        config.FAMILY, code, config.name, split, config.rows_of(split), config.seed_of(split)
    )
    cell = cells.starts.searchsorted(indices, "right") - 1
    entropies, lengths = cells.entropies[cell], cells.lengths[cell]
    entropies[:, 5] += indices
    problems = draw(split, entropies, cells.multipliers[cell], lengths)
    facts = problems.facts

    makers: dict[str, Callable[[], Any]] = {
        "id": lambda: row_ids(cells.ids, cell, entropies[:, 5]),
        "task": lambda: fill(BLANK, _task_names(config.TASKS), facts["task"][:, None]),
        "seq_len": lambda: lengths,
        "seed": lambda: entropies[:, 0].astype(np.int32),
        "n_tokens": lambda: lengths,
        "prize_bits": lambda: problems.prize_bits().astype(np.float32),
        "gap": lambda: lengths - 1 - facts["answer"] - facts["evidence"] - len(spelling.bos),
        "answer_start": lambda: lengths - 1 - facts["answer"],
        "answer_end": lambda: lengths - 1,
        "evidence_end": lambda: facts["evidence"] + len(spelling.bos),
        "meta": problems.meta,
        "kind": lambda: np.column_stack([cell, facts["task"], facts["questions"]]),
    }
    columns = render(spelling, problems, lengths, names)
    for name in names:
        if name in makers:
            columns[name] = makers[name]()
        elif name in cells.names:
            columns[name] = fill(BLANK, cells.names[name], cell[:, None])
    return {name: columns[name] for name in names}
