"""The validator refuses each kind of broken game."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from othello_helpers import CLASSIC_PASS, SHORTEST_GAME, every_variant, games

import synthsets
from synthsets import metaothello as othello

GPT = "othello_gpt"
D4 = 28  # the token of a square that is never empty in Classic


def valid_row(config, index=0):
    return synthsets.view("metaothello", config, "train")[index]


def with_token(config, slot, token, index=0):
    row = valid_row(config, index)
    row["seqs"][slot] = token
    return row


def with_a_bad_board(config):
    row = valid_row(config, 1)
    row["board_state"][7, 0, 0] = 2
    return row


def row_of(squares, variant, filler):
    """Return a row that has these moves, and then `filler` in every other slot."""
    moves = squares + [filler] * (60 - len(squares))
    return {"game_id": 0, "seqs": othello.to_tokens(moves, variant)}


def with_a_move_out_of_turn():
    """Put in slot 58 a move that only the waiting player may make, while the mover has one."""
    seqs = games(GPT, range(500))
    boards = othello.boards(seqs[:, :58], GPT)[:, -1]
    waiting = -othello.players(seqs[:, :58], GPT, perspective="to_move")[:, -1]
    for_waiting = othello.legal_moves_on(boards, waiting, GPT)
    for_mover = othello.legal_moves(seqs, GPT)[:, 58]
    mover_can_move = for_mover.any(axis=1, keepdims=True)
    index, token = np.argwhere(for_waiting & ~for_mover & mover_can_move)[0]
    return with_token(GPT, 58, token, index)


def find_game_that_only_one_can_finish(finisher):
    """Return the index of a game with no earlier pass, whose last square only one player may take.

    `finisher` is +1 for the player who filled slot 58, and -1 for the other.
    """
    seqs = games(GPT, range(50))
    boards = othello.mine_theirs(seqs[:, :59], GPT, perspective="just_moved")[:, -1]
    finisher_passes = othello.legal_moves_on(boards, finisher, "classic")[:, CLASSIC_PASS]
    opponent_passes = othello.legal_moves_on(boards, -finisher, "classic")[:, CLASSIC_PASS]
    movers = othello.players(seqs, GPT, perspective="just_moved")
    players_alternate = (movers[:, 1:59] != movers[:, :58]).all(axis=1)
    return np.flatnonzero(opponent_passes & ~finisher_passes & players_alternate)[0]


def without_its_last_move(finisher):
    return with_token(GPT, 59, 0, find_game_that_only_one_can_finish(finisher))


def without_its_pass():
    """Return a Classic game in which one player fills the last two slots."""
    seqs = valid_row(GPT, find_game_that_only_one_can_finish(1))["seqs"]
    return row_of(othello.to_squares(seqs, GPT).tolist(), "classic", "pad")


@pytest.mark.parametrize(
    ("config", "make_row", "message"),
    [
        ("classic", lambda: valid_row("classic") | {"game_id": -1}, "game_id must not be negative"),
        ("classic_iago", lambda: valid_row("classic") | {"variant": "x"}, "variant must be one of"),
        ("classic", lambda: with_token("classic", 59, 66), "slot 59 .* 0 to 65"),
        ("classic", lambda: with_token("classic", 59, -1), "slot 59 .* 0 to 65"),
        (GPT, lambda: with_token(GPT, 59, 61), ".* 0 to 60"),
        ("classic", lambda: row_of(SHORTEST_GAME, "classic", "pad"), "slot 9 .* padding"),
        (GPT, lambda: row_of(SHORTEST_GAME[:8], GPT, "pad"), "slot 8 .* padding"),
        (GPT, lambda: without_its_last_move(finisher=1), ".* padding"),
        (GPT, lambda: without_its_last_move(finisher=-1), ".* padding"),
        ("classic", without_its_pass, "slot 59 .* not legal"),
        ("delflank", lambda: with_token("delflank", 59, CLASSIC_PASS), "slot 59 .* a pass"),
        ("classic", lambda: with_token("classic", 59, D4), "slot 59 .* not legal"),
        (GPT, with_a_move_out_of_turn, "slot 58 .* not legal"),
        (GPT, lambda: row_of([*SHORTEST_GAME, "pad"], GPT, "a1"), ".* not legal"),
        ("classic", lambda: row_of(SHORTEST_GAME, "classic", "pass"), "slot 11 .* two passes"),
        ("iago-boards", partial(with_a_bad_board, "iago-boards"), ".*board"),
        ("classic_iago-boards", partial(with_a_bad_board, "classic_iago-boards"), ".*board"),
        ("othello_gpt-boards", partial(with_a_bad_board, "othello_gpt-boards"), ".*board"),
    ],
)
def test_each_rule_has_a_row_that_breaks_it(config, make_row, message):
    with pytest.raises(synthsets.InvalidRow, match=f"row 1: {message}"):
        synthsets.validate("metaothello", config, [valid_row(config), make_row()])


def test_the_shortest_game_is_valid_without_passes():
    synthsets.validate("metaothello", GPT, [row_of(SHORTEST_GAME, GPT, "pad")])


@every_variant
@given(index=st.integers(0, 999), slot=st.integers(0, 59), token=st.integers(1, 65))
def test_the_validator_and_the_engine_agree_on_changed_games(variant, index, slot, token):
    row = with_token(variant, slot, token, index)
    try:
        othello.boards([row["seqs"]], variant)
    except othello.IllegalMove as error:
        with pytest.raises(synthsets.InvalidRow, match=f"row 0: slot {error.slot} "):
            synthsets.validate("metaothello", variant, [row])
    else:
        synthsets.validate("metaothello", variant, [row])
