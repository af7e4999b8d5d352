"""Othello-GPT's format: no passes, 61 tokens, and short games kept."""

import numpy as np
import pyspiel
import pytest
from othello_helpers import SHORTEST_GAME, games

import synthsets
from synthsets import metaothello as othello

GPT = "othello_gpt"
STARTING_SQUARES = (27, 28, 35, 36)
SQUARE_OF_TOKEN = [None, *(square for square in range(64) if square not in STARTING_SQUARES)]
OPENSPIEL_PASS = 64
OPENSPIEL_PLAYERS = {0: othello.BLACK, 1: othello.WHITE}


@pytest.fixture(scope="module")
def many_games():
    return games(GPT, range(20_000))


def squares_in(mask):
    return [SQUARE_OF_TOKEN[token] for token in np.flatnonzero(mask)]


def test_about_one_game_in_a_hundred_is_short_and_kept(many_games):
    assert 0.005 < (many_games[:, -1] == 0).mean() < 0.015
    assert np.unique(many_games).tolist() == list(range(61))
    rows = {"game_id": np.arange(len(many_games)), "seqs": many_games}
    synthsets.validate("metaothello", GPT, rows)


def test_games_and_labels_agree_with_openspiel(many_games):
    shortest = np.argsort((many_games > 0).sum(axis=1), kind="stable")[:40]
    seqs = many_games[[*shortest, *range(80)]]
    boards = othello.boards(seqs, GPT)
    truth = othello.next_move_distribution(seqs, GPT)
    legal_before = othello.legal_moves(seqs, GPT)
    legal_after = othello.legal_moves_after(seqs, GPT)
    for_last_mover = othello.mine_theirs(seqs, GPT, perspective="just_moved")
    for_next_mover = othello.mine_theirs(seqs, GPT, perspective="to_move")
    assert legal_before.shape == legal_after.shape == truth.shape == (120, 60, 61)

    passes = 0
    for game, tokens in enumerate(seqs):
        state = pyspiel.load_game("othello").new_initial_state()
        length = (tokens > 0).sum()
        for slot in range(length):
            assert squares_in(legal_before[game, slot]) == state.legal_actions()
            mover = OPENSPIEL_PLAYERS[state.current_player()]
            state.apply_action(SQUARE_OF_TOKEN[tokens[slot]])
            if state.legal_actions() == [OPENSPIEL_PASS]:
                passes += 1
                state.apply_action(OPENSPIEL_PASS)
            _, black, white = np.reshape(state.observation_tensor(0), (3, 8, 8))
            board = white - black
            to_move = -mover if state.is_terminal() else OPENSPIEL_PLAYERS[state.current_player()]
            assert np.array_equal(boards[game, slot], board)
            assert np.array_equal(for_last_mover[game, slot], mover * board)
            assert np.array_equal(for_next_mover[game, slot], to_move * board)
            assert squares_in(legal_after[game, slot]) == state.legal_actions()
            assert squares_in(truth[game, slot]) == state.legal_actions()
        assert state.is_terminal()
        assert not legal_before[game, length:].any()
        assert not truth[game, length:].any()
        for labels in (boards, for_last_mover, for_next_mover):
            assert (labels[game, length:] == labels[game, length - 1]).all()
    assert passes > 40


def test_scores_have_61_columns_and_skip_the_end(many_games):
    seqs = many_games[many_games[:, -1] == 0][:5]
    truth = othello.next_move_distribution(seqs[:, :-1], GPT)
    scores = othello.score(truth=truth, model=np.full_like(truth, 1 / 61))
    assert np.array_equal(np.isnan(scores.alpha), seqs[:, 1:] == 0)
    assert np.nanmax(abs(scores.alpha)) < 1e-12
    assert scores.legal_probability[0, 0] == pytest.approx(3 / 61)


def test_a_mixture_stays_a_distribution_where_one_variant_has_ended():
    variants = [
        GPT,
        othello.Variant(effect="flip_ends", writes_passes=False),
        othello.Variant(legality="touches_own_disc", writes_passes=False),
    ]
    seqs = othello.to_tokens([SHORTEST_GAME], GPT)
    assert not othello.next_move_distribution(seqs, GPT)[0, -1].any()
    totals = othello.next_move_distribution(seqs, variants).sum(axis=-1)
    assert totals == pytest.approx(np.ones((1, 9)))


def test_square_numbers_round_trip(many_games):
    seqs = many_games[:400]
    stored = [[SQUARE_OF_TOKEN[token] for token in game if token] for game in seqs]
    assert len({len(game) for game in stored}) > 1
    assert np.array_equal(othello.from_square_numbers(stored, GPT), seqs)
    numbers = othello.to_square_numbers(seqs, GPT)
    assert [game[game >= 0].tolist() for game in numbers] == stored
    assert np.array_equal(othello.from_square_numbers(numbers, GPT), seqs)
    assert othello.from_square_numbers(np.uint8([19, 64]), "iago").tolist() == [62, 32]
    assert othello.from_square_numbers(37, GPT) == 34


def test_square_numbers_with_no_token_are_refused():
    with pytest.raises(othello.IllegalMove, match="slot 1: d4 has no token"):
        othello.from_square_numbers([[19, 27]], GPT)
    with pytest.raises(othello.IllegalMove, match=r"game 1.* 65"):
        othello.from_square_numbers([[0], [65]], GPT)


def test_the_other_vocabulary_is_refused():
    with pytest.raises(othello.IllegalMove, match="token 65 is outside 0 to 60"):
        othello.boards([[20, 65]], GPT)
    with pytest.raises(othello.IllegalMove, match="pass has no token in othello_gpt"):
        othello.to_tokens(["d3", "pass"], GPT)
    message = "differ in their number of tokens"
    with pytest.raises(ValueError, match=message):
        othello.posterior([[20]], ["classic", GPT])
    with pytest.raises(ValueError, match=message):
        othello.legal_moves([[20], [20]], ["classic", GPT])
    with pytest.raises(ValueError, match=message):
        synthsets.view("metaothello", "classic_othello_gpt", "train")
