"""The five configs, their options and their schemas."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import pyarrow as pa

from synthsets.checks import check_choice, check_path
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.extremal.solver import check_n

WITNESSES = "salem_spencer"
ROOTS = "gemma4_ssset_roots"
RULES = "gemma4_ssset_rules"
EXCLUSIONS = "gemma4_ssset_repair_exclusions"
REPAIRS = "gemma4_ssset_repairs"

DEFAULT_SEED = 20260915
PUBLISHED_MAX_N, GAME_MAX_N = 115, 120
FIRST_GAME_N = 5
VALIDATION_MULTIPLE = 8
COHORTS = ("original_probe", "n_balanced")
SUPPLIED_COHORT = "supplied"
SUPPLIED_OPTIONS = {"witnesses": WITNESSES, "exclusions": EXCLUSIONS}

_NUMBER, _TEXT, _SET = pa.int32(), pa.string(), pa.list_(pa.int32())
_MESSAGES = pa.list_(pa.struct({"role": _TEXT, "content": _TEXT}))
_MOVE = {
    "messages": _MESSAGES,
    "action": _TEXT,
    "value": _NUMBER,
    "state": _SET,
    "remaining": _NUMBER,
}
SCHEMAS = {
    WITNESSES: pa.schema(
        {
            "n": _NUMBER,
            "optimal_size": _NUMBER,
            "solution_count": _NUMBER,
            "solutions": pa.list_(_SET),
        }
    ),
    ROOTS: pa.schema(
        {
            "n": _NUMBER,
            "state": _SET,
            **dict.fromkeys(("optimal_size", "seed_size", "len"), _NUMBER),
            "cls": _TEXT,
            **dict.fromkeys(("required_removals", "remaining_gap", "shift", "source_k"), _NUMBER),
            "has_add": pa.bool_(),
        }
    ),
    RULES: pa.schema(
        {
            "n": _NUMBER,
            "state": _SET,
            "turns_remaining": _NUMBER,
            "demonstrated_kind": _TEXT,
            "messages": _MESSAGES,
        }
    ),
    EXCLUSIONS: pa.schema({"n": _NUMBER, "state": _SET, "root_index": _NUMBER, "cohort": _TEXT}),
    REPAIRS: pa.schema(
        {
            "n": _NUMBER,
            "root_index": _NUMBER,
            "initial": _SET,
            "target": _SET,
            "horizon": _NUMBER,
            "moves": pa.list_(pa.struct(_MOVE)),
        }
    ),
}


@dataclass
class ExtremalConfig(CorpusConfig):
    """`rows` keeps the first rows of a config, or sets how many rule examples there are.

    `witnesses` and `exclusions` each take a file, a folder, or rows such as a `Dataset`.
    """

    max_n: int | None = None
    witnesses: Any = None
    exclusions: Any = None

    @property
    def last_n(self) -> int:
        return self.max_n or (PUBLISHED_MAX_N if self.name == WITNESSES else GAME_MAX_N)

    def split_defaults(self) -> dict[str, SplitDefaults]:
        if check_choice("config", self.name, SCHEMAS) == RULES:
            return {
                "train": SplitDefaults(1536, DEFAULT_SEED),
                "validation": SplitDefaults(192, DEFAULT_SEED),
            }
        return {
            "reference" if self.name == EXCLUSIONS else "train": SplitDefaults(None, DEFAULT_SEED)
        }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_n is not None:
            least = {WITNESSES: 1, RULES: VALIDATION_MULTIPLE}.get(self.name, FIRST_GAME_N)
            self.max_n = check_n("max_n", self.max_n, least)
        # Paths are opened only to make rows: stored rows must validate after a file has moved.
        for option in SUPPLIED_OPTIONS:
            value = getattr(self, option)
            is_rows = hasattr(value, "__len__") and not isinstance(value, str | bytes | PathLike)
            if value is not None and not is_rows:
                setattr(self, option, check_path(option, value, "a file, a folder or a Dataset"))
