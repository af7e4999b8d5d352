"""`score`, and its floors."""

import pickle

import numpy as np
import pytest
from reference_impl import othello as reference

import synthsets
from synthsets import metaothello as othello


@pytest.fixture
def truth():
    """Three equally likely replies to d3, and then padding."""
    return othello.next_move_distribution(othello.to_tokens([["d3", "pad"]], "classic"), "classic")


def test_the_truth_scores_1(truth):
    scores = othello.score(truth=truth[:, :1], model=truth[:, :1])
    assert np.ravel(scores) == pytest.approx([1, 1, 1])


def test_a_uniform_guess_has_an_alpha_of_0_and_padding_scores_nan(truth):
    scores = othello.MetaOthello.score(truth=truth, model=np.full_like(truth, 1 / 66))
    assert scores.legal_probability[0, 0] == pytest.approx(3 / 66)
    assert scores.alpha[0, 0] == pytest.approx(0)
    assert np.isnan(np.array(scores)[:, 0, 1]).all()


def test_a_certain_wrong_guess_has_a_finite_alpha(truth):
    always_a1 = np.zeros_like(truth)
    always_a1[..., othello.to_tokens("a1", "classic")] = 1
    scores = othello.score(truth=truth, model=always_a1)
    alpha = 1 - np.log(1e10 / 3) / np.log(66 / 3)  # A probability of 0 counts as 1e-10.
    assert np.array(scores)[:, 0, 0] == pytest.approx([0, 0, alpha])


def test_logits_and_positional_arguments_are_refused(truth):
    uniform = np.full_like(truth, 1 / 66)
    with pytest.raises(ValueError, match="not logits"):
        othello.score(truth=truth, model=np.log(uniform))
    with pytest.raises(TypeError):
        othello.score(truth, uniform)


@pytest.mark.parametrize("variant", ["iago", "delflank", "othello_gpt"])
def test_each_floor_is_what_its_baseline_scores(variant):
    seqs = synthsets.view("metaothello", variant, "test", rows=6)["seqs"][:, :40]
    truth = othello.next_move_distribution(seqs, variant)
    any_token = np.ones(truth.shape)
    empty_squares = np.zeros(truth.shape)
    for game, slot, row, column in np.argwhere(othello.boards(seqs, variant) == 0).tolist():
        empty_squares[game, slot, reference.token(8 * row + column, variant)] = 1

    scores = othello.score(truth=truth, model=truth, seqs=seqs, variant=variant)
    scores = pickle.loads(pickle.dumps(scores))  # The floors must survive pickling.
    for floor, allowed in ((scores.floor, any_token), (scores.empty_square_floor, empty_squares)):
        guess = allowed / allowed.sum(axis=-1, keepdims=True)
        _, legal_probability, alpha = othello.score(truth=truth, model=guess)
        np.testing.assert_allclose(floor, (legal_probability, legal_probability, alpha))
    means = synthsets.metrics(scores)
    assert means["top1_legal_floor"] < means["top1_legal_empty_square_floor"] < means["top1_legal"]
    assert means["top1_legal"] == 1

    assert othello.score(truth=truth, model=truth).empty_square_floor is None
    with pytest.raises(ValueError, match="needs both seqs and variant"):
        othello.score(truth=truth, model=truth, seqs=seqs)
    with pytest.raises(ValueError, match=r"but seqs and variant give \(6, 39"):
        othello.score(truth=truth, model=truth, seqs=seqs[:, :-1], variant=variant)
