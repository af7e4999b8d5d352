"""Random games of four Othello variants."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Array3D

from synthsets.arrays import Array, Row, dense, nested_lists
from synthsets.builder import CorpusBuilder
from synthsets.checks import check_choice
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.metaothello import scores
from synthsets.metaothello.generate import generate_games
from synthsets.metaothello.pictures import draw_board
from synthsets.metaothello.positions import boards
from synthsets.metaothello.stores import GameStore, parse_store_name, store_name
from synthsets.metaothello.validate import check_games
from synthsets.metaothello.variants import SLOTS, VARIANTS, to_squares
from synthsets.validation import require

BOARD_TYPE = Array3D((SLOTS, 8, 8), "int8")()


@dataclass
class MetaOthelloConfig(CorpusConfig):
    zarr_boards: str = "float64"

    SPLIT_ALIASES = {"val": "validation"}

    @property
    def has_boards(self) -> bool:
        return bool(self.name.endswith("-boards"))

    @property
    def variants(self) -> list[str]:
        names: list[str] = self.name.removesuffix("-boards").split("_")
        if len(set(names) & set(VARIANTS)) < len(names) or (self.has_boards and len(names) > 1):
            raise ValueError(
                f"unknown config {self.name!r}; write a variant ({', '.join(VARIANTS)}), "
                "one followed by -boards, or different ones joined by _"
            )
        return names

    def split_defaults(self) -> dict[str, SplitDefaults]:
        mixed = len(self.variants)
        train, held_out = (1_000_000, 10_000) if self.has_boards else (20_000_000, 100_000)
        return {
            "train": SplitDefaults(train * mixed, 0),
            "validation": SplitDefaults(held_out * mixed, 0),
            "test": SplitDefaults(held_out * mixed, 0),
            "board_train": SplitDefaults(1_000_000 * mixed, 0, listed=False),
        }

    def __post_init__(self) -> None:
        check_choice("zarr_boards", self.zarr_boards, ("float64", "int8", "none"))
        super().__post_init__()


class MetaOthello(CorpusBuilder):
    NAME = "metaothello"
    CARD_DATA = {
        "pretty_name": "MetaOthello",
        "license": "apache-2.0",
        "tags": ["synthetic", "othello", "world-models", "interpretability"],
    }
    BUILDER_CONFIG_CLASS = MetaOthelloConfig
    BUILDER_CONFIGS = [
        MetaOthelloConfig(name=name)
        for name in (
            *VARIANTS,
            *(f"{variant}-boards" for variant in VARIANTS),
            *(f"classic_{variant}" for variant in VARIANTS if variant != "classic"),
        )
    ]
    DEFAULT_CONFIG_NAME = "classic"
    PARQUET_DICTIONARY = True
    config: MetaOthelloConfig

    score = staticmethod(scores.score)

    def make_schema(self) -> pa.Schema:
        fields = {"game_id": pa.int64()}
        if len(self.config.variants) > 1:
            fields["variant"] = pa.string()
        fields["seqs"] = pa.list_(pa.int32(), SLOTS)
        if self.config.has_boards:
            fields["board_state"] = BOARD_TYPE
        return pa.schema(fields)

    def row_bytes(self) -> int:
        # A board has an offset of its own, and one for each of its rows.
        board_bytes = 4 + SLOTS * (64 + 4 * 9) if self.config.has_boards else 0
        return 8 + 4 * SLOTS + board_bytes + (12 if len(self.config.variants) > 1 else 0)

    def make_columns(self, split: str, indices: Array) -> dict[str, Any]:
        variants, seed = self.config.variants, self.config.seed_of(split)
        games, turns = np.divmod(indices, len(variants))
        columns = {"game_id": games}
        if len(variants) == 1:
            seqs = generate_games(variants[0], split, seed, games)
        else:
            columns["variant"] = pa.array(variants).take(turns)
            seqs = np.empty((len(indices), SLOTS), np.int32)
            for turn, variant in enumerate(variants):
                seqs[turns == turn] = generate_games(variant, split, seed, games[turns == turn])
        columns["seqs"] = pa.FixedSizeListArray.from_arrays(seqs.reshape(-1), SLOTS)
        if self.config.has_boards:
            columns["board_state"] = BOARD_TYPE.wrap_array(nested_lists(boards(seqs, variants[0])))
        return columns

    def check_rows(self, table: pa.Table) -> None:
        require(table["game_id"].to_numpy() >= 0, "game_id must not be negative")
        variants, seqs = self.config.variants, dense(table["seqs"], SLOTS)
        if len(variants) == 1:
            states = dense(table["board_state"], SLOTS, 8, 8) if self.config.has_boards else None
            check_games(variants[0], seqs, states, np.arange(len(seqs)))
            return
        known = pc.is_in(table["variant"], pa.array(variants))
        require(known, f"variant must be one of {', '.join(variants)}")
        for variant in variants:
            rows = np.flatnonzero(pc.equal(table["variant"], variant))
            check_games(variant, seqs[rows], None, rows)

    def describe(self, row: Row) -> str:
        variant = row.get("variant", self.config.variants[0])
        states = boards([row["seqs"]], variant)[0]
        panels = [
            [f"  after slot {slot}".ljust(18), *draw_board(states[slot]).splitlines()]
            for slot in (0, 19, 39, 59)
        ]
        return "\n".join(
            [
                f"{variant} game {row['game_id']}: Black (X) moves first",
                textwrap.fill(" ".join(to_squares(row["seqs"], variant)), 80),
                "",
                *("  ".join(lines).rstrip() for lines in zip(*panels, strict=True)),
                f"final discs: Black {(states[-1] < 0).sum()}, White {(states[-1] > 0).sum()}",
            ]
        )

    def zarr_store(self, split: str) -> GameStore:
        variant, *others = self.config.variants
        if others:
            raise ValueError(
                f"a Zarr store holds one variant, and {self.config.name} mixes several"
            )
        canonical = self.config.split_named(split)
        rows, seed = self.num_rows(canonical), self.config.seed_of(canonical)
        name = store_name(split, variant, rows)
        return GameStore(name, variant, canonical, seed, rows, self.config.zarr_boards)

    @classmethod
    def zarr_store_named(cls, name: str, **options: Any) -> GameStore:
        split, variant, games = parse_store_name(name)
        check_choice("variant", variant, VARIANTS)
        return cls.recipe(variant, **options | {"rows": games}).zarr_store(split)
