"""Stored rows are not taken for current ones after an edit to their generator."""

import shutil

import pytest
import xarray
from building import CONFIG, CORPUS, build_othello, build_zoology, load_built, only_problem
from support import ROOT, make_reversed_columns, snapshot

import synthsets
from synthsets.metaothello import stores
from synthsets.zoology_multihop import ZoologyMultihop

REFERENCE = ROOT / "tests" / "reference"


def test_load_and_to_dataset_replace_their_cached_rows(tmp_path, monkeypatch):
    def load_ids():
        loaded = synthsets.load(CORPUS, CONFIG, split="test[1:]", rows=4, cache_dir=tmp_path)
        converted = synthsets.view(CORPUS, CONFIG, "test", rows=4)[1:].to_dataset(tmp_path)
        return list(loaded["sample_id"]), list(converted["sample_id"])

    assert load_ids() == ([1, 2, 3], [1, 2, 3])
    before = snapshot(tmp_path)
    load_ids()
    assert all(snapshot(tmp_path)[name] == before[name] for name in before if ".arrow" in name)
    monkeypatch.setattr(ZoologyMultihop, "make_columns", make_reversed_columns)
    assert load_ids() == ([2, 1, 0], [2, 1, 0])


@pytest.mark.parametrize(
    ("format", "old_build"), [("parquet", None), ("arrow", None), ("parquet", "built_v1")]
)
def test_a_build_is_refused_until_overwrite_regenerates_it(
    format, old_build, tmp_path, monkeypatch
):
    out = tmp_path / "out"
    keywords = {"splits": "test", "rows": 5, "format": format}
    if old_build:
        shutil.copytree(REFERENCE / old_build, out)
    build_zoology(out, **keywords)
    assert list(load_built(out, format)["test"]["sample_id"]) == [0, 1, 2, 3, 4]

    monkeypatch.setattr(ZoologyMultihop, "make_columns", make_reversed_columns)
    assert "the installed generator makes other rows" in only_problem(out)
    with pytest.raises(ValueError, match=r"the generator .* has changed since; .* --overwrite"):
        build_zoology(out, **keywords)
    assert build_zoology(out, overwrite=True, **keywords)[0].shards_written == 1
    assert list(load_built(out, format)["test"]["sample_id"]) == [4, 3, 2, 1, 0]
    assert synthsets.verify(out).ok
    assert build_zoology(out, overwrite=True, **keywords)[0].shards_written == 0


@pytest.mark.parametrize("old_build", [None, "built_v1_zarr"])
def test_a_store_is_refused_until_overwrite_regenerates_it(old_build, tmp_path, monkeypatch):
    def build_games(**keywords):
        build_othello(out, "zarr", splits="val", rows=3, **keywords)
        return xarray.open_zarr(out / "val_iago_3.zarr", chunks=None).seqs.to_numpy().tolist()

    out = tmp_path / "out"
    if old_build:
        shutil.copytree(REFERENCE / old_build, out)
    games = build_games()
    generate_games = stores.generate_games
    monkeypatch.setattr(
        stores,
        "generate_games",
        lambda *arguments: generate_games(*arguments[:-1], 2 - arguments[-1]),
    )
    assert "the installed generator makes other rows" in only_problem(out)
    with pytest.raises(ValueError, match="has changed since"):
        build_games()
    assert build_games(overwrite=True) == games[::-1]
