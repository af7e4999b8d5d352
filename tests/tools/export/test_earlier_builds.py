"""Folders that release 0.1.0 built still verify, resume and load."""

import hashlib
import json
import shutil

import numcodecs
import pytest
import xarray
from building import CONFIG, CORPUS, build_othello, edit_manifest, load_built, only_problem
from packaging.version import Version
from support import ROOT, rows_of

import synthsets

REFERENCE = ROOT / "tests" / "reference"


@pytest.mark.parametrize(
    ("name", "format", "rows", "missing_shards"),
    [
        ("built_v1", "parquet", 5, 0),
        ("built_v1_arrow", "arrow", 5, 0),
        ("built_v1_unfinished", "parquet", 6, 1),
    ],
)
def test_old_tables_verify_resume_and_load(name, format, rows, missing_shards, tmp_path):
    out = shutil.copytree(REFERENCE / name, tmp_path / "out")
    assert synthsets.verify(out).ok == (missing_shards == 0)
    (built,) = synthsets.build(CORPUS, CONFIG, out=out, splits="test", rows=rows, format=format)
    assert built.shards_written == missing_shards
    assert synthsets.verify(out).findings == [f"{CONFIG}/test: {rows} rows, intact and valid"]
    expected = synthsets.generate(CORPUS, CONFIG, "test", range(rows))
    assert rows_of(load_built(out, format)["test"]) == expected.to_pylist()


@pytest.mark.parametrize("extra_key", ["", ', "typesize": null'])
def test_an_old_store_verifies_and_resumes_on_any_numcodecs(extra_key, tmp_path, monkeypatch):
    out = shutil.copytree(REFERENCE / "built_v1_zarr", tmp_path / "out")
    documents = {path: path.read_bytes() for path in out.rglob(".z*")}
    # numcodecs 0.16.0 adds this key to `get_config`, whose result release 0.1.0 stored.
    for path, content in documents.items():
        path.write_bytes(content.replace(b'"blocksize": 0', f'"blocksize": 0{extra_key}'.encode()))

    def update_digests(_, part):
        for name in part["metadata"]:
            part["metadata"][name] = hashlib.sha256((out / name).read_bytes()).hexdigest()

    edit_manifest(out, update_digests)
    if extra_key and Version(numcodecs.__version__) < Version("0.16"):
        # These releases cannot open a store with that key.
        assert "typesize" in only_problem(out)
    else:
        assert synthsets.verify(out).findings == ["val_iago_3.zarr: 3 rows, intact and valid"]

    # A rebuild restores the documents without the key, even if numcodecs reports it.
    get_config = numcodecs.Blosc.get_config
    with monkeypatch.context() as patch:
        patch.setattr(
            numcodecs.Blosc, "get_config", lambda codec: get_config(codec) | {"typesize": None}
        )
        assert build_othello(out, "zarr", splits="val", rows=3)[0].shards_written == 0
    for path, content in documents.items():
        assert json.loads(path.read_bytes()) == json.loads(content)
    assert synthsets.verify(out).ok
    games = xarray.open_zarr(out / "val_iago_3.zarr", chunks=None).seqs.to_numpy().tolist()
    assert games == synthsets.generate("metaothello", "iago", "val", range(3))["seqs"].to_pylist()
