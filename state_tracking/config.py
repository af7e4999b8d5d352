"""The configs' names and options, and the pairs of configs that papers train and test on."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from synthsets.checks import check_integer
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.state_tracking.groups import order_of

DEFAULT_MODULUS = 5
MAX_MODULUS = 1024  # the exact floors take time in proportion to its square or cube
MAX_LENGTH = 2**20
MAX_BRACKETS_LENGTH = 4096  # the exact floor takes time in proportion to its square
FORMAL_TASKS = ("parity", "arithmetic", "brackets")

NUMBER = r"(?:0|[1-9]\d*)"
FACTOR = r"[ZSA][1-9]\d*"
FORMAL_NAME = re.compile(rf"({'|'.join(FORMAL_TASKS)})-L({NUMBER})-({NUMBER})", re.ASCII)
GROUP_NAME = re.compile(rf"({FACTOR}(?:x{FACTOR})*)-L({NUMBER})", re.ASCII)


class Protocol(NamedTuple):
    """The configs on which a paper trains and tests.

    Attributes:
        train: The config to train on. Merrill et al. train on several, which you `mix`.
        test: The config to test on.
    """

    train: str | tuple[str, ...]
    test: str


def _lengths_up_to_20(group: str) -> Protocol:
    return Protocol(tuple(f"{group}-L{length}" for length in range(2, 21)), f"{group}-L20")


PROTOCOLS = {
    "xlstm-parity": Protocol("parity-L3-40", "parity-L40-256"),
    "xlstm-arithmetic": Protocol("arithmetic-L3-40", "arithmetic-L40-256"),
    "xlstm-brackets": Protocol("brackets-L3-40", "brackets-L40-256"),
    "deletang-parity": Protocol("parity-L2-41", "parity-L42-501"),
    "deletang-arithmetic": Protocol("arithmetic-L3-41", "arithmetic-L43-501"),
    "deletang-brackets": Protocol("brackets-L5-43", "brackets-L44-503"),
    "deltaproduct-S3": Protocol("S3-L128", "S3-L512"),
    "deltaproduct-S4": Protocol("S4-L128", "S4-L512"),
    "deltaproduct-A5": Protocol("A5-L128", "A5-L512"),
    "deltaproduct-S5": Protocol("S5-L128", "S5-L512"),
    "grazzi-S5": Protocol("S5-L32", "S5-L500"),
    "merrill-A5": _lengths_up_to_20("A5"),
    "merrill-A4xZ5": _lengths_up_to_20("A4xZ5"),
    "merrill-Z60": _lengths_up_to_20("Z60"),
}
LISTED_NAMES = [name for pair in PROTOCOLS.values() for name in pair if isinstance(name, str)]


@lru_cache(1024)
def parse_name(name: str) -> tuple[str, int, int]:
    """Return the task or group, and the lowest and highest length. A group has only one length."""
    if match := GROUP_NAME.fullmatch(name):
        order_of(match[1])  # this checks the group's size
        length = check_integer(f"the length of {name}", int(match[2]), 1, MAX_LENGTH)
        return match[1], length, length
    if match := FORMAL_NAME.fullmatch(name):
        task = match[1]
        shortest = 2 if task == "parity" else 3
        longest = MAX_BRACKETS_LENGTH if task == "brackets" else MAX_LENGTH
        low = check_integer(f"the lowest length of {name}", int(match[2]), shortest, longest)
        high = check_integer(f"the highest length of {name}", int(match[3]), low, longest)
        return task, low, high
    raise ValueError(
        f"unknown config {name!r}; write <task>-L<low>-<high> for parity, arithmetic or brackets, "
        "as in parity-L3-40, or <group>-L<length>, as in S5-L128, A5-L128, Z60-L20 or A4xZ5-L20"
    )


@dataclass
class StateTrackingConfig(CorpusConfig):
    """A config named `<task>-L<low>-<high>` or `<group>-L<length>`, with its options.

    The tasks are `parity`, `arithmetic` and `brackets`. A group is `Z<n>`, `S<n>`, `A<n>`, or a
    product such as `A4xZ5`. An option that does not apply to the config must keep its default.

    Attributes:
        modulus: For arithmetic and brackets, the number of digits, from 2 to 1,024.
        multiply: For brackets, whether an expression may multiply.
        moved: For a group `S<n>`, draw only the permutations that move at most this many points.
        spacing: For a group, the number of tokens for each element. The others are spacers.
    """

    modulus: int = DEFAULT_MODULUS
    multiply: bool = True
    moved: int | None = None
    spacing: int = 1

    @property
    def task(self) -> str:
        """One of `FORMAL_TASKS`, or the name of a group."""
        return parse_name(self.name)[0]

    @property
    def is_group(self) -> bool:
        return self.task not in FORMAL_TASKS

    @property
    def bounds(self) -> tuple[int, int]:
        """The lowest and the highest length, as the name gives them."""
        return parse_name(self.name)[1:]

    @property
    def length(self) -> int:
        """The L of a group's config."""
        return parse_name(self.name)[2]

    def split_defaults(self) -> dict[str, SplitDefaults]:
        return {
            "train": SplitDefaults(rows=1_600_000 if self.is_group else 5_120_000, seed=0),
            "validation": SplitDefaults(rows=8192, seed=1),
            "test": SplitDefaults(rows=8192, seed=2),
        }

    def _refuse_unless(self, applies: bool, option: str, tasks: str) -> None:
        if not applies and getattr(self, option) != getattr(StateTrackingConfig, option):
            raise ValueError(f"{option} is an option of {tasks}, and not of {self.name}")

    def __post_init__(self) -> None:
        is_symmetric_group = re.fullmatch(r"S\d+", self.task) is not None
        has_digits = self.task in ("arithmetic", "brackets")
        self._refuse_unless(has_digits, "modulus", "arithmetic and brackets")
        self._refuse_unless(self.task == "brackets", "multiply", "brackets")
        self._refuse_unless(is_symmetric_group, "moved", "the symmetric groups, such as S5")
        self._refuse_unless(self.is_group, "spacing", "the groups")

        self.modulus = check_integer("modulus", self.modulus, 2, MAX_MODULUS)
        if not isinstance(self.multiply, bool | np.bool_):
            raise ValueError(f"multiply must be True or False, not {self.multiply!r}")
        self.multiply = bool(self.multiply)
        if self.moved is not None:
            self.moved = check_integer("moved", self.moved, 2, int(self.task[1:]))
        self.spacing = check_integer("spacing", self.spacing, 1, self.length)
        super().__post_init__()
