"""The rows and the splits of the built-in configs."""

import numpy as np
import pytest
from othello_helpers import games
from support import rows_digest

import synthsets
from synthsets import metaothello as othello
from synthsets.arrays import dense
from synthsets.metaothello import builder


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
    count = 40 if config.endswith("-boards") else 1000  # A thousand rows include short games.
    assert rows_digest(synthsets.generate("metaothello", config, "train", range(count))) == digest


def test_configs_share_their_games():
    classic = games("classic", range(50))
    iago = games("iago", range(50))
    assert not np.array_equal(othello.iago_to_classic(iago), classic)

    mixed = synthsets.generate("metaothello", "classic_iago", "train", range(100))
    assert np.array_equal(dense(mixed["seqs"], 60), np.stack([classic, iago], 1).reshape(-1, 60))
    assert mixed["game_id"].to_pylist()[:4] == [0, 0, 1, 1]
    assert mixed["variant"].to_pylist()[:3] == ["classic", "iago", "classic"]

    with_boards = synthsets.generate("metaothello", "classic-boards", "train", range(50))
    assert np.array_equal(dense(with_boards["seqs"], 60), classic)
    boards = othello.boards(with_boards["seqs"], "classic")
    assert np.array_equal(dense(with_boards["board_state"], 60, 8, 8), boards)


def test_the_originals_split_names():
    by_alias = games("iago", [3], "val", seed={"val": 2})
    assert np.array_equal(by_alias, games("iago", [3], "validation", seed=2))
    assert len(synthsets.view("metaothello", "classic", "board_train")) == 1_000_000
    assert not np.array_equal(games("classic", [0], "board_train"), games("classic", [0]))


def test_mixed_configs_with_boards():
    view = synthsets.view("metaothello", "classic_delflank-boards", "test")
    batch = view[list(range(9))]
    assert len(view) == 20_000
    assert np.array_equal(batch["seqs"], games("classic_delflank", range(9), "test"))
    assert np.array_equal(batch["board_state"], othello.boards(batch["seqs"], batch["variant"]))


@pytest.mark.parametrize("config", ["classic-boards", "classic_iago-boards"])
def test_columns_that_nobody_asked_for_are_not_made(config, monkeypatch):
    view = synthsets.view("metaothello", config, "test")[:5]
    all_columns = view[range(5)]
    assert np.array_equal(view["board_state"], all_columns["board_state"])
    monkeypatch.setattr(builder, "boards", None)
    assert np.array_equal(view["seqs"], all_columns["seqs"])
    monkeypatch.setattr(builder, "generate_games", None)
    assert np.array_equal(view["game_id"], all_columns["game_id"])
