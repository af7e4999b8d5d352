import json

import numpy as np
import pyspiel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference_impl import othello as twin
from support import python, reference, rows_digest, short_digest

import synthsets
from synthsets import metaothello as othello
from synthsets.arrays import dense

REDRAWN = 466  # the first Classic game of train whose first draw ends early
WIPEOUT = ["d3", "c3", "b3", "d2", "e1", "d6", "d7", "e3", "f4"]  # the shortest game
every_variant = pytest.mark.parametrize("variant", list(othello.VARIANTS))


def games(config, indices, split="train", **options):
    return dense(synthsets.generate("metaothello", config, split, indices, **options)["seqs"], 60)


def test_reference_games_replay_to_the_same_boards_and_legal_moves():
    for game in reference("metaothello_games.jsonl"):
        seqs, variant = [game["seqs"]], game["variant"]
        boards = othello.boards(seqs, variant)
        assert short_digest(boards.tobytes()) == game["boards_sha256"]
        assert short_digest(othello.legal_moves(seqs, variant).tobytes()) == game["legal_sha256"]
        assert "".join(".WB"[disc] for disc in boards[0, -1].flat) == game["final_board"]
        row = {"game_id": 0, "seqs": game["seqs"], "board_state": boards[0]}
        synthsets.validate("metaothello", f"{variant}-boards", [row])


@pytest.mark.parametrize(
    ("variant", "counts"),
    [
        ("classic", [4, 12, 56, 244, 1396, 8200, 55092]),
        ("nomidflip", [4, 12, 56, 244, 1396, 8264, 55864]),
        ("delflank", [16, 256, 4804, 89316]),
    ],
)
def test_sequence_counts_by_depth(variant, counts):
    seqs = np.argwhere(othello.legal_moves_on(twin.start(variant), othello.BLACK, variant))
    found = [len(seqs)]
    for _ in counts[1:]:
        parent, token = np.nonzero(othello.next_move_distribution(seqs, variant)[:, -1])
        seqs = np.column_stack([seqs[parent], token])
        found.append(len(seqs))
    assert found == counts


@pytest.mark.parametrize(
    ("variant", "passes", "black", "white"),
    [
        ("classic", 0.34, 30.1, 33.5),
        ("nomidflip", 0.31, 30.6, 33.1),
        ("delflank", 0.001, 23.3, 23.7),
    ],
)
def test_statistics_match_the_original_engines(variant, passes, black, white):
    seqs = games(variant, range(40_000))
    final = othello.boards(seqs, variant)[:, -1]
    # Three of the reference's standard errors, and its rounding.
    assert (seqs == 65).any(axis=1).mean() == pytest.approx(passes, abs=min(0.02, 1.5 * passes))
    discs = [(final == side).sum() / len(seqs) for side in (-1, 1)]
    assert discs == pytest.approx([black, white], abs=0.29)


@every_variant
@settings(max_examples=12)
@given(seed=st.integers(0, 2**63 - 1), index=st.integers(0, 10**15 - 1))
def test_the_engine_equals_the_array_twin(variant, seed, index):
    tokens, boards, options, _ = twin.game(variant, "test", seed, index)
    seqs = games(variant, [index], "test", seed=seed, rows=10**15)
    assert seqs.tolist() == [tokens]
    assert othello.boards(seqs, variant).tolist() == [boards]
    assert [np.flatnonzero(m).tolist() for m in othello.legal_moves(seqs, variant)[0]] == options


def test_a_game_that_ends_early_is_drawn_again():
    tokens, _, _, thrown_away = twin.game("classic", "train", 0, REDRAWN)
    assert thrown_away
    assert games("classic", range(REDRAWN + 70))[REDRAWN].tolist() == tokens


@every_variant
@given(seed=st.integers(0, 2**32), empty=st.floats(0, 1), player=st.sampled_from([-1, 1]))
def test_legal_moves_on_any_board(variant, seed, empty, player):
    chances = [(1 - empty) / 2, empty, (1 - empty) / 2]
    board = np.random.default_rng(seed).choice([-1, 0, 1], (8, 8), p=chances)
    expected = sorted(
        twin.token(move, variant) for move in twin.legal(board.tolist(), player, variant)
    )
    assert np.flatnonzero(othello.legal_moves_on(board, player, variant)).tolist() == expected


@every_variant
@given(index=st.integers(0, 999), slot=st.integers(0, 59), token=st.integers(1, 65))
def test_the_validator_and_the_engine_agree_on_changed_games(variant, index, slot, token):
    seqs = games(variant, [index]).copy()
    seqs[0, slot] = token
    row = {"game_id": 0, "seqs": seqs[0]}
    try:
        othello.boards(seqs, variant)
    except othello.IllegalMove as illegal:
        with pytest.raises(synthsets.InvalidRow, match=f"row 0: slot {illegal.slot} "):
            synthsets.validate("metaothello", variant, [row])
    else:
        synthsets.validate("metaothello", variant, [row])


def first_row(config, index=0):
    return synthsets.view("metaothello", config, "train")[index]


def edited(row, column, at, value):
    row[column][at] = value
    return row


def played(squares, variant, filler):
    return {"game_id": 0, "seqs": othello.to_tokens((squares + [filler] * 60)[:60], variant)}


def out_of_turn():
    """A move that is legal for the player who waits, while the other still has one."""
    seqs = games("othello_gpt", range(500))
    before = othello.boards(seqs[:, :58], "othello_gpt")[:, -1]
    waiting = -othello.players(seqs[:, :58], "othello_gpt", perspective="to_move")[:, -1]
    theirs = othello.legal_moves_on(before, waiting, "othello_gpt")
    mine = othello.legal_moves(seqs, "othello_gpt")[:, 58]
    row, token = np.argwhere(theirs & ~mine & mine.any(axis=1, keepdims=True))[0]
    return edited(first_row("othello_gpt", row), "seqs", 58, token)


def only_one_can_end(who):
    """A game whose last square is legal for one player alone: who has just moved, or the other."""
    seqs = games("othello_gpt", range(50))
    before = othello.mine_theirs(seqs[:, :59], "othello_gpt", perspective="just_moved")[:, -1]
    same, other = (othello.legal_moves_on(before, side, "classic")[:, 65] for side in (1, -1))
    moved = othello.players(seqs, "othello_gpt", perspective="just_moved")
    in_turn = (moved[:, 1:59] != moved[:, :58]).all(axis=1)
    stuck = other & ~same if who == "just_moved" else same & ~other
    return first_row("othello_gpt", np.flatnonzero(stuck & in_turn)[0])


def without_its_pass():
    return played(
        othello.to_squares(only_one_can_end("just_moved")["seqs"], "othello_gpt").tolist(),
        "classic",
        "pad",
    )


@pytest.mark.parametrize(
    ("config", "make", "rule"),
    [
        ("classic", lambda: first_row("classic") | {"game_id": -1}, "game_id must not be negative"),
        ("classic_iago", lambda: first_row("classic") | {"variant": "x"}, "variant must be one of"),
        ("classic", lambda: edited(first_row("classic"), "seqs", 59, 66), "slot 59 .* 0 to 65"),
        ("classic", lambda: edited(first_row("classic"), "seqs", 59, -1), "slot 59 .* 0 to 65"),
        ("othello_gpt", lambda: edited(first_row("othello_gpt"), "seqs", 59, 61), ".* 0 to 60"),
        ("classic", lambda: played(WIPEOUT, "classic", "pad"), "slot 9 .* padding"),
        ("othello_gpt", lambda: played(WIPEOUT[:8], "othello_gpt", "pad"), "slot 8 .* padding"),
        (
            "othello_gpt",
            lambda: edited(only_one_can_end("just_moved"), "seqs", 59, 0),
            ".* padding",
        ),
        ("othello_gpt", lambda: edited(only_one_can_end("other"), "seqs", 59, 0), ".* padding"),
        ("classic", without_its_pass, "slot 59 .* not legal"),
        ("delflank", lambda: edited(first_row("delflank"), "seqs", 59, 65), "slot 59 .* a pass"),
        ("classic", lambda: edited(first_row("classic"), "seqs", 59, 28), "slot 59 .* not legal"),
        ("othello_gpt", out_of_turn, "slot 58 .* not legal"),
        ("othello_gpt", lambda: played([*WIPEOUT, "pad"], "othello_gpt", "a1"), ".* not legal"),
        ("classic", lambda: played(WIPEOUT, "classic", "pass"), "slot 11 .* two passes"),
        *(
            (
                name,
                lambda name=name: edited(first_row(name, 1), "board_state", (7, 0, 0), 2),
                ".*board",
            )
            for name in ("iago-boards", "classic_iago-boards", "othello_gpt-boards")
        ),
    ],
)
def test_each_rule_of_the_validator_has_a_row_that_breaks_it(config, make, rule):
    with pytest.raises(synthsets.InvalidRow, match=f"row 1: {rule}"):
        synthsets.validate("metaothello", config, [first_row(config), make()])


def test_the_shortest_game_is_valid_without_passes():
    synthsets.validate("metaothello", "othello_gpt", [played(WIPEOUT, "othello_gpt", "pad")])


@pytest.mark.parametrize(
    ("config", "digest"),
    [
        ("othello_gpt", "9c56eeda4acb91c2"),
        ("othello_gpt-boards", "48e7ea5ab3f32373"),
        ("classic_nomidflip-boards", "0159fbd13e39b45d"),
        ("classic_delflank-boards", "c13960d821894352"),
        ("classic_iago-boards", "bf4b9b2674413c5f"),
    ],
)
def test_rows_are_pinned(config, digest):
    count = 40 if config.endswith("-boards") else 1000  # enough to hold short games
    assert rows_digest(synthsets.generate("metaothello", config, "train", range(count))) == digest


@pytest.mark.slow
def test_a_processor_with_no_pdep_makes_the_same_games():
    code = """
import synthsets
for config in ("classic", "delflank", "othello_gpt"):
    print(synthsets.view("metaothello", config, "train")[:500]["seqs"].tolist())
"""
    printed = python(code, env={"NUMBA_CPU_NAME": "generic"}).splitlines()
    ours = [games(config, range(500)).tolist() for config in ("classic", "delflank", "othello_gpt")]
    assert list(map(json.loads, printed)) == ours


def test_classic_agrees_with_openspiel():
    seqs = games("classic", range(150))
    assert (seqs == 65).any()
    for tokens, boards, masks in zip(
        seqs, othello.boards(seqs, "classic"), othello.legal_moves(seqs, "classic"), strict=True
    ):
        state = pyspiel.load_game("othello").new_initial_state()
        for token, board, mask in zip(tokens, boards, masks, strict=True):
            assert (np.flatnonzero(mask) - 1).tolist() == (state.legal_actions() or [64])
            if not state.is_terminal():
                state.apply_action(token - 1)
            _, black, white = np.reshape(state.observation_tensor(0), (3, 8, 8))
            assert np.array_equal(board, white - black)


def test_configs_share_their_games():
    classic, iago = games("classic", range(50)), games("iago", range(50))
    assert np.array_equal(games("classic-boards", range(50)), classic)
    mixed = synthsets.generate("metaothello", "classic_iago", "train", range(100))
    assert np.array_equal(dense(mixed["seqs"], 60), np.stack([classic, iago], 1).reshape(-1, 60))
    with_boards = synthsets.generate("metaothello", "classic-boards", "train", range(50))
    assert np.array_equal(
        othello.boards(with_boards["seqs"], "classic"), dense(with_boards["board_state"], 60, 8, 8)
    )
    assert mixed["game_id"].to_pylist()[:4] == [0, 0, 1, 1]
    assert mixed["variant"].to_pylist()[:3] == ["classic", "iago", "classic"]
    assert not np.array_equal(othello.iago_to_classic(iago), classic)


def test_the_originals_split_names():
    assert np.array_equal(
        games("iago", [3], "val", seed={"val": 2}), games("iago", [3], "validation", seed=2)
    )
    assert len(synthsets.view("metaothello", "classic", "board_train")) == 1_000_000
    assert not np.array_equal(games("classic", [0], "board_train"), games("classic", [0]))


def test_converters():
    assert othello.to_squares([32, 65, 0], "iago").tolist() == ["pass", "a2", "pad"]
    assert othello.to_tokens(["A1", "h8", "pass"]).tolist() == [1, 64, 65]
    classic = games("classic", range(20))
    iago = othello.classic_to_iago(classic)
    assert np.array_equal(othello.boards(iago, "iago"), othello.boards(classic, "classic"))
    assert np.array_equal(othello.iago_to_classic(iago), classic)
    with pytest.raises(ValueError, match="game 1, slot 0: 'j9'"):
        othello.to_tokens([["a1"], ["j9"]])


def test_padding_repeats_the_board_and_has_no_moves():
    seqs = othello.to_tokens([["d3", "pad", "pad"]])
    boards = othello.boards(seqs, "classic")
    assert (boards == boards[:, :1]).all()
    assert othello.legal_moves(seqs, "classic").sum(axis=2).tolist() == [[4, 0, 0]]
    assert np.array_equal(othello.mine_theirs(seqs, "classic", perspective="just_moved"), -boards)
    assert othello.boards(np.empty((2, 0), int), "classic").shape == (2, 0, 8, 8)
    assert othello.legal_moves(np.empty((0, 9), int), "iago").shape == (0, 9, 66)


def test_mine_theirs_takes_a_perspective():
    seqs = othello.to_tokens([["d3", "c3"]])
    just_moved = othello.mine_theirs(seqs, "classic", perspective="just_moved")
    assert (just_moved[0, 0, 2, 3], just_moved[0, 1, 2, 2], just_moved[0, 1, 2, 3]) == (1, 1, -1)
    assert np.array_equal(othello.mine_theirs(seqs, "classic", perspective="to_move"), -just_moved)


@pytest.mark.parametrize("function", [othello.boards, othello.legal_moves, othello.posterior])
@pytest.mark.parametrize(
    ("seqs", "message"),
    [
        ([[20, 19], [20, 1]], "game 1, slot 1: .*legal"),
        ([[20, 65]], "game 0, slot 1: .*legal"),
        ([[20, 19], [66, 1]], "game 1, slot 0: token 66 is outside"),
        ([[20, -100]], "game 0, slot 1: token -100 is outside"),
        ([[20, 2**32 + 19]], "game 0, slot 1: token 4294967315 is outside"),
        ([[20, 0, 19]], "game 0, slot 1: padding"),
        ([[20] * 61], "game 0, slot 60: a game has at most 60"),
        ([[20, 19], [20]], "game 1, slot 1: it has 1 slots"),
        ([20, 19], r"shape \(games, slots\), not \(2,\)"),
        ([[20.5]], "integers, not float64"),
    ],
)
def test_bad_games_are_named(function, seqs, message):
    with pytest.raises(ValueError, match=message):
        function(seqs, "classic")


def test_the_posterior_and_next_move_of_a_worked_opening():
    # d3 is one of Classic's 4 openings and one of DelFlank's 16; a1 then fits neither.
    seqs, both = othello.to_tokens([["d3", "c5"], ["b2", "pad"]]), ["classic", "delflank"]
    weights = othello.posterior(seqs, both)
    assert weights[0, 0] == pytest.approx([0.8, 0.2])
    assert weights[0, 1] == pytest.approx(np.array([1 / 12, 1 / 256]) / (1 / 12 + 1 / 256))
    assert weights[1].tolist() == [[0, 1], [0, 1]]
    truth = othello.next_move_distribution(seqs, both)
    assert truth[0, 0, othello.to_tokens("c5")] == pytest.approx(0.8 / 3 + 0.2 / 16)
    assert truth.sum(axis=2) == pytest.approx(np.array([[1, 1], [1, 0]]))


def test_the_truth_at_a_position_is_about_the_next_slot():
    seqs = np.asfortranarray(games("iago", range(30)), np.uint8)
    truth = othello.next_move_distribution(seqs[:, :-1], "iago")
    assert np.array_equal(truth > 0, othello.legal_moves(seqs, "iago")[:, 1:])


def test_scores():
    truth = othello.next_move_distribution(othello.to_tokens([["d3", "pad"]]), "classic")
    uniform, wrong = np.full_like(truth, 1 / 66), np.eye(66)[[[1, 1]]]
    perfect = othello.score(truth=truth[:, :1], model=truth[:, :1])
    assert np.ravel(perfect) == pytest.approx([1, 1, 1])
    guessed = np.array(othello.MetaOthello.score(truth=truth, model=uniform))
    assert guessed[1:, 0, 0] == pytest.approx([3 / 66, 0])
    assert np.isnan(guessed[:, 0, 1]).all()
    alpha = 1 - np.log(1e10 / 3) / np.log(22)
    assert np.array(othello.score(truth=truth, model=wrong))[:, 0, 0] == pytest.approx(
        [0, 0, alpha]
    )
    with pytest.raises(ValueError, match="not logits"):
        othello.score(truth=truth, model=np.log(uniform))
    with pytest.raises(TypeError):
        othello.score(truth, uniform)


@pytest.mark.parametrize(("other", "length"), [("nomidflip", 25), ("delflank", 4)])
def test_ambiguous_prefixes(other, length):
    both = ["classic", other]
    prefixes = othello.ambiguous_prefixes(both, length, 200, seed=3, diverging=True)
    assert prefixes.shape == (200, length)
    assert prefixes.max() < 65
    first, second = (othello.next_move_distribution(prefixes, name)[:, -1] > 0 for name in both)
    assert ((first & ~second).any(axis=1) & (second & ~first).any(axis=1)).all()
    again = [othello.ambiguous_prefixes(both, length, 50, seed=s, diverging=True) for s in (3, 4)]
    assert [np.array_equal(prefixes[:50], some) for some in again] == [True, False]


def test_impossible_prefixes_are_refused():
    with pytest.raises(
        ValueError, match="no prefix of 3 moves that is legal in both classic and iago"
    ):
        othello.ambiguous_prefixes(["classic", "iago"], 3, 1)


def test_pictures():
    board = othello.boards(othello.to_tokens([["d3"]]), "classic")[0, 0]
    shading = othello.legal_moves_on(board, othello.WHITE, "classic")[1:65]
    assert othello.draw_board(board, shading).splitlines()[3] == "3 · · ·█X ·█· · · "
    ax = othello.plot_board(board, shading)
    black = {disc.center for disc in ax.patches if disc.get_facecolor()[0] == 0}
    assert black == {(3, 2), (3, 3), (4, 3), (3, 4)}
    assert ax.images[0].get_array()[2, 2] == 1
