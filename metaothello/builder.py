"""Random games of Othello and its variants."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Array3D

from synthsets.arrays import Array, Row, dense
from synthsets.builder import CorpusBuilder, all_columns
from synthsets.checks import check_choice
from synthsets.metaothello import prompts, scores
from synthsets.metaothello.beliefs import posterior
from synthsets.metaothello.config import MetaOthelloConfig as MetaOthelloConfig
from synthsets.metaothello.config import own_variants
from synthsets.metaothello.generate import generate_games
from synthsets.metaothello.pictures import draw_board
from synthsets.metaothello.positions import boards, legal_moves_on
from synthsets.metaothello.stores import GameStore, parse_store_name, store_name
from synthsets.metaothello.tokens import to_squares
from synthsets.metaothello.validate import check_games
from synthsets.metaothello.variants import BLACK, BUILT_IN, SLOTS, VARIANTS, Variant
from synthsets.prompting import EvalConfig, Item, OffersPrompts
from synthsets.validation import require

BOARD_TYPE = Array3D((SLOTS, 8, 8), "int8")()
PAIRS = [f"classic_{variant}" for variant in VARIANTS if variant != "classic"]
MAX_SHOT_SLOTS = 6


def _with_boards(names: Sequence[str]) -> list[str]:
    return [*names, *(f"{name}-boards" for name in names)]


class MetaOthello(CorpusBuilder, OffersPrompts):
    """The builder. Rows hold `game_id` and `seqs` (60,), and some configs add `variant` or
    `board_state` (60, 8, 8).
    """

    NAME = "metaothello"
    CARD_DATA = {
        "pretty_name": "MetaOthello",
        "license": "apache-2.0",
        "tags": ["synthetic", "othello", "world-models", "interpretability"],
    }
    BUILDER_CONFIG_CLASS = MetaOthelloConfig
    BUILDER_CONFIGS = [
        MetaOthelloConfig(name=name)
        for names in (list(VARIANTS), PAIRS, ["othello_gpt"])
        for name in _with_boards(names)
    ]
    DEFAULT_CONFIG_NAME = "classic"
    PARQUET_DICTIONARY = True
    config: MetaOthelloConfig

    score = staticmethod(scores.score)

    @property
    def _lineup(self) -> dict[str, Variant]:
        rules: dict[str, Variant] = self.config.variants.rules
        return rules

    def make_schema(self) -> pa.Schema:
        fields = {"game_id": pa.int64()}
        if len(self._lineup) > 1:
            fields["variant"] = pa.string()
        fields["seqs"] = pa.list_(pa.int32(), SLOTS)
        if self.config.has_boards:
            fields["board_state"] = BOARD_TYPE
        return pa.schema(fields)

    def row_bytes(self) -> int:
        # A board has an offset of its own, and one for each of its rows.
        board_bytes = 4 + SLOTS * (64 + 4 * 9) if self.config.has_boards else 0
        return 8 + 4 * SLOTS + board_bytes + (12 if len(self._lineup) > 1 else 0)

    def _games(self, split: str, indices: Array) -> Iterator[tuple[str, Array, Array]]:
        """For each variant: its name, which of the rows are its own, and their tokens."""
        games, turns = np.divmod(indices, len(self._lineup))
        for turn, (name, variant) in enumerate(self._lineup.items()):
            rows = np.flatnonzero(turns == turn)
            seed = self.config.seed_of(split)
            yield name, rows, generate_games(name, split, seed, games[rows], variant)

    def make_selected(self, split: str, indices: Array, names: Sequence[str]) -> dict[str, Any]:
        lineup, with_boards = self._lineup, "board_state" in names
        columns = {"game_id": indices // len(lineup) if len(lineup) > 1 else indices.copy()}
        if "variant" in names:
            columns["variant"] = pa.array(list(lineup), pa.string()).take(indices % len(lineup))
        if "seqs" not in names and not with_boards:
            return columns
        if len(lineup) == 1:  # with no copy
            ((name, variant),) = lineup.items()
            seqs = generate_games(name, split, self.config.seed_of(split), indices, variant)
            states = boards(seqs, variant) if with_boards else None
        else:
            seqs = np.empty((len(indices), SLOTS), np.int32)
            states = np.empty((len(indices), SLOTS, 8, 8), np.int8) if with_boards else None
            for name, rows, games in self._games(split, indices):
                seqs[rows] = games
                if states is not None:
                    states[rows] = boards(games, lineup[name])
        columns["seqs"] = seqs
        if states is not None:
            columns["board_state"] = states
        return columns

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        require(table["game_id"].to_numpy() >= 0, "game_id must not be negative")
        lineup, seqs = self._lineup, dense(table["seqs"], SLOTS)
        states = dense(table["board_state"], SLOTS, 8, 8) if self.config.has_boards else None
        if len(lineup) > 1:
            known = pc.is_in(table["variant"], pa.array(list(lineup)))
            require(known, f"variant must be one of {', '.join(lineup)}")
        numbers = np.arange(len(seqs))
        for name, variant in lineup.items():
            rows = np.flatnonzero(pc.equal(table["variant"], name)) if len(lineup) > 1 else ...
            own_states = None if states is None else states[rows]
            check_games(name, seqs[rows], own_states, numbers[rows], variant)

    def describe(self, row: Row) -> str:
        name = row.get("variant", self.config.variants[0])
        states = boards([row["seqs"]], self._lineup[name])[0]
        panels = [
            [f"  after slot {slot}".ljust(18), *draw_board(states[slot]).splitlines()]
            for slot in (0, 19, 39, 59)
        ]
        return "\n".join(
            [
                f"{name} game {row['game_id']}: Black (X) moves first",
                textwrap.fill(" ".join(to_squares(row["seqs"], self._lineup[name])), 80),
                "",
                *("  ".join(lines).rstrip() for lines in zip(*panels, strict=True)),
                f"final discs: Black {(states[-1] < 0).sum()}, White {(states[-1] > 0).sum()}",
            ]
        )

    @classmethod
    def compile_kernels(cls) -> None:
        builder = cls.recipe("classic-boards")
        rows = builder.table("train", [0])
        builder.validate(rows)
        posterior(rows, "classic")
        legal_moves_on(np.zeros((8, 8)), BLACK, "classic")

    def zarr_store(self, split: str) -> GameStore:
        if len(self._lineup) > 1:
            raise ValueError(
                f"a Zarr store holds one variant, and {self.config.name} mixes several"
            )
        ((variant, rules),) = self._lineup.items()
        canonical = self.config.split_named(split)
        rows, seed = self.num_rows(canonical), self.config.seed_of(canonical)
        name = store_name(split, variant, rows)
        return GameStore(name, variant, canonical, seed, rows, self.config.zarr_boards, rules)

    @classmethod
    def zarr_store_named(cls, name: str, **options: Any) -> GameStore:
        split, variant, games = parse_store_name(name)
        check_choice("variant", variant, BUILT_IN | own_variants(options.get("variants")))
        return cls.recipe(variant, **options | {"rows": games}).zarr_store(split)

    def _make_items(self, split: str, indices: Array, max_slots: int) -> list[Item]:
        variants = self._lineup
        item_of_row: dict[int, Item] = {}
        for name, rows, seqs in self._games(split, indices):
            ids = [f"{name}-{split}-{game_id}" for game_id in indices[rows] // len(variants)]
            items = prompts.make_items(variants, name, ids, seqs, max_slots)
            item_of_row.update(zip(rows.tolist(), items, strict=True))
        return [item_of_row[row] for row in range(len(indices))]

    def make_items(self, split: str, indices: Array) -> list[Item]:
        return self._make_items(split, indices, SLOTS)

    def make_shots(self, split: str, count: int) -> list[Item]:
        other_split = "validation" if split == "train" else "train"
        return self._make_items(other_split, np.arange(count), MAX_SHOT_SLOTS)

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return prompts.grade(reply, meta)

    @classmethod
    def eval_configs(cls, lengths: Sequence[int]) -> list[EvalConfig]:
        return [EvalConfig(variant, "test") for variant in ("classic", "nomidflip", "delflank")]
