"""Boards as text and as matplotlib plots."""

import numpy as np
import pytest
from matplotlib import pyplot

from synthsets import metaothello as othello


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def discs(ax):
    return [(patch.center, patch.get_facecolor()) for patch in ax.patches]


def test_discs_and_shading_are_drawn_on_their_squares():
    board = othello.boards(othello.to_tokens([["d3"]], "classic"), "classic")[0, 0]
    shading = othello.legal_moves_on(board, othello.WHITE, "classic")[1:65].reshape(8, 8)
    assert othello.draw_board(board, shading).splitlines()[3] == "3 · · ·█X ·█· · · "
    ax = othello.plot_board(board, shading)
    black_discs = {centre for centre, (red, *_) in discs(ax) if red == 0}
    assert black_discs == {(3, 2), (3, 3), (4, 3), (3, 4)}
    assert ax.images[0].get_array()[2, 2] == 1


@pytest.mark.parametrize("variant", ["classic", "iago", "othello_gpt"])
def test_a_vector_over_tokens_shades_its_own_squares(variant):
    seqs = othello.to_tokens([["d3"]], variant)
    board = othello.boards(seqs, variant)[0, 0]
    legal = othello.legal_moves_after(seqs, variant)[0, 0]
    by_square = othello.to_board(legal, variant)
    assert by_square.dtype == bool
    assert np.argwhere(by_square).tolist() == [[2, 2], [2, 4], [4, 2]]

    settings = {"variant": variant, "last_move": seqs[0, 0]}
    assert othello.draw_board(board, legal, **settings).splitlines()[3] == "3 · · ·█x ·█· · · "
    ax = othello.plot_board(board, legal, **settings)
    assert np.array_equal(ax.images[0].get_array().filled(0), by_square)
    assert ax.lines[0].get_xydata().tolist() == [[3, 2]]

    for draw in (othello.draw_board, othello.plot_board):
        with pytest.raises(ValueError, match="padding included"):
            draw(board, legal[1:65], variant=variant)
        with pytest.raises(ValueError, match="with its variant"):
            draw(board, legal)
        with pytest.raises(ValueError, match="one whole vector over tokens"):
            draw(board, np.ones(64))


def test_signed_shading_is_centred_on_zero():
    board = np.zeros((8, 8))
    values = np.zeros((8, 8))
    values[0, :4] = [-4, -1, 2, -np.inf]
    assert othello.draw_board(board, values).splitlines()[1] == "1 ·≡·.·▒· · · · · "
    assert othello.plot_board(board, values, last_move="pass").images[0].get_clim() == (-4, 4)
    assert othello.plot_board(board, values, vmax=9).images[0].get_clim() == (-4, 9)
    assert othello.plot_board(board, abs(values) + 1).images[0].get_clim() == (1, 5)


def test_a_board_of_mine_and_theirs_is_drawn_in_its_true_colours():
    seqs = othello.to_tokens([["d3", "c3"]], "classic")
    boards = othello.boards(seqs, "classic")[0]
    relative_boards = othello.mine_theirs(seqs, "classic", perspective="just_moved")[0]
    players = othello.players(seqs, "classic", perspective="just_moved")[0]
    for board, relative, player in zip(boards, relative_boards, players, strict=True):
        assert othello.draw_board(relative, player=player) == othello.draw_board(board)
        ax = othello.plot_board(relative, player=player)
        assert discs(ax) == discs(othello.plot_board(board))
    with pytest.raises(ValueError, match="player must be -1"):
        othello.draw_board(boards[0], player=0)


def test_shading_with_no_board_is_a_heat_map():
    ax = othello.plot_board(shading=np.eye(8))
    assert not discs(ax)
    assert (ax.images[0].get_array() == np.eye(8)).all()
