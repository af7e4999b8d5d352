"""A missing chunk of float boards reads as NaN, and not as an empty board."""

import hashlib
import json

import numpy as np
import pytest
import xarray
from building import edit_manifest

import synthsets

STORE = "test_classic_300.zarr"


def build_store(out, **options):
    (built,) = synthsets.build(
        "metaothello", out=out, splits="test", format="zarr", rows=300, **options
    )
    return built


def set_fill_value(out, fill_value):
    """Rewrite the store's metadata, and its digests, as if it had been built with this value."""
    for path in (out / STORE / ".zmetadata", out / STORE / "board_state" / ".zarray"):
        path.write_text(path.read_text().replace('"NaN"', json.dumps(fill_value)))

    def update_digests(_, part):
        for name in part["metadata"]:
            part["metadata"][name] = hashlib.sha256((out / name).read_bytes()).hexdigest()

    edit_manifest(out, update_digests)


@pytest.mark.parametrize("dtype", ["float64", "int8"])
def test_xarray_keeps_each_dtype(dtype, tmp_path):
    build_store(tmp_path, zarr_boards=dtype)
    store = xarray.open_zarr(tmp_path / STORE, chunks=None).load()
    assert (store.seqs.dtype, store.board_state.dtype) == (np.int32, dtype)
    assert np.unique(store.board_state).tolist() == [-1, 0, 1]


def test_a_missing_chunk_of_float_boards_reads_as_nan(tmp_path):
    build_store(tmp_path)
    (tmp_path / STORE / "board_state" / "1.0.0.0").unlink()
    boards = xarray.open_zarr(tmp_path / STORE, chunks=None).board_state.to_numpy()
    assert np.isnan(boards[256:]).all()
    assert not np.isnan(boards[:256]).any()
    assert not synthsets.verify(tmp_path / STORE, "metaothello").ok


def test_a_store_with_no_fill_value_verifies_and_a_rebuild_gives_it_one(tmp_path):
    build_store(tmp_path)
    set_fill_value(tmp_path, None)
    assert synthsets.verify(tmp_path).findings == [f"{STORE}: 300 rows, intact and valid"]
    assert build_store(tmp_path).shards_written == 0
    assert '"NaN"' in (tmp_path / STORE / ".zmetadata").read_text()
    assert synthsets.verify(tmp_path).ok

    # With this one, xarray would read every empty square as NaN.
    set_fill_value(tmp_path, 0)
    assert "hides" in synthsets.verify(tmp_path).problems[0]
