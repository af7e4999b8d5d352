"""Salem-Spencer sets, and the offline data of a game about building them."""

import hashlib
from functools import cached_property
from typing import Any

import pyarrow as pa

from synthsets.arrays import Array, Row
from synthsets.builder import CorpusBuilder
from synthsets.checks import check_integer
from synthsets.extremal import scores
from synthsets.extremal.config import (
    EXCLUSIONS,
    REPAIRS,
    ROOTS,
    RULES,
    SCHEMAS,
    WITNESSES,
    ExtremalConfig,
)
from synthsets.extremal.generate import Plan, Sources, plan
from synthsets.extremal.prompts import parse_reply
from synthsets.extremal.supplied import SuppliedFile
from synthsets.extremal.validate import CHECKS

# Rough sizes: of a row, and of a whole config at its defaults, to list it without solving.
ROW_BYTES = {WITNESSES: 25_000, ROOTS: 140, RULES: 530, EXCLUSIONS: 110, REPAIRS: 11_000}
LISTED_BYTES = {WITNESSES: 2_700_000, ROOTS: 24_000_000, EXCLUSIONS: 7_000, REPAIRS: 18_000_000}
SETS_SHOWN = 8


class Extremal(CorpusBuilder):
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
        files = map(SuppliedFile.at, (self.config.witnesses, self.config.exclusions))
        sources = Sources(self.config.last_n, *files)
        sources.read()
        return sources

    def _plan(self, split: str) -> Plan:
        return plan(self.config.name, split, self.config.seed_of(split), self.sources)

    def identity(self, split: str) -> dict[str, Any]:
        files = {"witnesses": self.sources.witnesses, "exclusions": self.sources.exclusions}
        digests = {
            key: file and hashlib.sha256(file.content).hexdigest() for key, file in files.items()
        }
        return super().identity(split) | digests | {"max_n": self.config.last_n}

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
