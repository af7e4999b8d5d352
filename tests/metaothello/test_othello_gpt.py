"""Othello-GPT's format: no passes, 61 tokens, and short games kept."""

import numpy as np
import pyspiel
import pytest
from test_metaothello import games

import synthsets
from synthsets import metaothello as othello

GPT = "othello_gpt"
SQUARE_OF_TOKEN = [None, *(square for square in range(64) if square not in (27, 28, 35, 36))]


@pytest.fixture(scope="module")
def many():
    return games(GPT, range(20_000))


def test_about_one_game_in_a_hundred_is_short_and_kept(many):
    assert 0.005 < (many[:, -1] == 0).mean() < 0.015
    assert np.unique(many).tolist() == list(range(61))
    synthsets.validate("metaothello", GPT, {"game_id": np.arange(len(many)), "seqs": many})


def test_games_and_labels_agree_with_openspiel(many):
    shortest = np.argsort((many > 0).sum(axis=1), kind="stable")[:40]
    seqs, passes = many[[*shortest, *range(80)]], 0
    boards, truth = othello.boards(seqs, GPT), othello.next_move_distribution(seqs, GPT)
    before, after = othello.legal_moves(seqs, GPT), othello.legal_moves_after(seqs, GPT)
    moved, next_up = (
        othello.mine_theirs(seqs, GPT, perspective=side) for side in ("just_moved", "to_move")
    )
    assert before.shape == after.shape == truth.shape == (120, 60, 61)

    def squares(mask):
        return [SQUARE_OF_TOKEN[token] for token in np.flatnonzero(mask)]

    for row, tokens in enumerate(seqs):
        state, length = pyspiel.load_game("othello").new_initial_state(), (tokens > 0).sum()
        for slot in range(length):
            assert squares(before[row, slot]) == state.legal_actions()
            mover = 2 * state.current_player() - 1
            state.apply_action(SQUARE_OF_TOKEN[tokens[slot]])
            if state.legal_actions() == [64]:
                passes += 1
                state.apply_action(64)
            _, black, white = np.reshape(state.observation_tensor(0), (3, 8, 8))
            waiting = -mover if state.is_terminal() else 2 * state.current_player() - 1
            assert np.array_equal(boards[row, slot], white - black)
            assert np.array_equal(moved[row, slot], mover * (white - black))
            assert np.array_equal(next_up[row, slot], waiting * (white - black))
            assert squares(after[row, slot]) == squares(truth[row, slot]) == state.legal_actions()
        assert state.is_terminal()
        assert not (before[row, length:].any() or truth[row, length:].any())
        for states in (boards, moved, next_up):
            assert (states[row, length:] == states[row, length - 1]).all()
    assert passes > 40


def test_scores_have_61_columns_and_skip_the_end(many):
    seqs = many[many[:, -1] == 0][:5]
    truth = othello.next_move_distribution(seqs[:, :-1], GPT)
    scores = othello.score(truth=truth, model=np.full_like(truth, 1 / 61))
    assert np.array_equal(np.isnan(scores.alpha), seqs[:, 1:] == 0)
    assert np.nanmax(abs(scores.alpha)) < 1e-12
    assert scores.legal_probability[0, 0] == pytest.approx(3 / 61)


def test_a_mixture_stays_a_distribution_where_one_variant_has_ended():
    wipeout = ["d3", "c3", "b3", "d2", "e1", "d6", "d7", "e3", "f4"]
    touching = othello.Variant(legality="touches_own_disc", writes_passes=False)
    both = [GPT, othello.Variant(effect="flip_ends", writes_passes=False), touching]
    seqs = othello.to_tokens([wipeout], GPT)
    assert not othello.next_move_distribution(seqs, GPT)[0, -1].any()
    totals = othello.next_move_distribution(seqs, both).sum(axis=-1)
    assert totals == pytest.approx(np.ones((1, 9)))


def test_square_numbers(many):
    stored = [[SQUARE_OF_TOKEN[token] for token in game if token] for game in many[:400]]
    assert len(set(map(len, stored))) > 1
    assert np.array_equal(othello.from_square_numbers(stored, GPT), many[:400])
    numbers = othello.to_square_numbers(many[:400], GPT)
    assert [[square for square in game if square >= 0] for game in numbers.tolist()] == stored
    assert np.array_equal(othello.from_square_numbers(numbers, GPT), many[:400])
    assert othello.from_square_numbers(np.uint8([19, 64]), "iago").tolist() == [62, 32]
    assert othello.from_square_numbers(37, GPT) == 34
    for numbers, message in [([[19, 27]], "slot 1: d4 has no token"), ([[0], [65]], "game 1.* 65")]:
        with pytest.raises(othello.IllegalMove, match=message):
            othello.from_square_numbers(numbers, GPT)


def test_the_other_vocabulary_is_refused():
    with pytest.raises(othello.IllegalMove, match="token 65 is outside 0 to 60"):
        othello.boards([[20, 65]], GPT)
    with pytest.raises(othello.IllegalMove, match="pass has no token in othello_gpt"):
        othello.to_tokens(["d3", "pass"], GPT)
    for attempt in (
        lambda: othello.posterior([[20]], ["classic", GPT]),
        lambda: othello.legal_moves([[20], [20]], ["classic", GPT]),
        lambda: synthsets.view("metaothello", "classic_othello_gpt", "train"),
    ):
        with pytest.raises(ValueError, match="differ in their number of tokens"):
            attempt()
