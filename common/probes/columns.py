"""From row numbers to columns, by way of a probe's draw."""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array
from synthsets.probes.config import ProbeConfig
from synthsets.probes.forms import BLANK, Texts, fill
from synthsets.probes.ladder import cells_of, rows_by_cell
from synthsets.probes.render import ID_LIST, MASK_LIST, Problems, Spelling, render

SPLIT_CODES = {"train": 11, "validation": 22, "test": 33}
VARIANT_CODES = {"scaled": 101, "fixed": 202}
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
# An id ends with its row's number in its cell, of five digits or more.
ID_DIGITS, POWERS = 5, 10 ** np.arange(16, -1, -1, dtype=np.int64)
NO_DIGIT = 10


class Request(NamedTuple):
    """The rows that a probe is to draw."""

    entropies: Array  # (rows, 6), for `Streams.seeded`
    multipliers: Array
    lengths: Array
    split: str


class Drawn(NamedTuple):
    """What a probe draws. The two functions are called only if their columns are wanted."""

    problems: Problems
    evidence: Array  # how many of a head's tokens the answer depends on
    prize_bits: Callable[[], Array]
    meta: Callable[[], pa.Array]


class _Cells(NamedTuple):
    """A split's cells. Each array has an entry for each."""

    starts: Array
    entropies: Array  # less each row's index in the split, in the last place
    multipliers: Array
    lengths: Array
    names: dict[str, Texts]  # the columns that are the same throughout a cell
    ids: Texts  # the digits, NO_DIGIT, and then each cell's opening


@lru_cache(maxsize=256)
def _cells(family: str, code: int, name: str, split: str, rows: int | None, seed: int) -> _Cells:
    cells, strict = cells_of(name), name.startswith("strict")
    starts = np.cumsum([0, *rows_by_cell(name, split, rows)[:-1]])
    entropies = [
        (
            seed,
            code,
            # Leaving the length out of the stream gives a row the same problem at every rung.
            0 if strict and variant == "fixed" else length,
            SPLIT_CODES[split],
            VARIANT_CODES[variant],
            -start,
        )
        for (length, variant), start in zip(cells, starts.tolist(), strict=True)
    ]
    prefix = family + "-strict" * strict
    openings = [f"{prefix}/seq{length}/{variant}/{split}/" for length, variant in cells]
    texts = {
        "family": [family] * len(cells),
        "variant": [cell.variant for cell in cells],
        "rung": [f"seq{cell.length}" for cell in cells],
        "split": [split] * len(cells),
    }
    return _Cells(
        starts,
        np.array(entropies),
        np.array([cell.multiplier for cell in cells]),
        np.array([cell.length for cell in cells], np.int32),
        {column: Texts.of(values) for column, values in texts.items()},
        Texts.of([*"0123456789", "", *openings]),
    )


_task_names = lru_cache(maxsize=16)(Texts.of)


def _ids(texts: Texts, cell: Array, numbers: Array) -> pa.Array:
    leading = numbers[:, None] // POWERS[-1 - max(ID_DIGITS, len(str(numbers.max()))) :]
    codes = leading % 10
    codes[:, :-ID_DIGITS][leading[:, :-ID_DIGITS] == 0] = NO_DIGIT
    codes[:, 0] = NO_DIGIT + 1 + cell
    return fill(BLANK * codes.shape[1], texts, codes)


def make_columns(
    config: ProbeConfig,
    spelling: Spelling,
    draw: Callable[[Request], Drawn],
    split: str,
    indices: Array,
    names: Collection[str],
) -> dict[str, Any]:
    """The named columns, and no others."""
    code = config.STREAM_CODES[config.strict]
    cells = _cells(
        config.FAMILY, code, config.name, split, config.rows_of(split), config.seed_of(split)
    )
    cell = cells.starts.searchsorted(indices, "right") - 1
    entropies, lengths = cells.entropies[cell], cells.lengths[cell]
    entropies[:, 5] += indices
    drawn = draw(Request(entropies, cells.multipliers[cell], lengths, split))
    facts = drawn.problems.facts

    makers: dict[str, Callable[[], Any]] = {
        "id": lambda: _ids(cells.ids, cell, entropies[:, 5]),
        "task": lambda: fill(BLANK, _task_names(config.TASKS), facts["task"][:, None]),
        "seq_len": lambda: lengths,
        "seed": lambda: entropies[:, 0].astype(np.int32),
        "n_tokens": lambda: lengths,
        "prize_bits": lambda: drawn.prize_bits().astype(np.float32),
        "gap": lambda: lengths - 1 - facts["answer"] - drawn.evidence - len(spelling.bos),
        "answer_start": lambda: lengths - 1 - facts["answer"],
        "answer_end": lambda: lengths - 1,
        "evidence_end": lambda: drawn.evidence + len(spelling.bos),
        "meta": drawn.meta,
    }
    columns = render(spelling, drawn.problems, lengths, names)
    for name in names:
        if name in makers:
            columns[name] = makers[name]()
        elif name in cells.names:
            columns[name] = fill(BLANK, cells.names[name], cell[:, None])
    return {name: columns[name] for name in names}
