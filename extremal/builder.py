"""Salem-Spencer sets, and the offline data of a game about building them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from synthsets.arrays import Array, Row
from synthsets.builder import CorpusBuilder
from synthsets.checks import check_integer
from synthsets.extremal import questions, scores
from synthsets.extremal.config import (
    EXCLUSIONS,
    FIRST_GAME_N,
    REPAIRS,
    ROOTS,
    RULES,
    SCHEMAS,
    SUPPLIED_OPTIONS,
    WITNESSES,
    ExtremalConfig,
)
from synthsets.extremal.generate import Plan, Sources, plan, witnesses_of
from synthsets.extremal.prompts import parse_reply
from synthsets.extremal.search import search_jobs
from synthsets.extremal.supplied import RECORDED, SuppliedFile, recorded_digest
from synthsets.extremal.validate import CHECKS
from synthsets.prompting import EvalConfig, Item, OffersPrompts

# Rough sizes: of a row, and of a whole config at its defaults, to list it without solving.
ROW_BYTES = {WITNESSES: 25_000, ROOTS: 140, RULES: 530, EXCLUSIONS: 110, REPAIRS: 11_000}
LISTED_BYTES = {WITNESSES: 2_700_000, ROOTS: 24_000_000, EXCLUSIONS: 7_000, REPAIRS: 18_000_000}
PUBLISHED_PATHS = {
    (WITNESSES, "train"): "salem_spencer.parquet",
    (ROOTS, "train"): "gemma4_ssset/roots/train.parquet",
    (RULES, "train"): "gemma4_ssset/rules/train.parquet",
    (RULES, "validation"): "gemma4_ssset/rules/val.parquet",
    (EXCLUSIONS, "reference"): "gemma4_ssset/repair_exclusions.parquet",
    (REPAIRS, "train"): "gemma4_ssset/repairs/train.parquet",
}
SETS_SHOWN = 8


class Extremal(CorpusBuilder, OffersPrompts):
    """The builder of all five configs. The card gives their columns."""

    NAME = "extremal"
    CARD_DATA = {
        "pretty_name": "Extremal: optimal Salem-Spencer sets",
        "license": "apache-2.0",
        "tags": ["synthetic", "combinatorics", "reinforcement-learning"],
    }
    BUILDER_CONFIG_CLASS = ExtremalConfig
    BUILDER_CONFIGS = [ExtremalConfig(name=name) for name in SCHEMAS]
    DEFAULT_CONFIG_NAME = WITNESSES
    config: ExtremalConfig

    score = staticmethod(scores.score)

    @cached_property
    def sources(self) -> Sources:
        supplied = (SuppliedFile.of(name, getattr(self.config, name)) for name in SUPPLIED_OPTIONS)
        sources = Sources(self.config.last_n, *supplied)
        sources.read()
        return sources

    def _plan(self, split: str) -> Plan:
        return plan(self.config.name, split, self.config.seed_of(split), self.sources)

    def _digest(self, option: str) -> str | None:
        value = getattr(self.config, option)
        if value is None:
            return None
        return recorded_digest(value) or str(getattr(self.sources, option).digest)

    def identity(self, split: str) -> dict[str, Any]:
        digests = {option: self._digest(option) for option in SUPPLIED_OPTIONS}
        return super().identity(split) | digests | {"max_n": self.config.last_n}

    def recorded_options(self, split: str) -> dict[str, Any]:
        digests = {option: self._digest(option) for option in SUPPLIED_OPTIONS}
        marks = {option: digest and RECORDED + digest for option, digest in digests.items()}
        return super().recorded_options(split) | marks

    def published_path(self, split: str) -> str:
        return PUBLISHED_PATHS[self.config.name, split]

    @classmethod
    def compile_kernels(cls) -> None:
        # The cache may hold the answers already, and then no row would run the search.
        search_jobs(3, 2, [0, 1])[0]()
        roots = cls.recipe(ROOTS, max_n=FIRST_GAME_N)
        roots.validate(roots.table("train", [0]))

    def make_items(self, split: str, indices: Array) -> list[Item]:
        questions.require_prompts(self.config.name)
        columns = ["n", "state"] if self.config.name == ROOTS else ["n"]
        rows = self.table(split, indices).select(columns).to_pylist()
        witnesses = witnesses_of(self.sources)
        return [
            questions.make_item(str(index), row["n"], row.get("state"), witnesses[row["n"] - 1])
            for index, row in zip(indices.tolist(), rows, strict=True)
        ]

    def make_shots(self, split: str, count: int) -> list[Item]:
        questions.require_prompts(self.config.name)
        if self.config.name == ROOTS:
            return questions.larger_set_shots()[:count]
        return questions.largest_set_shots()[:count]

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return questions.grade(reply, meta)

    @classmethod
    def eval_configs(cls, lengths: Sequence[int]) -> list[EvalConfig]:
        return [
            EvalConfig(WITNESSES, "train", {"max_n": 100}),
            EvalConfig(ROOTS, "train", {"max_n": 24}),
        ]

    def make_schema(self) -> pa.Schema:
        return SCHEMAS[self.config.name]

    def num_rows(self, split: str) -> int:
        wanted, available = self.config.rows_of(split), self._plan(split).rows
        if wanted is None or available is None:
            return wanted or available or 0
        return check_integer(f"rows of {self.config.name}", wanted, 0, available)

    def row_bytes(self) -> int:
        return ROW_BYTES[self.config.name]

    def outline(self, split: str) -> tuple[int | None, int]:
        if self.config.name == RULES:
            return super().outline(split)
        return None, LISTED_BYTES[self.config.name]

    def make_columns(self, split: str, indices: Array) -> dict[str, Any]:
        return self._plan(split).columns(indices)

    def check_rows(self, table: pa.Table) -> None:
        CHECKS[self.config.name](table)

    def describe(self, row: Row) -> str:
        def drawn(members: list[int]) -> str:
            return "".join("#" if number in members else "." for number in range(1, row["n"] + 1))

        facts = (f"{name} {value}" for name, value in row.items() if not isinstance(value, list))
        lines = [", ".join(facts)]
        if "solutions" in row:
            lines += [f"  {drawn(members)}" for members in row["solutions"][:SETS_SHOWN]]
            if row["solution_count"] > SETS_SHOWN:
                lines.append(f"  … and {row['solution_count'] - SETS_SHOWN:,} more")
            lines.append(f"the first is {row['solutions'][0]}")
        for name in ("state", "initial", "target"):
            if name in row:
                lines += [f"{name} {row[name]}", f"  {drawn(row[name])}"]
        lines += [f"{turn['role']}: {turn['content']}" for turn in row.get("messages", [])]
        if "moves" in row:
            actions = (parse_reply(move["action"]) for move in row["moves"])
            lines.append("moves: " + ", ".join(f"{kind} {value}" for kind, value in actions))
        return "\n".join(lines)
