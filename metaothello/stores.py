"""The published Zarr layout: `<split>_<variant>_<count>.zarr`, holding seqs and board_state."""

import re
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from synthsets.arrays import Array
from synthsets.metaothello.generate import generate_games
from synthsets.metaothello.positions import boards
from synthsets.metaothello.validate import check_games
from synthsets.metaothello.variants import SLOTS, VARIANT_NAME, Variant, variant_named
from synthsets.stores import Variable, ZarrStore
from synthsets.validation import InvalidRow, require

UNITS = {"M": 10**6, "k": 10**3, "": 1}
# Small enough that reading one game takes milliseconds.
SEQS = Variable(("game", "move"), (SLOTS,), "int32", chunk_rows=16_384)
BOARDS = Variable(
    ("game", "move", "x", "y"), (SLOTS, 8, 8), "float64", chunk_rows=256, hub_chunk_rows=4096
)


def store_name(split: str, variant: str, games: int) -> str:
    unit = next(unit for unit, size in UNITS.items() if games % size == 0)
    return f"{split}_{variant}_{games // UNITS[unit]}{unit}.zarr"


def parse_store_name(name: str) -> tuple[str, str, int]:
    match = re.fullmatch(rf"(\w+?)_({VARIANT_NAME})_(\d+(?:\.\d+)?)([Mk]?)\.zarr", name)
    if not match or (games := Fraction(match[3]) * UNITS[match[4]]).denominator != 1:
        raise ValueError(
            f"unknown store {name!r}; write <split>_<variant>_<count>.zarr, as in "
            "train_classic_20M.zarr, val_iago_500k.zarr or test_delflank_1234.zarr"
        )
    return match[1], match[2], int(games)


class GameStore(ZarrStore):
    def __init__(
        self,
        name: str,
        variant: str,
        split: str,
        seed: int,
        rows: int,
        board_dtype: str,
        rules: Variant | None = None,
    ) -> None:
        self.rules = rules or variant_named(variant)
        self.name, self.variant, self.split, self.seed, self.rows = name, variant, split, seed, rows
        self.variables = {"seqs": SEQS}
        if board_dtype != "none":
            self.variables = {"seqs": SEQS, "board_state": BOARDS._replace(dtype=board_dtype)}

    def read(self, variable: str, rows: range) -> Array:
        games = np.arange(rows.start, rows.stop)
        seqs = generate_games(self.variant, self.split, self.seed, games, self.rules)
        if variable == "seqs":
            return seqs
        return boards(seqs, self.rules).astype(self.variables[variable].dtype, copy=False)

    def validate(self, arrays: Mapping[str, Array], first_row: int) -> None:
        narrowed = {}
        for name, variable, dtype in (("seqs", SEQS, np.int32), ("board_state", BOARDS, np.int8)):
            if name in arrays:
                if arrays[name].shape[1:] != variable.row_shape:
                    rule = f"{name} must have the shape {list(variable.row_shape)}"
                    raise InvalidRow(first_row, rule)
                with np.errstate(invalid="ignore"):
                    narrowed[name] = np.ascontiguousarray(arrays[name], dtype)
                exact = (narrowed[name] == arrays[name]).reshape(len(arrays[name]), -1).all(axis=1)
                require(exact, f"{name} must hold small whole numbers", first_row)
        numbers = first_row + np.arange(len(arrays["seqs"]))
        check_games(
            self.variant, narrowed["seqs"], narrowed.get("board_state"), numbers, self.rules
        )
