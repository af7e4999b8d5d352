"""A changed floor must not be served from the cache of an earlier one."""

import pytest

import synthsets
from synthsets.zoology_mqar import ZoologyMqar


@pytest.mark.parametrize("make_view", [synthsets.prompts, synthsets.sequences])
def test_raising_the_floor_version_makes_the_rows_again(make_view, monkeypatch, tmp_path):
    def cache_files():
        view = make_view("zoology_mqar", "L64-N4-V8192", "test", rows=2)
        return view.select_columns(["floor"]).to_dataset(tmp_path).cache_files

    before = cache_files()
    assert cache_files() == before
    monkeypatch.setattr(ZoologyMqar, "FLOOR_VERSION", ZoologyMqar.FLOOR_VERSION + 1)
    assert cache_files() != before
