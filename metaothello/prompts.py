"""A game as a question for a language model: which moves are legal next, under stated rules?"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.metaothello.positions import Trace, trace
from synthsets.metaothello.scripts import guessed_options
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
from synthsets.prompting import Item, Question
from synthsets.prompting.lists import read_items
from synthsets.seeds import derive

SQUARE = r"(?<![a-z0-9])[a-h][1-8](?![a-z0-9])"
PLAYERS = {BLACK: "Black", WHITE: "White"}
BOARD = (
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
HEADINGS = {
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
    lines = "in all eight directions: along rows, columns and diagonals"
    if variant.directions != DIRECTIONS:
        headings = ", ".join(HEADINGS[direction] for direction in variant.directions)
        lines = f"only in these directions from the new disc: {headings}"
    return (
        f"At the start, Black has discs on {', '.join(variant.black)} and White on "
        f"{', '.join(variant.white)}. Runs are flanked {lines}. "
        f"{LEGALITIES[variant.legality]} {EFFECTS[variant.effect]}"
    )


def _instructions(lineup: Mapping[str, Variant]) -> str:
    """A mixed config states every variant's rules, since its solved examples may be of any."""
    if len(lineup) == 1:
        return f"{BOARD}\n{_rules_text(*lineup.values())}"
    stated = (f'Rule set "{name}": {_rules_text(variant)}' for name, variant in lineup.items())
    return "\n".join([BOARD, *stated])


def _squares(options: int) -> list[str]:
    return [square for number, square in enumerate(SQUARES) if options >> number & 1]


def _one_of(slots: list[int], moves: Array) -> int:
    return slots[derive("metaothello-prompt", moves.tobytes().hex()) % len(slots)]


def _cut(moves: Array, longest: int) -> int:
    """How many slots to show: uniform where a disc is placed next, and none only if it must be."""
    placements = np.flatnonzero(moves < PASS).tolist()
    return _one_of([slot for slot in placements if 0 < slot <= longest] or placements[:1], moves)


def _position(
    lineup: Mapping[str, Variant], name: str, traced: Trace, row: int, moves: Array
) -> tuple[str, str, list[str]]:
    """After the moves: their text, who is to move, and where."""
    players = [PLAYERS[turn] for turn in traced.turns[row, : len(moves) + 1].tolist()]
    told = ["Black passes"] * (players[0] == "White")
    for slot, move in enumerate(moves.tolist()):
        told.append(f"{players[slot]} {'passes' if move == PASS else SQUARES[move]}")
        if players[slot + 1] == players[slot]:
            told.append(f"{'White' if players[slot] == 'Black' else 'Black'} passes")
    heading = f'This game follows the rule set "{name}". ' if len(lineup) > 1 else ""
    text = f"{heading}The moves so far: {', '.join(told) or 'none'}."
    return text, players[-1], _squares(int(traced.options[row, len(moves)]))


def questions(
    lineup: Mapping[str, Variant], name: str, ids: list[str], seqs: Array, longest: int
) -> list[Question]:
    """Version 1, for each game (n, 60) of the named variant, after at most `longest` slots."""
    variant, instructions = lineup[name], _instructions(lineup)
    traced, games = trace(seqs, variant), moves_of(seqs, variant)
    guessable = set(SQUARES) - {*variant.black, *variant.white}
    made = []
    for row, (key, moves) in enumerate(zip(ids, games, strict=True)):
        shown = _cut(moves, longest)
        evidence, player, legal = _position(lineup, name, traced, row, moves[:shown])
        made.append(
            Question(
                id=key,
                task=name,
                instructions=instructions,
                evidence=evidence,
                request=(
                    f"{player} is to move, and has at least one legal move. Name one. Reply "
                    "with that square alone: its column's letter and then its row's number."
                ),
                answer=SQUARES[moves[shown]],
                floor=len(guessable.intersection(legal)) / len(guessable),
                meta={"legal": legal, "slots": shown},
                reply_tokens=32,
            )
        )
    return made


def items(
    lineup: Mapping[str, Variant], name: str, ids: list[str], seqs: Array, longest: int
) -> list[Item]:
    """Version 2, which asks for every legal move, where only the true board gives them."""
    variant, instructions = lineup[name], _instructions(lineup)
    traced, games = trace(seqs, variant), moves_of(seqs, variant)
    guessed = guessed_options(games, traced.turns[:, :-1], variant)
    missed = (np.stack(guessed) != traced.options[:, :-1]).all(axis=0) & (games < PASS)
    made = []
    for row, (key, moves) in enumerate(zip(ids, games, strict=True)):
        hard = np.flatnonzero(missed[row, : longest + 1]).tolist()
        hard = [slot for slot in hard if slot in MIDGAME] or hard
        shown = _one_of(hard, moves) if hard else _cut(moves, longest)
        evidence, player, legal = _position(lineup, name, traced, row, moves[:shown])
        subsets = 2 ** int(guessed.beside_a_disc[row, shown]).bit_count()
        made.append(
            Item(
                id=key,
                task=name,
                instructions=instructions,
                facts=[evidence],
                question=(
                    f"{player} is to move. What are all of {player}'s legal moves? List their "
                    "squares, separated by commas."
                ),
                answer=", ".join(sorted(legal)),
                floor=1 / max(1, subsets - 2) if hard else 1.0,
                meta={"all_legal": legal, "slots": shown},
                prefix=f"{player}'s legal moves are",
                reply_tokens=160,
            )
        )
    return made


def grade(reply: str, meta: Mapping[str, Any]) -> float:
    if "all_legal" in meta:  # credit for an overlap would pay the board that never flips
        return float(set(re.findall(SQUARE, reply.lower())) == set(meta["all_legal"]))
    return float(any(square in meta["legal"] for square in read_items(reply, SQUARE, 1)))
