"""The variants of Othello: how one is declared, the built-in ones, and finding one by its name.

A slot is one position in a game's sequence of tokens. A bitboard is a set of squares, held as a
64-bit word whose bit i stands for square i.
"""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from enum import IntEnum
from numbers import Integral
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from synthsets._core.properties import cached_property
from synthsets.arrays import Array
from synthsets.checks import bounded_list, check_choice
from synthsets.containers import as_integers

SLOTS = 60
VOCABULARY = 66
VOCABULARY_WITHOUT_PASSES = 61
PAD_TOKEN = 0
BLACK = -1
WHITE = 1

# A move is a square's number (8 * row + column), a pass, or the absence of a move in padding.
PASS = 64
NO_MOVE = 65
SQUARES = tuple(column + row for row in "12345678" for column in "abcdefgh")
MOVE_NAMES = (*SQUARES, "pass", "pad")
DIRECTIONS = ("n", "ne", "e", "se", "s", "sw", "w", "nw")  # North is toward row 1, as drawn.
# A custom name has no underscore, since underscores join the variants of a mixed config.
VARIANT_NAME = "othello_gpt|[A-Za-z][A-Za-z0-9]*"


class Rules(NamedTuple):
    """A variant as the kernels take it.

    `black` and `white` are the bitboards of the starting discs. Every other field is a flag that
    is all ones or all zeros, so that a kernel can apply it with `&` and needs no branch.
    """

    black: np.uint64
    white: np.uint64
    touching: np.uint64  # a move must touch one of the mover's discs, and need not flank
    ends_only: np.uint64  # only the two ends of a flanked run flip
    keeps_flanked: np.uint64  # flanked discs stay on the board
    skips_passes: np.uint64  # a pass takes no slot
    # Whether a disc flanks in each direction.
    n: np.uint64
    ne: np.uint64
    e: np.uint64
    se: np.uint64
    s: np.uint64
    sw: np.uint64
    w: np.uint64
    nw: np.uint64


class Legality(IntEnum):
    """The rule for where a disc may go.

    Attributes:
        FLANKS_A_RUN: On an empty square from which it flanks a run of the opponent's discs.
        TOUCHES_OWN_DISC: On an empty square with one of the mover's discs among its eight
            neighbours.
    """

    FLANKS_A_RUN = 0
    TOUCHES_OWN_DISC = 1


class Effect(IntEnum):
    """What happens to each run of the opponent's discs that a move flanks.

    Attributes:
        FLIP_RUN: Every disc of the run flips.
        FLIP_ENDS: Only its first and its last disc flip.
        REMOVE_RUN: Its discs are taken off the board.
    """

    FLIP_RUN = 0
    FLIP_ENDS = 1
    REMOVE_RUN = 2


Rule = TypeVar("Rule", Legality, Effect)


def _checked_member(field: str, value: Any, enum: type[Rule]) -> Rule:
    """Accept a member of the enum, its number, or its name in any letter case."""
    is_number = isinstance(value, Integral) and not isinstance(value, bool | IntEnum)
    if isinstance(value, enum) or (is_number and value in list(enum)):
        return enum(value)
    name = value.lower() if isinstance(value, str) else value
    name = check_choice(field, name, (member.name.lower() for member in enum))
    return enum[name.upper()]


def _checked_subset(
    field: str, names: Any, allowed: Sequence[str], description: str
) -> tuple[str, ...]:
    """Return the names in the order of `allowed`, so that equal rules make equal variants."""
    lowered = []
    if isinstance(names, Iterable) and not isinstance(names, str):
        lowered = [str(name).lower() for name in bounded_list(field, names, len(SQUARES))]
    subset = tuple(name for name in allowed if name in lowered)
    if not subset or len(subset) != len(lowered):
        raise ValueError(f"{field} must list different {description}, not {names!r:.80}")
    return subset


def _checked_token_map(tokens: Any) -> tuple[int, ...]:
    if isinstance(tokens, Iterator | range):
        tokens = bounded_list("token_map", tokens, VOCABULARY - 1)
    return tuple(as_integers("token_map", tokens).ravel().tolist())


def _bitboard(squares: Iterable[str]) -> np.uint64:
    return np.uint64(sum(1 << SQUARES.index(square) for square in squares))


def _flag(is_set: bool) -> np.uint64:
    return np.uint64(2**64 - 1 if is_set else 0)


@dataclass(frozen=True)
class Variant:
    """A game's rules and tokens. The defaults are Classic's, and Black always moves first.

    Args:
        black: The squares of Black's starting discs.
        white: The squares of White's starting discs.
        legality: Where a disc may go, as a `Legality` or its name.
        effect: What happens to a flanked run, as an `Effect` or its name.
        token_map: The token of each of the 65 moves (a1, b1, ..., h8, pass). A pair (a, b) is short
            for giving move i the token (a * i + b) mod 65 + 1.
        directions: The directions in which a placed disc flanks: "n" (toward row 1), "ne", "e"
            (toward column h), and so on.
        writes_passes: False gives Othello-GPT's format. There a pass takes no slot, a short game is
            kept and padded, and `token_map` covers only the 60 squares that start empty.

    Raises:
        ValueError: If a field is invalid, or the fields contradict each other.

    Examples:
        >>> from synthsets.metaothello import Variant
        >>> straight = Variant(directions=("n", "e", "s", "w"))
        >>> games = synthsets.view("metaothello", "mine", "test", variants={"mine": straight})
        >>> games[:2]["seqs"].shape
        (2, 60)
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
        # The class is frozen, so the normalised fields are written straight to its dictionary.
        vars(self).update(
            black=_checked_subset("black", self.black, SQUARES, "squares from a1 to h8"),
            white=_checked_subset("white", self.white, SQUARES, "squares from a1 to h8"),
            legality=_checked_member("legality", self.legality, Legality),
            effect=_checked_member("effect", self.effect, Effect),
            token_map=_checked_token_map(self.token_map),
            directions=_checked_subset("directions", self.directions, DIRECTIONS, compass),
        )
        shared_squares = sorted(set(self.black) & set(self.white))
        if shared_squares:
            raise ValueError(f"black and white both start on {', '.join(shared_squares)}")
        if not isinstance(self.writes_passes, bool):
            raise ValueError(f"writes_passes must be True or False, not {self.writes_passes!r}")
        removes_discs = self.effect == Effect.REMOVE_RUN
        if not self.writes_passes and (removes_discs or len(self.black + self.white) != 4):
            raise ValueError(
                "without passes only the 60 squares that start empty have tokens, so a variant "
                "needs four starting discs and an effect that removes none"
            )
        move_count = self.vocabulary - 1
        if sorted(self._expanded_token_map()) != list(range(1, move_count + 1)):
            raise ValueError(
                f"token_map must give each move its own token: list the tokens 1 to {move_count} "
                f"in any order, or give (a, b) where a shares no factor with {move_count}, "
                f"not {self.token_map!r:.80}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        # Leave out the cached tables, or using a variant would change the hash of its pickle.
        return type(self), astuple(self)

    def to_dict(self) -> dict[str, Any]:
        """Convert the variant to values that JSON can hold.

        Returns:
            The fields by name. `Variant(**fields)` makes an equal variant.
        """
        return {
            "black": list(self.black),
            "white": list(self.white),
            "legality": self.legality.name.lower(),
            "effect": self.effect.name.lower(),
            "token_map": list(self.token_map),
            "directions": list(self.directions),
            "writes_passes": self.writes_passes,
        }

    @property
    def vocabulary(self) -> int:
        """The number of tokens, padding included: 66, or 61 without passes."""
        return VOCABULARY if self.writes_passes else VOCABULARY_WITHOUT_PASSES

    def _expanded_token_map(self) -> Sequence[int]:
        if len(self.token_map) != 2:
            return self.token_map
        factor, offset = self.token_map
        move_count = self.vocabulary - 1
        return [(factor * move + offset) % move_count + 1 for move in range(move_count)]

    @cached_property
    def move_of_token(self) -> Array:
        # For each token: a square's number, PASS, or NO_MOVE for padding.
        without_token = () if self.writes_passes else (*self.black, *self.white, "pass")
        with_token = [move for move in range(NO_MOVE) if MOVE_NAMES[move] not in without_token]
        moves = np.full(self.vocabulary, NO_MOVE, np.uint8)
        moves[list(self._expanded_token_map())] = with_token
        return moves

    @cached_property
    def token_of_move(self) -> Array:
        # The inverse of `move_of_token`. A move that has no token gets PAD_TOKEN.
        tokens = np.full(len(MOVE_NAMES), PAD_TOKEN, np.int32)
        tokens[self.move_of_token] = np.arange(self.vocabulary)
        return tokens

    @cached_property
    def rules(self) -> Rules:
        return Rules(
            black=_bitboard(self.black),
            white=_bitboard(self.white),
            touching=_flag(self.legality == Legality.TOUCHES_OWN_DISC),
            ends_only=_flag(self.effect == Effect.FLIP_ENDS),
            keeps_flanked=_flag(self.effect != Effect.REMOVE_RUN),
            skips_passes=_flag(not self.writes_passes),
            **{direction: _flag(direction in self.directions) for direction in DIRECTIONS},
        )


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
    """A game holds a move or a token that its variant does not allow.

    Attributes:
        game: The game's index in the batch.
        slot: The position of the move in that game, counted from 0.
        reason: What is wrong with the move.
    """

    def __init__(self, game: int, slot: int, reason: str) -> None:
        super().__init__(game, slot, reason)
        self.game = game
        self.slot = slot
        self.reason = reason

    def __str__(self) -> str:
        return f"game {self.game}, slot {self.slot}: {self.reason}"


# A row's `variant` column holds only a name, so the custom variants in use are kept here by name.
_CUSTOM_VARIANTS: dict[str, Variant] = {}
_REDEFINED_NAMES: set[str] = set()


def remember_variant(name: str, variant: Variant) -> None:
    """Let `resolve_variant` find a custom variant by its name."""
    if _CUSTOM_VARIANTS.get(name, variant) != variant:
        _REDEFINED_NAMES.add(name)
    _CUSTOM_VARIANTS[name] = variant


def resolve_variant(name: str | Variant) -> Variant:
    """Return the variant of that name. A `Variant` is returned as it is."""
    if isinstance(name, Variant):
        return name
    if not isinstance(name, str):
        raise ValueError(f"a variant must be a name or a Variant, not {name!r:.80}")
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name not in _CUSTOM_VARIANTS:
        known = ", ".join(BUILT_IN | _CUSTOM_VARIANTS)
        raise ValueError(
            f"unknown variant {str(name)!r}; choose from {known}, or give a Variant. One of your "
            "own is known by name once a view or `load` has been given it"
        )
    if name in _REDEFINED_NAMES:
        warnings.warn(
            f"the variant {str(name)!r} has had different rules in this process, so the most "
            "recently used rules apply; give the Variant itself to be sure",
            stacklevel=2,
        )
    return _CUSTOM_VARIANTS[name]


def label_of(variant: str | Variant) -> str:
    """Return what an error message calls the variant."""
    return "the given Variant" if isinstance(variant, Variant) else str(variant)


def checked_variant(name: Any, variant: Any) -> Variant:
    """Check one entry of the option `variants`: a `Variant`, or a mapping of its fields."""
    if not isinstance(name, str) or not re.fullmatch(VARIANT_NAME, name):
        raise ValueError(
            f"a variant's name must be letters and digits, starting with a letter, not {name!r}; "
            "in a config's name, _ joins variants"
        )
    if isinstance(variant, Mapping):
        for key in variant:
            check_choice("field of a variant", key, (field.name for field in fields(Variant)))
        variant = Variant(**variant)
    if not isinstance(variant, Variant):
        raise ValueError(
            f"variants[{name!r}] must be a Variant or a mapping of its fields, not {variant!r:.80}"
        )
    if BUILT_IN.get(name, variant) != variant:
        raise ValueError(f"{name} is built in; give your variant another name")
    return variant
