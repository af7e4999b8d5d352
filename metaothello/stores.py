"""The published Zarr layout: `<split>_<variant>_<count>.zarr`, holding seqs and board_state."""

import re
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from synthsets.arrays import Array
from synthsets.metaothello.generate import generate_games
from synthsets.metaothello.positions import boards
from synthsets.metaothello.validate import check_games
from synthsets.metaothello.variants import SLOTS, VARIANT_NAME, Variant
from synthsets.stores import Variable, ZarrStore
from synthsets.validation import InvalidRow, require

UNITS = {"M": 10**6, "k": 10**3, "": 1}
# The chunks are small enough that reading one game takes milliseconds.
SEQS = Variable(("game", "move"), (SLOTS,), "int32", chunk_rows=16_384)
BOARDS = Variable(
    ("game", "move", "x", "y"), (SLOTS, 8, 8), "float64", chunk_rows=256, hub_chunk_rows=4096
)


def store_name(split: str, variant_name: str, games: int) -> str:
    unit = next(unit for unit, size in UNITS.items() if games % size == 0)
    return f"{split}_{variant_name}_{games // UNITS[unit]}{unit}.zarr"


def parse_store_name(name: str) -> tuple[str, str, int]:
    """Return the split, the variant's name and the number of games."""
    match = re.fullmatch(rf"(\w+?)_({VARIANT_NAME})_(\d+(?:\.\d+)?)([Mk]?)\.zarr", name)
    if match:
        split, variant_name, count, unit = match.groups()
        games = Fraction(count) * UNITS[unit]
        if games.denominator == 1:
            return split, variant_name, int(games)
    raise ValueError(
        f"unknown store {name!r}; write <split>_<variant>_<count>.zarr, as in "
        "train_classic_20M.zarr, val_iago_500k.zarr or test_delflank_1234.zarr"
    )


def _checked_cast(
    name: str, values: Array, row_shape: tuple[int, ...], dtype: type, first_row: int
) -> Array:
    """Cast a stored array to the validator's integer dtype, and check that no value changes."""
    if values.shape[1:] != row_shape:
        raise InvalidRow(first_row, f"{name} must have the shape {list(row_shape)}")
    with np.errstate(invalid="ignore"):
        integers: Array = np.ascontiguousarray(values, dtype)
    is_exact = (integers == values).reshape(len(values), -1).all(axis=1)
    require(is_exact, f"{name} must hold small whole numbers", first_row)
    return integers


class GameStore(ZarrStore):
    """One split of one variant."""

    def __init__(
        self,
        name: str,
        variant_name: str,
        variant: Variant,
        split: str,
        seed: int,
        rows: int,
        board_dtype: str,
    ) -> None:
        self.name = name
        self.variant_name = variant_name
        self.variant = variant
        self.split = split
        self.seed = seed
        self.rows = rows
        variables = {"seqs": SEQS}
        if board_dtype != "none":
            variables["board_state"] = BOARDS._replace(dtype=board_dtype)
        self.variables = variables

    def read(self, variable: str, rows: range) -> Array:
        games = np.arange(rows.start, rows.stop)
        seqs = generate_games(self.variant_name, self.variant, self.split, self.seed, games)
        if variable == "seqs":
            return seqs
        return boards(seqs, self.variant).astype(self.variables[variable].dtype, copy=False)

    def validate(self, arrays: Mapping[str, Array], first_row: int) -> None:
        seqs = _checked_cast("seqs", arrays["seqs"], SEQS.row_shape, np.int32, first_row)
        states = arrays.get("board_state")
        if states is not None:
            states = _checked_cast("board_state", states, BOARDS.row_shape, np.int8, first_row)
        row_numbers = first_row + np.arange(len(seqs))
        check_games(self.variant_name, self.variant, seqs, states, row_numbers)
