"""`build` writes Zarr stores, which may share their folder and their variables with users."""

import re
import shutil

import numpy as np
import pytest
import xarray
from support import ROOT, cli, snapshot

import synthsets


@pytest.mark.parametrize(
    ("boards", "count", "store_name"),
    [
        ("float64", 17_000, "val_delflank_17k.zarr"),
        ("int8", 300, "val_delflank_300.zarr"),
        ("none", 40_000, "val_delflank_40k.zarr"),
    ],
)
def test_built_stores_equal_virtual_ones(boards, count, store_name, tmp_path):
    options = {"zarr_boards": boards}
    (built,) = synthsets.build(
        "metaothello",
        "delflank",
        out=tmp_path,
        splits="val",
        format="zarr",
        rows=count,
        max_shard_bytes=1,
        **options,
    )
    assert built.location == store_name
    stored = xarray.open_zarr(tmp_path / store_name, chunks=None, consolidated=True)
    virtual = xarray.open_zarr(
        f"synthsets://metaothello/{store_name}", chunks=None, storage_options={"options": options}
    )
    assert stored.dtypes == virtual.dtypes
    assert stored.sizes == virtual.sizes
    games = [0, 256, count - 1]
    assert stored.isel(game=games).equals(virtual.isel(game=games))
    assert synthsets.verify(tmp_path).ok


def test_what_users_append_to_a_store_survives_later_builds(tmp_path):
    def build_store(**keywords):
        synthsets.build(
            "metaothello", out=tmp_path, splits="test", format="zarr", rows=9, **keywords
        )
        return xarray.open_zarr(tmp_path / "test_classic_9.zarr", chunks=None)

    build_store()
    appended = xarray.Dataset({"activations": ("game", np.ones(9))}, attrs={"layer": 3})
    appended.to_zarr(tmp_path / "test_classic_9.zarr", mode="a")
    assert synthsets.verify(tmp_path).ok
    assert set(build_store()) == {"activations", "seqs", "board_state"}
    store = build_store(zarr_boards="none", overwrite=True)
    assert set(store) == {"activations", "seqs"}
    assert store.attrs == {"layer": 3}

    before = snapshot(tmp_path)
    with pytest.raises(ValueError, match=r"also holds activations, .* move those subfolders"):
        build_store(seed=1, overwrite=True)
    assert snapshot(tmp_path) == before
    (tmp_path / "test_classic_9.zarr" / "activations").rename(tmp_path / "activations")
    assert set(build_store(seed=1, overwrite=True)) == {"seqs", "board_state"}


def test_the_migration_guides_commands_build_stores_beside_existing_files(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "migrating.md").read_text(encoding="utf-8")
    commands = [line.split() for line in re.findall(r"`synthsets (build metaothello .*?)`", page)]
    assert len(commands) >= 2
    monkeypatch.chdir(tmp_path)
    for command in commands:
        out = tmp_path / command[command.index("--out") + 1]
        (out / "ckpts").mkdir(parents=True, exist_ok=True)
        for name in ("train_config.json", "README.md", "ckpts/epoch_1.ckpt"):
            (out / name).write_text("theirs")
        before = snapshot(out)
        for flags in ([], ["--seed", 1, "--overwrite"]):
            assert cli(*command, "--rows", 7, *flags).exit_code == 0
        assert before.items() < snapshot(out).items()
        assert synthsets.verify(out).ok

        # A store that synthsets did not write is never replaced.
        store = min(out.glob("*_7.zarr"))
        shutil.copytree(store, out / store.name.replace("_7", "_8"), dirs_exist_ok=True)
        assert "is in the way" in cli(*command, "--rows", 8, "--overwrite").stderr
