"""The builder of the Salem-Spencer sets, and of the offline data of a game about building them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from synthsets._core.properties import cached_property
from synthsets.arrays import Array, Row
from synthsets.builder import CorpusBuilder
from synthsets.checks import check_integer
from synthsets.extremal import prompts, scores
from synthsets.extremal.actions import parse_reply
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
from synthsets.extremal.generate import Sources, SplitPlan, plan_split, witnesses_of
from synthsets.extremal.roots import Roots
from synthsets.extremal.search import search_jobs
from synthsets.extremal.supplied import DIGEST_PREFIX, SuppliedTable, recorded_digest
from synthsets.extremal.validate import CHECKS
from synthsets.prompting import EvalConfig, Item, OffersPrompts

# The approximate size of a row.
ROW_BYTES = {WITNESSES: 25_000, ROOTS: 140, RULES: 530, EXCLUSIONS: 110, REPAIRS: 11_000}
# The approximate size of a config at its defaults, so that it can be listed without solving.
CONFIG_BYTES = {WITNESSES: 2_700_000, ROOTS: 24_000_000, EXCLUSIONS: 7_000, REPAIRS: 18_000_000}
PUBLISHED_PATHS = {
    (WITNESSES, "train"): "salem_spencer.parquet",
    (ROOTS, "train"): "gemma4_ssset/roots/train.parquet",
    (RULES, "train"): "gemma4_ssset/rules/train.parquet",
    (RULES, "validation"): "gemma4_ssset/rules/val.parquet",
    (EXCLUSIONS, "reference"): "gemma4_ssset/repair_exclusions.parquet",
    (REPAIRS, "train"): "gemma4_ssset/repairs/train.parquet",
}
MAX_SETS_SHOWN = 8


def _draw_set(members: list[int], n: int) -> str:
    return "".join("#" if number in members else "." for number in range(1, n + 1))


class Extremal(CorpusBuilder, OffersPrompts):
    """The builder of all five configs. The dataset card describes their columns."""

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
        sources = Sources(
            max_n=self.config.last_n,
            witnesses=SuppliedTable.from_option("witnesses", self.config.witnesses),
            exclusions=SuppliedTable.from_option("exclusions", self.config.exclusions),
        )
        # Check both now, so that a faulty file is refused even by a config that does not use it.
        sources.supplied_witnesses()
        sources.supplied_exclusions()
        return sources

    def _plan(self, split: str) -> SplitPlan:
        return plan_split(self.config.name, split, self.config.seed_of(split), self.sources)

    def _digest_of_option(self, option: str) -> str | None:
        value = getattr(self.config, option)
        if value is None:
            return None
        return recorded_digest(value) or str(getattr(self.sources, option).digest)

    def identity(self, split: str) -> dict[str, Any]:
        digests = {option: self._digest_of_option(option) for option in SUPPLIED_OPTIONS}
        return super().identity(split) | digests | {"max_n": self.config.last_n}

    def recorded_options(self, split: str) -> dict[str, Any]:
        options = super().recorded_options(split)
        for option in SUPPLIED_OPTIONS:
            digest = self._digest_of_option(option)
            if digest is not None:
                options[option] = DIGEST_PREFIX + digest
        return options

    def holds_user_data(self) -> bool:
        # Supplied exclusions are rows only in their own config. Elsewhere they remove rows.
        if self.config.name == EXCLUSIONS and self.config.exclusions is not None:
            return True
        return self.config.witnesses is not None

    def published_path(self, split: str) -> str:
        return PUBLISHED_PATHS[self.config.name, split]

    @classmethod
    def compile_kernels(cls) -> None:
        # Run a tiny search directly, because making a row does not if its answer is cached.
        for job in search_jobs(n=3, size=2, spans=[0, 1]):
            job()
        roots = cls.recipe(ROOTS, max_n=FIRST_GAME_N)
        roots.validate(roots.table("train", [0]))

    def make_items(self, split: str, indices: Array) -> list[Item]:
        prompts.require_prompts(self.config.name)
        columns = ["n", "state"] if self.config.name == ROOTS else ["n"]
        rows = self.table(split, indices).select(columns).to_pylist()
        witnesses = witnesses_of(self.sources)
        constant_size = None
        if self.config.name == ROOTS:
            constant_size = prompts.best_constant_size(Roots(witnesses), self.num_rows(split))
        return [
            prompts.make_item(
                str(index), row["n"], row.get("state"), witnesses[row["n"] - 1], constant_size
            )
            for index, row in zip(indices.tolist(), rows, strict=True)
        ]

    def make_shots(self, split: str, count: int) -> list[Item]:
        prompts.require_prompts(self.config.name)
        if self.config.name == ROOTS:
            return prompts.larger_set_shots()[:count]
        return prompts.largest_set_shots()[:count]

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return prompts.grade(reply, meta)

    @classmethod
    def eval_configs(cls, lengths: Sequence[int]) -> list[EvalConfig]:
        return [
            EvalConfig(WITNESSES, "train", {"max_n": 100}),
            EvalConfig(ROOTS, "train", {"max_n": 24}),
        ]

    def make_schema(self) -> pa.Schema:
        return SCHEMAS[self.config.name]

    def num_rows(self, split: str) -> int:
        requested = self.config.rows_of(split)
        available = self._plan(split).rows
        if requested is None:
            return available or 0
        if available is None:
            return requested
        return check_integer(f"rows of {self.config.name}", requested, 0, available)

    def row_bytes(self) -> int:
        return ROW_BYTES[self.config.name]

    def outline(self, split: str) -> tuple[int | None, int]:
        if self.config.name == RULES:
            return super().outline(split)
        return None, CONFIG_BYTES[self.config.name]

    def make_columns(self, split: str, indices: Array) -> dict[str, Any]:
        return self._plan(split).make_columns(indices)

    def check_rows(self, table: pa.Table) -> None:
        CHECKS[self.config.name](table)

    def describe(self, row: Row) -> str:
        n = row["n"]
        scalars = [f"{name} {value}" for name, value in row.items() if not isinstance(value, list)]
        lines = [", ".join(scalars)]
        if "solutions" in row:
            lines += [f"  {_draw_set(members, n)}" for members in row["solutions"][:MAX_SETS_SHOWN]]
            if row["solution_count"] > MAX_SETS_SHOWN:
                lines.append(f"  … and {row['solution_count'] - MAX_SETS_SHOWN:,} more")
            lines.append(f"the first is {row['solutions'][0]}")
        for name in ("state", "initial", "target"):
            if name in row:
                lines += [f"{name} {row[name]}", f"  {_draw_set(row[name], n)}"]
        for message in row.get("messages", []):
            lines.append(f"{message['role']}: {message['content']}")
        if "moves" in row:
            actions = [parse_reply(move["action"]) for move in row["moves"]]
            lines.append("moves: " + ", ".join(f"{kind} {value}" for kind, value in actions))
        return "\n".join(lines)
