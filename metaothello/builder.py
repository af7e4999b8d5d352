"""The builder of `metaothello`: random games of Othello and its variants."""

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
from synthsets.metaothello.config import MetaOthelloConfig, custom_variants
from synthsets.metaothello.generate import generate_games
from synthsets.metaothello.pictures import draw_board
from synthsets.metaothello.positions import boards, legal_moves_on
from synthsets.metaothello.stores import GameStore, parse_store_name, store_name
from synthsets.metaothello.tokens import to_squares
from synthsets.metaothello.validate import check_games
from synthsets.metaothello.variants import BLACK, BUILT_IN, SLOTS, VARIANTS, WHITE, Variant
from synthsets.prompting import EvalConfig, Item, OffersPrompts
from synthsets.validation import require

BOARD_TYPE = Array3D((SLOTS, 8, 8), "int8")()
PAIRS = [f"classic_{name}" for name in VARIANTS if name != "classic"]
MAX_SHOT_SLOTS = 6
DESCRIBED_SLOTS = (0, 19, 39, 59)

# The sizes of a row's columns in Arrow, where every nested list also has an offset.
OFFSET_BYTES = 4
GAME_ID_BYTES = 8
SEQS_BYTES = 4 * SLOTS
VARIANT_BYTES = 12
ONE_BOARD_BYTES = OFFSET_BYTES + 8 * (OFFSET_BYTES + 8)
BOARD_STATE_BYTES = OFFSET_BYTES + SLOTS * ONE_BOARD_BYTES


def _with_boards(names: Sequence[str]) -> list[str]:
    return [*names, *(f"{name}-boards" for name in names)]


class MetaOthello(CorpusBuilder, OffersPrompts):
    """The builder of `metaothello`: uniformly random games of Othello and its variants.

    Every row has `game_id` and the 60 tokens `seqs`. A mixed config adds `variant`, and a `-boards`
    config adds `board_state`, of the shape (60, 8, 8).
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
    def _variants(self) -> dict[str, Variant]:
        variants: dict[str, Variant] = self.config.variants.rules
        return variants

    @property
    def _is_mixed(self) -> bool:
        return len(self._variants) > 1

    def make_schema(self) -> pa.Schema:
        fields = {"game_id": pa.int64()}
        if self._is_mixed:
            fields["variant"] = pa.string()
        fields["seqs"] = pa.list_(pa.int32(), SLOTS)
        if self.config.has_boards:
            fields["board_state"] = BOARD_TYPE
        return pa.schema(fields)

    def row_bytes(self) -> int:
        size = GAME_ID_BYTES + SEQS_BYTES
        if self._is_mixed:
            size += VARIANT_BYTES
        if self.config.has_boards:
            size += BOARD_STATE_BYTES
        return size

    def _games_by_variant(self, split: str, indices: Array) -> Iterator[tuple[str, Array, Array]]:
        """Yield each variant's name, its positions among `indices`, and those games' tokens."""
        game_ids, variant_numbers = np.divmod(indices, len(self._variants))
        seed = self.config.seed_of(split)
        for number, (name, variant) in enumerate(self._variants.items()):
            rows = np.flatnonzero(variant_numbers == number)
            yield name, rows, generate_games(name, variant, split, seed, game_ids[rows])

    def _mixed_columns(self, split: str, indices: Array, names: Sequence[str]) -> dict[str, Any]:
        variants = self._variants
        columns = {"game_id": indices // len(variants)}
        if "variant" in names:
            columns["variant"] = pa.array(list(variants), pa.string()).take(indices % len(variants))
        if "seqs" not in names and "board_state" not in names:
            return columns
        columns["seqs"] = np.empty((len(indices), SLOTS), np.int32)
        if "board_state" in names:
            columns["board_state"] = np.empty((len(indices), SLOTS, 8, 8), np.int8)
        for name, rows, seqs in self._games_by_variant(split, indices):
            columns["seqs"][rows] = seqs
            if "board_state" in names:
                columns["board_state"][rows] = boards(seqs, variants[name])
        return columns

    def make_selected(self, split: str, indices: Array, names: Sequence[str]) -> dict[str, Any]:
        variants = self._variants
        if len(variants) > 1:
            return self._mixed_columns(split, indices, names)
        # With one variant there is nothing to interleave, so the arrays need no copy.
        ((name, variant),) = variants.items()
        columns = {"game_id": indices.copy()}
        if "seqs" in names or "board_state" in names:
            seed = self.config.seed_of(split)
            columns["seqs"] = generate_games(name, variant, split, seed, indices)
        if "board_state" in names:
            columns["board_state"] = boards(columns["seqs"], variant)
        return columns

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        require(table["game_id"].to_numpy() >= 0, "game_id must not be negative")
        variants = self._variants
        seqs = dense(table["seqs"], SLOTS)
        states = dense(table["board_state"], SLOTS, 8, 8) if self.config.has_boards else None
        if not self._is_mixed:
            ((name, variant),) = variants.items()
            check_games(name, variant, seqs, states, np.arange(len(seqs)))
            return
        is_known = pc.is_in(table["variant"], pa.array(list(variants)))
        require(is_known, f"variant must be one of {', '.join(variants)}")
        for name, variant in variants.items():
            rows = np.flatnonzero(pc.equal(table["variant"], name))
            check_games(name, variant, seqs[rows], None if states is None else states[rows], rows)

    def describe(self, row: Row) -> str:
        name = row.get("variant", self.config.variants[0])
        variant = self._variants[name]
        states = boards([row["seqs"]], variant)[0]
        panels = []
        for slot in DESCRIBED_SLOTS:
            lines = draw_board(states[slot]).splitlines()
            panels.append([f"  after slot {slot}".ljust(len(lines[0])), *lines])
        final = states[-1]
        return "\n".join(
            [
                f"{name} game {row['game_id']}: Black (X) moves first",
                textwrap.fill(" ".join(to_squares(row["seqs"], variant)), width=80),
                "",
                *("  ".join(lines).rstrip() for lines in zip(*panels, strict=True)),
                f"final discs: Black {(final == BLACK).sum()}, White {(final == WHITE).sum()}",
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
        if self._is_mixed:
            raise ValueError(
                f"a Zarr store holds one variant, and {self.config.name} mixes several"
            )
        ((variant_name, variant),) = self._variants.items()
        # The store's name keeps an alias such as "val", as the published stores do.
        canonical_split = self.config.split_named(split)
        rows = self.num_rows(canonical_split)
        return GameStore(
            name=store_name(split, variant_name, rows),
            variant_name=variant_name,
            variant=variant,
            split=canonical_split,
            seed=self.config.seed_of(canonical_split),
            rows=rows,
            board_dtype=self.config.zarr_boards,
        )

    @classmethod
    def zarr_store_named(cls, name: str, **options: Any) -> GameStore:
        split, variant_name, games = parse_store_name(name)
        check_choice("variant", variant_name, BUILT_IN | custom_variants(options.get("variants")))
        return cls.recipe(variant_name, **options | {"rows": games}).zarr_store(split)

    def _make_items(self, split: str, indices: Array, max_slots: int) -> list[Item]:
        variants = self._variants
        item_of_row: dict[int, Item] = {}
        for name, rows, seqs in self._games_by_variant(split, indices):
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
        return [EvalConfig(name, "test") for name in ("classic", "nomidflip", "delflank")]
