"""The labels of games, and the conversions between tokens and squares."""

import numpy as np
import pytest
from othello_helpers import games
from reference_impl import othello as reference

from synthsets import metaothello as othello
from synthsets.metaothello import BLACK, WHITE


def test_converters():
    assert othello.to_squares([32, 65, 0], "iago").tolist() == ["pass", "a2", "pad"]
    assert othello.to_tokens(["A1", "h8", "pass"], "classic").tolist() == [1, 64, 65]
    classic = games("classic", range(20))
    iago = othello.classic_to_iago(classic)
    assert np.array_equal(othello.boards(iago, "iago"), othello.boards(classic, "classic"))
    assert np.array_equal(othello.iago_to_classic(iago), classic)
    with pytest.raises(ValueError, match="game 1, slot 0: 'j9'"):
        othello.to_tokens([["a1"], ["j9"]], "classic")


def test_padding_repeats_the_board_and_has_no_moves():
    seqs = othello.to_tokens([["d3", "pad", "pad"]], "classic")
    boards = othello.boards(seqs, "classic")
    assert (boards == boards[:, :1]).all()
    assert othello.legal_moves(seqs, "classic").sum(axis=2).tolist() == [[4, 0, 0]]
    assert np.array_equal(othello.mine_theirs(seqs, "classic", perspective="just_moved"), -boards)


def test_no_games_and_no_slots():
    assert othello.boards(np.empty((2, 0), int), "classic").shape == (2, 0, 8, 8)
    assert othello.legal_moves(np.empty((0, 9), int), "iago").shape == (0, 9, 66)


def test_mine_theirs_takes_a_perspective():
    seqs = othello.to_tokens([["d3", "c3"]], "classic")
    just_moved = othello.mine_theirs(seqs, "classic", perspective="just_moved")
    assert just_moved[0, 0, 2, 3] == 1  # d3, after Black played it
    assert just_moved[0, 1, 2, 2] == 1  # c3, after White played it
    assert just_moved[0, 1, 2, 3] == -1  # d3 again, which is now the opponent's
    assert np.array_equal(othello.mine_theirs(seqs, "classic", perspective="to_move"), -just_moved)


@pytest.mark.parametrize("variant", reference.NAMED)
def test_changed_discs_and_ages_follow_the_boards(variant):
    seqs = games(variant, range(6)).copy()
    seqs[0, 41:] = 0
    changed = othello.changed_discs(seqs, variant)
    ages = othello.disc_ages(seqs, variant)
    assert changed.dtype == bool
    assert ages.dtype == np.int8
    for game, boards in enumerate(othello.boards(seqs, variant)):
        previous = np.array(reference.start(variant))
        age = np.zeros((8, 8), int)
        for slot, board in enumerate(boards):
            if seqs[game, slot]:  # Discs do not age on padding.
                age += 1
            age[board != previous] = 0
            assert np.array_equal(ages[game, slot], np.where(board, age, -1))
            flipped = previous * board < 0
            removed = (previous != 0) & (board == 0)
            assert np.array_equal(changed[game, slot], flipped | removed)
            previous = board


def test_labels_of_a_worked_opening():
    seqs = othello.to_tokens([["d3", "c3"]], "classic")
    # Both moves flip d4.
    assert np.argwhere(othello.changed_discs(seqs, "classic")[0]).tolist() == [[0, 3, 3], [1, 3, 3]]
    assert othello.disc_ages(seqs, "classic")[0, 1, 2:5, 2:5].tolist() == [
        [0, 1, -1],
        [-1, 0, 2],
        [-1, 2, 2],
    ]
    replies = np.flatnonzero(othello.legal_moves_after(seqs, "classic")[0, 0])
    assert othello.to_squares(replies, "classic").tolist() == ["c3", "e3", "c5"]
    assert othello.players(seqs, "classic", perspective="to_move").tolist() == [[WHITE, BLACK]]


def test_no_variant_is_assumed_for_tokens():
    with pytest.raises(TypeError, match="variant"):
        othello.to_squares([34])
    with pytest.raises(TypeError, match="variant"):
        othello.to_tokens(["f5"])
