"""The variants, each a declaration that the engine reads."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from enum import IntEnum
from functools import cached_property
from numbers import Integral
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from synthsets.arrays import Array
from synthsets.checks import at_most, check_choice
from synthsets.containers import as_integers

SLOTS = 60
VOCABULARY = 66
VOCABULARY_WITHOUT_PASSES = 61
PAD_TOKEN = 0
BLACK = -1
WHITE = 1

# A move is a square's index (8 * row + column), a pass, or the absence of a move in padding.
PASS, NO_MOVE = 64, 65
SQUARES = tuple(column + row for row in "12345678" for column in "abcdefgh")
MOVE_NAMES = (*SQUARES, "pass", "pad")
DIRECTIONS = ("n", "ne", "e", "se", "s", "sw", "w", "nw")  # north is toward row 1, as drawn
# A user's name has no underscore, since that joins the variants of a mixed config.
VARIANT_NAME = "othello_gpt|[A-Za-z][A-Za-z0-9]*"


class Rules(NamedTuple):
    """A variant as kernels take it. Past the two bitboards, a word is all ones or all zeros."""

    black: np.uint64
    white: np.uint64
    touching: np.uint64
    ends_only: np.uint64
    kept: np.uint64  # whether flanked discs stay on the board
    skips_passes: np.uint64
    n: np.uint64
    ne: np.uint64
    e: np.uint64
    se: np.uint64
    s: np.uint64
    sw: np.uint64
    w: np.uint64
    nw: np.uint64


class Legality(IntEnum):
    """On which empty squares a disc may go. Touching counts all eight neighbours."""

    FLANKS_A_RUN = 0
    TOUCHES_OWN_DISC = 1


class Effect(IntEnum):
    """What happens to each run of opposing discs that a move flanks."""

    FLIP_RUN = 0
    FLIP_ENDS = 1
    REMOVE_RUN = 2


Rule = TypeVar("Rule", Legality, Effect)


def _member(what: str, value: Any, kind: type[Rule]) -> Rule:
    number = isinstance(value, Integral) and not isinstance(value, bool | IntEnum)
    if isinstance(value, kind) or (number and value in list(kind)):
        return kind(value)
    name = value.lower() if isinstance(value, str) else value
    return kind[check_choice(what, name, (member.name.lower() for member in kind)).upper()]


def _subset(what: str, names: Any, allowed: Sequence[str], described: str) -> tuple[str, ...]:
    """In a fixed order, so that equal rules are equal variants."""
    listed = isinstance(names, Iterable) and not isinstance(names, str)
    given = [str(name).lower() for name in at_most(what, names, len(SQUARES))] if listed else []
    chosen = tuple(name for name in allowed if name in given)
    if not chosen or len(chosen) != len(given):
        raise ValueError(f"{what} must list different {described}, not {names!r:.80}")
    return chosen


@dataclass(frozen=True)
class Variant:
    """A game's rules and tokens. The defaults are Classic's, and Black always moves first.

    `black` and `white` are the starting discs. `legality` and `effect` also take a member's name.
    `directions` are those in which a placed disc flanks: n (toward row 1), ne, e (toward column
    h), and so on. `token_map` lists the token of each of the 65 moves (a1, b1, ..., h8, pass), or
    is a pair (a, b), which makes move i the token (a * i + b) mod 65 + 1.

    `writes_passes=False` is Othello-GPT's format: a pass takes no slot, a short game is kept and
    padded, and `token_map` covers only the 60 squares that start empty.
    """

    black: tuple[str, ...] = ("e4", "d5")
    white: tuple[str, ...] = ("d4", "e5")
    legality: Legality = Legality.FLANKS_A_RUN
    effect: Effect = Effect.FLIP_RUN
    token_map: tuple[int, ...] = (1, 0)
    directions: tuple[str, ...] = DIRECTIONS
    writes_passes: bool = True

    def __post_init__(self) -> None:
        compass = f"directions among {', '.join(DIRECTIONS)}"
        vars(self).update(
            black=_subset("black", self.black, SQUARES, "squares from a1 to h8"),
            white=_subset("white", self.white, SQUARES, "squares from a1 to h8"),
            legality=_member("legality", self.legality, Legality),
            effect=_member("effect", self.effect, Effect),
            token_map=tuple(as_integers("token_map", self.token_map).ravel().tolist()),
            directions=_subset("directions", self.directions, DIRECTIONS, compass),
        )
        if shared := sorted(set(self.black) & set(self.white)):
            raise ValueError(f"black and white both start on {', '.join(shared)}")
        if not isinstance(self.writes_passes, bool):
            raise ValueError(f"writes_passes must be True or False, not {self.writes_passes!r}")
        freed = self.effect == Effect.REMOVE_RUN
        if not self.writes_passes and (freed or len(self.black + self.white) != 4):
            raise ValueError(
                "without passes only the 60 squares that start empty have tokens, so a variant "
                "needs four starting discs and an effect that removes none"
            )
        count = self.vocabulary - 1
        if sorted(self._tokens()) != list(range(1, count + 1)):
            raise ValueError(
                f"token_map must give each move its own token: list the tokens 1 to {count} in "
                f"any order, or give (a, b) where a shares no factor with {count}, "
                f"not {self.token_map!r:.80}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), astuple(self)  # without the cached tables, which would change a hash

    def to_dict(self) -> dict[str, Any]:
        """The plain form, for JSON. `Variant(**plain)` reads it."""
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        plain |= {"legality": self.legality.name.lower(), "effect": self.effect.name.lower()}
        return {key: list(item) if isinstance(item, tuple) else item for key, item in plain.items()}

    @property
    def vocabulary(self) -> int:
        """The number of tokens, padding included: 66, or 61 without passes."""
        return VOCABULARY if self.writes_passes else VOCABULARY_WITHOUT_PASSES

    def _tokens(self) -> Sequence[int]:
        if len(self.token_map) != 2:
            return self.token_map
        (factor, offset), count = self.token_map, self.vocabulary - 1
        return [(factor * move + offset) % count + 1 for move in range(count)]

    @cached_property
    def move_of_token(self) -> Array:
        """uint8 (vocabulary,): a square's number, 64 for a pass, or 65 for padding."""
        unwritten = () if self.writes_passes else (*self.black, *self.white, "pass")
        written = [move for move in range(NO_MOVE) if MOVE_NAMES[move] not in unwritten]
        moves = np.full(self.vocabulary, NO_MOVE, np.uint8)
        moves[list(self._tokens())] = written
        return moves

    @cached_property
    def token_of_move(self) -> Array:
        """int32 (66,): the inverse of `move_of_token`, with 0 for a move that has no token."""
        tokens = np.full(len(MOVE_NAMES), PAD_TOKEN, np.int32)
        tokens[self.move_of_token] = np.arange(self.vocabulary)
        return tokens

    @cached_property
    def rules(self) -> Rules:
        start = (sum(1 << SQUARES.index(at) for at in side) for side in (self.black, self.white))
        switches = (
            self.legality == Legality.TOUCHES_OWN_DISC,
            self.effect == Effect.FLIP_ENDS,
            self.effect != Effect.REMOVE_RUN,
            not self.writes_passes,
            *(direction in self.directions for direction in DIRECTIONS),
        )
        return Rules(*map(np.uint64, (*start, *(on * (2**64 - 1) for on in switches))))


# MetaOthello's four variants, which share their 66 tokens. Use the option `variants` to add others.
VARIANTS: Mapping[str, Variant] = MappingProxyType(
    {
        "classic": Variant(),
        "nomidflip": Variant(effect=Effect.FLIP_ENDS),
        "delflank": Variant(
            black=("c3", "f6"),
            white=("f3", "c6"),
            legality=Legality.TOUCHES_OWN_DISC,
            effect=Effect.REMOVE_RUN,
        ),
        "iago": Variant(token_map=(47, 13)),
    }
)
OTHELLO_GPT = Variant(writes_passes=False)
BUILT_IN = {**VARIANTS, "othello_gpt": OTHELLO_GPT}


class IllegalMove(ValueError):
    """Names the `game` (its place in the batch), the `slot` and the `reason`."""

    def __init__(self, game: int, slot: int, reason: str) -> None:
        super().__init__(game, slot, reason)
        self.game, self.slot, self.reason = game, slot, reason

    def __str__(self) -> str:
        return f"game {self.game}, slot {self.slot}: {self.reason}"


# A row's `variant` column holds only a name, so the rules of users' own variants are kept here.
_PLAYED: dict[str, Variant] = {}
_REDEFINED: set[str] = set()


def remember(name: str, variant: Variant) -> None:
    if _PLAYED.get(name, variant) != variant:
        _REDEFINED.add(name)
    _PLAYED[name] = variant


def variant_named(name: str | Variant) -> Variant:
    if isinstance(name, Variant):
        return name
    if not isinstance(name, str):
        raise ValueError(f"a variant must be a name or a Variant, not {name!r:.80}")
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name not in _PLAYED:
        raise ValueError(
            f"unknown variant {str(name)!r}; choose from {', '.join(BUILT_IN | _PLAYED)}, or give "
            "a Variant. One of your own is known by name once a view or `load` has been given it"
        )
    if name in _REDEFINED:
        warnings.warn(
            f"the variant {str(name)!r} has had different rules in this process, and those of the "
            "rows made last are taken; give the Variant itself to be sure",
            stacklevel=2,
        )
    return _PLAYED[name]


def label_of(variant: str | Variant) -> str:
    """What an error calls it."""
    return "the given Variant" if isinstance(variant, Variant) else str(variant)


def checked_variant(name: Any, declared: Any) -> Variant:
    """One entry of the option `variants`: a `Variant`, or its plain form."""
    if not isinstance(name, str) or not re.fullmatch(VARIANT_NAME, name):
        raise ValueError(
            f"a variant's name must be letters and digits, starting with a letter, not {name!r}; "
            "in a config's name, _ joins variants"
        )
    if isinstance(declared, Mapping):
        for key in declared:
            check_choice("field of a variant", key, (field.name for field in fields(Variant)))
        declared = Variant(**declared)
    if not isinstance(declared, Variant):
        raise ValueError(
            f"variants[{name!r}] must be a Variant or a mapping of its fields, not {declared!r:.80}"
        )
    if BUILT_IN.get(name, declared) != declared:
        raise ValueError(f"{name} is built in; give your variant another name")
    return declared
