"""What the rows of a cell share: their stream, their length, and the columns that name them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsets._core.templates import BLANK, Texts, fill
from synthsets.arrays import Array
from synthsets.probes.config import cells_of, rows_by_cell

SPLIT_CODES = {"train": 11, "validation": 22, "test": 33}
VARIANT_CODES = {"scaled": 101, "fixed": 202}
# An id ends with its row's number in its cell, of five digits or more.
ID_DIGITS, POWERS = 5, 10 ** np.arange(16, -1, -1, dtype=np.int64)
NO_DIGIT = 10


class Cells(NamedTuple):
    """A split's cells. Each array has an entry for each."""

    starts: Array
    entropies: Array  # less each row's index in the split, in the last place
    multipliers: Array
    lengths: Array
    names: dict[str, Texts]  # the columns that are the same throughout a cell
    ids: Texts  # the digits, NO_DIGIT, and then each cell's opening


@lru_cache(maxsize=256)
def split_cells(
    family: str, code: int, name: str, split: str, rows: int | None, seed: int
) -> Cells:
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
    return Cells(
        starts,
        np.array(entropies),
        np.array([cell.multiplier for cell in cells]),
        np.array([cell.length for cell in cells], np.int32),
        {column: Texts.of(values) for column, values in texts.items()},
        Texts.of([*"0123456789", "", *openings]),
    )


def row_ids(texts: Texts, cell: Array, numbers: Array) -> pa.Array:
    leading = numbers[:, None] // POWERS[-1 - max(ID_DIGITS, len(str(numbers.max()))) :]
    codes = leading % 10
    codes[:, :-ID_DIGITS][leading[:, :-ID_DIGITS] == 0] = NO_DIGIT
    codes[:, 0] = NO_DIGIT + 1 + cell
    return fill(BLANK * codes.shape[1], texts, codes)
