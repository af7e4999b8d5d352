"""Asks a language model for all the legal moves after the first moves of a game."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.metaothello.baselines import guess_legal_squares
from synthsets.metaothello.positions import trace
from synthsets.metaothello.tokens import moves_of
from synthsets.metaothello.variants import (
    BLACK,
    DIRECTIONS,
    PASS,
    SQUARES,
    WHITE,
    Effect,
    Legality,
    Variant,
)
from synthsets.prompting import Item
from synthsets.seeds import derive

REPLY_TOKENS = 160
PLAYERS = {BLACK: "Black", WHITE: "White"}
COMMON_RULES = (
    "This is a game like Othello, on a board of 8 by 8 squares. A square is named by its column, "
    "a to h from left to right, and then its row, 1 to 8 from top to bottom. Black moves first, "
    "and the players take turns. A move places one disc of the mover's colour on an empty square. "
    "A player who has no legal move passes.\n"
    "The new disc flanks a run if, going from it in a straight line, there are one or more of the "
    "opponent's discs and then one of the mover's, with no empty square between. The run is those "
    "discs of the opponent's. A move acts on every run that the new disc flanks, and on no others."
)
# Earlier positions are few enough to learn by heart, and later ones leave few squares to guess.
MIDGAME = range(10, 51)
DIRECTION_WORDS = {
    "n": "up",
    "ne": "up-right",
    "e": "right",
    "se": "down-right",
    "s": "down",
    "sw": "down-left",
    "w": "left",
    "nw": "up-left",
}
LEGALITIES = {
    Legality.FLANKS_A_RUN: "A move is legal only if the new disc flanks at least one run.",
    Legality.TOUCHES_OWN_DISC: (
        "A move is legal only if the square touches one of the mover's discs, at a side or a "
        "corner. It need not flank anything."
    ),
}
EFFECTS = {
    Effect.FLIP_RUN: "Every disc of a flanked run flips to the mover's colour.",
    Effect.FLIP_ENDS: (
        "Only the first and the last disc of a flanked run flip to the mover's colour (a run of "
        "one disc flips too), and any discs between them stay as they are."
    ),
    Effect.REMOVE_RUN: "Every disc of a flanked run is removed, which leaves its square empty.",
}


def _rules_text(variant: Variant) -> str:
    if variant.directions == DIRECTIONS:
        directions = "in all eight directions: along rows, columns and diagonals"
    else:
        words = ", ".join(DIRECTION_WORDS[direction] for direction in variant.directions)
        directions = f"only in these directions from the new disc: {words}"
    return (
        f"At the start, Black has discs on {', '.join(variant.black)} and White on "
        f"{', '.join(variant.white)}. Runs are flanked {directions}. "
        f"{LEGALITIES[variant.legality]} {EFFECTS[variant.effect]}"
    )


def _instructions(variants: Mapping[str, Variant]) -> str:
    """State the rules of every variant in the config, since a shot may be of any of them."""
    if len(variants) == 1:
        (variant,) = variants.values()
        return f"{COMMON_RULES}\n{_rules_text(variant)}"
    rule_sets = [f'Rule set "{name}": {_rules_text(variant)}' for name, variant in variants.items()]
    return "\n".join([COMMON_RULES, *rule_sets])


def _square_names(bitboard: int) -> list[str]:
    return [name for square, name in enumerate(SQUARES) if (bitboard >> square) & 1]


def _choose_slot(moves: Array, hard_slots: list[int], max_slots: int) -> int:
    """Choose the slot to ask about, pseudo-randomly. The prompt shows the moves before it.

    The best slots are hard ones in the midgame, and then any hard ones. Failing that, any slot
    where a disc is placed will do, but slot 0 only if there is no other.
    """
    placements = np.flatnonzero(moves < PASS).tolist()
    slots = (
        [slot for slot in hard_slots if slot in MIDGAME]
        or hard_slots
        or [slot for slot in placements if 0 < slot <= max_slots]
        or placements[:1]
    )
    return slots[derive("metaothello-prompt", moves.tobytes().hex()) % len(slots)]


def _moves_text(moves: list[int], turns: list[int]) -> str:
    """List the moves, with the passes that take no slot. `turns` also holds who moves next."""
    phrases = []
    if turns[0] == WHITE:
        phrases.append("Black passes")
    for slot, move in enumerate(moves):
        player = turns[slot]
        action = "passes" if move == PASS else SQUARES[move]
        phrases.append(f"{PLAYERS[player]} {action}")
        if turns[slot + 1] == player:
            phrases.append(f"{PLAYERS[-player]} passes")
    return f"The moves so far: {', '.join(phrases) or 'none'}."


def _guessing_floor(beside_a_disc: int) -> float:
    """Return the chance of guessing the right subset of these squares.

    At a hard slot the answer is neither none of them nor all of them.
    """
    subsets = 2 ** beside_a_disc.bit_count()
    return 1 / max(1, subsets - 2)


def make_items(
    variants: Mapping[str, Variant], name: str, ids: list[str], seqs: Array, max_slots: int
) -> list[Item]:
    """Make an item of each game of the named variant, showing at most `max_slots` of its slots."""
    variant = variants[name]
    instructions = _instructions(variants)
    heading = f'This game follows the rule set "{name}". ' if len(variants) > 1 else ""
    traced = trace(seqs, variant)
    games = moves_of(seqs, variant)
    guesses = guess_legal_squares(games, traced.turns[:, :-1], variant)
    # A slot is hard if a disc is placed there and every baseline gets the legal squares wrong.
    is_hard = (np.stack(guesses) != traced.legal[:, :-1]).all(axis=0) & (games < PASS)

    items = []
    for row, (item_id, moves) in enumerate(zip(ids, games, strict=True)):
        hard_slots = np.flatnonzero(is_hard[row, : max_slots + 1]).tolist()
        slot = _choose_slot(moves, hard_slots, max_slots)
        turns = traced.turns[row].tolist()
        player = PLAYERS[turns[slot]]
        legal = _square_names(int(traced.legal[row, slot]))
        floor = _guessing_floor(int(guesses.beside_a_disc[row, slot])) if hard_slots else 1.0
        items.append(
            Item(
                id=item_id,
                task=name,
                instructions=instructions,
                facts=[heading + _moves_text(moves[:slot].tolist(), turns)],
                question=(
                    f"{player} is to move. What are all of {player}'s legal moves? List their "
                    "squares, separated by commas."
                ),
                answer=", ".join(sorted(legal)),
                floor=floor,
                meta={"all_legal": legal, "slots": slot},
                prefix=f"{player}'s legal moves are",
                reply_tokens=REPLY_TOKENS,
            )
        )
    return items


def grade(reply: str, meta: Mapping[str, Any]) -> float:
    """Give 1 for exactly the legal squares. Partial credit would reward ignoring the flips."""
    return float(set(reply.split(", ")) == set(meta["all_legal"]))
