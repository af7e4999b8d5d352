"""The Arrow streams of the `synthsets://` file system."""

import datasets
import fsspec
import pyarrow as pa
import pytest
from datasets.distributed import split_dataset_by_node

import synthsets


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


@pytest.mark.parametrize(
    ("path", "rows"),
    [
        ("N128-H8-V4096/v1/test-00002-of-00096.arrow", range(208, 312)),
        ("N128-H8-V4096/v1/test-shard-00002-of-00096.arrow", range(210, 315)),
        ("N8-H2-V4096/v1/test-00000-of-00001.arrow", range(10_000)),
        ("N8-H2-V4096/v1/test-shard-00095-of-00096.arrow", range(9896, 10_000)),
    ],
)
def test_a_released_url_keeps_its_rows(path, rows):
    files = fsspec.filesystem("synthsets")
    (name,) = files.glob(f"zoology_multihop/{path}")
    with files.open(name) as file:
        assert pa.ipc.open_stream(file).read_all()["sample_id"].to_pylist() == list(rows)


@pytest.mark.parametrize("config", ["N8-H2-V4096", "N128-H8-V4096"])
def test_ranks_get_the_same_equal_shares_from_load_dataset_as_from_load(config):
    def ids_of(stream, rank, ranks):
        tables = split_dataset_by_node(stream, rank, ranks).with_format("arrow").iter(1000)
        return [number for table in tables for number in table["sample_id"].to_pylist()]

    folder = synthsets.path("zoology_multihop")
    theirs = datasets.load_dataset(folder, config, split="test", streaming=True)
    ours = synthsets.load(folder, config, split="test", streaming=True)
    assert theirs.num_shards == ours.num_shards
    for ranks in (2, 8):
        shares = [ids_of(theirs, rank, ranks) for rank in range(ranks)]
        assert [len(share) for share in shares] == [10_000 // ranks] * ranks
        assert shares[-1] == ids_of(ours, ranks - 1, ranks)
