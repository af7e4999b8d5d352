"""The variants, each a declaration that the engine reads, and their tokens."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.checks import check_choice

SLOTS = 60
VOCABULARY = 66
PAD_TOKEN = 0
BLACK, WHITE = -1, 1

# A move is a square's index (8 * row + column), a pass, or the absence of a move in padding.
PASS, NO_MOVE = 64, 65
MOVE_NAMES = (*(column + row for row in "12345678" for column in "abcdefgh"), "pass", "pad")


class Legality(IntEnum):
    FLANKS_A_RUN = 0
    TOUCHES_OWN_DISC = 1


class Effect(IntEnum):
    FLIP_RUN = 0
    FLIP_ENDS = 1
    REMOVE_RUN = 2


@dataclass(frozen=True)
class Variant:
    black: tuple[str, ...] = ("e4", "d5")
    white: tuple[str, ...] = ("d4", "e5")
    legality: Legality = Legality.FLANKS_A_RUN
    effect: Effect = Effect.FLIP_RUN
    token_map: tuple[int, int] = (1, 0)  # (a, b): move i is the token (a * i + b) mod 65 + 1

    @cached_property
    def token_of_move(self) -> Array:
        factor, offset = self.token_map
        return np.append((factor * np.arange(65) + offset) % 65 + 1, PAD_TOKEN).astype(np.int32)

    @cached_property
    def move_of_token(self) -> Array:
        return np.argsort(self.token_of_move).astype(np.uint8)

    @cached_property
    def rules(self) -> tuple[np.uint64, np.uint64, int, int]:
        """As kernels take them: Black's and White's bitboards, the legality and the effect."""
        black, white = (
            np.uint64(sum(1 << MOVE_NAMES.index(square) for square in squares))
            for squares in (self.black, self.white)
        )
        return black, white, int(self.legality), int(self.effect)


VARIANTS = {
    "classic": Variant(),
    "nomidflip": Variant(effect=Effect.FLIP_ENDS),
    "delflank": Variant(("c3", "f6"), ("f3", "c6"), Legality.TOUCHES_OWN_DISC, Effect.REMOVE_RUN),
    "iago": Variant(token_map=(47, 13)),
}


class IllegalMove(ValueError):
    def __init__(self, game: int, slot: int, reason: str) -> None:
        super().__init__(game, slot, reason)
        self.game, self.slot, self.reason = game, slot, reason

    def __str__(self) -> str:
        return f"game {self.game}, slot {self.slot}: {self.reason}"


def variant_named(name: str) -> Variant:
    return VARIANTS[check_choice("variant", name, VARIANTS)]


def checked_tokens(tokens: ArrayLike) -> Array:
    array = np.asarray(tokens)
    if array.size == 0:
        return array.astype(np.int32)
    if array.dtype.kind not in "iu":
        raise ValueError(f"tokens must be integers, not {array.dtype}")
    if array.min() < 0 or array.max() >= VOCABULARY:
        games = array.reshape(-1, array.shape[-1] if array.ndim else 1)
        game, slot = np.argwhere((games < 0) | (games >= VOCABULARY))[0].tolist()
        raise IllegalMove(game, slot, f"token {games[game, slot]} is outside 0 to {VOCABULARY - 1}")
    return array


def to_squares(tokens: ArrayLike, variant: str = "classic") -> Array:
    """Square names such as "d3", or "pass" or "pad", in the shape of `tokens`."""
    names = np.array(MOVE_NAMES)[variant_named(variant).move_of_token]
    return np.asarray(names[checked_tokens(tokens)])


def to_tokens(squares: ArrayLike, variant: str = "classic") -> Array:
    """The inverse of `to_squares`, in any letter case."""
    names = np.char.lower(np.asarray(squares, dtype=str))
    token_of_name = dict(zip(MOVE_NAMES, variant_named(variant).token_of_move, strict=True))
    tokens = np.array([token_of_name.get(name, -1) for name in names.flat], np.int32)
    if (tokens < 0).any():
        at = int(np.argmax(tokens < 0))
        game, slot = divmod(at, names.shape[-1] if names.ndim else 1)
        raise IllegalMove(game, slot, f"{str(names.flat[at])!r} is not a1 to h8, pass or pad")
    return tokens.reshape(names.shape)


def classic_to_iago(tokens: ArrayLike) -> Array:
    """The same moves in Iago's tokens."""
    return _respelled(tokens, VARIANTS["classic"], VARIANTS["iago"])


def iago_to_classic(tokens: ArrayLike) -> Array:
    """The same moves in Classic's tokens."""
    return _respelled(tokens, VARIANTS["iago"], VARIANTS["classic"])


def _respelled(tokens: ArrayLike, source: Variant, target: Variant) -> Array:
    return np.asarray(target.token_of_move[source.move_of_token][checked_tokens(tokens)])
