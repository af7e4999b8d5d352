"""The Zarr stores behind `synthsets://metaothello/`, which are made as they are read."""

import fsspec
import numpy as np
import pytest
import xarray

import synthsets
from synthsets.arrays import dense
from synthsets.metaothello import MetaOthello, stores


def open_store(name, chunks=None, **keywords):
    return xarray.open_zarr(f"synthsets://metaothello/{name}", chunks=chunks, **keywords)


@pytest.mark.parametrize("chunks", [None, {}], ids=["plain", "dask"])
@pytest.mark.parametrize(
    ("name", "split", "variant", "count"),
    [
        ("train_classic_20M.zarr", "train", "classic", 20_000_000),
        ("val_iago_500k.zarr", "validation", "iago", 500_000),
        ("board_train_delflank_1234.zarr", "board_train", "delflank", 1234),
        ("board_train_othello_gpt_1k.zarr", "board_train", "othello_gpt", 1000),
    ],
)
def test_stores_have_the_published_layout_and_our_games(name, split, variant, count, chunks):
    store = open_store(name, chunks=chunks)
    assert (store.seqs.chunks is None) == (chunks is None)
    assert dict(store.sizes) == {"game": count, "move": 60, "x": 8, "y": 8}
    assert store.seqs.dims == ("game", "move")
    assert store.seqs.dtype == np.int32
    assert store.board_state.dims == ("game", "move", "x", "y")
    assert store.board_state.dtype == np.float64
    indices = [0, 255, 256, count - 1]
    table = synthsets.generate("metaothello", f"{variant}-boards", split, indices, rows=count)
    assert np.array_equal(store.seqs[indices], dense(table["seqs"], 60))
    assert np.array_equal(store.board_state[indices], dense(table["board_state"], 60, 8, 8))


def test_options_choose_the_seed_and_the_boards():
    def with_options(**options):
        return open_store("test_classic_9.zarr", storage_options={"options": options})

    assert list(with_options(zarr_boards="none")) == ["seqs"]
    store = with_options(zarr_boards="int8", seed=5)
    assert store.board_state.dtype == np.int8
    table = synthsets.generate("metaothello", "classic", "test", range(9), seed=5)
    assert np.array_equal(store.seqs, dense(table["seqs"], 60))


@pytest.mark.parametrize("failure", [FileNotFoundError, KeyError, IsADirectoryError])
def test_seqs_need_no_boards_and_a_failure_never_reads_as_zeros(failure, monkeypatch):
    def broken(*_):
        raise failure("no boards today")

    monkeypatch.setattr(stores, "boards", broken)
    store = open_store("train_classic_1k.zarr")
    assert store.seqs.to_numpy().min() == 1
    with pytest.raises(RuntimeError, match="no boards today"):
        store.board_state[0].to_numpy()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("train_classic.zarr", "write <split>_<variant>_<count>.zarr"),
        ("train_chess_1k.zarr", "unknown variant 'chess'"),
        ("dev_classic_1k.zarr", "unknown split 'dev'"),
    ],
)
def test_a_bad_name_says_what_is_allowed(name, message):
    with pytest.raises(ValueError, match=message):
        # Without `consolidated`, Zarr 2 reports any error as a missing store.
        open_store(name, consolidated=True)


@pytest.mark.parametrize(
    ("name", "change", "rule"),
    [
        ("seqs", lambda seqs: seqs[:, :59], r"seqs must have the shape \[60\]"),
        ("seqs", lambda seqs: seqs + np.int64(2**32), "seqs must hold small whole numbers"),
        ("board_state", lambda boards: boards * 1.25, "board_state must hold small whole numbers"),
        ("board_state", np.negative, "slot 0 .* board_state must be the board"),
    ],
)
def test_a_store_refuses_broken_arrays(name, change, rule):
    store = MetaOthello.zarr_store_named("test_classic_9.zarr")
    arrays = {variable: store.read(variable, range(4, 9)) for variable in store.variables}
    store.validate(arrays, 4)
    with pytest.raises(synthsets.InvalidRow, match=f"row 4: {rule}"):
        store.validate(arrays | {name: change(arrays[name])}, 4)


def test_a_store_can_be_listed_and_copied(tmp_path):
    fsspec.filesystem("synthsets").get(
        "metaothello/test_iago_300.zarr", str(tmp_path / "copy"), recursive=True
    )
    assert xarray.open_zarr(tmp_path / "copy", chunks=None).equals(open_store("test_iago_300.zarr"))
