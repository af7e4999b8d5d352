"""Labels, mixtures, pictures and containers."""

import numba
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from reference_impl import othello as twin
from test_metaothello import games

import synthsets
from synthsets import metaothello as othello
from synthsets.metaothello import builder, engine, validate

PER_ROW = [
    othello.boards,
    othello.legal_moves,
    othello.legal_moves_after,
    othello.changed_discs,
    othello.disc_ages,
    othello.to_squares,
    othello.to_square_numbers,
    lambda seqs, variant: othello.mine_theirs(seqs, variant, perspective="to_move"),
    lambda seqs, variant: othello.players(seqs, variant, perspective="just_moved"),
    lambda seqs, variant: othello.to_tokens(othello.to_squares(seqs, variant), variant),
    lambda seqs, variant: othello.to_board(othello.legal_moves(seqs, variant), variant),
    lambda seqs, variant: othello.legal_moves_on(othello.boards(seqs, variant), 1, variant),
]


@pytest.mark.parametrize("variant", twin.NAMED)
def test_changed_discs_and_ages_follow_the_boards(variant):
    seqs = games(variant, range(6)).copy()
    seqs[0, 41:] = 0
    changed, ages = othello.changed_discs(seqs, variant), othello.disc_ages(seqs, variant)
    assert (changed.dtype, ages.dtype) == (bool, np.int8)
    for row, states in enumerate(othello.boards(seqs, variant)):
        before, age = np.array(twin.start(variant)), np.zeros((8, 8), int)
        for slot, board in enumerate(states):
            age = np.where(board == before, age + (seqs[row, slot] > 0), 0)
            assert np.array_equal(ages[row, slot], np.where(board, age, -1))
            assert np.array_equal(changed[row, slot], (before * board < 0) | (before**2 > board**2))
            before = board


def test_labels_of_a_worked_opening():
    seqs = othello.to_tokens([["d3", "c3"]])
    assert np.argwhere(othello.changed_discs(seqs, "classic")[0]).tolist() == [[0, 3, 3], [1, 3, 3]]
    assert othello.disc_ages(seqs, "classic")[0, 1, 2:5, 2:5].tolist() == [
        [0, 1, -1],
        [-1, 0, 2],
        [-1, 2, 2],
    ]
    replies = np.flatnonzero(othello.legal_moves_after(seqs, "classic")[0, 0])
    assert othello.to_squares(replies).tolist() == ["c3", "e3", "c5"]
    assert othello.players(seqs, "classic", perspective="to_move").tolist() == [[1, -1]]


@pytest.mark.parametrize("function", PER_ROW)
def test_a_variant_for_each_row(function):
    names = ["iago", "delflank", "classic"]
    views = [synthsets.view("metaothello", name, "test") for name in names]
    batch = synthsets.mix(views, [3, 2, 1])[list(range(20))]
    variants = np.array(names)[batch["source"]]
    alone = [
        function(seqs[None], name)[0] for seqs, name in zip(batch["seqs"], variants, strict=True)
    ]
    given = [othello.VARIANTS[name] for name in variants]
    for column in (variants, pa.chunked_array([variants]), pd.Series(variants), given):
        assert np.array_equal(function(batch["seqs"], column), alone)


def test_a_fault_in_a_mixed_batch_names_its_row():
    with pytest.raises(othello.IllegalMove, match=r"game 2, slot 0: .* in delflank"):
        othello.boards([[20], [20], [1]], ["delflank", "classic", "delflank"])
    with pytest.raises(ValueError, match="one for each row, not 2"):
        othello.boards([[20]], ["classic", "iago"])
    with pytest.raises(ValueError, match="a name or a Variant, not 0"):
        othello.boards([[20]], [0])


def test_mixed_configs_with_boards():
    view = synthsets.view("metaothello", "classic_delflank-boards", "test")
    batch = view[list(range(9))]
    assert len(view) == 20_000
    assert np.array_equal(batch["seqs"], games("classic_delflank", range(9), "test"))
    assert np.array_equal(batch["board_state"], othello.boards(batch["seqs"], batch["variant"]))


@pytest.mark.parametrize("config", ["classic-boards", "classic_iago-boards"])
def test_columns_that_nobody_asked_for_are_not_made(config, monkeypatch):
    view = synthsets.view("metaothello", config, "test")[:5]
    whole = view[range(5)]
    assert np.array_equal(view["board_state"], whole["board_state"])
    monkeypatch.setattr(builder, "boards", None)
    assert np.array_equal(view["seqs"], whole["seqs"])
    monkeypatch.setattr(builder, "generate_games", None)
    assert np.array_equal(view["game_id"], whole["game_id"])


def test_a_prior():
    # d3 is one of Classic's 4 openings and one of DelFlank's 16.
    seqs, both = othello.to_tokens([["d3"]]), ["classic", "delflank"]
    assert othello.posterior(seqs, both, prior=[1, 12])[0, 0] == pytest.approx([0.25, 0.75])
    truth = othello.next_move_distribution(seqs, both, prior=[1, 12])
    assert truth[0, 0, othello.to_tokens("c5")] == pytest.approx(0.25 / 3 + 0.75 / 16)
    with pytest.raises(othello.IllegalMove, match=r"none of classic$"):
        othello.posterior(othello.to_tokens([["b2"]]), both, prior=[1, 0])
    for prior in ([1], [0, 0], [-1, 2], [1, np.nan], [1, np.inf]):
        with pytest.raises(ValueError, match="prior must be 2 finite weights"):
            othello.posterior(seqs, both, prior=prior)


def test_prefixes_with_a_shared_next_move():
    both = ["classic", "delflank"]
    every, shared = (
        othello.ambiguous_prefixes(both, 5, 1000, diverging=True, shared_next=wanted)
        for wanted in (False, True)
    )
    assert [len(np.unique(found, axis=0)) for found in (every, shared)] == [20, 8]
    first, second = (othello.legal_moves_after(shared, name)[:, -1] for name in both)
    assert (first & second).any(axis=1).all()
    given = [othello.VARIANTS[name] for name in both]
    assert np.array_equal(othello.ambiguous_prefixes(given, 5, 9, diverging=True), every[:9])


@pytest.mark.parametrize("variant", ["classic", "iago", "othello_gpt"])
def test_a_vector_over_tokens_shades_its_own_squares(variant):
    seqs = othello.to_tokens([["d3"]], variant)
    board, legal = (
        othello.boards(seqs, variant)[0, 0],
        othello.legal_moves_after(seqs, variant)[0, 0],
    )
    squares = othello.to_board(legal, variant)
    assert (squares.dtype, np.argwhere(squares).tolist()) == (bool, [[2, 2], [2, 4], [4, 2]])
    style = {"variant": variant, "last_move": seqs[0, 0]}
    assert othello.draw_board(board, legal, **style).splitlines()[3] == "3 · · ·█x ·█· · · "
    ax = othello.plot_board(board, legal, **style)
    assert np.array_equal(ax.images[0].get_array().filled(0), squares)
    assert ax.lines[0].get_xydata().tolist() == [[3, 2]]
    for draw in (othello.draw_board, othello.plot_board):
        with pytest.raises(ValueError, match="padding included"):
            draw(board, legal[1:65], variant=variant)
        with pytest.raises(ValueError, match="with its variant"):
            draw(board, legal)


def test_signed_shading_is_centred_on_zero():
    board, values = np.zeros((8, 8)), np.zeros((8, 8))
    values[0, :4] = -4, -1, 2, -np.inf
    assert othello.draw_board(board, values).splitlines()[1] == "1 ·≡·.·▒· · · · · "
    assert othello.plot_board(board, values, last_move="pass").images[0].get_clim() == (-4, 4)
    assert othello.plot_board(board, values, vmax=9).images[0].get_clim() == (-4, 9)
    assert othello.plot_board(board, abs(values) + 1).images[0].get_clim() == (1, 5)


def test_games_in_any_container():
    view = synthsets.view("metaothello", "iago", "test")[:3]
    seqs, table = view["seqs"], view.to_table()
    frame, expected = table.to_pandas(), othello.boards(seqs, "iago")
    columns = [seqs.tolist(), iter(seqs), seqs.astype(float), table["seqs"], frame["seqs"]]
    for held in (*columns, pd.DataFrame(seqs), view, table, frame, view[[0, 1, 2]], list(view)):
        assert np.array_equal(othello.boards(held, "iago"), expected)
    names = othello.to_squares(frame["seqs"], "iago")
    for held in (names.tolist(), pa.array(names.tolist()), pd.Series(list(names))):
        assert np.array_equal(othello.to_tokens(held, "iago"), seqs)
    for held in (None, "d3", [["d3"]], 20):
        with pytest.raises(ValueError, match="seqs must hold"):
            othello.boards(held, "classic")


def test_compile_kernels_runs_every_kernel_with_its_one_signature(monkeypatch, tmp_path):
    called = {}

    def recording(name, kernel):
        def run(*arguments):
            called.setdefault(name, set()).add(numba.typeof(arguments))
            return kernel(*arguments)

        return run

    for module in (engine, validate):
        for name, kernel in vars(module).items():
            if hasattr(kernel, "py_func") and (name == "_find_fault" or name[0] != "_"):
                monkeypatch.setattr(module, name, recording(name, kernel))
    othello.MetaOthello.compile_kernels()
    compiled = {name: set(signatures) for name, signatures in called.items()}
    seqs = np.asfortranarray(games("iago", range(3)), np.uint8)
    for function in (*PER_ROW, othello.next_move_distribution):
        function(seqs, "iago")
    synthsets.build("metaothello", "iago", out=tmp_path, format="zarr", rows=3)
    synthsets.validate(
        "metaothello", "classic_iago", synthsets.view("metaothello", "classic_iago", "test")[:4]
    )
    assert called == compiled


def test_a_models_tensors():
    torch = pytest.importorskip("torch")
    seqs = torch.tensor(games("classic", range(3)))
    truth = othello.next_move_distribution(seqs, "classic", prior=torch.ones(1))
    model = torch.tensor(truth, requires_grad=True).bfloat16()
    scores = othello.score(truth=torch.from_numpy(truth), model=model)
    assert np.array(scores) == pytest.approx(np.ones((3, 3, 60)), abs=0.01)
    board = torch.from_numpy(othello.boards(seqs, "classic")[0, 0]).bfloat16()
    assert np.array_equal(
        othello.legal_moves_on(board, torch.tensor(1), "classic"), truth[0, 0] > 0
    )
    drawn = othello.draw_board(board, model[0, 0], variant="classic", last_move=seqs[0, 0])
    assert (drawn.count("█"), drawn.count("x")) == (3, 1)
