"""The Arrow streams of the `synthsets://` file system."""

import fsspec
import pyarrow as pa
import pytest


@pytest.mark.parametrize(
    "folder",
    ["zoology_multihop/N128-H1-V4096", "metaothello/classic_iago", "cogito_probe_arith/default"],
)
def test_a_large_split_has_a_multiple_of_96_small_shards(folder):
    shards = fsspec.filesystem("synthsets").glob(f"{folder}/v1/train-*.arrow", detail=True).values()
    assert len(shards) % 96 == 0
    assert 0 < max(shard["size"] for shard in shards) <= 32_000_000


def test_the_file_system_refuses_what_it_cannot_make():
    files = fsspec.filesystem("synthsets")
    folder = "zoology_multihop/N8-H2-V4096"
    assert files.ls(folder, detail=False) == [f"{folder}/v1"]
    with pytest.raises(ValueError, match=r"makes data version v1 .* not 'v2'"):
        files.glob(f"{folder}/v2/train-*.arrow")
    with pytest.raises(FileNotFoundError):
        files.open(f"{folder}/v1/test-00000-of-00002.arrow")
    with pytest.raises(PermissionError, match="read-only"):
        files.open(f"{folder}/v1/test-00000-of-00001.arrow", "wb")


def test_a_released_url_keeps_its_rows():
    url = "synthsets://metaothello/classic-boards/v1/test-00002-of-00096.arrow"
    with fsspec.open(url) as file:
        assert pa.ipc.open_stream(file).read_all()["game_id"].to_pylist() == list(range(208, 312))
