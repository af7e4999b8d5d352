"""The five configs, their options and their schemas.

The configs use the published dataset's terms:

- A witness is an optimal set: a largest progression-free subset of 1..n.
- A root is a starting position of the game, one element short of optimal.
- A rule example shows one legal action in a random state.
- A repair is an expert's game from a root to an optimal set.
- An exclusion is a root that is held out of the repairs.
"""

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
PUBLISHED_MAX_N = 115
GAME_MAX_N = 120
FIRST_GAME_N = 5
# Rule examples whose n is a multiple of this are in the validation split.
VALIDATION_MULTIPLE = 8
COHORTS = ("original_probe", "n_balanced")
SUPPLIED_COHORT = "supplied"
# The options that take a user's data, and the config whose schema that data has.
SUPPLIED_OPTIONS = {"witnesses": WITNESSES, "exclusions": EXCLUSIONS}

_NUMBER = pa.int32()
_TEXT = pa.string()
_SET = pa.list_(pa.int32())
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
            "optimal_size": _NUMBER,
            "seed_size": _NUMBER,
            "len": _NUMBER,
            "cls": _TEXT,
            "required_removals": _NUMBER,
            "remaining_gap": _NUMBER,
            "shift": _NUMBER,
            "source_k": _NUMBER,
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
    """One of the five configs, with its options.

    The inherited option `rows` keeps the first rows of a config, or sets the number of rule
    examples.

    Attributes:
        max_n: The last n, at most 150. By default it is 115 for `salem_spencer`, and else 120.
        witnesses: Optimal sets to use in place of the solver's, with the columns of
            `salem_spencer`. Give a file, a folder, or rows such as a `Dataset`.
        exclusions: Starting sets to hold out of the repairs in place of ours, with the columns `n`
            and `state`. Give a file, a folder, or rows. `[]` excludes nothing.
    """

    max_n: int | None = None
    witnesses: Any = None
    exclusions: Any = None

    FILE_OPTIONS = tuple(SUPPLIED_OPTIONS)

    @property
    def last_n(self) -> int:
        """`max_n`, or this config's default for it."""
        if self.max_n is not None:
            return self.max_n
        return PUBLISHED_MAX_N if self.name == WITNESSES else GAME_MAX_N

    def split_defaults(self) -> dict[str, SplitDefaults]:
        check_choice("config", self.name, SCHEMAS)
        if self.name == RULES:
            return {
                "train": SplitDefaults(rows=1536, seed=DEFAULT_SEED),
                "validation": SplitDefaults(rows=192, seed=DEFAULT_SEED),
            }
        split = "reference" if self.name == EXCLUSIONS else "train"
        return {split: SplitDefaults(rows=None, seed=DEFAULT_SEED)}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_n is not None:
            # The rules need at least one n for their validation split.
            minimum = {WITNESSES: 1, RULES: VALIDATION_MULTIPLE}.get(self.name, FIRST_GAME_N)
            self.max_n = check_n("max_n", self.max_n, minimum)
        # Paths are opened only to make rows, so stored rows still validate after a file has moved.
        for option in SUPPLIED_OPTIONS:
            value = getattr(self, option)
            is_rows = hasattr(value, "__len__") and not isinstance(value, str | bytes | PathLike)
            if value is not None and not is_rows:
                setattr(self, option, check_path(option, value, "a file, a folder or a Dataset"))
