"""The engine's rules, against the original's games, a reference implementation and OpenSpiel."""

import json

import numba
import numpy as np
import pyspiel
import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st
from othello_helpers import CLASSIC_PASS, PER_ROW_FUNCTIONS, every_variant, games
from reference_impl import othello as reference

import synthsets
from synthsets import metaothello as othello
from synthsets.metaothello import BLACK, WHITE, engine, validate

RETRIED_GAME = 466  # the first Classic game of train whose first attempt ends early
DISC_LETTERS = {BLACK: "B", 0: ".", WHITE: "W"}


def test_the_originals_games_replay_to_the_same_boards_and_legal_moves():
    for game in support.reference("metaothello_games.jsonl"):
        variant = game["variant"]
        boards = othello.boards([game["seqs"]], variant)
        legal = othello.legal_moves([game["seqs"]], variant)
        assert support.short_digest(boards.tobytes()) == game["boards_sha256"]
        assert support.short_digest(legal.tobytes()) == game["legal_sha256"]
        assert "".join(DISC_LETTERS[disc] for disc in boards[0, -1].flat) == game["final_board"]
        row = {"game_id": 0, "seqs": game["seqs"], "board_state": boards[0]}
        synthsets.validate("metaothello", f"{variant}-boards", [row])


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        ("classic", [4, 12, 56, 244, 1396, 8200, 55092]),
        ("nomidflip", [4, 12, 56, 244, 1396, 8264, 55864]),
        ("delflank", [16, 256, 4804, 89316]),
    ],
)
def test_sequence_counts_by_depth(variant, expected):
    seqs = np.argwhere(othello.legal_moves_on(reference.start(variant), BLACK, variant))
    counts = [len(seqs)]
    for _ in expected[1:]:
        parents, tokens = np.nonzero(othello.next_move_distribution(seqs, variant)[:, -1])
        seqs = np.column_stack([seqs[parents], tokens])
        counts.append(len(seqs))
    assert counts == expected


@pytest.mark.parametrize(
    ("variant", "share_with_a_pass", "black_discs", "white_discs"),
    [
        ("classic", 0.34, 30.1, 33.5),
        ("nomidflip", 0.31, 30.6, 33.1),
        ("delflank", 0.001, 23.3, 23.7),
    ],
)
def test_statistics_match_the_original(variant, share_with_a_pass, black_discs, white_discs):
    seqs = games(variant, range(40_000))
    final_boards = othello.boards(seqs, variant)[:, -1]
    # Each tolerance is three of the original's standard errors, plus its rounding.
    tolerance = min(0.02, 1.5 * share_with_a_pass)
    has_a_pass = (seqs == CLASSIC_PASS).any(axis=1)
    assert has_a_pass.mean() == pytest.approx(share_with_a_pass, abs=tolerance)
    mean_discs = [(final_boards == player).sum() / len(seqs) for player in (BLACK, WHITE)]
    assert mean_discs == pytest.approx([black_discs, white_discs], abs=0.29)


@every_variant
@settings(max_examples=12)
@given(seed=st.integers(0, 2**63 - 1), index=st.integers(0, 10**15 - 1))
def test_games_equal_the_reference_implementation(variant, seed, index):
    tokens, boards, legal_tokens, _ = reference.game(variant, "test", seed, index)
    seqs = games(variant, [index], "test", seed=seed, rows=10**15)
    assert seqs.tolist() == [tokens]
    assert othello.boards(seqs, variant).tolist() == [boards]
    masks = othello.legal_moves(seqs, variant)[0]
    assert [np.flatnonzero(mask).tolist() for mask in masks] == legal_tokens


def test_a_game_that_ends_early_is_retried():
    tokens, _, _, discarded = reference.game("classic", "train", 0, RETRIED_GAME)
    assert discarded
    assert games("classic", range(RETRIED_GAME + 70))[RETRIED_GAME].tolist() == tokens


@every_variant
@given(seed=st.integers(0, 2**32), empty=st.floats(0, 1), player=st.sampled_from([BLACK, WHITE]))
def test_legal_moves_on_any_board(variant, seed, empty, player):
    chances = [(1 - empty) / 2, empty, (1 - empty) / 2]
    board = np.random.default_rng(seed).choice([BLACK, 0, WHITE], (8, 8), p=chances)
    moves = reference.legal(board.tolist(), player, variant)
    expected = sorted(reference.token(move, variant) for move in moves)
    assert np.flatnonzero(othello.legal_moves_on(board, player, variant)).tolist() == expected


def test_classic_agrees_with_openspiel():
    seqs = games("classic", range(150))
    assert (seqs == CLASSIC_PASS).any()
    all_boards = othello.boards(seqs, "classic")
    all_masks = othello.legal_moves(seqs, "classic")
    for tokens, boards, masks in zip(seqs, all_boards, all_masks, strict=True):
        state = pyspiel.load_game("othello").new_initial_state()
        for token, board, mask in zip(tokens, boards, masks, strict=True):
            # OpenSpiel's actions are our tokens less one.
            legal_actions = state.legal_actions() or [reference.PASS]
            assert (np.flatnonzero(mask) - 1).tolist() == legal_actions
            if not state.is_terminal():
                state.apply_action(token - 1)
            _, black, white = np.reshape(state.observation_tensor(0), (3, 8, 8))
            assert np.array_equal(board, white - black)


@pytest.mark.slow
def test_a_processor_with_no_pdep_makes_the_same_games():
    configs = ("classic", "delflank", "othello_gpt")
    code = f"""
import synthsets
for config in {configs}:
    print(synthsets.view("metaothello", config, "train")[:500]["seqs"].tolist())
"""
    lines = support.python(code, env={"NUMBA_CPU_NAME": "generic"}).splitlines()
    expected = [games(config, range(500)).tolist() for config in configs]
    assert [json.loads(line) for line in lines] == expected


def test_compile_kernels_covers_every_signature_that_users_reach(monkeypatch, tmp_path):
    calls = set()

    def record_calls(module, name):
        kernel = getattr(module, name)

        def run(*arguments):
            calls.add((name, numba.typeof(arguments)))
            return kernel(*arguments)

        monkeypatch.setattr(module, name, run)

    record_calls(validate, "_find_fault")
    for name, value in vars(engine).items():
        if hasattr(value, "py_func") and not name.startswith("_"):
            record_calls(engine, name)
    othello.MetaOthello.compile_kernels()
    compiled = set(calls)

    seqs = np.asfortranarray(games("iago", range(3)), np.uint8)
    for function in (*PER_ROW_FUNCTIONS, othello.next_move_distribution):
        function(seqs, "iago")
    synthsets.build("metaothello", "iago", out=tmp_path, format="zarr", rows=3)
    mixed_rows = synthsets.view("metaothello", "classic_iago", "test")[:4]
    synthsets.validate("metaothello", "classic_iago", mixed_rows)
    assert calls == compiled
