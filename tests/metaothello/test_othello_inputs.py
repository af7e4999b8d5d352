"""The containers that the public functions take, and the input that they refuse."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from othello_helpers import PER_ROW_FUNCTIONS, games

import synthsets
from synthsets import metaothello as othello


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


@pytest.mark.parametrize("function", PER_ROW_FUNCTIONS)
def test_a_variant_for_each_row(function):
    names = ["iago", "delflank", "classic"]
    views = [synthsets.view("metaothello", name, "test") for name in names]
    batch = synthsets.mix(views, [3, 2, 1])[list(range(20))]
    row_names = np.array(names)[batch["source"]]
    one_by_one = [
        function(seqs[None], name)[0] for seqs, name in zip(batch["seqs"], row_names, strict=True)
    ]
    row_variants = [othello.VARIANTS[name] for name in row_names]
    for column in (row_names, pa.chunked_array([row_names]), pd.Series(row_names), row_variants):
        assert np.array_equal(function(batch["seqs"], column), one_by_one)


def test_an_error_in_a_mixed_batch_names_its_row():
    with pytest.raises(othello.IllegalMove, match=r"game 2, slot 0: .* in delflank"):
        othello.boards([[20], [20], [1]], ["delflank", "classic", "delflank"])
    with pytest.raises(ValueError, match="one for each row, not 2"):
        othello.boards([[20]], ["classic", "iago"])
    with pytest.raises(ValueError, match="a name or a Variant, not 0"):
        othello.boards([[20]], [0])


def test_games_in_any_container():
    view = synthsets.view("metaothello", "iago", "test")[:3]
    seqs = view["seqs"]
    table = view.to_table()
    frame = table.to_pandas()
    expected = othello.boards(seqs, "iago")
    columns = [seqs.tolist(), iter(seqs), seqs.astype(float), table["seqs"], frame["seqs"]]
    rows = [view, table, frame, view[[0, 1, 2]], list(view)]
    for container in (*columns, pd.DataFrame(seqs), *rows):
        assert np.array_equal(othello.boards(container, "iago"), expected)

    names = othello.to_squares(frame["seqs"], "iago")
    for container in (names.tolist(), pa.array(names.tolist()), pd.Series(list(names))):
        assert np.array_equal(othello.to_tokens(container, "iago"), seqs)

    for not_games in (None, "d3", [["d3"]], 20):
        with pytest.raises(ValueError, match="seqs must hold"):
            othello.boards(not_games, "classic")


def test_a_models_tensors():
    torch = pytest.importorskip("torch")
    seqs = torch.tensor(games("classic", range(3)))
    truth = othello.next_move_distribution(seqs, "classic", prior=torch.ones(1))
    model = torch.tensor(truth, requires_grad=True).bfloat16()
    scores = othello.score(truth=torch.from_numpy(truth), model=model)
    assert np.array(scores) == pytest.approx(np.ones((3, 3, 60)), abs=0.01)

    board = torch.from_numpy(othello.boards(seqs, "classic")[0, 0]).bfloat16()
    legal = othello.legal_moves_on(board, torch.tensor(1), "classic")
    assert np.array_equal(legal, truth[0, 0] > 0)
    drawing = othello.draw_board(board, model[0, 0], variant="classic", last_move=seqs[0, 0])
    assert drawing.count("█") == 3
    assert drawing.count("x") == 1
