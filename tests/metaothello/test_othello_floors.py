"""The floors of `score`, one's own variants by name, and boards from a player's side."""

import pickle

import numpy as np
import pytest
from reference_impl import othello as twin

import synthsets
from synthsets import metaothello as othello


@pytest.mark.parametrize("variant", ["iago", "delflank", "othello_gpt"])
def test_each_floor_is_what_its_guesser_scores(variant):
    seqs = synthsets.view("metaothello", variant, "test", rows=6)["seqs"][:, :40]
    truth = othello.next_move_distribution(seqs, variant)
    empty = np.zeros(truth.shape)
    for game, slot, row, column in np.argwhere(othello.boards(seqs, variant) == 0).tolist():
        empty[game, slot, twin.token(8 * row + column, variant)] = 1
    scores = othello.score(truth=truth, model=truth, seqs=seqs, variant=variant)
    scores = pickle.loads(pickle.dumps(scores))
    for floor, allowed in ((scores.floor, 1 + 0 * empty), (scores.empty_square_floor, empty)):
        _, legal, alpha = othello.score(truth=truth, model=allowed / allowed.sum(-1, keepdims=True))
        np.testing.assert_allclose(floor, (legal, legal, alpha))
    flat = synthsets.metrics(scores)
    assert (
        flat["top1_legal_floor"] < flat["top1_legal_empty_square_floor"] < flat["top1_legal"] == 1
    )
    assert othello.score(truth=truth, model=truth).empty_square_floor is None
    with pytest.raises(ValueError, match="needs both seqs and variant"):
        othello.score(truth=truth, model=truth, seqs=seqs)
    with pytest.raises(ValueError, match=r"but seqs and variant give \(6, 39"):
        othello.score(truth=truth, model=truth, seqs=seqs[:, :-1], variant=variant)


def test_a_batchs_own_variants_are_known_by_name():
    def batch(**rules):
        config = "classic_renamed-boards"
        return synthsets.view("metaothello", config, "test", variants={"renamed": rules})[:4]

    with pytest.raises(ValueError, match="unknown variant 'renamed'"):
        othello.boards([[0]], "renamed")
    rows = batch(effect="flip_ends")
    assert (othello.boards(rows["seqs"], rows["variant"]) == rows["board_state"]).all()
    rows = batch(effect="remove_run", legality="touches_own_disc")
    with pytest.warns(match="has had different rules"):
        assert (othello.boards(rows["seqs"], rows["variant"]) == rows["board_state"]).all()


def test_a_board_of_mine_and_theirs_is_drawn_in_its_true_colours():
    from matplotlib import pyplot

    def discs(ax):
        return [(patch.center, patch.get_facecolor()) for patch in ax.patches]

    seqs, side = othello.to_tokens([["d3", "c3"]]), {"perspective": "just_moved"}
    relative = othello.mine_theirs(seqs, "classic", **side)[0]
    for slot, player in enumerate(othello.players(seqs, "classic", **side)[0]):
        board = othello.boards(seqs, "classic")[0, slot]
        assert othello.draw_board(relative[slot], player=player) == othello.draw_board(board)
        drawn = othello.plot_board(relative[slot], player=player)
        assert discs(drawn) == discs(othello.plot_board(board))
    heat = othello.plot_board(shading=np.eye(8))
    assert not discs(heat) and (heat.images[0].get_array() == np.eye(8)).all()
    pyplot.close("all")
    with pytest.raises(ValueError, match="player must be -1"):
        othello.draw_board(board, player=0)
